use super::*;

const CLEAN: &str = r#"<?xml version="1.0" encoding="UTF-8"?>
<configuration version="2.0" label="Café">
  <event name="demo.Call">
    <setting name="enabled">true</setting>
    <setting name="threshold">1500 ms</setting>
  </event>
</configuration>
"#;

fn rules(bytes: impl AsRef<[u8]>) -> Result<Vec<Rule>, String> {
    let rules = Jfc::parse(bytes.as_ref()).and_then(|mut jfc| jfc.rules(|name| name == "jdk.Ours"));
    rules.map_err(|error| error.to_string())
}

fn utf16(text: &str, bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
    text.encode_utf16().flat_map(bytes).collect()
}

#[test]
fn a_file_means_the_same_however_it_was_saved() {
    let wanted = [("demo.Call#enabled", "true"), ("demo.Call#threshold", "1500 ms")];
    let wanted = wanted.map(|(key, value)| Rule::parse(key, value).unwrap());
    let marked = format!("\u{feff}{}", CLEAN.replace('\n', "\r\n"));
    let forms: [Vec<u8>; _] = [
        CLEAN.into(),
        utf16(&marked, u16::to_le_bytes),
        utf16(&marked, u16::to_be_bytes),
        utf16(CLEAN, u16::to_le_bytes),
        marked.into(),
        CLEAN.chars().map(|c| c as u8).collect(),
        CLEAN.replace("1500 ms", "1500000\u{a0}µs").chars().map(|c| c as u8).collect(),
        format!("\n  {CLEAN}\u{1a}").into(),
        CLEAN.replace("true", "\n <!-- on --> TRUE ").replace("1500 ms", "1.5 s").into(),
        CLEAN.replace("<event", "<category><Event").replace("event>", "Event></category>").into(),
    ];
    for form in forms {
        assert_eq!(rules(&form).unwrap(), wanted, "{}", String::from_utf8_lossy(&form));
    }
}

#[test]
fn a_mistake_is_named_with_its_line() {
    for (right, wrong, message) in [
        ("threshold", "treshold", "line 5: in `demo.Call#treshold`: \"treshold\" is not a valid"),
        ("1500 ms", "soon", "line 5: in `demo.Call#threshold`: \"soon\" is not a valid timespan"),
        ("</event>", "</evnt>", "line 6: the XML is not well formed: expected 'event' tag"),
        ("event", "evnt", "line 4: a <setting> must stand in an <event>"),
        ("setting", "seting", "line 4: only <setting> may stand in an <event>"),
        ("name=\"demo", "path=\"demo", "line 3: <event> has no name"),
        ("</configuration>", "", "line 6: the file ends before </configuration>"),
        ("2.0", "3.0", "line 2: a .jfc file begins with"),
        ("<conf", "<!DOCTYPE a [<!ENTITY b 'c'>]><conf", "line 2: a .jfc file has no <!DOCTYPE>"),
    ] {
        for line_end in ["\n", "\r\n", "\r"] {
            let error = rules(CLEAN.replace(right, wrong).replace('\n', line_end)).unwrap_err();
            assert!(error.starts_with(message), "{error}");
        }
    }
    assert!(rules(format!("\n\n{CLEAN}<")).unwrap_err().starts_with("line 10: "));
}

#[test]
fn an_error_quotes_nothing_of_another_kind_of_file() {
    for file in [
        "password=hunter2",
        "<hunter2/>",
        "<a><hunter2></a>",
        "<configuration>&hunter2;</configuration>",
        "<configuration version='hunter2'/>",
    ] {
        assert!(!rules(file).unwrap_err().contains("hunter2"), "{file}");
    }
}

#[test]
fn what_only_a_jvm_has_is_passed_over() {
    let ours = CLEAN.replace("demo.Call", "jdk.Ours");
    for name in ["cutoff", "throttle"] {
        assert_eq!(rules(ours.replace("threshold", name)).unwrap().len(), 1);
    }
    assert!(rules(ours.replace("true", "yes")).is_err());

    let theirs = CLEAN.replace("demo.Call", "jdk.Theirs").replace("true", "yes");
    let mut theirs = Jfc::parse(theirs.as_bytes()).unwrap();
    assert_eq!(theirs.rules(|_| false), Ok(vec![]));
    assert!(theirs.warnings[0].starts_with("line 4: in `jdk.Theirs#enabled`"));
}

#[test]
fn a_file_past_a_limit_is_refused() {
    let padded = |size: usize| CLEAN.to_owned() + &" ".repeat(size - CLEAN.len());
    assert!(rules(padded(MAX_SIZE)).is_ok());
    assert_eq!(rules(padded(MAX_SIZE + 1)).unwrap_err(), "it is larger than 4 MiB");
    let attributes: String = (0..100).map(|number| format!(" a{number}=''")).collect();
    let error = rules(CLEAN.replace("<event", &format!("<event{attributes}"))).unwrap_err();
    assert_eq!(error, "line 3: an element has more than 100 attributes");
}

#[test]
fn deep_nesting_does_not_use_up_the_stack() {
    let nest = "<a>".repeat(50_000) + &"</a>".repeat(50_000) + "<event";
    assert_eq!(rules(CLEAN.replace("<event", &nest)), rules(CLEAN));
}

#[test]
fn written_text_stays_text() {
    let text = "--> <event name=\"x\"> & --- \u{1b}[2J \u{ffff} -";
    let value = "<a> & \"b\"\nc";
    let section = Section {
        name: "a.B".to_owned(),
        comments: vec![text.to_owned(); 2],
        settings: vec![("filter".to_owned(), value.to_owned())],
    };
    let xml = Draft { label: value.to_owned(), sections: vec![section], ..Draft::default() };
    let xml = xml.to_string();
    assert!(xml.contains(r#"<!-- - -> <event name="x"> & - - - \u{1b}[2J \u{ffff} -"#), "{xml}");
    let read = Jfc::parse(xml.as_bytes()).unwrap();
    assert_eq!(read.label.as_deref(), Some(value));
    assert_eq!(read.entries.iter().map(|entry| &entry.value).collect::<Vec<_>>(), [value]);
}
