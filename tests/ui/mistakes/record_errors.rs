use jfr::record_errors;

struct Mute;

#[record_errors]
fn no_display(result: Result<u8, Mute>) -> Result<u8, Mute> {
    Ok(result? + 1)
}

#[record_errors(debug)]
fn no_debug(result: Result<u8, Mute>) -> Result<u8, Mute> {
    Ok(result? + 1)
}

#[record_errors(display)]
fn unknown_option() {}

#[record_errors(debug, opaque)]
fn two_formats() {}

#[record_errors(debug = true)]
fn with_a_value() {}

#[record_errors]
struct NoFunction;

trait Store {
    #[record_errors]
    fn no_body(&self);
}

fn main() {
    let _ = (unknown_option(), two_formats(), with_a_value(), NoFunction);
}
