use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::IgnoredAny;

use crate::{Column, Text, Type};

/// The `ids` option of a source: a map from field name to `{type: integer}` or `{type: string}`.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(try_from = "IndexMap<Text, IdField>")]
pub struct IdFields(#[schemars(with = "IndexMap<Text, IdField>")] pub Vec<Column>);

#[derive(Deserialize, JsonSchema)]
#[expect(dead_code, reason = "Drupal's storage settings; ids are always stored wide enough")]
struct IdField {
    /// `integer` or `string`.
    r#type: Text,
    max_length: Option<u32>,
    #[schemars(with = "Option<crate::Value>")]
    size: Option<IgnoredAny>,
    #[schemars(with = "Option<crate::Value>")]
    unsigned: Option<IgnoredAny>,
    #[schemars(with = "Option<crate::Value>")]
    is_ascii: Option<IgnoredAny>,
    #[schemars(with = "Option<crate::Value>")]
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
