//! `rjfr view`, and through it the filters that it shares with `print` and `tail`.

mod conditions;
mod errors;
mod fixture;
mod flows;
mod load_test;
mod samples;
mod tables;
mod times;
