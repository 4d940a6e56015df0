//! PHP's one array type, on top of [`Value::List`] and [`Value::Map`].
//!
//! PHP takes the key `"7"` for the integer 7, so every key can be kept as text.

use compact_str::ToCompactString;
use mig_core::{Error, Map, Result, Text, Value};

use crate::{to_int, to_text};

/// Whether PHP would call this an array.
#[inline]
pub fn is_array(value: &Value) -> bool {
    matches!(value, Value::List(_) | Value::Map(_))
}

/// The integer that a key stands for: `"7"`, but not `"07"` or `"+7"`.
pub fn integer_key(key: &str) -> Option<i64> {
    let is_canonical =
        matches!(key.as_bytes(), [b'0'] | [b'1'..=b'9', ..] | [b'-', b'1'..=b'9', ..]);
    if is_canonical { key.parse().ok() } else { None }
}

/// A key as PHP would hand it back.
pub fn key_value(key: Text) -> Value {
    integer_key(&key).map_or(Value::Text(key), Value::Int)
}

/// The key that `value` becomes inside square brackets.
pub fn to_key(value: &Value) -> Result<Text> {
    match value {
        Value::Bool(flag) => Ok(u8::from(*flag).to_compact_string()),
        Value::Float(_) => Ok(to_int(value).to_compact_string()),
        Value::List(_) | Value::Map(_) => Err(Error::row("an array cannot be a key")),
        other => Ok(to_text(other)?.into()),
    }
}

/// The element under `key`, if `array` is an array and has one.
pub fn get<'a>(array: &'a Value, key: &str) -> Option<&'a Value> {
    match array {
        Value::List(items) => items.get(usize::try_from(integer_key(key)?).ok()?),
        Value::Map(map) => map.get(key),
        _ => None,
    }
}

/// The element that a path of keys leads to.
#[inline]
pub fn get_path<'a>(array: &'a Value, path: &[Text]) -> Option<&'a Value> {
    path.iter().try_fold(array, |array, key| get(array, key))
}

/// Sets the element at `path`, replacing whatever on the way is not an array.
pub fn set_path(array: &mut Value, path: &[Text], value: Value) {
    let Some((key, rest)) = path.split_first() else {
        *array = value;
        return;
    };
    let mut map = into_map(array.take());
    set_path(map.entry(key.clone()).or_default(), rest, value);
    *array = from_map(map);
}

/// The elements in order, or the value back if it is not an array.
pub fn into_values(array: Value) -> Result<Vec<Value>, Value> {
    match array {
        Value::List(items) => Ok(items),
        Value::Map(map) => Ok(map.into_values().collect()),
        other => Err(other),
    }
}

/// The keys and elements in order; none if it is not an array.
pub fn into_map(array: Value) -> Map {
    match array {
        Value::List(items) => (0_usize..).map(|key| key.to_compact_string()).zip(items).collect(),
        Value::Map(map) => *map,
        _ => Map::default(),
    }
}

/// The array with these entries: a list if its keys count up from 0.
pub fn from_map(map: Map) -> Value {
    if counts_up(&map) { Value::List(map.into_values().collect()) } else { map.into() }
}

fn counts_up(map: &Map) -> bool {
    (0..).zip(map.keys()).all(|(index, key)| integer_key(key) == Some(index))
}

/// PHP's `array_is_list()`.
pub fn is_list(array: &Value) -> bool {
    match array {
        Value::Map(map) => counts_up(map),
        other => is_array(other),
    }
}

/// The number of elements; 0 if it is not an array.
pub fn len(array: &Value) -> usize {
    match array {
        Value::List(items) => items.len(),
        Value::Map(map) => map.len(),
        _ => 0,
    }
}

/// The elements in order; none if it is not an array.
pub fn values(array: &Value) -> impl DoubleEndedIterator<Item = &Value> + Clone {
    (0..len(array)).map(move |index| match array {
        Value::List(items) => &items[index],
        Value::Map(map) => &map[index],
        other => other,
    })
}

/// The keys and elements in order; none if it is not an array.
pub fn entries(array: &Value) -> impl Iterator<Item = (Text, &Value)> {
    values(array).enumerate().map(move |(index, item)| match array {
        Value::Map(map) => (map.keys()[index].clone(), item),
        _ => (index.to_compact_string(), item),
    })
}

/// PHP's `(array)`: null is empty, and any other scalar is a list of one.
pub fn cast(value: Value) -> Value {
    match value {
        Value::Null => Value::List(Vec::new()),
        array if is_array(&array) => array,
        scalar => Value::List(vec![scalar]),
    }
}

/// The array with these entries, its integer keys counting from 0. A repeated text key overwrites.
pub fn renumber(entries: impl IntoIterator<Item = (Text, Value)>) -> Value {
    let mut numbers = 0_usize..;
    let renumbered = entries.into_iter().map(|(key, item)| match integer_key(&key) {
        Some(_) => (numbers.next().unwrap_or_default().to_compact_string(), item),
        None => (key, item),
    });
    from_map(renumbered.collect())
}

/// PHP's `array_merge()`.
pub fn merge(arrays: Vec<Value>) -> Value {
    if arrays.iter().all(|array| matches!(array, Value::List(_))) {
        return Value::List(arrays.into_iter().flat_map(into_values).flatten().collect());
    }
    renumber(arrays.into_iter().flat_map(into_map))
}

/// PHP's `array_map(null, ...)`: rows from columns, padded with null. One column stays as it is.
pub fn zip(mut columns: Vec<Value>) -> Result<Value> {
    if let [only] = columns.as_mut_slice() {
        return Ok(only.take());
    }
    let height = columns.iter().map(len).max().unwrap_or(0);
    crate::limit::items(height.saturating_mul(columns.len()), &Value::Null)?;
    let mut columns: Vec<_> =
        columns.into_iter().flat_map(into_values).map(Vec::into_iter).collect();
    let next_row = |_| columns.iter_mut().map(|cells| cells.next().unwrap_or_default()).collect();
    Ok(Value::List((0..height).map(next_row).map(Value::List).collect()))
}

/// The key that `$array[] = ...` would use.
pub(crate) fn next_index(map: &Map) -> i64 {
    let highest = map.keys().filter_map(|key| integer_key(key)).max();
    highest.map_or(0, |key| key.saturating_add(1).max(0))
}

/// The elements in order, to change in place; none if it is not an array.
pub fn values_mut(array: &mut Value) -> impl Iterator<Item = &mut Value> {
    let (list, map) = match array {
        Value::List(items) => (items.as_mut_slice(), None),
        Value::Map(map) => (Default::default(), Some(map.values_mut())),
        _ => Default::default(),
    };
    list.iter_mut().chain(map.into_iter().flatten())
}
