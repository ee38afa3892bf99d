//! How the `flows` view spells times and names.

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

pub(crate) fn title(flow: &Flow) -> String {
    // A title has no end labels, though they are all that tells some flows apart.
    let ends = flow.tree().into_iter().map(|(_, index)| &*flow.blocks[index].site.end_labels);
    labelled(&flow.title, &ends.filter(|end| !end.is_empty()).collect::<Vec<_>>().join(", "))
}

pub(crate) fn block_name(flow: &Flow, block: usize) -> String {
    let site = &flow.blocks[block].site;
    labelled(&site.labels, &site.end_labels)
}

/// `+15.0 ms query`, with the block's number if another has the same name.
pub(super) fn blame(flow: &Flow, &Growth { block, by }: &Growth) -> String {
    let name = if block == 0 { "(own time)".to_owned() } else { block_name(flow, block) };
    let has_twin = (1..flow.blocks.len()).any(|it| it != block && block_name(flow, it) == name);
    let number = if has_twin { format!("#{block} ") } else { String::new() };
    format!("+{} {number}{name}", time(by))
}

fn labelled(labels: &str, end_labels: &str) -> String {
    let labels = if labels.is_empty() { "(no label)" } else { labels };
    if end_labels.is_empty() { labels.to_owned() } else { format!("{labels} [{end_labels}]") }
}
