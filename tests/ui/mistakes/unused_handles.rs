use jfr::Event;

#[derive(Event)]
struct Tick;

fn main() {
    #![deny(unused_must_use)]
    Tick.begin();
    Tick::timer();
    Tick::periodic(|| Tick.commit());
}
