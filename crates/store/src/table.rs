//! migrate_plus's `table` destination.

use indexmap::IndexMap;
use mig_core::{Build, Column, Config, Error, Result, Text, Type, Value};
use mig_sql::Connection;
use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::IgnoredAny;

use crate::keyed_table::{Feed, KeyedTable, refuse_twins};
use crate::{Inspector, Property, Saver, Shape, Store, shape};

/// Saves rows to a table that exists, merging on its id fields. A row that was there before the
/// import is updated, and a rollback keeps it.
///
/// ```yaml
/// process: {sku: code, name: name}
/// destination: {plugin: table, table_name: stock, id_fields: {sku: {type: string}}}
/// input: {code: T1, name: Tea}
/// setup: CREATE TABLE stock (sku TEXT PRIMARY KEY, name TEXT)
/// query: SELECT * FROM stock
/// output: [{sku: T1, name: Tea}]
/// ```
#[derive(Deserialize, JsonSchema)]
pub struct Options {
    /// The table.
    table_name: Text,
    /// The columns that identify a row.
    id_fields: IndexMap<Text, IdField>,
    /// The only properties to write, as keys. By default, all are.
    #[serde(default)]
    fields: IndexMap<Text, Value>,
    /// The Drupal database that holds the table; only `default`, which is `--db`.
    database_key: Option<Text>,
    /// Has no effect: every write is batched.
    #[serde(rename = "batch_size")]
    #[schemars(with = "Option<Value>")]
    _batch_size: Option<IgnoredAny>,
}

#[derive(Deserialize, JsonSchema)]
struct IdField {
    /// `integer` or `string`.
    r#type: Text,
    /// Number the rows that leave this field empty.
    #[serde(default)]
    use_auto_increment: bool,
}

struct SqlTable {
    options: Options,
    config: Config,
}

pub(crate) fn build(options: Options, build: &mut Build<'_>) -> Result<Box<dyn Store>> {
    if options.id_fields.is_empty() {
        return Err(build.invalid("id_fields", "`id_fields` must name at least one column"));
    }
    if options.database_key.as_ref().is_some_and(|key| key != "default") {
        let message = "the table must be in the --db database, so that it commits with the id map";
        return Err(build.invalid("database_key", message));
    }
    Ok(Box::new(SqlTable { options, config: build.config() }))
}

impl SqlTable {
    fn keyed(
        &self,
        db: &mut dyn Connection,
        properties: &[Property],
        warnings: &mut Vec<Error>,
    ) -> Result<KeyedTable> {
        let Options { table_name, id_fields, fields, .. } = &self.options;
        let table = db.require_table(&table_name.as_str().into());
        let table = table.map_err(|error| error.at(self.config.place_of("table_name")))?;
        if !db.can_roll_back(&table.name)? {
            let message =
                format!("`{table_name}` has no transactions, so it cannot commit with the id map");
            let hint = "convert it: ALTER TABLE … ENGINE = InnoDB";
            return Err(Error::config(message)
                .with_hint(hint)
                .at(self.config.place_of("table_name")));
        }
        let id_place = self.config.place_of("id_fields");
        let mut names: Vec<_> = id_fields.keys().collect();
        table.project(&names).map_err(|error| error.at(id_place))?;
        if !table.is_unique(&names) {
            let slow = format!(
                "`{table_name}` has no unique index on these, so each lookup reads all of it"
            );
            warnings.push(Error::config(slow).at(id_place));
        }
        refuse_twins(properties)?;
        for Property { name, place, scratch } in properties {
            let unwanted = !fields.is_empty() && !fields.contains_key(name);
            let is_key = id_fields.keys().any(|key| key.eq_ignore_ascii_case(name));
            if is_key || unwanted || (*scratch && table.column(name).is_none()) {
                continue;
            }
            if table.require(name).map_err(|error| error.at(place))?.generated {
                return Err(
                    Error::config(format!("the database computes `{name}` itself")).at(place)
                );
            }
            names.push(name);
        }
        let feed = |name: &&Text| Feed {
            property: properties.iter().position(|it| it.name.eq_ignore_ascii_case(name)),
            fallback: Value::Null,
        };
        let overwritten = vec![true; names.len()];
        Ok(KeyedTable {
            shape: Shape { table: table.project(&names)?, keys: id_fields.len(), overwritten }
                .into(),
            feeds: names.iter().map(feed).collect(),
            numbered: id_fields.values().position(|field| field.use_auto_increment),
            keeps_id: false,
        })
    }
}

impl Store for SqlTable {
    fn identity(&self) -> String {
        let key: Vec<_> = self.options.id_fields.keys().map(Text::as_str).collect();
        format!("the table `{}` by {}", self.options.table_name, key.join(", "))
    }

    fn id_columns(&self) -> Vec<Column> {
        let column = |(name, field): (&Text, &IdField)| {
            let ty = if field.r#type == "integer" { Type::BIGINT } else { Type::Text(Some(255)) };
            Column::new(name.clone(), ty)
        };
        self.options.id_fields.iter().map(column).collect()
    }

    fn open(
        &self,
        db: &mut dyn Connection,
        properties: &[Property],
        warnings: &mut Vec<Error>,
    ) -> Result<Box<dyn Saver>> {
        Ok(Box::new(self.keyed(db, properties, warnings)?))
    }

    fn inspect(
        &self,
        db: &mut dyn Connection,
        properties: &[Property],
    ) -> Result<Option<Box<dyn Inspector>>> {
        Ok(Some(Box::new(self.keyed(db, properties, &mut Vec::new())?)))
    }

    fn delete(&self, db: &mut dyn Connection, ids: &[Value]) -> Result<()> {
        let Some(table) = db.describe(&self.options.table_name.as_str().into())? else {
            return Ok(());
        };
        shape::delete(db, &table, &table.project(self.options.id_fields.keys())?, ids)
    }
}
