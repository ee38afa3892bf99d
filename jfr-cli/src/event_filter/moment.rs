//! Points in time as people type them. All numbers here are nanoseconds.

use std::fmt;
use std::str::FromStr;

use jfr_annotations::quantity::parse_timespan;
use jfr_format::raw;
use jiff::Timestamp;
use jiff::civil::{DateTime, Time};

use crate::units;

const DAY: i128 = 86_400_000_000_000;

/// A time, which may have its meaning only beside a recording.
#[derive(Clone, Debug)]
pub(super) struct Moment {
    text: String,
    origin: Origin,
    nanos: i128,
}

/// What a [`Moment`] counts from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Origin {
    Epoch,
    LocalEpoch,
    LocalMidnight,
    RecordingEnd,
}

/// When a recording took place, from the Unix epoch.
#[derive(Clone, Copy, Debug)]
pub(super) struct Calendar {
    pub(super) start: i128,
    pub(super) end: Option<i128>,
}

impl Moment {
    pub(super) fn is_offset(&self) -> bool {
        self.origin == Origin::RecordingEnd
    }

    pub(super) fn depends_on_end(&self) -> bool {
        matches!(self.origin, Origin::RecordingEnd | Origin::LocalMidnight)
    }

    /// Its distance from the Unix epoch.
    pub(super) fn resolve(&self, calendar: &Calendar, utc_offset: i128) -> i128 {
        let (start, end) = (calendar.start, calendar.end.unwrap_or(calendar.start));
        match self.origin {
            Origin::Epoch => self.nanos,
            Origin::LocalEpoch => self.nanos - utc_offset,
            Origin::RecordingEnd => end + self.nanos,
            Origin::LocalMidnight => {
                let midnight = start - (start + utc_offset).rem_euclid(DAY);
                let time = midnight + self.nanos;
                // In a recording from 23:50 to 00:10, 00:05 is on the second day.
                let passes_midnight = end >= midnight + DAY;
                let next_is_nearer = time < start && time + DAY - end < start - time;
                if passes_midnight && next_is_nearer { time + DAY } else { time }
            }
        }
    }
}

impl FromStr for Moment {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let text = text.trim();
        let padded = if text.find(':') == Some(1) { format!("0{text}") } else { text.to_owned() };
        let is_time_of_day = padded.find(':') == Some(2);
        let (origin, nanos) = if let Some(span) = text.strip_prefix('-') {
            let span = parse_timespan(span).map_err(|error| error.to_string())?;
            (Origin::RecordingEnd, -span.as_nanos().cast_signed())
        } else if let Ok(instant) = text.parse::<Timestamp>() {
            (Origin::Epoch, instant.as_nanosecond())
        } else if let Ok(local) = text.parse::<DateTime>() {
            let epoch = DateTime::constant(1970, 1, 1, 0, 0, 0, 0);
            (Origin::LocalEpoch, local.duration_since(epoch).as_nanos())
        } else if let Ok(time) = padded.parse::<Time>()
            // The parser would pass over a zone.
            && is_time_of_day
            && !text.contains(['+', '-', '['])
        {
            (Origin::LocalMidnight, time.duration_since(Time::midnight()).as_nanos())
        } else {
            return Err(
                "write a time such as 2025-03-01T14:00:00Z, '2025-03-01 15:00', 15:00 or -15m"
                    .into(),
            );
        };
        Ok(Self { text: text.to_owned(), origin, nanos })
    }
}

impl fmt::Display for Moment {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

/// How far the producer's local time was ahead of UTC, as times are shown.
pub(super) fn utc_offset(chunk: &raw::Chunk) -> i128 {
    i128::from(units::zone(chunk)) * 1_000_000_000
}

#[cfg(test)]
mod tests {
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
