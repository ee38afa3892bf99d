//! How the `flows` view spells times and growth.

use crate::flows::{Flow, Growth};
use crate::units::{self, Precision};

pub(super) fn time(nanos: f64) -> String {
    units::timespan(nanos.round() as i128, Precision::Rounded)
}

/// The date and the time of day, as `--begin` takes them.
pub(super) fn moment(epoch_nanos: i128, zone: i32, has_millis: bool) -> (String, String) {
    let (date, clock, nanos) = units::calendar(epoch_nanos + i128::from(zone) * 1_000_000_000);
    (date, if has_millis { format!("{clock}.{:03}", nanos / 1_000_000) } else { clock })
}

/// `+15.0 ms query`, with the block's number if another has the same name.
pub(super) fn blame(flow: &Flow, &Growth { block, by, .. }: &Growth) -> String {
    let name = if block == 0 { "(own time)".to_owned() } else { flow.block_name(block) };
    let has_twin = (1..flow.blocks.len()).any(|it| it != block && flow.block_name(it) == name);
    let number = if has_twin { format!("#{block} ") } else { String::new() };
    format!("+{} {number}{name}", time(by))
}
