//! A request that was not carried out, and the response that says why.

use http::{HeaderName, HeaderValue, StatusCode};
use jfr_annotations::Invalid;
use serde_json::json;

use super::{Response, json};
use crate::control::{Failure, FailureKind};

/// The class of a problem, which decides its status and the `kind` in its JSON.
#[derive(Clone, Copy, Debug)]
pub(super) enum ProblemKind {
    Invalid,
    Unauthorized,
    Refused,
    NotFound,
    NoData,
    WrongMethod,
    Timeout,
    TooLarge,
    Failed,
    Busy,
}

#[derive(Debug)]
pub(super) struct Problem {
    kind: ProblemKind,
    message: String,
    header: Option<(HeaderName, HeaderValue)>,
}

impl Problem {
    pub(super) fn new(kind: ProblemKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into(), header: None }
    }

    pub(super) fn with_header(self, name: HeaderName, text: &str) -> Self {
        Self { header: Some((name, header_text(text))), ..self }
    }

    pub(super) fn into_response(self) -> Response {
        let (status, kind) = match self.kind {
            ProblemKind::Invalid => (StatusCode::BAD_REQUEST, "invalid"),
            ProblemKind::Unauthorized => (StatusCode::UNAUTHORIZED, "unauthorized"),
            ProblemKind::Refused => (StatusCode::FORBIDDEN, "refused"),
            ProblemKind::NotFound => (StatusCode::NOT_FOUND, "not_found"),
            // Not 204, which `curl -f` would save as an empty recording.
            ProblemKind::NoData => (StatusCode::NOT_FOUND, "no_data"),
            ProblemKind::WrongMethod => (StatusCode::METHOD_NOT_ALLOWED, "wrong_method"),
            ProblemKind::Timeout => (StatusCode::REQUEST_TIMEOUT, "timeout"),
            ProblemKind::TooLarge => (StatusCode::PAYLOAD_TOO_LARGE, "too_large"),
            ProblemKind::Failed => (StatusCode::INTERNAL_SERVER_ERROR, "failed"),
            ProblemKind::Busy => (StatusCode::SERVICE_UNAVAILABLE, "busy"),
        };
        let mut response = json::response(status, &json!({ "error": self.message, "kind": kind }));
        response.headers_mut().extend(self.header);
        response
    }
}

impl From<Failure> for Problem {
    fn from(failure: Failure) -> Self {
        let kind = match failure.kind {
            FailureKind::Invalid => ProblemKind::Invalid,
            FailureKind::Refused => ProblemKind::Refused,
            FailureKind::NotFound => ProblemKind::NotFound,
            FailureKind::NoData => ProblemKind::NoData,
            FailureKind::Other => ProblemKind::Failed,
        };
        Self::new(kind, failure.message)
    }
}

impl From<Invalid> for Problem {
    fn from(invalid: Invalid) -> Self {
        Failure::from(invalid).into()
    }
}

/// Any text as a header's value: all but printable ASCII is percent-encoded.
pub(super) fn header_text(text: &str) -> HeaderValue {
    const ESCAPED: &percent_encoding::AsciiSet = &percent_encoding::CONTROLS.add(b'%');
    let encoded = percent_encoding::utf8_percent_encode(text, ESCAPED).to_string();
    HeaderValue::try_from(encoded).unwrap_or(HeaderValue::from_static(""))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_cannot_leave_its_header() {
        assert_eq!(header_text("a b\r\nX: \u{7f}é%"), "a b%0D%0AX: %7F%C3%A9%25");
    }
}
