//! Table output and the PostgreSQL bulk loader, both by the driver's bulk path.

use foldhash::HashMap;
use indexmap::IndexMap;
use mig_core::{Error, Result, Rows, Value};
use mig_kettle::db::{Connection, Link, Session};
use mig_kettle::options::{FieldName, IfGiven, Unsupported, Var};
use mig_kettle::{Context, Field, Fields, Kind, Opened, Site, Step, choices, options};
use mig_sql::Table;

use super::Columns;
use super::writer::{Applied, Change, Writer};
use crate::fields::Input;

choices! {
    pub enum Action { Insert = "INSERT", Truncate = "TRUNCATE", }
}

options! {
    pub struct Mapped {
        /// Column
        column: String = "column_name",
        /// Field
        field: FieldName = "stream_name",
    }

    pub struct TableOutput {
        /// Connection
        connection: Connection = "connection",
        /// Schema
        schema: Var = "schema",
        /// Table
        table: Var = "table",
        /// Commit size
        commit: u64 = "commit" new "1000",
        /// Truncate first
        truncates: bool = "truncate",
        /// Ignore insert errors
        ignores_errors: bool = "ignore_errors",
        /// Batches, which only Kettle can do without
        _batches: bool = "use_batch" new "Y",
        /// Columns, if not the fields' names
        columns: IfGiven<Vec<Mapped>> = "specify_fields?fields/field",
        /// Field with the table's name
        table_field: IfGiven<FieldName> = "tablename_in_field?tablename_field",
        /// Store that field too
        stores_table_field: bool = "tablename_in_table" or "Y",
        /// Date field that picks a partition
        partition_field: IfGiven<FieldName> = "partitioning_enabled?partitioning_field",
        /// Partitions are days, not months
        is_daily: bool = "partitioning_daily",
        /// Field for the generated key
        key_field: IfGiven<String> = "return_keys?return_field",
    }

    pub struct Loaded {
        /// Column
        column: String = "stream_name",
        /// Field
        field: FieldName = "field_name",
    }

    pub struct BulkLoader {
        /// Connection
        connection: Connection = "connection",
        /// Schema
        schema: Var = "schema",
        /// Table
        table: Var = "table",
        /// Action
        action: Action = "load_action" new "INSERT",
        /// Another database
        _database: Unsupported = "dbname_override",
        /// Columns
        columns: Vec<Loaded> = "mapping",
    }
}

struct Target {
    columns: Columns,
    /// The column that the database numbers, if its values are wanted and no field gives them.
    key: Option<Table>,
}

struct Insert {
    link: Link,
    context: Context,
    schema: String,
    fields: Fields,
    /// The name of each column and its field.
    pairs: Vec<(String, String)>,
    /// What a table's name starts with, and the field that gives the rest.
    stem: String,
    suffix: Option<Input>,
    targets: HashMap<String, Target>,
    truncates: bool,
    returns_keys: bool,
}

impl Insert {
    fn new(
        site: &Site,
        connection: &Connection,
        (schema, table): (&str, &str),
        pairs: Vec<(String, String)>,
    ) -> Result<Self> {
        let (link, context, fields) =
            (site.link(connection)?, site.context.clone(), site.input.clone());
        let (suffix, targets, truncates, returns_keys) = Default::default();
        Ok(Self {
            link,
            context,
            schema: schema.into(),
            fields,
            pairs,
            stem: table.into(),
            suffix,
            targets,
            truncates,
            returns_keys,
        })
    }

    fn add_target(&mut self, suffix: &str) -> Result<&Target> {
        let table = self.link.table(&self.schema, &format!("{}{suffix}", self.stem))?;
        let pairs = self.pairs.iter().map(|(column, field)| (column.as_str(), field.as_str()));
        let mut columns = Columns::new(&self.context, &self.link, &table, &self.fields, pairs)?;
        let mut key = None;
        if self.returns_keys {
            let identity = table
                .columns
                .iter()
                .find(|it| it.identity && columns.table.column(&it.name).is_none());
            let identity = identity.ok_or_else(|| {
                Error::fatal(format!(
                    "`{}` has no column left that the database numbers",
                    table.name
                ))
            })?;
            columns.table.columns.push(identity.clone());
            key = Some(table.project([&identity.name])?);
        }
        Ok(self.targets.entry(suffix.into()).or_insert(Target { columns, key }))
    }

    fn writer(mut self, site: &Site, commit: u64) -> Result<Writer<Self>> {
        let table = self
            .suffix
            .is_none()
            .then(|| self.add_target("").map(|it| it.columns.table.clone()))
            .transpose()?;
        let mut writer = Writer::new(site, &self.link.clone(), commit, self);
        writer.syncs_last = true;
        table.iter().try_fold(writer, Writer::into_table)
    }
}

impl Target {
    /// Returns the generated keys, if they are wanted.
    fn insert(&self, session: &mut Session, rows: &[&[Value]]) -> Result<Vec<i64>> {
        let Some(key) = &self.key else {
            return self
                .columns
                .insert(&mut *session.db, rows.iter().copied())
                .map(|()| Vec::new());
        };
        let (ids, mut values) = (session.db.reserve_ids(key, rows.len(), 0)?, Vec::new());
        for (row, id) in rows.iter().zip(&ids) {
            values.extend(self.columns.values([*row])?.into_iter().chain([Value::Int(*id)]));
        }
        session.db.insert(&self.columns.table, &values).map(|()| ids)
    }
}

impl Change for Insert {
    fn begin(&mut self, session: &mut Session, has_rows: bool) -> Result<()> {
        let Some(target) = self.targets.get("").filter(|_| self.truncates && self.suffix.is_none())
        else {
            return Ok(());
        };
        if !has_rows {
            self.context.losses.note("", "the table was emptied, though no row came to fill it");
        }
        self.link.truncate(session, &target.columns.table)
    }

    fn prepare(&mut self, rows: Rows<'_>) -> Result<()> {
        let Some(suffix) = self.suffix.clone() else { return Ok(()) };
        rows.iter().try_for_each(|row| match suffix.text(row.values)? {
            text if text.is_empty() => Err(suffix.format.blame("it is null, so it names no table")),
            text if self.targets.contains_key(&*text) => Ok(()),
            text => self.add_target(&text).map(drop),
        })
    }

    fn pour(&mut self, session: &mut Session, rows: Rows<'_>) -> Result<bool> {
        let plain = self.targets.get("").filter(|it| it.key.is_none() && self.suffix.is_none());
        let Some(Target { columns, .. }) = plain else { return Ok(false) };
        // Converting counts what is lost, so it waits until the table is known to take rows this way.
        if !session.db.pour(&columns.table, &[])? {
            return Ok(false);
        }
        // A value that does not fit is found, and blamed, by the usual way.
        let values = columns.values(rows.iter().map(|row| row.values));
        values.map_or(Ok(false), |values| session.db.pour(&columns.table, &values))
    }

    fn apply(&mut self, session: &mut Session, rows: &[&[Value]]) -> Result<Applied> {
        let mut applied = Applied { inserted: rows.len() as u64, ..Applied::default() };
        let Some(suffix) = &self.suffix else {
            applied.added =
                self.targets[""].insert(session, rows)?.into_iter().map(Value::Int).collect();
            return Ok(applied);
        };
        let mut groups: IndexMap<_, Vec<usize>> = IndexMap::new();
        for (at, row) in rows.iter().enumerate() {
            groups.entry(suffix.text(row)?).or_default().push(at);
        }
        applied.added.resize(if self.returns_keys { rows.len() } else { 0 }, Value::Null);
        for (name, group) in groups {
            let ids = self.targets[&*name]
                .insert(session, &group.iter().map(|&at| rows[at]).collect::<Vec<_>>())?;
            group.into_iter().zip(ids).for_each(|(at, id)| applied.added[at] = id.into());
        }
        Ok(applied)
    }
}

impl Step for TableOutput {
    fn validate(&self) -> Result<()> {
        let is_both = self.truncates && self.table_field.0.is_some();
        if is_both {
            Err(Error::config("tables that a field names cannot be truncated"))
        } else {
            Ok(())
        }
    }

    fn writes(&self) -> bool {
        true
    }

    fn open(&self, site: &Site) -> Result<Opened> {
        let left_out = self
            .table_field
            .0
            .as_ref()
            .filter(|_| !self.stores_table_field)
            .and_then(|name| site.input.position(name));
        let all = site
            .input
            .iter()
            .enumerate()
            .filter(|it| Some(it.0) != left_out)
            .map(|(_, it)| (it.name.to_string(), it.name.to_string()));
        let pairs = match &self.columns.0 {
            Some(columns) => {
                columns.iter().map(|it| (it.column.clone(), it.field.0.clone())).collect()
            }
            None => all.collect(),
        };
        let mut insert = Insert::new(site, &self.connection, (&self.schema, &self.table), pairs)?;
        if let Some(field) = &self.table_field.0 {
            (insert.stem, insert.suffix) = (String::new(), Some(Input::new(site, field)?));
        } else if let Some(field) = &self.partition_field.0 {
            let index = site.input.index(field)?;
            let format = site.format(&site.input[index].masked(if self.is_daily {
                "_yyyyMMdd"
            } else {
                "_yyyyMM"
            }));
            insert.suffix = Some(Input { index, format });
        }
        let key = self
            .key_field
            .0
            .as_ref()
            .filter(|name| !name.is_empty())
            .map(|name| Field::new(name, Kind::Integer));
        (insert.truncates, insert.returns_keys) = (self.truncates, key.is_some());
        let mut writer = insert.writer(site, self.commit)?;
        writer.ignores_errors = self.ignores_errors;
        Opened::new(site.input.with(key), writer)
    }

    fn has_one_copy(&self) -> bool {
        self.truncates
    }
}

impl Step for BulkLoader {
    fn writes(&self) -> bool {
        true
    }

    fn has_one_copy(&self) -> bool {
        self.action == Action::Truncate
    }

    fn open(&self, site: &Site) -> Result<Opened> {
        let pairs = self.columns.iter().map(|it| (it.column.clone(), it.field.0.clone())).collect();
        let mut insert = Insert::new(site, &self.connection, (&self.schema, &self.table), pairs)?;
        insert.truncates = self.action == Action::Truncate;
        Opened::new(site.input.clone(), insert.writer(site, 0)?)
    }
}
