//! A property's value as the items of a field, in the form that JSON:API takes.

use mig_core::{Error, Map, Result, Value};
use mig_php::{array, is_empty, numeric, to_int, to_text};
use serde_json::Value as Json;

use crate::catalog::Field;

pub(crate) type Item = serde_json::Map<String, Json>;

impl Field {
    /// The properties that its items have, the main one first; none if they are not known.
    pub(crate) fn properties(&self) -> &'static [&'static str] {
        match &*self.kind {
            "text" | "text_long" => &["value", "format"],
            "text_with_summary" => &["value", "summary", "format"],
            "daterange" => &["value", "end_value"],
            "link" => &["uri", "title", "options"],
            "path" => &["alias", "pathauto"],
            "comment" => &["status"],
            "redirect_source" => &["path", "query"],
            "file_uri" => &["value", "url"],
            "entity_reference" => &["target_id"],
            "entity_reference_revisions" => &["target_id", "target_revision_id"],
            "file" => &["target_id", "display", "description"],
            "image" => &["target_id", "alt", "title", "width", "height"],
            "boolean" | "datetime" | "decimal" | "email" | "float" | "integer" | "language"
            | "list_float" | "list_integer" | "list_string" | "password" | "string"
            | "string_long" | "telephone" | "timestamp" => &["value"],
            _ => &[],
        }
    }

    pub(crate) fn main_property(&self) -> &'static str {
        self.properties().first().unwrap_or(if self.target.is_some() {
            &"target_id"
        } else {
            &"value"
        })
    }

    /// The items that are not empty. As in Drupal, a key that is no property is passed over.
    pub(crate) fn items(&self, value: Value) -> Result<Vec<Item>> {
        let is_list =
            array::entries(&value).next().is_none_or(|(key, _)| array::integer_key(&key).is_some());
        let given = if is_list {
            array::into_values(value).unwrap_or_else(|one| vec![one])
        } else {
            vec![value]
        };
        let items = given.into_iter().map(|item| self.item(item)).filter_map(Result::transpose);
        items.collect::<Result<_>>().map_err(|error| error.context(format_args!("`{}`", self.name)))
    }

    fn item(&self, item: Value) -> Result<Option<Item>> {
        let (known, main) = (self.properties(), self.main_property());
        let mut item = match item {
            Value::List(parts) if !parts.is_empty() => {
                return Err(Error::row("one item is itself a list")
                    .with_hint("give each as one value, or as a map"));
            }
            Value::List(_) | Value::Map(_) => array::into_map(item),
            scalar => Map::from_iter([(main.into(), scalar)]),
        };
        item.retain(|key, value| !value.is_null() && (known.is_empty() || known.contains(&&**key)));
        let is_blank = |key: &str| item.get(key).is_none_or(|it| it.as_str() == Some(""));
        let is_void = match &*self.kind {
            _ if self.target.as_deref() == Some("user") => is_blank(main),
            // The root of a vocabulary has no resource. An empty field means it.
            _ if self.target.is_some() => item.get(main).is_none_or(is_empty),
            "text_with_summary" => is_blank(main) && is_blank("summary"),
            _ if known.is_empty() => item.keys().all(|key| is_blank(key)),
            _ => is_blank(main),
        };
        if is_void {
            return Ok(None);
        }
        if self.kind == "entity_reference_revisions" && is_blank("target_revision_id") {
            return Err(Error::row("it needs both target_id and target_revision_id"));
        }
        item.into_iter()
            .map(|(key, value)| Ok((key.into(), self.spell(value)?)))
            .collect::<Result<_>>()
            .map(Some)
    }

    fn spell(&self, value: Value) -> Result<Json> {
        Ok(match (&*self.kind, value) {
            ("timestamp" | "created", seconds) if numeric(&seconds).is_some() => {
                let time = jiff::Timestamp::from_second(to_int(&seconds));
                let time = time.map_err(|_| {
                    Error::row(format!("{} is out of the range of times", seconds.brief()))
                })?;
                time.strftime("%Y-%m-%dT%H:%M:%S+00:00").to_string().into()
            }
            ("datetime" | "daterange", reading) => {
                // Drupal stores a time in UTC without saying so, but wants to be told.
                let text = to_text(&reading)?;
                if text.len() == "2000-01-01T00:00:00".len() {
                    format!("{text}+00:00")
                } else {
                    text.into()
                }
                .into()
            }
            ("boolean", Value::Text(flag)) if flag == "0" || flag == "1" => (flag == "1").into(),
            ("integer" | "list_integer", Value::Text(digits))
                if let Some(number) = array::integer_key(&digits) =>
            {
                number.into()
            }
            ("decimal", number) => to_text(&number)?.into(),
            (_, value) => json(value)?,
        })
    }
}

fn json(value: Value) -> Result<Json> {
    Ok(match value {
        Value::Null => Json::Null,
        Value::Bool(flag) => flag.into(),
        Value::Int(number) => number.into(),
        Value::Float(number) if number.is_finite() => number.into(),
        Value::List(items) => Json::Array(items.into_iter().map(json).collect::<Result<_>>()?),
        Value::Map(map) => Json::Object(
            map.into_iter().map(|(key, it)| Ok((key.into(), json(it)?))).collect::<Result<_>>()?,
        ),
        other => to_text(&other)?.into(),
    })
}
