//! The data of a page, taken out of it again.

use jfr_testing::workplace::Workplace;
use serde_json::Value;

pub(crate) struct Page {
    pub(crate) html: String,
    pub(crate) data: Value,
    rows: Value,
}

impl Page {
    pub(crate) fn of(recording: &[u8]) -> Self {
        Self::parse(Workplace::new().write("a.jfr", recording).rjfr("report a.jfr -o -").succeeds())
    }

    pub(crate) fn parse(html: String) -> Self {
        let element = |id| {
            let (_, rest) = html.split_once(&format!("id=\"{id}\">")).unwrap();
            serde_json::from_str(rest.split_once("</script>").unwrap().0).unwrap()
        };
        Self { data: element("data"), rows: element("rows"), html }
    }

    pub(crate) fn types(&self) -> &[Value] {
        self.data["types"].as_array().unwrap()
    }

    /// The type and its rows: start, duration, thread, stack, scope, and the other fields.
    pub(crate) fn named(&self, name: &str) -> (&Value, &[Value]) {
        let index = self.types().iter().position(|it| it["name"] == name).unwrap();
        (&self.types()[index], self.rows[index].as_array().unwrap())
    }
}
