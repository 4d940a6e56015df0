//! PHP's one array type, on top of [`Value::List`] and [`Value::Map`].
//!
//! PHP takes the key `"7"` for the integer 7, so every key can be kept as text.

use compact_str::ToCompactString;
use mig_core::{Error, Map, Result, Text, Value};

use crate::to_text;

/// Whether PHP would call this an array.
#[inline]
pub fn is_array(value: &Value) -> bool {
    matches!(value, Value::List(_) | Value::Map(_))
}

/// The integer that a key stands for: `"7"`, but not `"07"` or `"+7"`.
pub fn integer_key(key: &str) -> Option<i64> {
    key.parse().ok().filter(|&number| itoa::Buffer::new().format(number) == key)
}

/// A key as PHP would hand it back.
pub fn key_value(key: Text) -> Value {
    integer_key(&key).map_or(Value::Text(key), Value::Int)
}

/// The key that `value` becomes inside square brackets.
pub fn to_key(value: &Value) -> Result<Text> {
    match value {
        Value::Bool(flag) => Ok(u8::from(*flag).to_compact_string()),
        Value::Float(number) => Ok((*number as i64).to_compact_string()),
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
    if (0..).zip(map.keys()).all(|(index, key)| integer_key(key) == Some(index)) {
        Value::List(map.into_values().collect())
    } else {
        map.into()
    }
}
