//! Finds the documents in JSON Lines, a JSON array or a saved Solr response.

use std::path::Path;

use mig_core::{Error, Meter, Result, Value};
use mig_driver_solr::json;
use mig_format_json::{JsonReader, Key, Kind, Members};
use mig_text::{UTF_8, Window};

/// A document's text and the line on which it starts. In JSON Lines it may be broken.
pub(crate) struct Record<'a> {
    pub line: u64,
    pub text: &'a str,
}

impl Record<'_> {
    /// Fails with a `Row` error unless the text is a JSON object.
    pub fn check(&self) -> Result<()> {
        match serde_json::from_str::<serde::de::IgnoredAny>(self.text) {
            Ok(_) if self.text.starts_with('{') => Ok(()),
            Ok(_) => Err(Error::row("it is not a JSON object")),
            Err(_) if is_python(self.text) => Err(Error::row(PYTHON)),
            Err(error) if error.is_eof() => Err(Error::row("the JSON is cut short")),
            Err(error) => {
                Err(Error::row(format!("invalid JSON at byte {} of the line", error.column())))
            }
        }
    }
}

const PYTHON: &str = "this is Python's str(dict), not JSON";

/// Enough of a file to tell its form.
const OPENING_BYTES: usize = 1024;

/// A cursor in a file of documents.
pub(crate) struct Records {
    form: Form,
    pub meter: Meter,
    /// How many documents a saved response says there were.
    pub claimed: u64,
}

enum Form {
    /// The text, and the number of the last line taken.
    Lines(Window, u64),
    /// The containers that are open, and whether an outermost object is a response.
    Nested(JsonReader, Vec<(Level, Members)>, bool),
}

#[derive(Clone, Copy)]
enum Level {
    Response,
    Result,
    Documents,
}

impl Records {
    pub fn open(path: &Path) -> Result<Self> {
        let open = || mig_fetch_file::open(path);
        let mut window = Window::new(open()?, UTF_8);
        while window.text().len() < OPENING_BYTES && window.grow()? {}
        let (start, fetched) = (window.text().trim_start(), open()?);
        if is_python(start) {
            let hint = "write each document with json.dumps, or dump the collection with solrcp";
            return Err(Error::config(format!("{}: {PYTHON}", fetched.name)).with_hint(hint));
        }
        let spans_lines = || {
            let mut reader = JsonReader::new(open()?);
            let first = reader.is_at_end().map(|_| reader.line())?;
            Ok::<_, Error>(reader.skip().is_ok() && reader.line() > first)
        };
        let (meter, is_response) = (fetched.meter.clone(), is_response(start));
        let form =
            match start.is_empty() || start.starts_with('{') && !is_response && !spans_lines()? {
                true => Form::Lines(Window::new(fetched, UTF_8), 0),
                false => Form::Nested(JsonReader::new(fetched), Vec::new(), is_response),
            };
        Ok(Self { form, meter, claimed: 0 })
    }

    pub fn next(&mut self) -> Result<Option<Record<'_>>> {
        match &mut self.form {
            Form::Lines(window, line) => next_line(window, line),
            Form::Nested(reader, open, is_response) => {
                if !advance(reader, open, *is_response, &mut self.claimed)? {
                    return Ok(None);
                }
                reader.kind()?;
                Ok(Some(Record { line: reader.line(), text: reader.raw()? }))
            }
        }
    }
}

fn is_python(text: &str) -> bool {
    let inner = text.trim_start_matches('[').trim_start().strip_prefix('{').map(str::trim_start);
    inner.is_some_and(|inner| inner.starts_with('\'') || inner.starts_with("u'"))
}

fn is_response(text: &str) -> bool {
    let Some(inner) = text.strip_prefix('{') else { return false };
    let mut words =
        inner.split(|c: char| c.is_whitespace() || c == ':').filter(|it| !it.is_empty());
    let name = words.next().map(json::text);
    matches!(name.as_deref(), Some("responseHeader" | "response" | "error"))
        && words.next().is_some_and(|value| value.starts_with('{'))
}

fn next_line<'a>(window: &'a mut Window, line: &mut u64) -> Result<Option<Record<'a>>> {
    loop {
        let text = window.text();
        let length = match memchr::memchr(b'\n', text.as_bytes()) {
            Some(end) => end + 1,
            None if !window.is_last() => {
                window.grow()?;
                continue;
            }
            None if text.is_empty() => return Ok(None),
            None => text.len(),
        };
        *line += 1;
        if !text[..length].trim_ascii().is_empty() {
            return Ok(Some(Record { line: *line, text: window.take(length).trim_ascii() }));
        }
        window.consume(length);
    }
}

/// Moves to the next document, if there is one.
fn advance(
    reader: &mut JsonReader,
    open: &mut Vec<(Level, Members)>,
    is_response: bool,
    claimed: &mut u64,
) -> Result<bool> {
    loop {
        let Some((level, members)) = open.last_mut() else {
            if reader.is_at_end()? {
                return Ok(false);
            }
            match reader.kind()? {
                Kind::List => open.push((Level::Documents, reader.enter()?)),
                _ if is_response => open.push((Level::Response, reader.enter()?)),
                _ => return Ok(true),
            }
            continue;
        };
        let name = match reader.next(members)? {
            Some(Key::Name(name)) => name,
            Some(Key::Index(_)) => return Ok(true),
            None => {
                open.pop();
                continue;
            }
        };
        match (*level, name.as_str()) {
            (Level::Response, "response") => open.push((Level::Result, reader.enter()?)),
            (Level::Result, "docs") => open.push((Level::Documents, reader.enter()?)),
            (Level::Result, "numFound") => *claimed = reader.value()?.as_int().unwrap_or(0) as u64,
            (Level::Response, "responseHeader") => {
                if matches!(reader.value()?, Value::Map(header) if header.contains_key("partialResults"))
                {
                    return Err(reader.error("Solr marked this response as partial"));
                }
            }
            (Level::Response, "error" | "grouped") => {
                return Err(
                    reader.error(format!("this response holds `{name}`, not a list of documents"))
                );
            }
            _ => reader.skip()?,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(content: &[u8]) -> Result<Vec<String>> {
        let folder = tempfile::tempdir()?;
        std::fs::write(folder.path().join("f"), content)?;
        let (mut records, mut found) = (Records::open(&folder.path().join("f"))?, Vec::new());
        while let Some(record) = records.next()? {
            let id = record.check().map(|()| json::member(record.text, "id").unwrap_or("none"));
            found.push(format!("{}:{}", record.line, id.unwrap_or("bad")));
        }
        Ok(found)
    }

    #[test]
    fn each_form_gives_its_documents_and_their_lines() {
        for (content, expected) in [
            (&b""[..], ""),
            (b"\xef\xbb\xbf{\"id\":1}\r\n\r\n{\"id\":\r\n {\"id\":2}", "1:1 3:bad 4:2"),
            (b"\xff\xfe{\0}\0\n\0", "1:none"),
            (b"[\n{\"id\":1},\n7,{\"id\":2}]\n[{\"id\":3}]", "2:1 3:bad 3:2 4:3"),
            (b"{\n \"id\": 1\n}\n{\n \"id\": 2\n}", "1:1 4:2"),
            (
                br#"{"responseHeader":{},"response":{"numFound":9,"docs":[{"id":1}]},"x":[1]}"#,
                "1:1",
            ),
            (br#"{"response":"yes","id":1}"#, "1:1"),
        ] {
            assert_eq!(read(content).unwrap().join(" "), expected);
        }
    }

    #[test]
    fn what_holds_no_whole_list_is_refused_by_name() {
        for (content, cause) in [
            ("{'id': '1'}\n", "str(dict)"),
            ("[{\"id\":1},", "cut short"),
            ("id,name\n1,a\n", "invalid JSON"),
            (r#"{"responseHeader":{"partialResults":true},"response":{"docs":[]}}"#, "partial"),
            (r#"{"responseHeader":{},"error":{"msg":"x"}}"#, "`error`"),
        ] {
            let error = read(content.as_bytes()).unwrap_err();
            assert!(error.message().contains(cause), "{error}");
        }
    }
}
