//! The profiler's event types.

use crate::Event;

/// A sample of the errors at one site
#[derive(Event)]
#[jfr(name = "rust.Error", label = "Error", category("Rust Application", "Errors"))]
#[jfr(throttle = "300/s", __setting("typeThrottle", "30/s"))]
pub(super) struct Error<'a> {
    #[label("Type")]
    pub(super) r#type: &'a str,
    #[label("Message")]
    pub(super) message: Option<&'a str>,
    #[label("Location")]
    pub(super) location: &'a str,
    /// The site's errors since its last sample, with this one
    #[label("Weight")]
    pub(super) weight: i64,
}

/// The exact number of errors at one site, in the time that the event covers
#[derive(Event)]
#[jfr(name = "rust.ErrorStatistics", label = "Error Statistics")]
#[jfr(category("Rust Application", "Errors"), period = "1 s", stack_trace = false)]
pub(super) struct Statistics<'a> {
    #[label("Type")]
    pub(super) r#type: &'a str,
    #[label("Location")]
    pub(super) location: &'a str,
    #[label("Count")]
    pub(super) count: i64,
}

/// A site that has errors more often than the hotspot rate
#[derive(Event)]
#[jfr(name = "rust.ErrorHotspot", label = "Error Hotspot", category("Rust Application", "Errors"))]
#[jfr(period = "1 s", stack_trace = false, __setting("rate", "30/s"))]
pub(super) struct Hotspot<'a> {
    #[label("Type")]
    pub(super) r#type: &'a str,
    #[label("Location")]
    pub(super) location: &'a str,
    #[label("Rate")]
    #[frequency]
    pub(super) rate: f64,
}

/// A panic, caught or not
#[derive(Event)]
#[jfr(name = "rust.Panic", label = "Panic", category("Rust Application", "Errors"))]
pub(super) struct Panic<'a> {
    #[label("Message")]
    pub(super) message: Option<&'a str>,
    #[label("Location")]
    #[jfr(display)]
    pub(super) location: &'a std::panic::Location<'a>,
}
