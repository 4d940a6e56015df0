//! Searching arrays, and keeping some of their elements. What is kept keeps its key.

use compact_str::ToCompactString;
use foldhash::HashSet;
use mig_core::{Map, Result, Text, Value};

use super::arrays::as_key;
use super::{Args, Function, MANY, def, or_false};
use crate::array::{self, from_map, key_value, to_key};
use crate::{equal, identical, is_empty, to_bytes, to_float, to_int};

pub(super) const FUNCTIONS: &[Function] = &[
    def("array_filter", 1..=3, filter),
    def("array_unique", 1..=2, unique),
    def("array_count_values", 1..=1, count_values),
    def("in_array", 2..=3, |a| Ok(keys_of(a, 0, 1)?.next().is_some().into())),
    def("array_search", 2..=3, |a| Ok(or_false(keys_of(a, 0, 1)?.next()))),
    def("array_keys", 1..=3, keys),
    def("array_key_exists", 2..=2, key_exists),
    def("key_exists", 2..=2, key_exists),
    def("array_diff", 1..=MANY, |a| compare_sets(a, By::Value, false)),
    def("array_diff_key", 1..=MANY, |a| compare_sets(a, By::Key, false)),
    def("array_diff_assoc", 1..=MANY, |a| compare_sets(a, By::Both, false)),
    def("array_intersect", 1..=MANY, |a| compare_sets(a, By::Value, true)),
    def("array_intersect_key", 1..=MANY, |a| compare_sets(a, By::Key, true)),
    def("array_intersect_assoc", 1..=MANY, |a| compare_sets(a, By::Both, true)),
];

/// The elements that `keep` marks. A list stays one if it only loses its end.
fn select(items: Value, keep: &[bool]) -> Value {
    let kept = keep.iter().filter(|&&is_kept| is_kept).count();
    let mut marks = keep.iter().copied();
    let mut next_is_kept = || marks.next().unwrap_or(false);
    match items {
        Value::List(mut items) if !keep[..kept].contains(&false) => {
            items.truncate(kept);
            Value::List(items)
        }
        Value::List(items) => {
            let entries = items.into_iter().enumerate().filter(|_| next_is_kept());
            entries.map(|(key, item)| (key.to_compact_string(), item)).collect::<Map>().into()
        }
        other => {
            let mut map = array::into_map(other);
            map.retain(|_, _| next_is_kept());
            from_map(map)
        }
    }
}

fn filter(a: &mut Args<'_>) -> Result<Value> {
    const USE_BOTH: i64 = 1;
    const USE_KEY: i64 = 2;
    let (function, mode) = (a.callable(1)?, a.int(2)?);
    let passes = |(key, item): (Text, &Value)| {
        let Some(function) = function else { return Ok(!is_empty(item)) };
        let answer = match mode {
            USE_BOTH => function.call(&mut [item.clone(), key_value(key)], a.zone),
            USE_KEY => function.call(&mut [key_value(key)], a.zone),
            _ => function.call(&mut [item.clone()], a.zone),
        };
        answer.map(|answer| !is_empty(&answer))
    };
    let keep = array::entries(a.array(0)?).map(passes).collect::<Result<Vec<_>>>()?;
    Ok(select(a.take(0), &keep))
}

fn unique(a: &mut Args<'_>) -> Result<Value> {
    const REGULAR: i64 = 0;
    const NUMERIC: i64 = 1;
    const STRING: i64 = 2;
    let whole = a.array(0)?;
    let items = || array::values(whole);
    let keep: Vec<bool> = match a.int_or(1, STRING)? {
        STRING => {
            let mut seen = HashSet::default();
            items().map(|item| Ok(seen.insert(to_bytes(item)?))).collect::<Result<_>>()?
        }
        NUMERIC => {
            let mut seen = HashSet::default();
            items().map(|item| seen.insert((to_float(item) + 0.0).to_bits())).collect()
        }
        REGULAR => {
            let is_new = |(at, item)| !items().take(at).any(|earlier| equal(earlier, item));
            items().enumerate().map(is_new).collect()
        }
        _ => return Err(a.wrong(1, "0 (regular), 1 (numeric) or 2 (string)")),
    };
    Ok(select(a.take(0), &keep))
}

fn count_values(a: &mut Args<'_>) -> Result<Value> {
    let mut counts = Map::default();
    for key in array::values(a.array(0)?).filter_map(as_key) {
        let count = counts.entry(key?).or_default();
        *count = Value::Int(to_int(count) + 1);
    }
    Ok(from_map(counts))
}

/// The keys under which one argument is found in another. Argument 3 asks for `===`.
fn keys_of(a: &Args<'_>, needle: usize, haystack: usize) -> Result<impl Iterator<Item = Value>> {
    let (needle, same) = (a.get(needle), if a.flag(2)? { identical } else { equal });
    let found = array::entries(a.array(haystack)?).filter(move |(_, item)| same(needle, item));
    Ok(found.map(|(key, _)| key_value(key)))
}

fn keys(a: &mut Args<'_>) -> Result<Value> {
    Ok(Value::List(match a.len() {
        1 => array::entries(a.array(0)?).map(|(key, _)| key_value(key)).collect(),
        _ => keys_of(a, 1, 0)?.collect(),
    }))
}

fn key_exists(a: &mut Args<'_>) -> Result<Value> {
    Ok(array::get(a.array(1)?, &to_key(a.get(0))?).is_some().into())
}

/// What makes two elements the same.
#[derive(Clone, Copy, PartialEq)]
enum By {
    Key,
    Value,
    Both,
}

/// Keeps the elements of the first array that are in all the others, or else in none.
fn compare_sets(a: &mut Args<'_>, by: By, in_all: bool) -> Result<Value> {
    let identities = |at| {
        let identity = |(key, item)| {
            let text = (by != By::Key).then(|| to_bytes(item)).transpose()?;
            Ok(((by != By::Value).then_some(key), text))
        };
        array::entries(a.array(at)?).map(identity).collect::<Result<Vec<_>>>()
    };
    let others = (1..a.len()).map(|at| identities(at).map(HashSet::from_iter));
    let others = others.collect::<Result<Vec<_>>>()?;
    let is_kept = |element| others.iter().all(|other| other.contains(&element) == in_all);
    let keep: Vec<_> = identities(0)?.into_iter().map(is_kept).collect();
    Ok(select(a.take(0), &keep))
}
