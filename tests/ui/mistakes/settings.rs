use jfr::Event;

#[derive(Event)]
#[threshold("10")]
struct NoUnit;

#[derive(Event)]
#[threshold(10 ms)]
struct NoQuotes;

#[derive(Event)]
#[period("sometimes")]
struct UnknownPeriod;

#[derive(Event)]
#[jfr(period = "1 us")]
struct ShortPeriod;

fn main() {}
