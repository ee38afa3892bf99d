#[jfr::instrument]
fn plain() -> u8 {
    "tail"
}

#[jfr::instrument(ret)]
fn in_a_closure() -> u8 {
    "tail"
}

#[jfr::instrument(ret)]
fn early(stop: bool) -> u8 {
    if stop {
        return "early";
    }
    1
}

#[jfr::instrument]
async fn later() -> u8 {
    "tail"
}

#[jfr::instrument]
async fn early_and_later(stop: bool) -> u8 {
    if stop {
        return "early";
    }
    1
}

#[jfr::instrument]
fn no_tail() -> u8 {
    1;
}

#[jfr::instrument(ret)]
fn no_tail_in_a_closure() -> u8 {
    1;
}

fn main() {}
