//! Writes rows as elements.

use mig_core::{Error, Result, Value};

/// Writes `<rows>` with a `<row>` for each row, and in it an element for each column.
///
/// A column whose name XML does not allow is `<field name="…">`. Null is `xsi:nil="true"`, and text
/// that could pass for another kind of value has `xml:space="preserve"`.
#[derive(Debug, Clone)]
pub struct XmlWriter {
    columns: Vec<Element>,
}

#[derive(Debug, Clone)]
struct Element {
    column: String,
    /// The start tag without its `>`.
    start: Vec<u8>,
    end: String,
}

impl XmlWriter {
    /// What comes before the rows.
    pub const HEAD: &str = "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n\
        <rows xmlns:xsi=\"http://www.w3.org/2001/XMLSchema-instance\">\n";
    /// What comes after them.
    pub const TAIL: &str = "</rows>\n";

    /// A writer for rows with these columns.
    pub fn new<'a>(names: impl IntoIterator<Item = &'a str>) -> Result<Self> {
        Ok(Self { columns: names.into_iter().map(Element::new).collect::<Result<_>>()? })
    }

    /// Adds a line. After a `Row` error, the caller takes back what was added.
    pub fn row(&self, values: &[Value], out: &mut Vec<u8>) -> Result<()> {
        out.extend(b"<row>");
        for (element, value) in self.columns.iter().zip(values) {
            out.extend(&element.start);
            if value.is_null() {
                out.extend(b" xsi:nil=\"true\"/>");
                continue;
            } else if value.is_mistakable_text() {
                out.extend(b" xml:space=\"preserve\"");
            }
            out.push(b'>');
            match value {
                Value::Text(text) | Value::Json(text) => escape(text, false, out),
                Value::List(_) | Value::Map(_) => escape(&value.to_string(), false, out),
                plain => {
                    plain.write_text(out);
                    Ok(())
                }
            }
            .map_err(|error| error.context(format!("column `{}`", element.column)))?;
            out.extend(element.end.as_bytes());
        }
        out.extend(b"</row>\n");
        Ok(())
    }
}

impl Element {
    fn new(name: &str) -> Result<Self> {
        let is_plain = name.starts_with(|first: char| first.is_ascii_alphabetic() || first == '_')
            && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-.".contains(&byte));
        let tag = if is_plain { name } else { "field" };
        let mut start = format!("<{tag}").into_bytes();
        if !is_plain {
            start.extend(b" name=\"");
            let refuse = |error: Error| Error::config(format!("the name {name:?}: {error}"));
            escape(name, true, &mut start).map_err(refuse)?;
            start.push(b'"');
        }
        Ok(Self { column: name.into(), start, end: format!("</{tag}>") })
    }
}

fn escape(text: &str, is_attribute: bool, out: &mut Vec<u8>) -> Result<()> {
    for character in text.chars() {
        match character {
            '&' => out.extend(b"&amp;"),
            '<' => out.extend(b"&lt;"),
            '>' => out.extend(b"&gt;"),
            '\r' => out.extend(b"&#13;"),
            '"' | '\t' | '\n' if is_attribute => {
                out.extend(format!("&#{};", character as u8).bytes())
            }
            '\t' | '\n' | ' '..='\u{fffd}' | '\u{10000}'.. => {
                out.extend(character.encode_utf8(&mut [0; 4]).as_bytes());
            }
            _ => return Err(Error::row(format!("XML cannot hold the character {character:?}"))),
        }
    }
    Ok(())
}
