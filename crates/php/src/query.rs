//! Query strings, with PHP's `a[b][]` for nested arrays.

use compact_str::ToCompactString;
use mig_core::{Error, Map, Result, Text, Value};

use crate::url::form_decode;
use crate::{array, from_bytes, to_bytes, to_text};

/// PHP's `max_input_nesting_level` and `max_input_vars`.
const MAX_DEPTH: usize = 64;
const MAX_PARAMETERS: usize = 1000;

/// PHP's `parse_str()`.
pub fn parse_query(query: &str) -> Result<Value> {
    let mut result = Value::from(Map::default());
    for (index, pair) in query.split('&').filter(|pair| !pair.is_empty()).enumerate() {
        let (name, value) = pair.split_once('=').unwrap_or((pair, ""));
        let path =
            keys(to_text(&from_bytes(form_decode(name.as_bytes())))?.trim_start_matches(' '));
        if index >= MAX_PARAMETERS || path.len() > MAX_DEPTH {
            return Err(Error::row(format!(
                "a query may have {MAX_PARAMETERS} parameters, nested {MAX_DEPTH} deep"
            )));
        }
        if !path[0].is_empty() {
            insert(&mut result, &path, from_bytes(form_decode(value.as_bytes())));
        }
    }
    Ok(array::from_map(array::into_map(result)))
}

/// The keys in `a[b][]`, with an empty one for "append".
fn keys(name: &str) -> Vec<Text> {
    let start = name.find('[').filter(|&at| at == 0 || name[at..].contains(']'));
    let (head, mut rest) = name.split_at(start.unwrap_or(name.len()));
    let mut keys = vec![head.replace([' ', '.', '['], "_").into()];
    while let Some((key, after)) = rest.strip_prefix('[').and_then(|rest| rest.split_once(']')) {
        keys.push(key.into());
        rest = after;
    }
    keys
}

fn insert(target: &mut Value, path: &[Text], value: Value) {
    let Some((key, rest)) = path.split_first() else {
        *target = value;
        return;
    };
    let mut map = array::into_map(target.take());
    let key =
        if key.is_empty() { array::next_index(&map).to_compact_string() } else { key.clone() };
    insert(map.entry(key).or_default(), rest, value);
    *target = array::from_map(map);
}

/// PHP's `http_build_query()`.
pub(crate) struct QueryWriter<'a> {
    /// Goes before an integer key at the top level.
    pub numeric_prefix: &'a str,
    pub separator: &'a str,
    pub encode: fn(&[u8], &mut String),
}

impl QueryWriter<'_> {
    /// Appends the parameters of `data`, which is nested under the encoded name `outer`.
    pub(crate) fn write(&self, data: &Value, outer: Option<&str>, out: &mut String) -> Result<()> {
        for (key, item) in array::entries(data).filter(|(_, item)| !item.is_null()) {
            let mut name = match outer {
                Some(outer) => format!("{outer}%5B"),
                None if array::integer_key(&key).is_some() => self.numeric_prefix.into(),
                None => String::new(),
            };
            (self.encode)(key.as_bytes(), &mut name);
            name.extend(outer.map(|_| "%5D"));
            if array::is_array(item) {
                self.write(item, Some(&name), out)?;
                continue;
            }
            out.extend([if out.is_empty() { "" } else { self.separator }, &name, "="]);
            match item {
                Value::Bool(false) => out.push('0'),
                other => (self.encode)(&to_bytes(other)?, out),
            }
            crate::limit::bytes(out.len())?;
        }
        Ok(())
    }
}
