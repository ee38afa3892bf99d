use jfr::{Event, Field};

#[derive(Event)]
enum Enum {
    A,
}

#[derive(Event)]
union Union {
    a: u8,
}

#[derive(Field)]
enum WithData {
    A,
    B(u8),
    C { c: u8 },
}

#[derive(Field)]
struct Two(u8, u16);

#[derive(Field)]
struct Empty;

#[derive(Field)]
struct WithUnit(#[jfr(data_amount)] u64);

#[derive(Event)]
struct User {
    a: WithData,
    #[data_amount]
    b: Two,
}

fn main() {
    Enum::A.commit();
}
