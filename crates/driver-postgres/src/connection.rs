use std::sync::Arc;
use std::time::Duration;

use mig_core::{Error, Result, Text, Value};
use mig_sql::{
    Access, Connection, Dialect, EachRow, ForeignKey, Listing, RunLock, Surveyed, Table,
    TableColumn, TableName,
};
use sqlx::postgres::PgConnectOptions;
use sqlx::{Column, Statement};

use crate::catalog::Located;
use crate::client::{self, Client};
use crate::dialect::PostgresDialect;
use crate::locks::Locks;
use crate::pour::Line;
use crate::{bulk, catalog, structure};

const SETTINGS: [(&str, &str); 11] = [
    ("standard_conforming_strings", "on"),
    ("intervalstyle", "postgres"),
    ("client_min_messages", "warning"),
    // A copy may take hours, and wait long for its other end.
    ("statement_timeout", "0"),
    ("idle_in_transaction_session_timeout", "0"),
    // So that an unchanged table gives its rows in the same order each time.
    ("synchronize_seqscans", "off"),
    ("jit", "off"),
    // So that the server notices a machine that is lost.
    ("tcp_keepalives_idle", "30"),
    ("tcp_keepalives_interval", "10"),
    ("tcp_keepalives_count", "3"),
    ("default_transaction_read_only", "on"),
];

const BEGIN_SNAPSHOT: &str = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY";

pub(crate) struct PostgresConnection {
    line: Line,
    options: PgConnectOptions,
    /// With the schema that their names are in.
    locks: Option<(Arc<Locks>, Text)>,
}

impl PostgresConnection {
    pub(crate) fn open(url: &str, access: Access) -> Result<Self> {
        let options = client::parse(url)?;
        let settings = &SETTINGS[..SETTINGS.len() - usize::from(access == Access::Write)];
        Ok(Self { line: Line::new(Client::connect(&options, settings)?), options, locks: None })
    }

    fn locate(&mut self, table: &TableName) -> Result<Option<Located>> {
        Ok(catalog::locate(self, std::slice::from_ref(table))?.remove(0))
    }

    fn value(&mut self, sql: &str, parameters: &[Value]) -> Result<Value> {
        (self as &mut dyn Connection).value(sql, parameters)
    }
}

impl Connection for PostgresConnection {
    fn dialect(&self) -> &'static dyn Dialect {
        &PostgresDialect
    }

    fn execute(&mut self, sql: &str, parameters: &[Value]) -> Result<u64> {
        match parameters {
            [] => self.line.client()?.run(sql),
            _ => self.line.client()?.call(sql, parameters, &mut |_| Ok(())),
        }
    }

    fn query(&mut self, sql: &str, parameters: &[Value], each: EachRow<'_>) -> Result<()> {
        self.line.client()?.call(sql, parameters, each).map(drop)
    }

    fn describe(&mut self, table: &TableName) -> Result<Option<Table>> {
        Ok(catalog::describe(self, std::slice::from_ref(table))?.remove(0))
    }

    fn survey(&mut self, tables: &[TableName]) -> Result<Vec<Option<Surveyed>>> {
        let (described, located) =
            (catalog::describe(self, tables)?, catalog::locate(self, tables)?);
        let pairs = described.into_iter().zip(located).map(|(table, found)| table.zip(found));
        Ok(pairs
            .map(|it| it.map(|(table, (place, rows))| Surveyed { table, place, rows }))
            .collect())
    }

    fn round_trip(&self) -> Option<Duration> {
        self.line.round_trip()
    }

    fn referrers(&mut self, table: &TableName) -> Result<Vec<(TableName, ForeignKey)>> {
        Ok(catalog::foreign_keys(self, "confrelid", std::slice::from_ref(table))?.concat())
    }

    fn begin(&mut self) -> Result<()> {
        let marks = self.locks.as_ref().map(|(locks, _)| locks.marks()).unwrap_or_default();
        // A deferred constraint would fail the commit, and with it every row and not just one.
        self.run_script(&format!("BEGIN; SET CONSTRAINTS ALL IMMEDIATE{marks}"))
    }

    fn commit(&mut self) -> Result<()> {
        // Alone, COMMIT answers a transaction that has failed with a quiet rollback.
        self.run_script("SELECT; COMMIT")
    }

    fn rollback(&mut self) -> Result<()> {
        // It no longer matters whether the server took what was poured.
        let _ = self.line.client();
        self.run_script("ROLLBACK")
    }

    fn insert(&mut self, into: &Table, values: &[Value]) -> Result<()> {
        let stored = bulk::copy_in(self.line.client()?, into, values)?;
        if stored < (values.len() / into.columns.len()) as u64 {
            return Err(Error::row(format!("a trigger on `{}` dropped the row", into.name)));
        }
        Ok(())
    }

    fn pour(&mut self, into: &Table, values: &[Value]) -> Result<bool> {
        self.line.pour(into, values)
    }

    fn update(&mut self, table: &Table, keys: usize, values: &[Value]) -> Result<u64> {
        bulk::update(self.line.client()?, table, keys, values)
    }

    fn delete(&mut self, key: &Table, values: &[Value]) -> Result<u64> {
        bulk::by_key(self.line.client()?, ["DELETE", ""], key, values, &mut |_| Ok(()))
    }

    fn select(
        &mut self,
        columns: &Table,
        key: &Table,
        values: &[Value],
        each: EachRow<'_>,
    ) -> Result<()> {
        let head = format!("SELECT {}", self.dialect().select_list(&columns.columns));
        bulk::by_key(self.line.client()?, [&head, ""], key, values, each).map(drop)
    }

    fn take(
        &mut self,
        columns: &Table,
        key: &Table,
        values: &[Value],
        each: EachRow<'_>,
    ) -> Result<()> {
        let tail = format!(" RETURNING {}", self.dialect().select_list(&columns.columns));
        bulk::by_key(self.line.client()?, ["DELETE", &tail], key, values, each).map(drop)
    }

    fn reserve_ids(&mut self, key: &Table, count: usize, above: i64) -> Result<Vec<i64>> {
        structure::reserve_ids(self, key, count, above)
    }

    fn try_lock(&mut self, name: &str) -> Result<Option<RunLock>> {
        let (locks, schema) = match self.locks.take() {
            Some(known) => known,
            None => (Locks::open(&self.options)?, self.default_schema()?.unwrap_or_default()),
        };
        let lock = locks.try_lock(&format!("{schema}.{name}"))?;
        self.locks = Some((locks, schema));
        Ok(lock)
    }

    fn describe_columns(&mut self, tables: &[TableName]) -> Result<Vec<Option<Table>>> {
        catalog::describe_columns(self, tables)
    }

    fn list(&mut self) -> Result<Listing> {
        catalog::list(self)
    }

    fn describe_query(&mut self, sql: &str) -> Result<Vec<TableColumn>> {
        let statement = self.line.client()?.prepare(sql)?;
        let origin = |column: &sqlx::postgres::PgColumn| {
            let (table, number) =
                (column.relation_id().map(|it| it.0), column.relation_attribute_no());
            let ids = [
                client::oid(column.type_info()).into(),
                table.unwrap_or(0).into(),
                number.unwrap_or(0).into(),
            ];
            (column.name().into(), ids)
        };
        statement
            .columns()
            .iter()
            .map(origin)
            .map(|(name, ids)| catalog::result_column(self, name, ids))
            .collect()
    }

    fn place(&mut self, table: &TableName) -> Result<Option<String>> {
        Ok(self.locate(table)?.map(|(place, _)| place))
    }

    fn default_schema(&mut self) -> Result<Option<Text>> {
        Ok(self.value("SELECT current_schema()", &[])?.as_str().map(Text::from))
    }

    fn estimate_rows(&mut self, table: &TableName) -> Result<Option<u64>> {
        Ok(self.locate(table)?.and_then(|(_, rows)| rows))
    }

    fn scan(&mut self, sql: &str, columns: &[TableColumn], each: EachRow<'_>) -> Result<()> {
        bulk::copy_out(self.line.client()?, sql, columns, each)
    }

    fn begin_snapshot(&mut self, tables: &[TableName]) -> Result<bool> {
        // Without a lock, a table that someone truncates meanwhile would read as empty.
        let touch = |table| format!("; SELECT FROM {} LIMIT 0", self.dialect().table(table));
        let script = format!("{BEGIN_SNAPSHOT}{}", tables.iter().map(touch).collect::<String>());
        self.run_script(&script).map(|()| true)
    }

    fn share_snapshot(&mut self) -> Result<Option<String>> {
        Ok(self.value("SELECT pg_export_snapshot()", &[])?.as_str().map(String::from))
    }

    fn join_snapshot(&mut self, token: &str) -> Result<()> {
        let token = self.dialect().literal(&token.into());
        // A waiting ALTER TABLE would queue this reader behind the snapshot's own lock, for ever.
        self.run_script(&format!(
            "{BEGIN_SNAPSHOT}; SET TRANSACTION SNAPSHOT {token}; SET LOCAL lock_timeout = '60s'"
        ))
    }

    fn set_durable(&mut self, durable: bool) -> Result<()> {
        self.run_script(if durable {
            "RESET synchronous_commit"
        } else {
            "SET synchronous_commit = off"
        })
    }

    fn empty(&mut self, table: &TableName) -> Result<Vec<String>> {
        structure::empty(self, table)
    }

    fn validate_references(&mut self, table: &TableName) -> Result<()> {
        structure::validate_references(self, table)
    }

    fn dependants(&mut self, table: &TableName) -> Result<Vec<String>> {
        structure::dependants(self, table)
    }

    fn swap(&mut self, new: &TableName, table: &TableName) -> Result<()> {
        structure::swap(self, new, table)
    }

    fn advance_identity(&mut self, table: &Table) -> Result<()> {
        let mut numbered = table.columns.iter().filter(|column| column.identity);
        numbered
            .try_for_each(|column| structure::advance(self, &table.name, &column.name, 0).map(drop))
    }
}
