//! Which path and method mean what. A new route is a line in [`ROUTES`].

use http::header::ALLOW;
use http::{Method, StatusCode};
use jfr_annotations::Invalid;
use jfr_annotations::options::plain_key;
use serde_json::json;

use super::options::{Pairs, decode};
use super::problem::{Kind, Problem};
use super::{Response, json};
use crate::control::{Caller, Command, Outcome, Verb};

/// Stands in a path for a recording's id or name, which becomes the option `name`.
const ID: &str = "ID";

type Route = (Method, &'static str, fn(&Pairs) -> Result<Job, Problem>);

static ROUTES: [Route; 10] = [
    (Method::GET, "/", |_| Ok(Job::Answer(Box::new(index)))),
    (Method::GET, "/event-types", |pairs| answer(Verb::ListTypes, pairs, json::list)),
    (Method::GET, "/recordings", |pairs| answer(Verb::Check, pairs, json::list)),
    (Method::POST, "/recordings", |pairs| answer(Verb::Start, pairs, json::one)),
    (Method::GET, "/recordings/ID", |pairs| answer(Verb::Check, pairs, json::one)),
    (Method::PATCH, "/recordings/ID", |pairs| answer(Verb::Change, pairs, json::one)),
    (Method::DELETE, "/recordings/ID", |pairs| answer(Verb::Close, pairs, json::one)),
    (Method::POST, "/recordings/ID/stop", |pairs| answer(Verb::Stop, pairs, json::one)),
    (Method::GET, "/recordings/ID/dump", download),
    (Method::GET, "/dump", download),
];

/// A request that has been read and checked. What remains may block, so it is for a worker.
pub(super) enum Job {
    Answer(Box<dyn FnOnce() -> Result<Response, Problem> + Send>),
    Download(Box<Command>),
}

/// The route that a request is for.
pub(super) struct Found {
    route: &'static Route,
    recording: Option<String>,
}

impl Found {
    pub(super) fn new(method: &Method, prefix: &str, path: &str) -> Result<Self, Problem> {
        let method = if method == Method::HEAD { &Method::GET } else { method };
        let pattern = |route: &Route| segments(prefix).chain(segments(route.1));
        let is_here = |route: &&Route| {
            pattern(route).count() == segments(path).count()
                && segments(prefix).zip(segments(path)).all(|(wanted, given)| wanted == given)
                && pattern(route).zip(segments(path)).all(|(it, given)| it == ID || it == given)
        };
        let here = || ROUTES.iter().filter(is_here);
        if let Some(route) = here().find(|route| route.0 == method) {
            let mut own = segments(route.1).zip(segments(path).skip(segments(prefix).count()));
            let recording = own.find(|&(it, _)| it == ID).map(|(_, given)| decode(given));
            return Ok(Self { route, recording: recording.transpose()? });
        }
        let allowed = here().map(|route| route.0.as_str()).collect::<Vec<_>>().join(", ");
        if allowed.is_empty() {
            let message =
                format!("there is no route {path:?}; the routes are {}", all().join(", "));
            return Err(Problem::new(Kind::NotFound, message));
        }
        let message = format!("{path:?} takes {allowed}, not {method}");
        Err(Problem::new(Kind::WrongMethod, message)
            .with_header(ALLOW, &allowed.replace("GET", "GET, HEAD")))
    }

    pub(super) fn job(self, mut pairs: Pairs) -> Result<Job, Problem> {
        if let Some(recording) = self.recording {
            if let Some((key, _)) = pairs.iter().find(|(key, _)| plain_key(key) == "name") {
                return Err(Invalid::value(key, "option", "the path names the recording").into());
            }
            pairs.push(("name".to_owned(), recording));
        }
        self.route.2(&pairs)
    }
}

fn segments(path: &str) -> impl Iterator<Item = &str> {
    path.split('/').filter(|segment| !segment.is_empty())
}

fn all() -> Vec<String> {
    ROUTES.iter().map(|(method, path, _)| format!("{method} {path}")).collect()
}

fn index() -> Result<Response, Problem> {
    Ok(json::response(StatusCode::OK, &json!({ "routes": all() })))
}

fn answer(
    verb: Verb,
    pairs: &Pairs,
    render: fn(Outcome) -> Result<Response, Problem>,
) -> Result<Job, Problem> {
    let command = command(verb, pairs)?;
    Ok(Job::Answer(Box::new(move || render(command.run()?))))
}

fn download(pairs: &Pairs) -> Result<Job, Problem> {
    Ok(Job::Download(Box::new(command(Verb::Download, pairs)?)))
}

fn command(verb: Verb, pairs: &Pairs) -> Result<Command, Problem> {
    let pairs: Vec<_> = pairs.iter().map(|(key, value)| (key.as_str(), value.as_str())).collect();
    Ok(Command::new(verb, &pairs, Caller::Http)?)
}
