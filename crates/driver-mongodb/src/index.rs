//! Indexes, to and from MongoDB's.

use futures_util::TryStreamExt;
use mig_core::{Result, Text, Type};
use mig_sql::{Index, Table};
use mongodb::Database;
use mongodb::bson::{Bson, Document, doc};

use crate::reader::is_path_safe;
use crate::server::call;

/// Every type that a column's value can have.
const NOT_NULL: [&str; 8] =
    ["number", "string", "object", "array", "binData", "objectId", "bool", "date"];

/// The definitions of a collection's indexes, other than that of `_id`.
pub(crate) fn list(db: &Database, collection: &str) -> Result<Vec<Document>> {
    let mut all: Vec<Document> = call(async {
        db.run_cursor_command(doc! { "listIndexes": collection }).await?.try_collect().await
    })?;
    all.retain(|index| name(index) != "_id_" && !index.contains_key("clustered"));
    Ok(all)
}

fn name(index: &Document) -> &str {
    index.get_str("name").unwrap_or_default()
}

pub(crate) fn fields(index: &Document) -> impl Iterator<Item = &str> {
    index.get_document("key").into_iter().flat_map(Document::keys).map(String::as_str)
}

/// Adds an index to a table's description if it is over whole scalar columns, else to its extras.
pub(crate) fn describe(table: &mut Table, index: &Document) {
    let columns: Vec<Text> = fields(index).map(Into::into).collect();
    let is_scalar =
        |name: &Text| table.columns.iter().any(|it| it.name == name && it.ty != Type::Json);
    let mut directions = index.get_document("key").into_iter().flat_map(Document::values);
    let is_plain_option = |(option, value): (&String, &Bson)| match option.as_str() {
        "v" | "key" | "name" | "unique" | "background" => true,
        // Both leave out the documents without the field, as a SQL key does its nulls.
        "sparse" => columns.len() == 1,
        "partialFilterExpression" => *value == not_null(&columns).into(),
        _ => false,
    };
    if directions.all(|it| it.as_str().is_none())
        && columns.iter().all(is_scalar)
        && index.iter().all(is_plain_option)
    {
        let unique = index.get_bool("unique").unwrap_or(false);
        table.indexes.push(Index { name: name(index).into(), columns, unique });
    } else {
        table.extras.push(format!("index `{}`", name(index)));
    }
}

fn not_null(columns: &[Text]) -> Document {
    columns.iter().map(|name| (name.to_string(), doc! { "$type": &NOT_NULL[..] }.into())).collect()
}

/// The definition of an index, unless a query could not name its fields.
pub(crate) fn define(table: &Table, index: &Index) -> Option<Document> {
    if index.columns == ["_id"] || !index.columns.iter().all(|name| is_path_safe(name)) {
        return None;
    }
    let key: Document = index.columns.iter().map(|name| (name.to_string(), 1.into())).collect();
    let mut definition = doc! { "key": key, "name": index.name.as_str() };
    if index.unique {
        definition.insert("unique", true);
        // In SQL any number of rows may have null in a unique key.
        if index.columns.iter().any(|name| table.column(name).is_some_and(|it| !it.required)) {
            definition.insert("partialFilterExpression", not_null(&index.columns));
        }
    }
    Some(definition)
}

/// Builds, in one pass, those of `wanted` that no index of the collection stands in for.
pub(crate) fn ensure(db: &Database, collection: &str, wanted: Vec<Document>) -> Result<()> {
    if wanted.is_empty() {
        return Ok(());
    }
    let mut all = list(db, collection)?;
    let present = all.len();
    for mut index in wanted {
        let same = |it: &Document| {
            ["key", "unique", "partialFilterExpression", "collation", "sparse"]
                .iter()
                .all(|part| it.get(part) == index.get(part))
        };
        if !all.iter().any(same) {
            while all.iter().any(|other| name(other) == name(&index)) {
                index.insert("name", format!("{}_", name(&index)));
            }
            all.push(index);
        }
    }
    if all.len() > present {
        let command = doc! { "createIndexes": collection, "indexes": all.split_off(present) };
        call(db.run_command(command))
            .map_err(|error| error.context(format_args!("cannot index `{collection}`")))?;
    }
    Ok(())
}
