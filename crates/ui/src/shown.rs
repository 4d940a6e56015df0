//! The library's errors and values, as the page gets them.

use mig_core::{Error, Map, Value};
use mig_kettle::Field;
use serde_json::{Value as Json, json};

use crate::folder::Folder;

/// A cell may hold a whole file.
const LONGEST_CELL: usize = 10_000;

pub fn problems(folder: &Folder, errors: &[Error], warnings: &[Error]) -> Vec<Json> {
    let problem = |error: &Error, level: &str| {
        let place = error.place().filter(|place| !place.document.text.is_empty());
        let place = place.map(|it| json!({"file": folder.name(&it.document.path), "line": it.line(), "column": it.column()}));
        json!({"level": level, "message": error.message(), "hint": error.hint(), "place": place})
    };
    errors
        .iter()
        .map(|it| problem(it, "error"))
        .chain(warnings.iter().map(|it| problem(it, "warning")))
        .collect()
}

pub fn cut(mut text: String) -> String {
    if text.len() > LONGEST_CELL {
        text.replace_range(text.floor_char_boundary(LONGEST_CELL).., "…");
    }
    text
}

/// Always text, since JavaScript would round a long number.
pub fn cell(value: &Value) -> Option<String> {
    (!value.is_null()).then(|| cut(value.to_string()))
}

/// As a cell, with text in quotes, so that `1` and `"1"` can be told apart.
pub fn literal(value: &Value) -> Option<String> {
    cell(value).map(|shown| {
        if matches!(value, Value::Text(_)) { Json::from(shown).to_string() } else { shown }
    })
}

pub fn pairs(map: &Map) -> Json {
    map.iter().map(|(name, value)| json!([name, literal(value)])).collect()
}

pub fn fields(fields: &[Field]) -> Json {
    fields.iter().map(|field| json!({"name": field.name, "type": field.kind.to_string()})).collect()
}
