#![deny(unused_variables, unused_mut, unreachable_code)]

#[jfr::instrument]
fn plain(argument: u8) {
    let local = 1;
}

#[jfr::instrument(ret)]
fn in_a_closure(argument: u8, (part, _): (u8, u8)) {
    let local = 1;
}

#[jfr::instrument]
async fn later(argument: u8, mut constant: u8) -> u8 {
    let local = 1;
    constant
}

#[jfr::instrument(ret)]
fn unreachable() -> u8 {
    return 1;
    2
}

#[jfr::instrument]
async fn unreachable_later() -> u8 {
    return 1;
    2
}

fn main() {}
