use indexmap::IndexMap;
use serde::Deserialize;
use serde::de::IgnoredAny;

use crate::{Column, Text, Type};

/// The `ids` option of a source: a map from field name to `{type: integer}` or `{type: string}`.
#[derive(Debug, Clone, Deserialize)]
#[serde(try_from = "IndexMap<Text, IdField>")]
pub struct IdFields(pub Vec<Column>);

#[derive(Deserialize)]
#[expect(dead_code, reason = "Drupal's storage settings; ids are always stored wide enough")]
struct IdField {
    r#type: Text,
    max_length: Option<u32>,
    size: Option<IgnoredAny>,
    unsigned: Option<IgnoredAny>,
    is_ascii: Option<IgnoredAny>,
    alias: Option<IgnoredAny>,
}

impl TryFrom<IndexMap<Text, IdField>> for IdFields {
    type Error = &'static str;

    fn try_from(fields: IndexMap<Text, IdField>) -> Result<Self, Self::Error> {
        if fields.is_empty() {
            return Err("at least one field must identify a row");
        }
        let column = |(name, field): (Text, IdField)| {
            let ty = match field.r#type.as_str() {
                "integer" | "int" => Type::BIGINT,
                _ => Type::Text(Some(field.max_length.unwrap_or(0).max(255))),
            };
            Column::new(name, ty).required()
        };
        Ok(Self(fields.into_iter().map(column).collect()))
    }
}
