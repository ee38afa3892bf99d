use jfr::{Event, Field};

struct Opaque;

#[derive(Event)]
struct Plain {
    value: Opaque,
}

#[derive(Event)]
struct Borrowed<'a> {
    names: Option<&'a [Opaque]>,
}

#[derive(Event)]
struct WithUnit {
    #[timespan(ms)]
    wait: std::time::Instant,
}

#[derive(Event)]
struct NoDisplay {
    #[jfr(display)]
    value: Opaque,
}

#[derive(Event)]
struct NoDebug {
    #[jfr(debug)]
    value: Opaque,
}

#[derive(Event)]
struct Generic<T> {
    value: Option<T>,
}

#[derive(Field)]
struct Newtype(Opaque);

fn main() {
    Plain { value: Opaque }.commit();
}
