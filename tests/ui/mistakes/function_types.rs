struct Opaque;

#[jfr::instrument(err)]
fn no_result() -> Option<u8> {
    None
}

#[jfr::instrument(err)]
async fn no_result_later() {}

#[jfr::instrument(ret)]
fn no_debug() -> Opaque {
    Opaque
}

#[jfr::instrument(ret)]
async fn no_debug_later() -> Opaque {
    Opaque
}

#[jfr::instrument(err)]
fn no_display() -> Result<(), Opaque> {
    Ok(())
}

#[jfr::instrument(fields(value))]
fn not_a_field(value: Opaque) {}

#[jfr::instrument(fields(value))]
async fn not_a_field_later(value: &Opaque) {}

#[jfr::instrument(fields(%value))]
fn field_without_display(value: Opaque) {}

#[jfr::instrument(fields(?value))]
fn field_without_debug(value: Opaque) {}

#[jfr::instrument(fields(size: u8 = key.len()))]
fn other_type(key: &str) {}

#[jfr::instrument(fields(%value))]
fn generic_field<T>(value: T) {}

#[jfr::instrument(ret)]
fn generic_result<T>(value: T) -> T {
    value
}

fn main() {}
