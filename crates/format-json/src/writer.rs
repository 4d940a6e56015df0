//! Writes rows as objects.

use mig_core::{Error, Result, Value};

/// Writes each row as an object on one line. Numbers keep all their digits. What JSON has no type
/// for is a string: a date, `"NaN"`, or bytes as `"\\x00ff"`.
#[derive(Debug, Clone)]
pub struct JsonWriter {
    /// Each name in quotes.
    keys: Vec<String>,
}

impl JsonWriter {
    /// A writer for rows with these columns.
    pub fn new<'a>(names: impl IntoIterator<Item = &'a str>) -> Self {
        Self { keys: names.into_iter().map(|name| serde_json::json!(name).to_string()).collect() }
    }

    /// Adds an object, with no line end. After a `Row` error, the caller takes back what was added.
    pub fn row(&self, values: &[Value], out: &mut Vec<u8>) -> Result<()> {
        out.push(b'{');
        for (index, (key, value)) in self.keys.iter().zip(values).enumerate() {
            if index > 0 {
                out.push(b',');
            }
            out.extend(key.as_bytes());
            out.push(b':');
            write_value(value, out).map_err(|error| error.context(format!("column {key}")))?;
        }
        out.push(b'}');
        Ok(())
    }
}

fn write_value(value: &Value, out: &mut Vec<u8>) -> Result<()> {
    let start = out.len();
    match value {
        Value::Json(json) if json.trim() == "null" => {
            return Err(Error::row("the JSON document `null` could not be told from no value")
                .with_hint("copy the column as text"));
        }
        Value::Decimal(_) | Value::Json(_) => value.write_text(out),
        Value::Date(_) | Value::Timestamp(_) => {
            out.push(b'"');
            value.write_text(out);
            out.push(b'"');
        }
        _ => serde_json::to_writer(&mut *out, value)
            .map_err(|error| Error::row(error.to_string()))?,
    }
    if matches!(value, Value::Json(_) | Value::List(_) | Value::Map(_)) {
        // In valid JSON a line end can only be white space.
        out[start..]
            .iter_mut()
            .filter(|byte| matches!(byte, b'\n' | b'\r'))
            .for_each(|byte| *byte = b' ');
    }
    Ok(())
}
