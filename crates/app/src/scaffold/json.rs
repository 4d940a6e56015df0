//! Finds the records in JSON.

use indexmap::IndexMap;
use mig_core::{Fetched, Map, Result, Value};
use mig_format_json::{JsonReader, Key, Kind};

use super::draft::Draft;

const SAMPLED_ITEMS: u64 = 1000;
/// How deep records are looked for, and how deep a record's objects are taken apart.
const DEEPEST: usize = 3;

/// A list or object, and the records among its members.
#[derive(Default)]
struct Holder {
    path: String,
    records: u64,
    /// Each field's selector, and its label.
    fields: IndexMap<String, String>,
}

pub(super) fn draft(fetched: Fetched, fetcher: &str) -> Result<Draft> {
    let (holder, _) = search(&mut JsonReader::new(fetched), String::new(), 0)?;
    let path = if holder.path.is_empty() { "/" } else { &holder.path };
    Draft::of_items(fetcher, "json", path, holder.fields)
}

/// The holder of the most records within the next value, and that value without its lists.
fn search(reader: &mut JsonReader, path: String, depth: usize) -> Result<(Holder, Value)> {
    let kind = reader.kind()?;
    if depth > DEEPEST || !matches!(kind, Kind::List | Kind::Object) {
        return reader.skip().map(|()| Default::default());
    }
    let (mut own, mut best) = (Holder { path, ..Holder::default() }, Holder::default());
    let (mut members, mut outline) = (reader.enter()?, Map::default());
    while let Some(key) = reader.next(&mut members)? {
        let is_record = reader.kind()? == Kind::Object;
        own.records += u64::from(is_record);
        let sample = match key {
            _ if members.count() > SAMPLED_ITEMS => reader.skip().map(|()| Value::Null)?,
            Key::Index(_) => reader.value()?,
            Key::Name(name) => {
                let (inner, sample) = search(reader, format!("{}/{name}", own.path), depth + 1)?;
                // JSON:API has its records in `data`, however many more it includes.
                if best.path != "/data"
                    && (inner.records > best.records || inner.path == "/data" && inner.records > 0)
                {
                    best = inner;
                }
                outline.insert(name, sample.clone());
                sample
            }
        };
        add_fields(&sample, "", 0, &mut own.fields);
    }
    // An object is a list by another name only if it holds nothing but records.
    let is_list =
        kind == Kind::List || (own.records == members.count() && own.records > best.records);
    Ok((
        if is_list { own } else { best },
        if kind == Kind::Object { outline.into() } else { Value::Null },
    ))
}

fn add_fields(value: &Value, path: &str, depth: usize, fields: &mut IndexMap<String, String>) {
    match value {
        Value::Map(map)
            if depth == 0 || (depth < DEEPEST && !map.keys().any(|key| key.contains('/'))) =>
        {
            for (key, member) in map.iter().filter(|(key, _)| !key.contains('/')) {
                add_fields(
                    member,
                    format!("{path}/{key}").trim_start_matches('/'),
                    depth + 1,
                    fields,
                );
            }
        }
        _ if depth == 0 => {}
        _ => drop(fields.insert(path.into(), path.trim_start_matches("attributes/").into())),
    }
}
