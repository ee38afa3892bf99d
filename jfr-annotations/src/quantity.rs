//! Timespans, sizes and flags as people type them.

use std::time::Duration;

use crate::Invalid;

const TIME_UNITS: [(&str, u64); 7] = [
    ("d", 86_400_000_000_000),
    ("h", 3_600_000_000_000),
    ("m", 60_000_000_000),
    ("s", 1_000_000_000),
    ("ms", 1_000_000),
    ("us", 1_000),
    ("ns", 1),
];

/// Parses `10 ms`, `1.5s` or a bare `0`. The units are the JDK's: `ns us ms s m h d`.
pub fn parse_timespan(text: &str) -> Result<Duration, Invalid> {
    let advice = "write a number and one of ns, us, ms, s, m, h, d, such as \"10 ms\"";
    let unit = |name: &str| {
        let name = if matches!(name, "µs" | "μs") { "us" } else { name };
        TIME_UNITS.iter().find(|unit| unit.0 == name).map(|unit| unit.1)
    };
    parse_scaled(text, "timespan", advice, unit).map(Duration::from_nanos)
}

/// Writes a timespan as the JDK reads it: a whole number of the largest unit that allows one.
pub fn format_timespan(span: Duration) -> String {
    let nanos = span.as_nanos();
    let whole = |unit: &&(&str, u64)| nanos != 0 && nanos.is_multiple_of(unit.1.into());
    let (name, scale) = TIME_UNITS.iter().find(whole).unwrap_or(&("ns", 1));
    format!("{} {name}", nanos / u128::from(*scale))
}

/// Parses a number of bytes: `4096`, `10MB` or `1.5 g`. The units are powers of 1024.
pub fn parse_size(text: &str) -> Result<u64, Invalid> {
    let advice = "write a number of bytes, or a number and k, m or g, such as \"250m\"";
    parse_scaled(text, "size", advice, |name| match name {
        "" | "b" => Some(1),
        "k" | "kb" | "kib" => Some(1 << 10),
        "m" | "mb" | "mib" => Some(1 << 20),
        "g" | "gb" | "gib" => Some(1 << 30),
        _ => None,
    })
}

/// Parses `true` or `false`, in any letter case.
pub fn parse_flag(text: &str) -> Result<bool, Invalid> {
    parse_word(text, "flag", &[("true", true), ("false", false)])
}

/// Parses one of a few words, in any letter case.
pub fn parse_word<T: Copy>(text: &str, what: &str, words: &[(&str, T)]) -> Result<T, Invalid> {
    let found = words.iter().find(|word| word.0.eq_ignore_ascii_case(text.trim()));
    found.map(|word| word.1).ok_or_else(|| {
        let words: Vec<_> = words.iter().map(|word| word.0).collect();
        Invalid::value(text, what, format_args!("write {}", one_of(&words)))
    })
}

/// Lists alternatives: `a, b or c`.
pub fn one_of(words: &[&str]) -> String {
    match words {
        [first @ .., last] if !first.is_empty() => format!("{} or {last}", first.join(", ")),
        _ => words.concat(),
    }
}

/// Parses a decimal number and a unit, and multiplies them exactly.
fn parse_scaled(
    text: &str,
    what: &str,
    advice: &str,
    scale_of: impl Fn(&str) -> Option<u64>,
) -> Result<u64, Invalid> {
    let invalid = |advice: &str| Invalid::value(text, what, advice);
    let trimmed = text.trim();
    if trimmed.starts_with('-') {
        return Err(invalid("it is negative"));
    }
    let unit = trimmed.trim_start_matches(|c: char| c.is_ascii_digit() || c == '.' || c == '_');
    let number = trimmed[..trimmed.len() - unit.len()].replace('_', "");
    let (whole, fraction) = number.split_once('.').unwrap_or((&number, ""));
    let digits = format!("{whole}{fraction}");
    if digits.is_empty() || fraction.contains('.') {
        return Err(invalid(advice));
    }
    let too_large = || invalid("it is too large");
    let digits: u128 = digits.parse().map_err(|_| too_large())?;
    let scale = match scale_of(&unit.trim().to_ascii_lowercase()) {
        Some(scale) => scale,
        None if digits == 0 && unit.is_empty() => 1,
        None => return Err(invalid(advice)),
    };
    let divisor = u32::try_from(fraction.len()).ok().and_then(|places| 10u128.checked_pow(places));
    let value = digits.checked_mul(scale.into()).zip(divisor).map(|(all, divisor)| all / divisor);
    // The file format holds signed 64-bit numbers.
    let value = value.and_then(|value| i64::try_from(value).ok());
    value.map(i64::cast_unsigned).ok_or_else(too_large)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn timespans_are_read_as_people_type_them() {
        for text in ["1500 ms", "1500ms", " 1.5 S\r\n", "1_500\u{a0}MS", "1500000µs", "0.025m"] {
            assert_eq!(parse_timespan(text), Ok(Duration::from_millis(1500)), "{text}");
        }
        assert_eq!(parse_timespan("0"), Ok(Duration::ZERO));
    }

    #[test]
    fn a_bad_timespan_names_its_fault() {
        let message = |text| parse_timespan(text).unwrap_err().to_string();
        assert!(message("-1 s").ends_with("it is negative"));
        assert!(message("999999 d").ends_with("it is too large"));
        for text in ["", "5", "ms", "1..5 s", "1,5 s", "5 parsecs", "1 s 2"] {
            assert!(message(text).ends_with("such as \"10 ms\""), "{text}");
        }
    }

    #[test]
    fn sizes_are_powers_of_1024() {
        assert_eq!(parse_size("4096"), Ok(4096));
        assert_eq!(parse_size("10MB"), Ok(10 << 20));
        assert_eq!(parse_size("1.5 g"), Ok(3 << 29));
        assert!(parse_size("10 tons").is_err());
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn a_formatted_timespan_reads_back(digits in 0..100_000u64, zeros in 0..13u32) {
            let span = Duration::from_nanos(digits * 10u64.pow(zeros));
            prop_assert_eq!(parse_timespan(&format_timespan(span)), Ok(span));
        }
    }
}
