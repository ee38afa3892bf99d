//! Times in ISO 8601, as the JDK shows those whose annotation is not declared a content type.

use std::fmt::Write;

use crate::units::{self, FOREVER};

const SECOND: u128 = 1_000_000_000;

/// `2022-08-27T10:13:43.225100Z`.
pub(super) fn moment(epoch_nanos: i128) -> String {
    let (date, time, nanos) = units::calendar(epoch_nanos);
    let mut fraction = format!(".{nanos:09}");
    while fraction.ends_with("000") {
        fraction.truncate(fraction.len() - 3);
    }
    format!("{date}T{time}{}Z", fraction.trim_end_matches('.'))
}

/// `PT1H2M0.5S`.
pub(super) fn length(nanos: i128) -> String {
    let sign = if nanos < 0 { "-" } else { "" };
    let nanos = if nanos == FOREVER { (SECOND << 63) - 1 } else { nanos.unsigned_abs() };
    let seconds = nanos / SECOND;
    let mut text = "PT".to_owned();
    for (count, unit) in [(seconds / 3600, 'H'), (seconds / 60 % 60, 'M')] {
        if count != 0 {
            _ = write!(text, "{sign}{count}{unit}");
        }
    }
    if nanos == 0 || !nanos.is_multiple_of(60 * SECOND) {
        let rest = format!("{}.{:09}", seconds % 60, nanos % SECOND);
        _ = write!(text, "{sign}{}S", rest.trim_end_matches('0').trim_end_matches('.'));
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn zeros_that_say_nothing_are_left_out() {
        assert_eq!(moment(0), "1970-01-01T00:00:00Z");
        assert_eq!(moment(225_100_000), "1970-01-01T00:00:00.225100Z");
        let lengths = [0, 60_000_000_000, -3_610_500_000_000].map(length);
        assert_eq!(lengths, ["PT0S", "PT1M", "PT-1H-10.5S"]);
    }
}
