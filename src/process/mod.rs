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

use jfr_core::Feature;

use crate::Event;
use crate::features::add_hook;

pub(crate) struct ProcessEvents;

impl Feature for ProcessEvents {
    /// Adds the hooks. They open no file before they first run.
    fn install(&self) {
        program::install();
        machine::install();
        container::install();
        load::install();
        memory::install();
        threads::install();
    }

    fn profile(&self) -> &'static [(&'static str, &'static str)] {
        &[
            ("jdk.ThreadCPULoad#period", "1 s"),
            ("jdk.ContainerCPUUsage#period", "1 s"),
            ("jdk.ContainerCPUThrottling#period", "1 s"),
            ("jdk.ContainerMemoryUsage#period", "1 s"),
        ]
    }
}

/// Commits what `measure` gives at each of the type's periods.
fn each_period<E: Event>(mut measure: impl FnMut() -> Option<E> + Send + 'static) {
    add_hook::<E>(move || measure().iter().for_each(|event| event.commit()));
}

/// The same for what never changes, and is measured when it is first wanted.
fn constant<E: Event + Send + 'static>(measure: fn() -> Option<E>) {
    let mut known = None;
    add_hook::<E>(move || {
        known.get_or_insert_with(measure).iter().for_each(|event| event.commit())
    });
}
