//! Other layers see the same with our layer as without it, and their filters cost us no event.

use std::fmt::{self, Write};
use std::sync::{Arc, Mutex};
use std::thread;

use jfr_testing::{dump, isolated, start};
use tracing::field::{Empty, Field};
use tracing::span::{Attributes, Id, Record};
use tracing::subscriber::with_default;
use tracing::{Level, Span, Subscriber, debug, debug_span, enabled, error, info, info_span, trace};
use tracing_subscriber::filter::LevelFilter;
use tracing_subscriber::layer::Context;
use tracing_subscriber::prelude::*;
use tracing_subscriber::registry::LookupSpan;
use tracing_subscriber::{Layer, Registry, registry, reload};

use crate::{named, text};

/// A layer that writes down all that it is told, as a console would print it.
#[derive(Clone, Default)]
struct Console(Arc<Mutex<Vec<String>>>);

impl Console {
    fn note(&self, line: impl Into<String>) {
        self.0.lock().unwrap().push(line.into());
    }

    fn take(&self) -> Vec<String> {
        std::mem::take(&mut self.0.lock().unwrap())
    }

    fn at(&self, level: LevelFilter) -> impl Layer<Registry> + Send + Sync + use<> {
        self.clone().with_filter(level)
    }
}

fn append_to(line: &mut String) -> impl FnMut(&Field, &dyn fmt::Debug) {
    move |field, value| write!(line, " {field}={value:?}").unwrap()
}

impl<S: Subscriber + for<'a> LookupSpan<'a>> Layer<S> for Console {
    fn on_new_span(&self, attributes: &Attributes<'_>, _: &Id, _: Context<'_, S>) {
        self.note(format!("span {}", attributes.metadata().name()));
    }

    fn on_record(&self, id: &Id, record: &Record<'_>, context: Context<'_, S>) {
        let mut line = format!("record in {}:", context.span(id).unwrap().name());
        record.record(&mut append_to(&mut line));
        self.note(line);
    }

    fn on_event(&self, event: &tracing::Event<'_>, context: Context<'_, S>) {
        let span = context.event_span(event).map(|span| span.name());
        let mut line = format!("{} in {span:?}:", event.metadata().level());
        event.record(&mut append_to(&mut line));
        self.note(line);
    }
}

/// Does each thing that goes wrong for a filtered layer once another asks for more than it does.
fn program(console: &Console) {
    info_span!("request", user = Empty).in_scope(|| {
        let current = debug_span!("library").in_scope(Span::current);
        current.record("user", "ann");
        current.in_scope(|| info!("in a task"));
    });
    if enabled!(Level::DEBUG) {
        console.note("DEBUG is enabled");
    }
    error!("the disk failed");
    debug!(password = "secret", size = info_span!("size").in_scope(|| 1));
    trace!(
        value = {
            console.note("a TRACE argument is evaluated");
            1
        }
    );
    info!("done");
}

fn lines_under(subscriber: impl Subscriber + Send + Sync, console: &Console) -> Vec<String> {
    with_default(subscriber, || program(console));
    console.take()
}

fn assert_that_filtered_consoles_see_the_same() {
    let (console, ours) = (Console::default(), jfr::tracing::layer);
    for level in [LevelFilter::INFO, LevelFilter::DEBUG, LevelFilter::TRACE] {
        let theirs = || console.at(level);
        let alone = lines_under(registry().with(theirs()), &console);
        assert!(alone.iter().any(|line| line.contains("the disk failed")));
        let check = |lines: Vec<String>| assert_eq!(lines, alone, "at {level}");
        check(lines_under(registry().with(theirs()).with(ours()), &console));
        check(lines_under(registry().with(theirs()).with(Some(ours().boxed())), &console));
        check(lines_under(registry().with(vec![theirs().boxed(), ours().boxed()]), &console));
        check(lines_under(registry().with(theirs().and_then(ours())), &console));
        let above = console.clone().with_filter(level);
        check(lines_under(registry().with(ours()).with(above), &console));
        check(lines_under(registry().with(level).with(console.clone()).with(ours()), &console));
        check(lines_under(registry().with(ours()).with(console.clone()).with(level), &console));
    }
}

#[test]
fn a_filtered_console_sees_the_same_at_levels_that_no_recording_wants() {
    isolated("", || {
        assert_that_filtered_consoles_see_the_same();
        let recording = start("");
        assert_that_filtered_consoles_see_the_same();
        recording.set("tracing.elsewhere.*#enabled", "true").unwrap();
        assert_that_filtered_consoles_see_the_same();
    });
}

#[test]
fn a_console_without_a_filter_sees_every_level() {
    isolated("", || {
        let (console, ours) = (Console::default(), jfr::tracing::layer);
        let theirs = || registry().with(console.clone());
        let alone = lines_under(theirs(), &console);
        assert!(alone.iter().any(|line| line.starts_with("TRACE")));
        let check = |lines: Vec<String>| assert_eq!(lines, alone);
        check(lines_under(theirs().with(ours()), &console));
        check(lines_under(theirs().with(reload::Layer::new(ours()).0), &console));
        check(lines_under(registry().with(ours()).with(console.clone()), &console));
        check(lines_under(registry().with(console.clone().and_then(ours())), &console));
    });
}

#[test]
fn a_debug_span_in_the_destructor_of_a_thread_local_is_harmless() {
    struct Farewell;
    impl Drop for Farewell {
        fn drop(&mut self) {
            drop(debug_span!("farewell"));
        }
    }
    thread_local!(static FAREWELL: Farewell = const { Farewell });
    isolated("", || {
        let console = Console::default();
        let subscriber = registry().with(console.at(LevelFilter::INFO)).with(jfr::tracing::layer());
        tracing::subscriber::set_global_default(subscriber).unwrap();
        let work = || FAREWELL.with(|_| drop(info_span!("work")));
        thread::spawn(work).join().unwrap();
        assert_eq!(console.take(), ["span work"]);
    });
}

#[test]
fn a_question_that_the_layers_answer_differently_costs_neither_an_event() {
    isolated("", || {
        let console = Console::default();
        for level in [LevelFilter::WARN, LevelFilter::TRACE] {
            let recording = start("");
            with_default(registry().with(console.at(level)).with(jfr::tracing::layer()), || {
                _ = enabled!(Level::INFO);
                error!("first");
                _ = enabled!(Level::DEBUG);
                error!("second");
                info!(size = debug_span!("size").in_scope(|| 1), "third");
            });
            let events = dump(&recording);
            let events = named(&events, "tracing.");
            let messages: Vec<_> = events.iter().map(|it| text(it, "message").unwrap()).collect();
            assert_eq!(messages, ["first", "second", "third"], "at {level}");
            let errors = console.take().into_iter().filter(|line| line.starts_with("ERROR"));
            assert_eq!(errors.count(), 2, "at {level}");
        }
    });
}

#[test]
fn the_layer_works_on_a_subscriber_that_takes_no_filters() {
    isolated("", || {
        let subscriber = tracing_subscriber::fmt().with_writer(std::io::sink).finish();
        let subscriber = subscriber.with(jfr::tracing::layer());
        assert_eq!(with_default(subscriber, || jfr::test::capture(|| info!("seen"))).len(), 1);
    });
}
