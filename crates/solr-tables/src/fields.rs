//! Adds the fields that a table needs, with types that keep its values, so that Solr guesses none.

use mig_core::{Error, Result, Type};
use mig_driver_solr::{Kind, Schema, Target};
use mig_sql::TableColumn;
use serde_json::{Value as Json, json};

/// Longer text is analysed. A string could not be searched by word, nor hold more than 32 KB.
const LONGEST_STRING: u32 = 255;

/// The kind of field that holds each value of a type exactly.
fn kind_for(ty: &Type) -> Kind {
    match *ty {
        Type::Bool => Kind::Bool,
        Type::Int { bits: 64, unsigned: true } => Kind::String,
        Type::Int { bits, unsigned } => {
            Kind::Int(if bits + u8::from(unsigned) <= 32 { 32 } else { 64 })
        }
        Type::Float32 => Kind::Float,
        Type::Float | Type::Decimal(Some((..=15, _))) => Kind::Double,
        Type::Date | Type::Timestamp(_) | Type::Instant(_) => Kind::Date,
        Type::Bytes(_) => Kind::Binary,
        Type::Text(Some(..=LONGEST_STRING)) => Kind::String,
        Type::Text(_) | Type::Json | Type::Any => Kind::Text,
        Type::List(ref item) => kind_for(item),
        Type::Decimal(_) | Type::Time(_) | Type::Interval | Type::Uuid => Kind::String,
    }
}

/// The name that the type has in Solr's own configsets, and its class.
fn stock_type(kind: Kind) -> (&'static str, &'static str) {
    match kind {
        Kind::Bool => ("boolean", "solr.BoolField"),
        Kind::Int(32) => ("pint", "solr.IntPointField"),
        Kind::Int(_) => ("plong", "solr.LongPointField"),
        Kind::Float => ("pfloat", "solr.FloatPointField"),
        Kind::Double => ("pdouble", "solr.DoublePointField"),
        Kind::Date => ("pdate", "solr.DatePointField"),
        Kind::Binary => ("binary", "solr.BinaryField"),
        Kind::Text => ("text_general", "solr.TextField"),
        _ => ("string", "solr.StrField"),
    }
}

/// The column as it will be once its field is added.
pub(crate) fn planned(column: &TableColumn) -> TableColumn {
    let one = kind_for(&column.ty).ty();
    let ty = if matches!(column.ty, Type::List(_)) { Type::List(one.into()) } else { one };
    TableColumn::new(column.name.clone(), ty)
}

/// The field for a column, as the schema API takes it.
pub(crate) fn definition(schema: &Schema, column: &TableColumn) -> Result<Json> {
    let (name, class) = stock_type(kind_for(&column.ty));
    let types = schema.definition["fieldTypes"].as_array().into_iter().flatten();
    let ty = types
        .filter(|ty| ty["class"] == class)
        .min_by_key(|ty| ty["name"] != name)
        .ok_or_else(|| {
            Error::config(format!(
                "the collection has no field for `{}`, and no type of the class {class}",
                column.name
            ))
        })?;
    let is_list = matches!(column.ty, Type::List(_));
    Ok(json!({"name": column.name, "type": ty["name"], "stored": true, "multiValued": is_list}))
}

pub(crate) fn add(target: &Target, columns: &[&TableColumn]) -> Result<()> {
    let fields = columns
        .iter()
        .map(|column| definition(&target.schema, column))
        .collect::<Result<Json>>()?;
    let ask =
        target.location().ask("schema").needing("schema-edit").param("updateTimeoutSecs", 120);
    let added = ask
        .content("application/json", json!({"add-field": fields}).to_string())
        .unhurried()
        .json();
    added.map(drop).map_err(|error| {
        let names: Vec<_> = columns.iter().map(|column| format!("`{}`", column.name)).collect();
        error.context(format_args!("cannot add fields for {}", names.join(", ")))
    })
}
