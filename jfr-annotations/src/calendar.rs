//! Dates and times of day, without a time zone.

use std::fmt;

const DAY: i64 = 86_400;

/// The days in 400 years, after which the calendar repeats.
const CYCLE: i64 = 146_097;

/// A date and a time of day. It shows as `2026-01-31T23:59:59`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct DateTime {
    date: [i64; 3],
    second_of_day: i64,
}

impl DateTime {
    /// The date and time that is this many seconds after the start of 1970.
    pub fn from_seconds(seconds: i64) -> Self {
        let days = seconds.div_euclid(DAY);
        let mut year = 1970 + 400 * days.div_euclid(CYCLE);
        let mut month = 1;
        let mut days = days.rem_euclid(CYCLE);
        while days >= days_in(year, month) {
            days -= days_in(year, month);
            month += 1;
            if month > 12 {
                year += 1;
                month = 1;
            }
        }
        Self { date: [year, month, days + 1], second_of_day: seconds.rem_euclid(DAY) }
    }

    /// `2026_01_31_23_59_59`, as the JDK puts it into the names of files.
    pub fn in_file_name(self) -> String {
        self.to_string().replace(['-', 'T', ':'], "_")
    }
}

impl fmt::Display for DateTime {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { date: [year, month, day], second_of_day: time } = *self;
        let hour = time / 3600;
        let minute = time / 60 % 60;
        let second = time % 60;
        write!(f, "{year:04}-{month:02}-{day:02}T{hour:02}:{minute:02}:{second:02}")
    }
}

/// The days from the start of 1970 to this date, if the date exists. The year is from 0 to 9999.
pub(crate) fn days_until(year: i64, month: i64, day: i64) -> Option<i64> {
    if !(1..=12).contains(&month) || !(1..=days_in(year, month)).contains(&day) {
        return None;
    }
    let before_year =
        |year: i64| 365 * year + (year + 3) / 4 - (year + 99) / 100 + (year + 399) / 400;
    let before_month: i64 = (1..month).map(|month| days_in(year, month)).sum();
    Some(before_year(year) - before_year(1970) + before_month + day - 1)
}

fn days_in(year: i64, month: i64) -> i64 {
    match month {
        2 => 28 + i64::from(year % 4 == 0 && (year % 100 != 0 || year % 400 == 0)),
        4 | 6 | 9 | 11 => 30,
        _ => 31,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn leap_years_follow_the_calendar() {
        let name = |seconds| DateTime::from_seconds(seconds).in_file_name();
        assert_eq!(name(-1), "1969_12_31_23_59_59");
        assert_eq!(name(951_868_799), "2000_02_29_23_59_59");
        assert_eq!(name(4_107_542_400), "2100_03_01_00_00_00");
        assert_eq!(days_until(2100, 3, 1), Some(4_107_542_400 / DAY));
        assert_eq!(days_until(1969, 12, 31), Some(-1));
        assert_eq!(days_until(2100, 2, 29), None);
    }
}
