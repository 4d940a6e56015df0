//! migrate_plus's `table` destination.

use std::sync::Arc;

use indexmap::IndexMap;
use mig_core::{Build, Column, Config, Error, Result, Text, Type, Value};
use mig_sql::{Connection, Endpoint, Named, Table, TableColumn};
use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::IgnoredAny;

use crate::keyed_table::{Feed, KeyedTable, refuse_twins};
use crate::remote::{Host, Remote};
use crate::{Claims, Inspector, Property, Saver, Shape, Store, export, shape};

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
    /// The `--connection` that holds the table: a database, MongoDB or a file. By default, `--db`.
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
    /// The store that holds the table, unless that is `--db`, and the rows claimed there.
    elsewhere: Option<(Host, Arc<Claims>)>,
    /// The table there, while a run has it open.
    remote: Mutex<Option<Arc<Remote>>>,
}

/// Where the rows are kept.
enum Home {
    Db,
    File(Arc<dyn Endpoint>),
    Other(Arc<dyn Endpoint>, Arc<Claims>),
}

pub(crate) fn build(options: Options, build: &mut Build<'_>) -> Result<Box<dyn Store>> {
    if options.id_fields.is_empty() {
        return Err(build.invalid("id_fields", "`id_fields` must name at least one column"));
    }
    let named = options.database_key.as_ref().map(|key| Named::new(key, build.registry()));
    let elsewhere = named.filter(|named| !named.is_default());
    if elsewhere.is_some() && options.id_fields.values().any(|field| field.use_auto_increment) {
        return Err(build.invalid("id_fields", "rows can only be numbered in the --db database"));
    }
    let elsewhere = elsewhere.map(|named| {
        let host = Host::new(named, &options.table_name, &build.migration);
        (host.clone(), Claims::new(host).into())
    });
    Ok(Box::new(SqlTable { options, config: build.config(), elsewhere, remote: Mutex::default() }))
}

impl SqlTable {
    fn at(&self, option: &'static str) -> impl Fn(Error) -> Error {
        move |error| error.at(self.config.place_of(option))
    }

    fn home(&self) -> Result<Home> {
        let Some((host, claims)) = &self.elsewhere else { return Ok(Home::Db) };
        let store = host.open().map_err(self.at("database_key"))?;
        Ok(if store.only_table().is_some() {
            Home::File(store)
        } else {
            Home::Other(store, claims.clone())
        })
    }

    fn is_wanted(&self, property: &Property) -> bool {
        let Options { id_fields, fields, .. } = &self.options;
        let is_key = id_fields.keys().any(|key| key.eq_ignore_ascii_case(&property.name));
        !is_key && (fields.is_empty() || fields.contains_key(&property.name))
    }

    /// The table for a store that has no definition of its own.
    fn implied(&self, name: mig_sql::TableName, properties: &[Property]) -> Table {
        let ids = self.id_columns().into_iter().map(|column| TableColumn::from(&column).required());
        let is_kept =
            |it: &&Property| self.is_wanted(it) && !(it.scratch && it.name.starts_with('_'));
        let others = properties
            .iter()
            .filter(is_kept)
            .map(|it| TableColumn::new(it.name.clone(), Type::Any));
        Table::new(name, ids.chain(others).collect())
            .with_primary_key(self.options.id_fields.keys().cloned())
    }

    fn mirror(&self) -> mig_sql::TableName {
        export::mirror(self.options.database_key.as_deref().unwrap_or_default())
    }

    fn describe(
        &self,
        db: &mut dyn Connection,
        home: &Home,
        properties: &[Property],
    ) -> Result<Table> {
        let name = self.options.table_name.as_str();
        match home {
            Home::File(file) => {
                export::ensure(db, file.as_ref(), &self.implied(self.mirror(), properties))
            }
            Home::Other(store, _) if store.dialect().is_none() => {
                Ok(self.implied(name.into(), properties))
            }
            Home::Other(store, _) => store.require(&store.table_name(name)?),
            Home::Db => {
                let table = db.require_table(&name.into())?;
                let message =
                    format!("`{name}` has no transactions, so it cannot commit with the id map");
                let refusal =
                    Error::config(message).with_hint("convert it: ALTER TABLE … ENGINE = InnoDB");
                if db.can_roll_back(&table.name)? { Ok(table) } else { Err(refusal) }
            }
        }
    }

    /// The key's columns, then those that the properties fill.
    fn written(&self, table: &Table, properties: &[Property]) -> Result<Table> {
        let mut names: Vec<_> = self.options.id_fields.keys().collect();
        let key = table.project(&names).map_err(self.at("id_fields"))?;
        for Property { name, place, scratch, .. } in
            properties.iter().filter(|it| self.is_wanted(it))
        {
            if *scratch && table.column(name).is_none() {
                continue;
            }
            if table.require(name).map_err(|error| error.at(place))?.generated {
                return Err(
                    Error::config(format!("the database computes `{name}` itself")).at(place)
                );
            }
            names.push(name);
        }
        Ok(table.project(&names)?.with_primary_key(key.names()))
    }

    fn keyed(
        &self,
        db: &mut dyn Connection,
        properties: &[Property],
        warnings: &mut Vec<Error>,
    ) -> Result<KeyedTable> {
        let Options { table_name, id_fields, .. } = &self.options;
        refuse_twins(properties)?;
        let home = self.home()?;
        let whole = self.describe(db, &home, properties).map_err(self.at("table_name"))?;
        let table = self.written(&whole, properties)?;
        if !whole.is_unique(&table.primary_key) {
            let slow = format!(
                "`{table_name}` has no unique index on these, so each lookup reads all of it"
            );
            warnings.push(self.at("id_fields")(Error::config(slow)));
        }
        let feed = |name: &str| Feed {
            property: properties.iter().position(|it| it.name.eq_ignore_ascii_case(name)),
            fallback: Value::Null,
        };
        let (feeds, overwritten) =
            (table.names().map(feed).collect(), vec![true; table.columns.len()]);
        let remote = match home {
            Home::Other(store, claims) => Some(self.open_remote(store, table.clone(), claims)?),
            Home::Db | Home::File(_) => None,
        };
        Ok(KeyedTable {
            shape: Shape { table, keys: id_fields.len(), overwritten }.into(),
            feeds,
            numbered: id_fields.values().position(|field| field.use_auto_increment),
            keeps_id: false,
            remote,
        })
    }

    fn open_remote(
        &self,
        store: Arc<dyn Endpoint>,
        table: Table,
        claims: Arc<Claims>,
    ) -> Result<Arc<Remote>> {
        let mut remote = self.remote.lock();
        // An earlier run may have left it open, and with it the table's lock.
        remote.take().map_or(Ok(()), |earlier| earlier.finish())?;
        Ok(remote.insert(Remote::open(store, table, claims)?.into()).clone())
    }

    /// The table in another store, open at least for its key. None if there is no such table.
    fn remote(&self, db: &mut dyn Connection) -> Result<Option<Arc<Remote>>> {
        if let Some(remote) = &*self.remote.lock() {
            return Ok(Some(remote.clone()));
        }
        let home = self.home()?;
        let Home::Other(store, claims) = &home else { return Ok(None) };
        if store.place(&store.table_name(&self.options.table_name)?)?.is_none() {
            return Ok(None);
        }
        let key = self.written(&self.describe(db, &home, &[])?, &[])?;
        self.open_remote(store.clone(), key, claims.clone()).map(Some)
    }
}

impl Store for SqlTable {
    fn identity(&self) -> String {
        let key: Vec<_> = self.options.id_fields.keys().map(Text::as_str).collect();
        let elsewhere = self.options.database_key.as_ref().filter(|_| self.elsewhere.is_some());
        let store = elsewhere.map(|key| format!(" of `{key}`")).unwrap_or_default();
        format!("the table `{}`{store} by {}", self.options.table_name, key.join(", "))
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
        if self.elsewhere.is_some() {
            return Err(Error::config(format!(
                "rows cannot be read back from {}",
                self.identity()
            )));
        }
        Ok(Some(Box::new(self.keyed(db, properties, &mut Vec::new())?)))
    }

    fn delete(&self, db: &mut dyn Connection, ids: &[Value]) -> Result<()> {
        let name = match self.home()? {
            Home::Db => self.options.table_name.as_str().into(),
            Home::File(_) => self.mirror(),
            Home::Other(..) => return self.remote(db)?.map_or(Ok(()), |it| it.delete(ids)),
        };
        let Some(table) = db.columns_of(&name)? else { return Ok(()) };
        shape::delete(db, &table, &table.project(self.options.id_fields.keys())?, ids)
    }

    fn claims(&self) -> Option<&Claims> {
        self.elsewhere.as_ref().map(|(_, claims)| &**claims)
    }

    fn held(&self, db: &mut dyn Connection, claimed: Vec<Vec<Value>>) -> Result<Vec<Vec<Value>>> {
        let Some(remote) = self.remote(db)? else { return Ok(Vec::new()) };
        let held = remote.held(claimed);
        self.finish(db).and(held)
    }

    fn finish(&self, db: &mut dyn Connection) -> Result<()> {
        if let Some(remote) = self.remote.lock().take() {
            return remote.finish();
        }
        match self.home()? {
            Home::File(file) => export::write(db, file.as_ref(), &self.mirror()),
            Home::Db | Home::Other(..) => Ok(()),
        }
    }
}
