//! Access control: the checks of `Host`, `Origin` and the token.

use std::fmt;
use std::net::IpAddr;

use http::HeaderValue;
use http::header::{AUTHORIZATION, HOST, ORIGIN, WWW_AUTHENTICATE};
use http::request::Parts;
use jfr_annotations::Invalid;
use subtle::ConstantTimeEq;

use super::problem::{Problem, ProblemKind};

#[derive(Clone, Debug, Default)]
pub(super) struct AccessRules {
    token: Option<Token>,
    hosts: Vec<String>,
}

#[derive(Clone)]
struct Token(String);

impl fmt::Debug for Token {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("(hidden)")
    }
}

impl AccessRules {
    pub(super) fn set_token(&mut self, token: &str) {
        self.token = Some(Token(token.trim_start_matches('\u{feff}').trim().to_owned()));
    }

    pub(super) fn allow_host(&mut self, host: &str) {
        self.hosts.push(normalized_host(host.trim()));
    }

    /// The token, if one is set. An empty one is a mistake, such as a variable that was left unset.
    pub(super) fn token(&self) -> Result<Option<&str>, Invalid> {
        match &self.token {
            Some(Token(token)) if token.is_empty() || token.contains(char::is_control) => {
                Err(Invalid::new("the HTTP token is empty, or has a control character"))
            }
            token => Ok(token.as_ref().map(|token| token.0.as_str())),
        }
    }

    pub(super) fn check(&self, head: &Parts) -> Result<(), Problem> {
        let text = |value: &HeaderValue| String::from_utf8_lossy(value.as_bytes()).into_owned();
        let all = |name| head.headers.get_all(name).iter().map(text);
        let refuse = |message| Err(Problem::new(ProblemKind::Refused, message));

        // Only a browser can be tricked into a request, and it always names the host.
        let in_uri = head.uri.authority().map(ToString::to_string);
        let hosts: Vec<_> = all(HOST.as_str()).chain(in_uri).collect();
        if let Some(host) = hosts.iter().find(|host| !self.allows_host(host)) {
            return refuse(format!(
                "the Host {host:?} is not allowed: use an IP address, localhost, or a name that the program gave to `allow_host`"
            ));
        }
        let is_own = |origin: &String| {
            let site = origin.strip_prefix("http://").or_else(|| origin.strip_prefix("https://"));
            site.is_some_and(|site| hosts.iter().any(|host| host.eq_ignore_ascii_case(site)))
        };
        if let Some(origin) = all(ORIGIN.as_str()).find(|origin| !is_own(origin)) {
            return refuse(format!("a request from the Origin {origin:?} is not allowed"));
        }
        // A page's links and images send no Origin.
        if all("sec-fetch-site").any(|site| site != "same-origin" && site != "none") {
            return refuse("a request from another site's page is not allowed".to_owned());
        }
        self.check_token(head)
    }

    /// Whether requests for this host are allowed. Any other name could be an attacker's, pointed
    /// at this machine by DNS rebinding.
    fn allows_host(&self, host: &str) -> bool {
        let name = normalized_host(host);
        let address = name.strip_prefix('[').and_then(|it| it.strip_suffix(']')).unwrap_or(&name);
        name == "localhost" || address.parse::<IpAddr>().is_ok() || self.hosts.contains(&name)
    }

    fn check_token(&self, head: &Parts) -> Result<(), Problem> {
        let token =
            self.token().map_err(|error| Problem::new(ProblemKind::Failed, error.to_string()))?;
        let Some(token) = token else { return Ok(()) };
        let given = head.headers.get(AUTHORIZATION).map(HeaderValue::as_bytes).unwrap_or_default();
        let is_right = given.split_at_checked("Bearer ".len()).is_some_and(|(scheme, given)| {
            scheme.eq_ignore_ascii_case(b"Bearer ")
                && given.trim_ascii().ct_eq(token.as_bytes()).into()
        });
        if is_right {
            return Ok(());
        }
        let message = "the token is missing or wrong: send `Authorization: Bearer TOKEN`";
        Err(Problem::new(ProblemKind::Unauthorized, message)
            .with_header(WWW_AUTHENTICATE, "Bearer"))
    }
}

/// The host in lowercase, without its port and its trailing dot.
fn normalized_host(host: &str) -> String {
    let has_port = |(_, port): &(&str, &str)| port.bytes().all(|byte| byte.is_ascii_digit());
    let name = host.rsplit_once(':').filter(has_port).map_or(host, |(name, _)| name);
    name.strip_suffix('.').unwrap_or(name).to_ascii_lowercase()
}
