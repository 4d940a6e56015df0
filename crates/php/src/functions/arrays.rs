//! Reading, building and reshaping arrays.

use compact_str::ToCompactString;
use mig_core::{Error, Map, Result, Text, Value};

use super::{Args, Function, MANY, def, or_false, size};
use crate::array::{self, from_map, is_array, key_value, to_key};
use crate::number::to_number;
use crate::string::window;
use crate::{Number, is_string, limit, numeric, to_text};

pub(super) const FUNCTIONS: &[Function] = &[
    def("count", 1..=2, count),
    def("sizeof", 1..=2, count),
    def("current", 1..=1, first),
    def("reset", 1..=1, first),
    def("end", 1..=1, |a| Ok(or_false(a.take_list(0)?.pop()))),
    def("array_shift", 1..=1, |a| Ok(a.take_list(0)?.into_iter().next().into())),
    def("array_pop", 1..=1, |a| Ok(a.take_list(0)?.pop().into())),
    def("key", 1..=1, first_key),
    def("array_key_first", 1..=1, first_key),
    def("array_key_last", 1..=1, |a| Ok(a.take_map(0)?.pop().map(|last| key_value(last.0)).into())),
    def("array_is_list", 1..=1, |a| Ok(array::is_list(a.array(0)?).into())),
    def("array_values", 1..=1, |a| a.take_list(0).map(Value::List)),
    def("iterator_to_array", 1..=2, iterator_to_array),
    def("array_sum", 1..=1, |a| total(a, 0, Number::plus)),
    def("array_product", 1..=1, |a| total(a, 1, Number::times)),
    def("array_reverse", 1..=2, reverse),
    def("array_slice", 2..=4, slice),
    def("array_chunk", 2..=3, chunk),
    def("array_pad", 3..=3, pad),
    def("array_column", 2..=3, column),
    def("array_flip", 1..=1, flip),
    def("array_change_key_case", 1..=2, change_key_case),
    def("array_combine", 2..=2, combine),
    def("array_fill", 3..=3, fill),
    def("array_fill_keys", 2..=2, fill_keys),
    def("array_merge", 0..=MANY, |a| a.take_arrays(0).map(array::merge)),
    def("array_merge_recursive", 0..=MANY, |a| a.take_arrays(0).map(merge_deep)),
    def("array_replace", 1..=MANY, |a| a.take_arrays(0).map(|all| replace(all, false))),
    def("array_replace_recursive", 1..=MANY, |a| a.take_arrays(0).map(|all| replace(all, true))),
    def("array_map", 2..=MANY, map),
    def("range", 2..=3, range),
];

fn count(a: &mut Args<'_>) -> Result<Value> {
    fn deep(value: &Value) -> usize {
        array::len(value) + array::values(value).map(deep).sum::<usize>()
    }
    match a.int(1)? {
        0 => Ok(size(array::len(a.array(0)?))),
        1 => Ok(size(deep(a.array(0)?))),
        _ => Err(a.wrong(1, "0 or 1 (recursive)")),
    }
}

fn first(a: &mut Args<'_>) -> Result<Value> {
    Ok(or_false(a.take_list(0)?.into_iter().next()))
}

fn first_key(a: &mut Args<'_>) -> Result<Value> {
    Ok(array::entries(a.array(0)?).next().map(|(key, _)| key_value(key)).into())
}

fn iterator_to_array(a: &mut Args<'_>) -> Result<Value> {
    if a.len() < 2 || a.flag(1)? { a.take_array(0) } else { a.take_list(0).map(Value::List) }
}

fn total(a: &Args<'_>, start: i64, step: fn(Number, Number) -> Number) -> Result<Value> {
    let numbers = array::values(a.array(0)?).filter(|item| !is_array(item)).map(to_number);
    Ok(numbers.fold(Number::Int(start), step).into())
}

fn rebuild(entries: impl Iterator<Item = (Text, Value)>, keep_keys: bool) -> Value {
    if keep_keys { from_map(entries.collect()) } else { array::renumber(entries) }
}

fn reverse(a: &mut Args<'_>) -> Result<Value> {
    Ok(match a.take_array(0)? {
        Value::List(items) if !a.flag(1)? => Value::List(items.into_iter().rev().collect()),
        other => rebuild(array::into_map(other).into_iter().rev(), a.flag(1)?),
    })
}

fn slice(a: &mut Args<'_>) -> Result<Value> {
    let part = window(array::len(a.array(0)?), a.int(1)?, a.optional_int(2)?);
    Ok(match a.take(0) {
        Value::List(mut items) if !a.flag(3)? => Value::List(items.drain(part).collect()),
        other => rebuild(array::into_map(other).drain(part), a.flag(3)?),
    })
}

fn chunk(a: &mut Args<'_>) -> Result<Value> {
    let (length, keep_keys) = (a.at_least(1, 1)?, a.flag(2)?);
    let whole = a.array(0)?;
    let mut entries = array::entries(whole).map(|(key, item)| (key, item.clone()));
    let chunks =
        (0..array::len(whole).div_ceil(length)).map(|_| match entries.by_ref().take(length) {
            chunk if keep_keys => from_map(chunk.collect()),
            chunk => Value::List(chunk.map(|(_, item)| item).collect()),
        });
    Ok(Value::List(chunks.collect()))
}

fn pad(a: &mut Args<'_>) -> Result<Value> {
    let (length, items) = (a.int(1)?, a.take_array(0)?);
    let missing = (length.unsigned_abs() as usize).saturating_sub(array::len(&items));
    limit::items(missing, a.get(2))?;
    let filler = Value::List(vec![a.take(2); missing]);
    Ok(match length {
        _ if missing == 0 => items,
        0.. => array::merge(vec![items, filler]),
        _ => array::merge(vec![filler, items]),
    })
}

fn column(a: &mut Args<'_>) -> Result<Value> {
    let key = |at| (!a.get(at).is_null()).then(|| to_key(a.get(at))).transpose();
    let (wanted, index) = (key(1)?, key(2)?);
    let cells = array::values(a.array(0)?).filter_map(|row| {
        Some((row, wanted.as_ref().map_or(Some(row), |key| array::get(row, key))?.clone()))
    });
    let Some(index) = index else { return Ok(Value::List(cells.map(|(_, cell)| cell).collect())) };
    let (mut result, mut next) = (Map::default(), 0_i64);
    for (row, cell) in cells {
        let key = array::get(row, &index).map_or(Ok(next.to_compact_string()), to_key)?;
        next = next.max(array::integer_key(&key).map_or(0, |number| number.saturating_add(1)));
        result.insert(key, cell);
    }
    Ok(from_map(result))
}

/// An element as a key, for the functions that pass over all but integers and strings.
pub(super) fn as_key(item: &Value) -> Option<Result<Text>> {
    (item.as_int().is_some() || is_string(item)).then(|| to_key(item))
}

fn flip(a: &mut Args<'_>) -> Result<Value> {
    let flipped = array::entries(a.array(0)?)
        .filter_map(|(key, item)| Some(as_key(item)?.map(|new_key| (new_key, key_value(key)))));
    flipped.collect::<Result<_>>().map(from_map)
}

fn change_key_case(a: &mut Args<'_>) -> Result<Value> {
    let change = if a.int(1)? == 0 { Text::to_ascii_lowercase } else { Text::to_ascii_uppercase };
    Ok(from_map(a.take_map(0)?.into_iter().map(|(key, item)| (change(&key), item)).collect()))
}

fn with_keys(keys: &[Value], items: impl IntoIterator<Item = Value>) -> Result<Value> {
    let entries = keys.iter().zip(items).map(|(key, item)| Ok((to_text(key)?.into(), item)));
    entries.collect::<Result<_>>().map(from_map)
}

fn combine(a: &mut Args<'_>) -> Result<Value> {
    let (keys, items) = (a.take_list(0)?, a.take_list(1)?);
    if keys.len() != items.len() {
        return Err(Error::row(format!(
            "there are {} keys for {} values",
            keys.len(),
            items.len()
        )));
    }
    with_keys(&keys, items)
}

fn fill(a: &mut Args<'_>) -> Result<Value> {
    let (start, count) = (a.int(0)?, a.at_least(1, 0)?);
    limit::items(count, a.get(2))?;
    let end = start.checked_add(count as i64).ok_or_else(|| a.wrong(0, "a smaller index"))?;
    Ok(from_map((start..end).map(|key| (key.to_compact_string(), a.get(2).clone())).collect()))
}

fn fill_keys(a: &mut Args<'_>) -> Result<Value> {
    let keys = a.take_list(0)?;
    limit::items(keys.len(), a.get(1))?;
    with_keys(&keys, std::iter::repeat(a.take(1)))
}

/// Values under the same text key are merged in turn, a scalar as a list of one.
fn merge_deep(arrays: Vec<Value>) -> Value {
    let listed = |value| if is_array(&value) { value } else { Value::List(vec![value]) };
    let (mut merged, mut next) = (Map::default(), 0_usize);
    for (key, item) in arrays.into_iter().flat_map(array::into_map) {
        if array::integer_key(&key).is_some() {
            merged.insert(next.to_compact_string(), item);
            next += 1;
        } else if let Some(earlier) = merged.get_mut(&key) {
            *earlier = merge_deep(vec![listed(earlier.take()), listed(item)]);
        } else {
            merged.insert(key, item);
        }
    }
    from_map(merged)
}

fn replace(arrays: Vec<Value>, deep: bool) -> Value {
    let mut result = Map::default();
    for (key, item) in arrays.into_iter().flat_map(array::into_map) {
        let slot = result.entry(key).or_default();
        let descends = deep && is_array(slot) && is_array(&item);
        *slot = if descends { replace(vec![slot.take(), item], deep) } else { item };
    }
    from_map(result)
}

fn map(a: &mut Args<'_>) -> Result<Value> {
    let (function, arrays) = (a.callable(0)?, a.take_arrays(1)?);
    let (is_alone, mut rows) = (arrays.len() == 1, array::zip(arrays)?);
    let Some(function) = function else { return Ok(rows) };
    for row in array::values_mut(&mut rows) {
        *row = match &mut *row {
            Value::List(arguments) if !is_alone => function.call(arguments, a.zone)?,
            item => function.call(std::slice::from_mut(item), a.zone)?,
        };
    }
    Ok(rows)
}

fn range(a: &mut Args<'_>) -> Result<Value> {
    let letter = |at| a.get(at).as_str().filter(|_| numeric(a.get(at)).is_none())?.bytes().next();
    let letters =
        letter(0).zip(letter(1)).map(|ends| [ends.0, ends.1].map(|end| Number::Int(end.into())));
    let [start, end] = letters.unwrap_or([to_number(a.get(0)), to_number(a.get(1))]);
    let step = if a.len() > 2 { a.float(2)?.abs() } else { 1.0 };
    let distance = match (start, end) {
        (Number::Int(start), Number::Int(end)) => (i128::from(end) - i128::from(start)) as f64,
        _ => end.to_float() - start.to_float(),
    };
    let steps = if distance == 0.0 { 0.0 } else { (distance.abs() / step + 1e-9).floor() };
    if distance != 0.0 && (steps < 1.0 || !steps.is_finite()) {
        return Err(a.wrong(2, "a step that fits in the range"));
    }
    limit::items(steps as usize, &Value::Null)?;
    let step = step.copysign(distance);
    let item = |index: i64| match (start, end) {
        (Number::Int(start), Number::Int(_)) if step.fract() == 0.0 => {
            let number = start.wrapping_add(index.wrapping_mul(step as i64));
            if letters.is_some() { crate::from_bytes(&[number as u8]) } else { number.into() }
        }
        _ => (start.to_float() + index as f64 * step).into(),
    };
    Ok(Value::List((0..=steps as i64).map(item).collect()))
}
