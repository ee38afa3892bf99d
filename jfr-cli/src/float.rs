//! Floating-point numbers as Java spells them.

use std::fmt::LowerExp;
use std::io::Write;

/// Plain from 0.001 up to 10 million and like `1.0E-4` elsewhere, always with a digit after the point.
pub(crate) fn spell<F: zmij::Float + LowerExp + Into<f64>>(number: F, out: &mut Vec<u8>) {
    let wide: f64 = number.into();
    if wide.is_nan() {
        return out.extend_from_slice(b"NaN");
    }
    if wide.is_infinite() {
        return out.extend_from_slice(if wide < 0.0 { b"-Infinity" } else { b"Infinity" });
    }
    // Not the standard library's digits: between two that are equally near, Java takes the even one.
    let mut buffer = zmij::Buffer::new();
    let shortest = buffer.format_finite(number);
    if wide == 0.0 || (1e-3..1e7).contains(&wide.abs()) {
        return out.extend_from_slice(shortest.as_bytes());
    }
    let (mantissa, exponent) = shortest.split_once('e').unwrap_or((shortest, "0"));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let (sign, whole) = whole.split_at(usize::from(wide < 0.0));
    let all = [whole, fraction].concat();
    let digits = all.trim_start_matches('0');
    let exponent = exponent.parse().unwrap_or(0) + digits.len() as i32 - fraction.len() as i32 - 1;
    _ = match digits.trim_end_matches('0').split_at(1) {
        // The second digit is the nearest one, which in the smallest numbers is not 0.
        (_, "") => out.write_all(format!("{number:.1e}").replace('e', "E").as_bytes()),
        (first, rest) => write!(out, "{sign}{first}.{rest}E{exponent}"),
    };
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_number_is_spelled_as_java_does() {
        fn check<F: zmij::Float + LowerExp + Into<f64> + std::str::FromStr>(texts: &str) {
            for text in texts.split(' ') {
                let mut out = Vec::new();
                spell(text.parse::<F>().ok().unwrap(), &mut out);
                assert_eq!(String::from_utf8(out).unwrap(), text);
            }
        }
        let both = "0.0 -0.0 1.0 0.001 9.9E-4 -1.25E-5 9999999.0 1.0E7 1.2E10 2.0E23 NaN -Infinity";
        check::<f32>(both);
        check::<f64>(both);
        check::<f32>("1.4E-45 3.4028235E38 2097152.2");
        check::<f64>("4.9E-324 1.7976931348623157E308 1.23456789E8");
    }
}
