//! The periodic events about the process, its container and its machine.
//!
//! A type named `jdk.*` has the JDK's fields and default period, so that its tools' views work.
//! Every type is declared on every platform, and has no events where its source is missing.

mod cgroup;
mod container;
mod load;
mod machine;
mod memory;
mod os;
mod procfs;
mod program;
mod threads;

use std::sync::Once;

use crate::Event;

/// What `settings=profile` changes.
#[allow(dead_code)]
pub(crate) const PROFILE: &[(&str, &str)] = &[
    ("jdk.ThreadCPULoad#period", "1 s"),
    ("jdk.ContainerCPUUsage#period", "1 s"),
    ("jdk.ContainerCPUThrottling#period", "1 s"),
    ("jdk.ContainerMemoryUsage#period", "1 s"),
];

/// Adds the hooks, once. They open no file before they first run.
pub(crate) fn install() {
    static INSTALLED: Once = Once::new();
    INSTALLED.call_once(|| {
        program::install();
        machine::install();
        container::install();
        load::install();
        memory::install();
        threads::install();
    });
}

/// Commits what `measure` gives at each of the type's periods.
fn each_period<E: Event>(mut measure: impl FnMut() -> Option<E> + Send + 'static) {
    E::periodic(move || measure().iter().for_each(|event| event.commit())).detach();
}

/// The same for what never changes, and is measured when it is first wanted.
fn constant<E: Event + Send + 'static>(measure: fn() -> Option<E>) {
    let mut known = None;
    E::periodic(move || known.get_or_insert_with(measure).iter().for_each(|event| event.commit()))
        .detach();
}
