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

#[derive(Event)]
#[throttle("100")]
struct NoWindow;

#[derive(Event)]
#[throttle(100/s)]
struct RateWithoutQuotes;

#[jfr::instrument(throttle = "1.5/s")]
fn part_of_an_event() {}

fn main() {}
