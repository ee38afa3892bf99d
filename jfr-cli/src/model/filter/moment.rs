//! What a typed time means in a recording. All numbers here are nanoseconds.

use std::fmt;
use std::str::FromStr;

use jfr_annotations::{Invalid, When};

const DAY: i128 = 86_400_000_000_000;

/// A time as the user typed it. Its meaning may depend on the recording's span and UTC offset.
#[derive(Clone, Debug)]
pub(super) struct Moment {
    text: String,
    when: When,
}

/// When a recording took place, from the Unix epoch.
#[derive(Clone, Copy, Debug)]
pub(super) struct Calendar {
    pub(super) start: i128,
    pub(super) end: Option<i128>,
}

impl Moment {
    /// Whether the time counts from the recording's end, as `-15m` does.
    pub(super) fn is_offset(&self) -> bool {
        matches!(self.when, When::Ago(_) | When::In(_))
    }

    pub(super) fn depends_on_end(&self) -> bool {
        self.is_offset() || matches!(self.when, When::Today(_))
    }

    /// The time since the Unix epoch.
    pub(super) fn resolve(&self, calendar: &Calendar, utc_offset: i128) -> i128 {
        let start = calendar.start;
        let end = calendar.end.unwrap_or(start);
        match self.when {
            When::At(utc) => utc,
            When::Local(local) => local - utc_offset,
            When::Ago(span) => end - span.as_nanos().cast_signed(),
            When::In(span) => end + span.as_nanos().cast_signed(),
            When::Today(time_of_day) => {
                let midnight = start - (start + utc_offset).rem_euclid(DAY);
                let time = midnight + time_of_day.as_nanos().cast_signed();
                // In a recording from 23:50 to 00:10, 00:05 is on the second day.
                let passes_midnight = end >= midnight + DAY;
                let next_is_nearer = time < start && time + DAY - end < start - time;
                if passes_midnight && next_is_nearer { time + DAY } else { time }
            }
        }
    }
}

impl FromStr for Moment {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        Ok(Self { text: text.trim().to_owned(), when: text.parse()? })
    }
}

impl fmt::Display for Moment {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

#[cfg(test)]
mod tests {
    use jiff::Timestamp;

    use super::*;

    /// The time in UTC, for a recording two hours ahead of that.
    fn resolved(text: &str, start: &str, end: &str) -> String {
        let nanos = |text: &str| text.parse::<Timestamp>().unwrap().as_nanosecond();
        let calendar = Calendar { start: nanos(start), end: Some(nanos(end)) };
        let moment = text.parse::<Moment>().unwrap().resolve(&calendar, DAY / 12);
        Timestamp::from_nanosecond(moment).unwrap().to_string()
    }

    #[test]
    fn every_form_names_the_same_time() {
        let forms =
            "2025-03-01T07:00:00Z,2025-03-01T08:00+01:00,2025-03-01 09:00,9:00, 09:00:00.000 ,-15m";
        for text in forms.split(',') {
            let time = resolved(text, "2025-03-01T06:00Z", "2025-03-01T07:15Z");
            assert_eq!(time, "2025-03-01T07:00:00Z", "{text}");
        }
    }

    #[test]
    fn the_forms_of_a_recordings_options_are_accepted() {
        for text in ["2025-3-1 8:00 +0100", "9:0", "+15m"] {
            let time = resolved(text, "2025-03-01T06:00Z", "2025-03-01T06:45Z");
            assert_eq!(time, "2025-03-01T07:00:00Z", "{text}");
        }
    }

    #[test]
    fn a_time_of_day_is_the_one_nearest_a_recording_that_passes_midnight() {
        let at = |text| resolved(text, "2025-03-01T23:50+02:00", "2025-03-02T00:10+02:00");
        assert_eq!(at("23:00"), "2025-03-01T21:00:00Z");
        assert_eq!(at("00:05"), "2025-03-01T22:05:00Z");
        assert_eq!(at("01:00"), "2025-03-01T23:00:00Z");
    }

    #[test]
    fn what_is_no_time_is_refused() {
        for text in ["", "15", "15m", "-15", "25:00", "15:00+02:00", "15:00Z", "2025-02-30"] {
            assert!(text.parse::<Moment>().is_err(), "{text}");
        }
    }
}
