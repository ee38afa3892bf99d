//! Finds the [`Site`] of a span or an event: without a lock, once it has been reached before.

use std::cell::Cell;
use std::collections::BTreeSet;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Mutex, OnceLock, PoisonError};

use tracing_core::span::Attributes;
use tracing_core::{Event, Metadata};

use super::definition::Definition;
use super::log_record;
use super::site::Site;

/// What the recorder logs about itself is never recorded, so that it cannot feed on it.
pub(super) const OWN_TARGET: &str = "jfr";

/// A program can make up targets of `log` records, and they must not use up all types.
const MAX_LOG_SITES: usize = 2_000;

const BUCKET_BITS: u32 = 11;

type Link = OnceLock<&'static Node>;

/// Lists that only grow. A link is set only while forks wait, so no child finds one half set.
static BUCKETS: [Link; 1 << BUCKET_BITS] = [const { Link::new() }; 1 << BUCKET_BITS];

/// Those of the types so far. Whoever adds to the buckets holds it. It is no
/// `jfr_core::Lock`, since no type can be defined under one.
static NAMES: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());

static LOG_SITES: AtomicUsize = AtomicUsize::new(0);
static HAS_WARNED: AtomicBool = AtomicBool::new(false);

thread_local! {
    static IS_ADDING: Cell<bool> = const { Cell::new(false) };
}

struct Node {
    /// The address of the call site's metadata, or the hash of a `log` record's origin.
    key: u64,
    /// `None` if it is not recorded.
    site: Option<Site>,
    carries_log_records: bool,
    next: Link,
}

/// The site of a span or an event, if it has been reached and has a type.
pub(super) fn reached(metadata: &'static Metadata<'static>) -> Option<&'static Site> {
    find(key_of(metadata))?.site.as_ref()
}

pub(super) fn of_span(attributes: &Attributes<'_>) -> Option<&'static Site> {
    of_metadata(attributes.metadata(), &|first| attributes.record(first))?.site.as_ref()
}

#[inline]
pub(super) fn of_event(event: &Event<'_>) -> Option<&'static Site> {
    let node = of_metadata(event.metadata(), &|first| event.record(first))?;
    if node.carries_log_records { of_log_record(event, node) } else { node.site.as_ref() }
}

#[inline]
fn of_metadata(
    metadata: &'static Metadata<'static>,
    visit: &dyn Fn(&mut Definition),
) -> Option<&'static Node> {
    let key = key_of(metadata);
    find(key).or_else(|| add_call_site(key, metadata, visit))
}

#[inline]
fn key_of(metadata: &'static Metadata<'static>) -> u64 {
    std::ptr::from_ref(metadata).addr() as u64
}

#[cold]
fn add_call_site(
    key: u64,
    metadata: &'static Metadata<'static>,
    visit: &dyn Fn(&mut Definition),
) -> Option<&'static Node> {
    let is_carrier = log_record::is_carrier(metadata);
    add(key, is_carrier, || {
        let mut definition = Definition::of(metadata);
        visit(&mut definition);
        definition.name = definition.name.filter(|_| !is_carrier);
        definition
    })
}

/// Past the limit, a record is an event of its carrier.
fn of_log_record(event: &Event<'_>, carrier: &'static Node) -> Option<&'static Site> {
    let key = log_record::key(event)?;
    let take_room = || {
        let one_more = |count| (count < MAX_LOG_SITES).then_some(count + 1);
        LOG_SITES.fetch_update(Relaxed, Relaxed, one_more).is_ok()
    };
    let node = match find(key) {
        Some(node) => node,
        None if take_room() => add(key, false, || log_record::definition(event))?,
        None => carrier,
    };
    node.site.as_ref()
}

#[inline]
fn bucket(key: u64) -> &'static Link {
    &BUCKETS[(key.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (u64::BITS - BUCKET_BITS)) as usize]
}

#[inline]
fn find(key: u64) -> Option<&'static Node> {
    let mut node = *bucket(key).get()?;
    while node.key != key {
        node = node.next.get()?;
    }
    Some(node)
}

fn add(
    key: u64,
    carries_log_records: bool,
    describe: impl FnOnce() -> Definition,
) -> Option<&'static Node> {
    // The allocator may have spans and events of its own, and must not wait for this thread.
    if jfr_core::inside_recorder() || IS_ADDING.replace(true) {
        return None;
    }
    let definition = describe();
    let mut failure = None;
    let node = jfr_core::without_forks(|| {
        let mut names = NAMES.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(node) = find(key) {
            return node;
        }
        let site = (definition.target != OWN_TARGET).then(|| {
            let name = take_name(definition.type_name(), &mut names);
            definition.define(name).map_err(|error| failure = Some(error)).ok()
        });
        append(Node { key, site: site.flatten(), carries_log_records, next: Link::new() })
    });
    IS_ADDING.set(false);
    if let Some(error) = failure.filter(|_| !HAS_WARNED.swap(true, Relaxed)) {
        log::warn!(target: "jfr", "{error}; such call sites of `tracing` are not recorded");
    }
    Some(node)
}

/// The registry would add the number too, but with a warning, and spans often share a name.
fn take_name(wanted: String, taken: &mut BTreeSet<String>) -> String {
    let (mut name, mut number) = (wanted.clone(), 1);
    while !taken.insert(name.clone()) {
        number += 1;
        name = numbered(&wanted, number);
    }
    name
}

pub(super) fn numbered(name: &str, number: u32) -> String {
    format!("{name}_{number}")
}

fn append(node: Node) -> &'static Node {
    let node = &*Box::leak(Box::new(node));
    let mut link = bucket(node.key);
    while let Some(earlier) = link.get() {
        link = &earlier.next;
    }
    link.get_or_init(|| node)
}
