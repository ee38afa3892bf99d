use jfr::Event;

#[derive(Event)]
#[name("app::Query")]
struct RustPath;

#[derive(Event)]
#[name("app.class")]
struct Keyword;

#[derive(Event)]
struct Fields {
    duration: u64,
    #[name("scopeId")]
    scope: u64,
    #[name("a.b")]
    dotted: u64,
    size: u64,
    #[name("size")]
    length: u64,
}

fn main() {}
