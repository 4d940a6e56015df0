//! From what a pipeline gives to the items of a field, and back. Items are kept flat: a value for
//! each of the field's parts, item after item, as its columns hold them.

use mig_core::{Decimal, Error, Map, Result, Type, Value};
use mig_php::{array, is_empty, to_bytes, to_int, to_text};
use mig_sql::{Dialect, TableColumn};

use crate::site::{Dig, Field, Part};

/// The items that a value stands for, without the empty ones.
pub(crate) fn from_value(dialect: &dyn Dialect, field: &Field, value: Value) -> Result<Vec<Value>> {
    let mut items = Vec::new();
    append(dialect, field, value, &mut items).map(|()| items)
}

/// As [`from_value`], into an empty buffer.
pub(crate) fn append(
    dialect: &dyn Dialect,
    field: &Field,
    value: Value,
    items: &mut Vec<Value>,
) -> Result<()> {
    let is_numbered =
        |map: &Map| map.keys().next().is_none_or(|key| array::integer_key(key).is_some());
    match value {
        Value::Null => Ok(()),
        Value::List(list) => {
            list.into_iter().try_for_each(|item| append_item(dialect, field, item, items))
        }
        Value::Map(map) if is_numbered(&map) => {
            map.into_values().try_for_each(|item| append_item(dialect, field, item, items))
        }
        item => append_item(dialect, field, item, items),
    }
    .and_then(|()| match (items.len() / field.parts.len(), field.cardinality) {
        (count, Some(most)) if count > most => {
            Err(Error::row(format!("it has {count} values, and the field holds {most}")))
        }
        _ => Ok(()),
    })
    .map_err(|error| error.context(&field.name))
}

fn append_item(
    dialect: &dyn Dialect,
    field: &Field,
    item: Value,
    items: &mut Vec<Value>,
) -> Result<()> {
    let start = items.len();
    items.resize(start + field.parts.len(), Value::Null);
    let parts = &mut items[start..];
    match item {
        whole if field.ty == "map" => parts[0] = whole,
        Value::Map(mut map) => {
            for (part, value) in field.parts.iter().zip(&mut *parts) {
                *value = map.get_mut(&part.name).map(Value::take).unwrap_or_default();
            }
        }
        Value::List(list) if list.is_empty() => {}
        list @ Value::List(_) => {
            let error = Error::row(format!("one item is itself the list {}", list.brief()));
            return Err(
                error.with_hint("give each item as one value, or as a map of its properties")
            );
        }
        single => parts[field.main] = single,
    }
    if is_empty_item(field, parts) {
        items.truncate(start);
        return Ok(());
    }
    let mut all = field.parts.iter().zip(&field.columns().parts).zip(parts);
    all.try_for_each(|((part, column), value)| {
        cast(dialect, field, part, column, value).map_err(|error| match &*field.ty {
            "password" => Error::row("the column cannot hold it"),
            _ if field.parts.len() > 1 => error.context(&part.name),
            _ => error,
        })
    })
}

/// Whether a field's items `now` say nothing that those `before` did not.
pub(crate) fn are_alike(field: &Field, now: &[Value], before: &[Value]) -> bool {
    let is_alike =
        |(part, (now, before)): (&Part, (&Value, &Value))| match (&*field.ty, &*part.name) {
            _ if now == before => true,
            // What counts is whether the paragraph has changed.
            ("entity_reference_revisions", "target_revision_id") => true,
            // It has not been read yet.
            ("image", "width" | "height") => now.is_null(),
            _ => false,
        };
    now.len() == before.len()
        && field.parts.iter().cycle().zip(now.iter().zip(before)).all(is_alike)
}

/// Whether Drupal would drop the item, which each field type decides in its own way.
fn is_empty_item(field: &Field, parts: &[Value]) -> bool {
    let is_blank = |value: &Value| value.is_null() || value.as_str() == Some("");
    let main = &parts[field.main];
    match &*field.ty {
        "boolean" | "timestamp" | "created" | "changed" | "comment" => main.is_null(),
        "integer" | "float" | "decimal" | "list_integer" | "list_float" | "list_string" => {
            is_blank(main) || *main == Value::Bool(false)
        }
        "text" | "text_long" | "link" => is_blank(main),
        "text_with_summary" => {
            is_blank(main) && field.part("summary").is_none_or(|at| is_empty(&parts[at]))
        }
        "map" => is_empty(main),
        _ if field.parts[field.main].name == "target_id" => main.is_null(),
        _ => parts.iter().all(is_blank),
    }
}

fn cast(
    dialect: &dyn Dialect,
    field: &Field,
    part: &Part,
    column: &TableColumn,
    value: &mut Value,
) -> Result<()> {
    match (&column.ty, &*value) {
        _ if part.is_serialized => *value = serialized(field, value.take()),
        (_, Value::Null) if field.ty == "entity_reference_revisions" => {
            return Err(Error::row("it needs a value")
                .with_hint("set both target_id and target_revision_id"));
        }
        (_, Value::Null) => {
            return match &column.default {
                _ if !column.required || field.cell().is_some() => Ok(()),
                Some(mig_sql::ColumnDefault::Literal(default)) => {
                    *value = default.clone();
                    dialect.fit(value, column)
                }
                _ => Err(Error::row("it needs a value")),
            };
        }
        (_, Value::List(_) | Value::Map(_)) => {
            return Err(Error::row(format!("{} is not a single value", value.brief())));
        }
        (Type::Text(_), Value::Text(_) | Value::Bytes(_)) | (Type::Bytes(_), Value::Bytes(_)) => {}
        (Type::Text(_) | Type::Bytes(_), other) => *value = (*to_text(other)?).into(),
        (_, Value::Text(text)) if text.is_empty() => *value = 0.into(),
        (_, Value::Bool(flag)) => *value = i64::from(*flag).into(),
        (_, Value::Text(text)) if field.ty == "boolean" && text.parse::<i64>().is_err() => {
            Type::Bool.fit(value)?;
            *value = to_int(value).into();
        }
        _ => {}
    }
    if field.ty == "decimal" {
        round(value, to_int(field.settings.at("scale")).clamp(0, 30) as usize)?;
    }
    dialect.fit(value, column)
}

fn serialized(field: &Field, value: Value) -> Value {
    let is_link = field.ty == "link";
    let unpacked =
        value.as_str().filter(|_| is_link).and_then(|it| mig_php::unserialize(it.as_bytes()).ok());
    let value = match unpacked.unwrap_or(value) {
        options if is_link && !array::is_array(&options) => Value::List(Vec::new()),
        other => other,
    };
    mig_php::from_bytes(mig_php::serialize(&value))
}

/// A decimal field is rounded to its scale, half away from zero, and shows exactly that many digits.
fn round(value: &mut Value, scale: usize) -> Result<()> {
    Type::Decimal(None).fit(value)?;
    let Value::Decimal(number) = value else { return Ok(()) };
    let (whole, fraction) = number.as_str().split_once('.').unwrap_or((number.as_str(), ""));
    if fraction.len() == scale {
        return Ok(());
    }
    let (kept, dropped) = fraction.split_at(scale.min(fraction.len()));
    let step = if dropped >= "5" { if number.is_negative() { -1 } else { 1 } } else { 0 };
    let units =
        format!("{whole}{kept:0<scale$}").parse::<i128>().ok().and_then(|it| it.checked_add(step));
    let rounded = units.and_then(|units| Decimal::parse(&format!("{units}e-{scale}")));
    *number = rounded.ok_or_else(|| Error::row("it has too many digits"))?;
    Ok(())
}

/// The items as Drupal's entity API shows them: maps, with text for every value that is not serialized.
pub(crate) fn to_values(field: &Field, items: &[Value]) -> Result<Vec<Value>> {
    let shown = |(part, value): (&Part, &Value)| {
        let value = match value {
            Value::Null => Value::Null,
            _ if part.is_serialized => mig_php::unserialize_objects(&to_bytes(value)?)?,
            _ => mig_php::from_bytes(to_bytes(value)?),
        };
        Ok((part.name.clone(), value))
    };
    let item = |parts: &[Value]| {
        let mut item: Map = field.parts.iter().zip(parts).map(shown).collect::<Result<_>>()?;
        Ok(if field.ty == "map" { item[0].take() } else { item.into() })
    };
    items.chunks(field.parts.len()).map(item).collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn decimals_round_as_whole_thousandths_do(thousandths in -20_000..20_000_i64) {
            let mut value = Value::from(format!("{thousandths}e-3"));
            round(&mut value, 2).unwrap();
            let hundredths = (thousandths + 5 * thousandths.signum()) / 10;
            prop_assert_eq!(value, Value::from(Decimal::parse(&format!("{hundredths}e-2"))));
        }
    }
}
