use jfr::Event;

struct Opaque;

#[derive(Event)]
struct Fields {
    #[jfr(dispaly)]
    unknown: Opaque,
    #[threshold("1 ms")]
    misplaced: u64,
    #[data_amount(kb)]
    size: u64,
    #[timespan]
    no_unit: u64,
    #[percentage]
    #[frequency]
    two_units: f64,
    #[frequency]
    #[frequency]
    twice: f64,
    #[jfr(display, debug)]
    two_formats: u64,
    #[jfr(display, data_amount)]
    text_with_unit: u64,
    #[jfr(skip, label = "Skipped")]
    skipped: Opaque,
}

fn main() {}
