//! Parses the XML of a settings file.
//!
//! A path can lead to any file, so no error quotes one that is not known to hold settings.

use roxmltree::{Document, Error, Node};

use super::{Entry, Jfc, MAX_SIZE, at_line, text};
use crate::{Invalid, needs_escape};

/// The most attributes of an element. The XML parser compares each of them with every other.
const MAX_ATTRIBUTES: usize = 100;

impl Jfc {
    /// Parses a whole file. Its values are checked by [`rules`](Self::rules).
    pub fn parse(bytes: &[u8]) -> Result<Self, Invalid> {
        if bytes.len() > MAX_SIZE {
            return Err(Invalid::new(format!("it is larger than {} MiB", MAX_SIZE >> 20)));
        }
        let whole = text::decode(bytes);
        let source = XmlText::new(&whole);
        let document = source.parse()?;
        let root = document.root_element();
        let version = root.attribute("version").filter(|_| is(root, "configuration"));
        let attribute = |name| root.attribute(name).map(str::to_owned);
        let mut jfc = Self {
            label: attribute("label"),
            description: attribute("description"),
            provider: attribute("provider"),
            ..Self::default()
        };
        match version.and_then(|version| version.trim().split('.').next()) {
            Some("2") => jfc.entries = source.entries(root)?,
            Some("1") => jfc.warnings.push(
                "it has version 1.0, whose events are those of Oracle's JDK 7 and 8, and mean \
                 nothing here"
                    .to_owned(),
            ),
            _ => {
                let advice = "a .jfc file begins with <configuration version=\"2.0\">";
                return Err(at_line(source.line_of(root), advice));
            }
        }
        Ok(jfc)
    }
}

/// A file's text, with what is needed to give the line of an error.
struct XmlText<'a> {
    /// The text without leading whitespace, which XML forbids.
    xml: &'a str,
    first_line: usize,
    line_ends: Vec<usize>,
}

impl<'a> XmlText<'a> {
    fn new(whole: &'a str) -> Self {
        let xml = whole.trim_start();
        Self {
            xml: xml.trim_end(),
            first_line: 1 + whole[..whole.len() - xml.len()].matches('\n').count(),
            line_ends: xml.trim_end().match_indices('\n').map(|(at, _)| at).collect(),
        }
    }

    fn line_at(&self, offset: usize) -> usize {
        self.first_line + self.line_ends.partition_point(|&end| end < offset)
    }

    fn line_of(&self, node: Node) -> usize {
        self.line_at(node.range().start)
    }

    fn parse(&self) -> Result<Document<'a>, Invalid> {
        if self.xml.is_empty() {
            return Err(Invalid::new("it is empty"));
        }
        if !self.xml.starts_with('<') {
            return Err(at_line(self.first_line, "it is not a .jfc file, which is XML"));
        }
        for (at, _) in self.xml.match_indices('<') {
            let tag = self.xml[at + 1..].split('<').next().unwrap_or_default();
            if !tag.starts_with('!') && tag.matches(['"', '\'']).count() > 2 * MAX_ATTRIBUTES {
                let message = format!("an element has more than {MAX_ATTRIBUTES} attributes");
                return Err(at_line(self.line_at(at), message));
            }
        }
        Document::parse(self.xml).map_err(|error| self.explain(&error))
    }

    fn explain(&self, error: &Error) -> Invalid {
        let line = self.first_line + error.pos().row as usize - 1;
        match error {
            Error::UnclosedRootNode | Error::UnexpectedEndOfStream | Error::NoRootNode => {
                at_line(self.line_at(self.xml.len()), "the file ends before </configuration>")
            }
            Error::DtdDetected => {
                let line = self.line_at(self.xml.find("<!DOCTYPE").unwrap_or(0));
                at_line(line, "a .jfc file has no <!DOCTYPE>")
            }
            _ if self.xml.contains("<configuration") && self.xml.contains("<event ") => {
                let reason = error.to_string().replace(&format!(" at {}", error.pos()), "");
                let reason = reason.replace(needs_escape, " ");
                at_line(line, format_args!("the XML is not well formed: {reason}"))
            }
            _ => at_line(line, "the XML is not well formed"),
        }
    }

    /// Mission Control may put events into groups, so they are taken at any depth.
    fn entries(&self, root: Node) -> Result<Vec<Entry>, Invalid> {
        let mut entries = Vec::new();
        // Each entry has a copy of its event's name.
        let mut room = 4 * MAX_SIZE;
        for node in root.descendants().filter(Node::is_element) {
            let event = node.parent().filter(|&parent| is(parent, "event"));
            let refuse = |message| Err(at_line(self.line_of(node), message));
            match (event, is(node, "setting")) {
                (None, false) => {}
                (None, true) => return refuse("a <setting> must stand in an <event>"),
                (Some(_), false) => return refuse("only <setting> may stand in an <event>"),
                (Some(event), true) => {
                    let event = self.name_of(event)?;
                    let Some(left) = room.checked_sub(event.len()) else {
                        return refuse("the names of the events are too long");
                    };
                    room = left;
                    let parts = node.children().filter(Node::is_text).flat_map(|part| part.text());
                    entries.push(Entry {
                        event: event.to_owned(),
                        name: self.name_of(node)?.to_owned(),
                        value: parts.collect::<String>().trim().to_owned(),
                        line: Some(self.line_of(node)),
                    });
                }
            }
        }
        Ok(entries)
    }

    fn name_of<'n>(&self, node: Node<'n, '_>) -> Result<&'n str, Invalid> {
        node.attribute("name").map(str::trim).filter(|name| !name.is_empty()).ok_or_else(|| {
            at_line(self.line_of(node), format_args!("<{}> has no name", node.tag_name().name()))
        })
    }
}

fn is(node: Node, name: &str) -> bool {
    node.tag_name().name().eq_ignore_ascii_case(name)
}
