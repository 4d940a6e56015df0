//! Results recorded from Drupal 10 with migrate_plus 6, a case to a line. A case marked `departs`
//! holds the right answer where Drupal loses data.
//!
//! A process case gives a `process` section, a `row` and one of `expect`, `skip_row` and `error`.
//! A source case gives a `source`, its `files` or web `responses`, and `rows` or `error`.

mod responses;

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;
use std::sync::mpsc::channel;

use base64::Engine as _;
use mig_app::{PreviewRow, Project, RowOutcome, Settings};
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value as Json, json};

use crate::responses::Responses;

/// The parts that go into the migration stay raw, so that their keys keep their order.
#[derive(Deserialize)]
struct Case {
    name: String,
    process: Option<Box<RawValue>>,
    row: Option<Box<RawValue>>,
    constants: Option<Box<RawValue>>,
    timezone: Option<String>,
    source: Option<Box<RawValue>>,
    #[serde(default)]
    files: BTreeMap<String, Json>,
    #[serde(default)]
    responses: Json,
    expect: Option<Json>,
    rows: Option<Vec<Json>>,
    error: Option<Json>,
}

#[test]
fn process_vectors() {
    check_folder("process");
}

#[test]
fn source_vectors() {
    check_folder("source");
}

fn check_folder(name: &str) {
    let web = Responses::serve();
    let (mut cases, mut failures) = (0, Vec::new());
    for file in
        fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("vectors").join(name)).unwrap()
    {
        let path = file.unwrap().path();
        for (line, number) in fs::read_to_string(&path).unwrap().lines().zip(1..) {
            let case: Case = serde_json::from_str(&line.replace("{base}", web.url())).unwrap();
            web.answer_with(case.responses.clone());
            if let Err(why) = case.judge(case.preview()) {
                failures.push(format!("{}:{number} {}: {why}", path.display(), case.name));
            }
            cases += 1;
        }
    }
    assert!(
        cases > 0 && failures.is_empty(),
        "{} of {cases} failed:\n{}",
        failures.len(),
        failures.join("\n")
    );
}

impl Case {
    /// The migration as JSON, which is YAML too once the characters that YAML forbids are escaped.
    fn migration(&self) -> String {
        let raw = |part: &Option<Box<RawValue>>| part.as_ref().map(|it| it.get().to_owned());
        let embedded = || {
            let constants = raw(&self.constants)
                .map(|it| format!(r#", "constants": {it}"#))
                .unwrap_or_default();
            let row = raw(&self.row).unwrap();
            let fields = if row == "{}" { "}".into() } else { format!(", {}", &row[1..]) };
            format!(
                r#"{{"plugin": "embedded_data", "ids": {{"case_id": {{"type": "integer"}}}}, "data_rows": [{{"case_id": 1{fields}]{constants}}}"#
            )
        };
        let (source, process) =
            (raw(&self.source).unwrap_or_else(embedded), raw(&self.process).unwrap_or("{}".into()));
        let text = format!(
            r#"{{"id": "case", "source": {source}, "process": {process}, "destination": {{"plugin": "null"}}}}"#
        );
        let escape = |c: char| match c {
            '\x7f'..='\u{9f}' | '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}' => {
                format!("\\u{:04x}", c as u32)
            }
            _ => c.into(),
        };
        text.chars().map(escape).collect()
    }

    fn preview(&self) -> Result<Vec<PreviewRow>, String> {
        let folder = mig_testkit::Sandbox::new("");
        folder.write("case.yml", self.migration());
        for (name, content) in &self.files {
            folder.write(name, bytes(content));
        }
        let settings = Settings {
            files: Some(folder.path().into()),
            timezone: self.timezone.clone(),
            ..Settings::default()
        };
        let project =
            Project::open(folder.path(), settings, mig_app::registry(), Default::default())
                .unwrap();
        let (shown, rows) = channel();
        let show = move |row| shown.send(row).map_err(|_| mig_core::Error::stopped());
        let report = project.preview("case", None, show).map_err(|errors| errors[0].to_string())?;
        report.error.map_or(Ok(()), |error| Err(error.to_string()))?;
        let check = |row: PreviewRow| match &row.outcome {
            RowOutcome::Error(cause) => Err(cause.to_string()),
            _ => Ok(row),
        };
        rows.into_iter().map(check).collect()
    }

    fn judge(&self, previewed: Result<Vec<PreviewRow>, String>) -> Result<(), String> {
        let rows = match (previewed, &self.error) {
            (Err(_), Some(_)) => return Ok(()),
            (Ok(rows), Some(_)) => return Err(format!("expected an error, got {rows:?}")),
            (previewed, None) => previewed?,
        };
        let shown = |row: PreviewRow| match row.outcome {
            RowOutcome::Destination(_) if self.rows.is_some() => json!(row.source),
            RowOutcome::Destination(properties) => json!(properties),
            _ => json!("skipped"),
        };
        let expected = self
            .rows
            .clone()
            .unwrap_or_else(|| vec![self.expect.clone().unwrap_or(json!("skipped"))]);
        let found: Vec<_> = rows.into_iter().map(shown).collect();
        let same = expected.iter().map(properties).eq(found.iter().map(properties));
        if same {
            Ok(())
        } else {
            Err(format!("expected {}, got {}", json!(expected), json!(found)))
        }
    }
}

/// At the top of a row, null equals absent.
fn properties(row: &Json) -> Json {
    let mut row = as_php(row);
    if let Json::Object(properties) = &mut row {
        properties.retain(|_, value| !value.is_null());
    }
    row
}

/// A list equals the map of its indexes, and a whole float equals the integer.
fn as_php(value: &Json) -> Json {
    match value {
        Json::Array(items) => items
            .iter()
            .enumerate()
            .map(|(index, item)| (index.to_string(), as_php(item)))
            .collect(),
        Json::Object(map) => map.iter().map(|(key, item)| (key.clone(), as_php(item))).collect(),
        Json::Number(number) if number.is_f64() => {
            let whole = number.as_f64().filter(|float| (*float as i64) as f64 == *float);
            whole.map_or(value.clone(), |float| json!(float as i64))
        }
        other => other.clone(),
    }
}

/// Text, or `{"base64": …}`.
fn bytes(content: &Json) -> Vec<u8> {
    match content["base64"].as_str() {
        Some(encoded) => base64::engine::general_purpose::STANDARD.decode(encoded).unwrap(),
        None => content.as_str().unwrap_or_default().into(),
    }
}
