use jfr::{Event, Field};

#[derive(Event)]
struct Text<'a> {
    #[data_amount]
    size: &'a str,
}

#[derive(Event)]
struct Float {
    #[timespan(ms)]
    wait: f64,
}

#[derive(Event)]
struct HasUnit {
    #[jfr(timespan(ms))]
    wait: std::time::Duration,
}

#[derive(Event)]
struct Wide {
    #[data_amount]
    size: u128,
}

#[derive(Field)]
struct Ratio(f32);

#[derive(Event)]
struct Address {
    #[memory_address]
    at: Option<Ratio>,
}

fn main() {
    Text { size: "" }.commit();
}
