//! A client that sends exactly the bytes that a test gives it.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpStream};

use serde_json::Value;

pub(crate) struct Client {
    pub(crate) address: SocketAddr,
    prefix: &'static str,
}

/// A response of which only the head has been read.
pub(crate) struct Response {
    pub(crate) status: u16,
    headers: Vec<String>,
    rest: BufReader<TcpStream>,
}

impl Client {
    pub(crate) fn new(address: SocketAddr, prefix: &'static str) -> Self {
        Self { address, prefix }
    }

    pub(crate) fn url(&self, path: &str) -> String {
        format!("http://{}{}{path}", self.address, self.prefix)
    }

    /// `line` is a method and a path.
    pub(crate) fn ask(&self, line: &str) -> Response {
        self.send(line, &[], "")
    }

    pub(crate) fn send(&self, line: &str, headers: &[&str], body: &str) -> Response {
        let length = format!("Content-Length: {}", body.len());
        Response::read(self.begin(line, &[headers, &[&length]].concat(), body))
    }

    pub(crate) fn begin(&self, line: &str, headers: &[&str], body: &str) -> TcpStream {
        let (method, path) = line.split_once(' ').unwrap();
        let mut text = format!("{method} {}{path} HTTP/1.1\r\nConnection: close\r\n", self.prefix);
        if !headers.iter().any(|header| header.starts_with("Host:")) {
            text += &format!("Host: {}\r\n", self.address);
        }
        text.extend(headers.iter().map(|header| format!("{header}\r\n")));
        self.raw(format!("{text}\r\n{body}").as_bytes())
    }

    pub(crate) fn raw(&self, bytes: &[u8]) -> TcpStream {
        let mut stream = TcpStream::connect(self.address).unwrap();
        stream.write_all(bytes).unwrap();
        stream
    }
}

impl Response {
    pub(crate) fn read(stream: TcpStream) -> Self {
        let mut rest = BufReader::new(stream);
        let mut head = (&mut rest).lines().map(Result::unwrap).take_while(|line| !line.is_empty());
        let status = head.next().unwrap().split(' ').nth(1).unwrap().parse().unwrap();
        Self { status, headers: head.collect(), rest }
    }

    pub(crate) fn header(&self, name: &str) -> Option<&str> {
        let mut pairs = self.headers.iter().filter_map(|line| line.split_once(": "));
        pairs.find(|(key, _)| key.eq_ignore_ascii_case(name)).map(|(_, value)| value)
    }

    /// The body, unless it is broken off.
    pub(crate) fn body(mut self) -> Option<Vec<u8>> {
        let mut body = Vec::new();
        if self.header("transfer-encoding").is_none() {
            return self.rest.read_to_end(&mut body).ok().map(|_| body);
        }
        loop {
            let mut line = String::new();
            self.rest.read_line(&mut line).ok()?;
            let mut piece = vec![0; usize::from_str_radix(line.trim(), 16).ok()? + 2];
            self.rest.read_exact(&mut piece).ok()?;
            match piece.strip_suffix(b"\r\n").unwrap() {
                [] => return Some(body),
                piece => body.extend_from_slice(piece),
            }
        }
    }

    #[track_caller]
    pub(crate) fn expect(self, status: u16) -> Vec<u8> {
        let (found, body) = (self.status, self.body().expect("the body is broken off"));
        assert_eq!(found, status, "{}", String::from_utf8_lossy(&body[..body.len().min(1000)]));
        body
    }

    #[track_caller]
    pub(crate) fn json(self, status: u16) -> Value {
        assert_eq!(self.header("content-type"), Some("application/json"));
        serde_json::from_slice(&self.expect(status)).unwrap()
    }

    #[track_caller]
    pub(crate) fn fails(self, status: u16, kind: &str, words: &str) {
        let json = self.json(status);
        assert!(json["kind"] == kind && json["error"].as_str().unwrap().contains(words), "{json}");
    }
}
