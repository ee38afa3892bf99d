//! Keeps `tracing`'s cache of enabled call sites in step with what the recordings want.
//!
//! Rebuilding that cache calls every layer of the program's subscriber, so it never happens on the
//! recorder thread. A thread that starts, changes or stops a recording does it before it returns.
//! For any other change, such as the end of a delay, `jfr-hooks` does it.

use std::sync::{Arc, Mutex, PoisonError};

use jfr_core::Lock;
use tracing_core::callsite::rebuild_interest_cache;
use tracing_core::dispatcher::{self, Dispatch, WeakDispatch};

use super::Layer;
use super::wanted::Wanted;

/// What the cache was last built for. `None` stands for the default settings.
static PUBLISHED: Lock<Option<Arc<Wanted>>> = Lock::new(None);

/// The subscribers that have the layer.
static SUBSCRIBERS: Lock<Vec<WeakDispatch>> = Lock::new(Vec::new());

/// Held during a rebuild, so that an older one cannot overwrite a newer one. It is no [`Lock`],
/// since user code runs under it.
static REBUILDING: Mutex<()> = Mutex::new(());

pub(super) fn wanted() -> Arc<Wanted> {
    let published = PUBLISHED.lock().clone();
    published.unwrap_or_default()
}

pub(super) fn add_subscriber(subscriber: &Dispatch) {
    let mut subscribers = SUBSCRIBERS.lock();
    let alive: Vec<_> = subscribers.iter().filter_map(WeakDispatch::upgrade).collect();
    *subscribers = alive.iter().chain([subscriber]).map(Dispatch::downgrade).collect();
    // Dropping the last reference to a subscriber runs user code, so the lock goes first.
    drop(subscribers);
}

/// Has `jfr-hooks` rebuild the cache, if it is out of date. This runs no user code.
pub(super) fn update_later() {
    if *wanted() != Wanted::now() {
        jfr_core::defer(update);
    }
}

/// Rebuilds the cache on this thread, if it is out of date.
pub(crate) fn update() {
    // Inside a call to a scoped subscriber, `tracing` hides all subscribers from this thread.
    let is_in_subscriber = dispatcher::get_current(|_| ()).is_none();
    if is_in_subscriber {
        return update_later();
    }
    // A child of `fork` must not find our lock taken, nor the locks of the subscriber's filters.
    jfr_core::without_forks(|| {
        let _rebuilding = REBUILDING.lock().unwrap_or_else(PoisonError::into_inner);
        let now = Arc::new(Wanted::now());
        if now != wanted() {
            let _before = PUBLISHED.lock().replace(now);
            rebuild();
        }
    });
}

/// While the process has only one subscriber, `tracing` asks this thread's default instead of that
/// one. If they differed, the rebuild would turn off every call site for all of its layers.
fn rebuild() {
    if dispatcher::get_default(Dispatch::is::<Layer>) {
        return rebuild_interest_cache();
    }
    let subscriber = SUBSCRIBERS.lock().iter().find_map(WeakDispatch::upgrade);
    if let Some(subscriber) = subscriber {
        dispatcher::with_default(&subscriber, rebuild_interest_cache);
    }
}
