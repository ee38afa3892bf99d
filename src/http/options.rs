//! The options of a request, from its query and its body.

use std::fmt;
use std::future::poll_fn;
use std::pin::pin;

use bytes::{Buf, BufMut};
use http::header::CONTENT_TYPE;
use http::request::Parts;
use jfr_annotations::Invalid;
use jfr_annotations::options::{plain_key, split};
use serde::de::{Deserializer, Error, MapAccess, Visitor};
use serde_json::Value;

use super::problem::{Problem, ProblemKind};

const MAX_BODY: usize = 64 << 10;

/// The options whose value is a time, in which `+` has a meaning.
const TIME_KEYS: [&str; 3] = ["begin", "end", "starttime"];

/// Keys and values, in the order in which they were given.
pub(super) type RequestOptions = Vec<(String, String)>;

pub(super) async fn read(
    head: &Parts,
    body: impl http_body::Body,
) -> Result<RequestOptions, Problem> {
    let mut pairs = form(head.uri.query().unwrap_or_default()).map_err(|error| {
        Invalid::new(format!("{error} (in a URL, `#` must be written as `%23`)"))
    })?;
    let bytes = collect(body).await?;
    let text = str::from_utf8(&bytes).map_err(|_| Invalid::new("the body is not UTF-8"))?;
    let text = text.trim_start_matches('\u{feff}').trim();
    let media = head.headers.get(CONTENT_TYPE).and_then(|value| value.to_str().ok());
    let media = media.unwrap_or_default().to_ascii_lowercase();
    pairs.extend(match text {
        "" => Vec::new(),
        // `curl -d` calls everything a form.
        _ if text.starts_with('{') || media.starts_with("application/json") => object(text)?,
        _ if media.starts_with("multipart/") => {
            return Err(Invalid::new("a multipart body is not read: send `key=value`").into());
        }
        _ if media.starts_with("text/plain") => {
            split(text)?.into_iter().map(|(key, value)| (key.into(), value.into())).collect()
        }
        _ => form(text)?,
    });
    Ok(pairs)
}

async fn collect(body: impl http_body::Body) -> Result<Vec<u8>, Problem> {
    let too_large =
        || Problem::new(ProblemKind::TooLarge, format!("the body is over {} KiB", MAX_BODY >> 10));
    if body.size_hint().lower() > MAX_BODY as u64 {
        return Err(too_large());
    }
    let mut body = pin!(body);
    let mut bytes = Vec::new();
    while let Some(frame) = poll_fn(|cx| body.as_mut().poll_frame(cx)).await {
        let frame = frame.map_err(|_| Invalid::new("the body is cut short or malformed"))?;
        let Ok(data) = frame.into_data() else { continue };
        if data.remaining() > MAX_BODY - bytes.len() {
            return Err(too_large());
        }
        bytes.put(data);
    }
    Ok(bytes)
}

/// Parses a query or a form, in which each part between `&` is an option string. A part is split
/// before it is decoded, so that an encoded comma or quote belongs to its value.
fn form(text: &str) -> Result<RequestOptions, Invalid> {
    let mut pairs = Vec::new();
    for part in text.split('&') {
        for (key, value) in split(part)? {
            let key = decode(&key.replace('+', " "))?.trim().to_owned();
            let is_time = TIME_KEYS.contains(&&*plain_key(&key));
            let value =
                decode(&if is_time { blanks_in_time(value) } else { value.replace('+', " ") })?;
            pairs.push((key, value));
        }
    }
    Ok(pairs)
}

/// Turns each `+` in a time into a blank, except the sign of `+5m` or `15:00+01:00`, which people
/// leave unencoded.
fn blanks_in_time(value: &str) -> String {
    let is_sign = |at: usize| {
        let before = value[..at].to_ascii_uppercase();
        let after = &value[at + 1..];
        let is_after_time = before.contains(':') || before.contains("%3A");
        (at == 0 || is_after_time) && after.starts_with(|c: char| c.is_ascii_digit())
    };
    let last = value.rfind('+');
    let is_blank = |at| !((at == 0 || Some(at) == last) && is_sign(at));
    value.char_indices().map(|(at, c)| if c == '+' && is_blank(at) { ' ' } else { c }).collect()
}

pub(super) fn decode(text: &str) -> Result<String, Invalid> {
    let decoded = percent_encoding::percent_decode_str(text).decode_utf8();
    Ok(decoded.map_err(|_| Invalid::new(format!("{text:?} is not UTF-8 once decoded")))?.into())
}

fn object(text: &str) -> Result<RequestOptions, Invalid> {
    let mut parser = serde_json::Deserializer::from_str(text);
    let pairs = parser.deserialize_map(InOrder).and_then(|pairs| parser.end().map(|()| pairs));
    pairs.map_err(|error| Invalid::new(format!("the body's JSON is wrong: {error}")))
}

/// Keeps the order of an object's keys, since a later setting wins.
struct InOrder;

impl<'de> Visitor<'de> for InOrder {
    type Value = RequestOptions;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object of options")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<RequestOptions, A::Error> {
        let mut pairs = Vec::new();
        while let Some((key, value)) = map.next_entry::<String, Value>()? {
            let value = match value {
                Value::String(text) => text,
                Value::Bool(_) | Value::Number(_) => value.to_string(),
                _ => return Err(Error::custom(format!("{key:?} is no string, number or boolean"))),
            };
            pairs.push((key, value));
        }
        Ok(pairs)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_plus_is_a_blank_unless_it_is_the_sign_of_a_time() {
        for (given, key, value) in [
            ("+a.B%23threshold=5+ms", "a.B#threshold", "5 ms"),
            ("name=a%2Cb%2B+c", "name", "a,b+ c"),
            ("starttime=+5+m", "starttime", "+5 m"),
            ("begin=-5+m", "begin", "-5 m"),
            ("end=2026-01-31+15:00", "end", "2026-01-31 15:00"),
            ("end=2026-01-31+15%3a00+01:00", "end", "2026-01-31 15:00+01:00"),
            ("end=2026-01-31T15:00+%2B01:00", "end", "2026-01-31T15:00 +01:00"),
        ] {
            assert_eq!(form(given), Ok(vec![(key.into(), value.into())]), "{given}");
        }
    }
}
