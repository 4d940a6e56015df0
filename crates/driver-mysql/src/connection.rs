use std::sync::Weak;
use std::time::Duration;

use mig_core::{ErrorKind, Result, Value};
use mig_sql::{
    Access, Connection, Dialect, EachRow, ForeignKey, Listing, RunLock, Spares, Surveyed, Table,
    TableColumn, TableName,
};
use mysql_async::consts::StatusFlags;
use mysql_async::prelude::Queryable;
use sha2::{Digest, Sha224};

use crate::address::Address;
use crate::dialect::Flavor;
use crate::error::convert;
use crate::link::Link;
use crate::value::{bind, result_type, text};
use crate::{arrays, catalog, ids, keys, lock, write};

/// Nothing is left to the server's own settings. Zero dates are allowed so that they can be copied,
/// and a slow reader is waited for.
const SETTINGS: &str = "SET NAMES utf8mb4, time_zone = '+00:00', autocommit = 1,
    sql_mode = 'STRICT_ALL_TABLES,NO_AUTO_VALUE_ON_ZERO,NO_ENGINE_SUBSTITUTION',
    default_storage_engine = InnoDB, sql_select_limit = 18446744073709551615, sql_safe_updates = 0,
    sql_auto_is_null = 0, net_write_timeout = 86400, wait_timeout = 86400";

/// Gap locks would make runs that share only a state table deadlock.
const WRITER_ISOLATION: &str = "SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED";

pub(crate) struct MySqlConnection {
    pub link: Link,
    pub flavor: Flavor,
    /// The server's `max_allowed_packet`.
    pub largest_packet: usize,
    /// The server's `auto_increment_increment`.
    pub id_step: i64,
    /// Whether one statement can be run for a whole array of rows. None until that was tried.
    pub takes_arrays: Option<bool>,
    in_transaction: bool,
    /// The marks of the run locks that were taken here.
    marks: Vec<Weak<str>>,
    lock_links: Spares<Link>,
}

impl MySqlConnection {
    pub(crate) fn open(address: &Address, access: Access) -> Result<Self> {
        let mut link = Link::open(address)?;
        link.run(SETTINGS)?;
        let sql = "SELECT @@version, @@max_allowed_packet, @@auto_increment_increment,
                   @@log_bin AND @@binlog_format = 'STATEMENT'";
        let facts = link.call(async |conn| conn.query_first(sql).await);
        let (version, largest_packet, id_step, logs_statements): (String, _, _, bool) =
            facts.map_err(convert)?.unwrap_or_default();
        let flavor = if version.contains("MariaDB") { Flavor::MariaDb } else { Flavor::MySql };
        if flavor == Flavor::MySql {
            // Otherwise the catalog tells of a table's counter and size as they were a day ago.
            link.run("SET information_schema_stats_expiry = 0")?;
        }
        match access {
            Access::Read => link.run("SET SESSION TRANSACTION READ ONLY")?,
            Access::Write if logs_statements => {}
            Access::Write => link.run(WRITER_ISOLATION)?,
        }
        if access == Access::Write {
            // Strictness refuses a table whose rows merely could outgrow a page. Not everyone may lift it.
            let _ = link.run("SET innodb_strict_mode = 0");
        }
        let may_take_arrays =
            flavor == Flavor::MariaDb && arrays::are_sound(link.status().server_version());
        let takes_arrays = (!may_take_arrays).then_some(false);
        Ok(Self {
            link,
            flavor,
            largest_packet,
            id_step,
            takes_arrays,
            in_transaction: false,
            marks: Vec::new(),
            lock_links: Spares::default(),
        })
    }

    /// The schema and the name, as parameters of a query on the catalog.
    pub(crate) fn named(&self, table: &TableName) -> [Value; 2] {
        let schema = table.schema.as_deref().unwrap_or(self.link.address.database());
        [schema.into(), table.name.clone().into()]
    }

    /// A name from the catalog, without its schema if that is the connection's own.
    pub(crate) fn table_name(&self, schema: &Value, name: &Value) -> TableName {
        let schema = Some(text(schema)).filter(|schema| schema != self.link.address.database());
        TableName { schema, name: text(name) }
    }

    pub(crate) fn rows(&mut self, sql: &str, parameters: &[Value]) -> Result<Vec<Vec<Value>>> {
        (self as &mut dyn Connection).rows(sql, parameters)
    }

    /// What tells a table of the catalog from every other.
    fn place_sql(&self) -> String {
        let server = if self.flavor == Flavor::MySql { "@@server_uuid" } else { "@@hostname" };
        format!(
            "concat_ws('/', hex({server}), @@port, hex(@@datadir), hex(table_schema), hex(table_name))"
        )
    }

    fn can_roll_back_all(&mut self, tables: &[TableName]) -> Result<bool> {
        let sql =
            "(SELECT transactions FROM information_schema.engines e WHERE e.engine = t.engine)";
        Ok(catalog::facts(self, tables, sql)?.iter().flatten().all(|row| text(&row[0]) != "NO"))
    }

    fn end(&mut self, statement: &str) -> Result<()> {
        self.in_transaction = false;
        let release = if self.marks.is_empty() { "" } else { "; DO release_all_locks()" };
        self.link.run(&format!("{statement}{release}"))
    }

    /// DDL commits the open transaction, after which each statement would commit by itself.
    fn reopen_transaction(&mut self) -> Result<()> {
        let status = self.link.status().last_ok_packet().map(|packet| packet.status_flags());
        let is_open = status.is_some_and(|it| it.contains(StatusFlags::SERVER_STATUS_IN_TRANS));
        if self.in_transaction && !is_open { self.link.run("BEGIN") } else { Ok(()) }
    }
}

impl Connection for MySqlConnection {
    fn dialect(&self) -> &'static dyn Dialect {
        match self.flavor {
            Flavor::MySql => &Flavor::MySql,
            Flavor::MariaDb => &Flavor::MariaDb,
        }
    }

    fn execute(&mut self, sql: &str, parameters: &[Value]) -> Result<u64> {
        if parameters.is_empty() {
            self.link.run(sql)?;
        } else {
            let parameters: Vec<_> = parameters.iter().map(bind).collect();
            self.link.call(async |conn| conn.exec_drop(sql, parameters).await).map_err(convert)?;
        }
        let matched = self.link.status().affected_rows();
        self.reopen_transaction().map(|()| matched)
    }

    fn query(&mut self, sql: &str, parameters: &[Value], each: EachRow<'_>) -> Result<()> {
        self.link.query(sql, parameters, each)
    }

    /// A query that fails on some row has not been read whole, so its error is never one row's.
    fn scan(&mut self, sql: &str, _: &[TableColumn], each: EachRow<'_>) -> Result<()> {
        self.query(sql, &[], each).map_err(|error| match error.kind() {
            ErrorKind::Row => error.with_kind(ErrorKind::Fatal),
            _ => error,
        })
    }

    fn describe(&mut self, table: &TableName) -> Result<Option<Table>> {
        Ok(catalog::describe(self, std::slice::from_ref(table))?.remove(0))
    }

    fn survey(&mut self, tables: &[TableName]) -> Result<Vec<Option<Surveyed>>> {
        let facts = catalog::facts(self, tables, &format!("{}, table_rows", self.place_sql()))?;
        let surveyed = |(table, facts): (Option<Table>, Option<Vec<Value>>)| {
            let [place, rows] = [0, 1].map(|at| facts.as_ref().map(|facts| text(&facts[at])));
            Some(Surveyed { table: table?, place: place?.into(), rows: rows?.parse().ok() })
        };
        Ok(catalog::describe(self, tables)?.into_iter().zip(facts).map(surveyed).collect())
    }

    fn round_trip(&self) -> Option<Duration> {
        self.link.round_trip.if_distant()
    }

    fn describe_query(&mut self, sql: &str) -> Result<Vec<TableColumn>> {
        let column = |it: &mysql_async::Column| TableColumn::new(it.name_str(), result_type(it));
        Ok(self.link.columns(sql)?.iter().map(column).collect())
    }

    fn referrers(&mut self, table: &TableName) -> Result<Vec<(TableName, ForeignKey)>> {
        keys::referrers(self, table)
    }

    fn describe_columns(&mut self, tables: &[TableName]) -> Result<Vec<Option<Table>>> {
        catalog::describe_columns(self, tables)
    }

    fn list(&mut self) -> Result<Listing> {
        catalog::list(self)
    }

    fn place(&mut self, table: &TableName) -> Result<Option<String>> {
        Ok(catalog::fact(self, table, &self.place_sql())?.map(|place| text(&place).into()))
    }

    fn estimate_rows(&mut self, table: &TableName) -> Result<Option<u64>> {
        Ok(catalog::fact(self, table, "table_rows")?
            .and_then(|rows| rows.as_int()?.try_into().ok()))
    }

    fn can_roll_back(&mut self, table: &TableName) -> Result<bool> {
        self.can_roll_back_all(std::slice::from_ref(table))
    }

    fn dependants(&mut self, table: &TableName) -> Result<Vec<String>> {
        catalog::triggers(self, table)
    }

    fn begin(&mut self) -> Result<()> {
        let marks = self.marks.iter().filter_map(Weak::upgrade);
        let marking: String = marks.map(|mark| format!("DO get_lock('{mark}', 0); ")).collect();
        self.link.run(&format!("{marking}BEGIN"))?;
        self.in_transaction = true;
        Ok(())
    }

    fn begin_snapshot(&mut self, tables: &[TableName]) -> Result<bool> {
        let is_whole = self.can_roll_back_all(tables)?;
        self.link.run(
            "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ; START TRANSACTION WITH CONSISTENT SNAPSHOT",
        )?;
        Ok(is_whole)
    }

    fn commit(&mut self) -> Result<()> {
        self.end("COMMIT AND NO CHAIN NO RELEASE")
    }

    fn rollback(&mut self) -> Result<()> {
        self.end("ROLLBACK AND NO CHAIN NO RELEASE")
    }

    /// The next savepoint of its name takes its place, so none needs releasing.
    fn end_savepoint(&mut self, keep: bool) -> Result<()> {
        if keep { Ok(()) } else { self.execute("ROLLBACK TO SAVEPOINT mig", &[]).map(drop) }
    }

    fn set_foreign_key_checks(&mut self, on: bool) -> Result<()> {
        self.link.run(&format!("SET foreign_key_checks = {}", u8::from(on)))
    }

    /// Only at this level does a `DELETE` lock the gaps, and so keep other writers out.
    fn empty(&mut self, table: &TableName) -> Result<Vec<String>> {
        let table = self.dialect().table(table);
        let again = "COMMIT AND NO CHAIN; SET TRANSACTION ISOLATION LEVEL REPEATABLE READ; BEGIN";
        self.link.run(&format!("{again}; DELETE FROM {table}")).map(|()| Vec::new())
    }

    fn insert(&mut self, into: &Table, values: &[Value]) -> Result<()> {
        let rest = arrays::insert(self, into, values)?;
        write::insert(self, into, rest)
    }

    fn update(&mut self, table: &Table, keys: usize, values: &[Value]) -> Result<u64> {
        write::update(self, table, keys, values)
    }

    /// One `RENAME` of both tables, since a `DROP` would commit by itself.
    fn swap(&mut self, new: &TableName, table: &TableName) -> Result<()> {
        let digest = const_hex::encode(&Sha224::digest(&table.name)[..12]);
        let old = TableName { name: format!("mig_old_{digest}").into(), ..table.clone() };
        let [old, new, table] = [&old, new, table].map(|name| self.dialect().table(name));
        self.run_script(&format!(
            "DROP TABLE IF EXISTS {old}; RENAME TABLE {table} TO {old}, {new} TO {table}; DROP TABLE {old}"
        ))
    }

    fn analyze(&mut self, table: &TableName) -> Result<()> {
        self.run_script(&format!("ANALYZE TABLE {}", self.dialect().table(table)))
    }

    fn reserve_ids(&mut self, key: &Table, count: usize, above: i64) -> Result<Vec<i64>> {
        ids::reserve(self, key, count, above)
    }

    fn try_lock(&mut self, name: &str) -> Result<Option<RunLock>> {
        let Some((lock, mark)) = lock::take(&self.link, name, &self.lock_links)? else {
            return Ok(None);
        };
        self.marks.retain(|mark| mark.strong_count() > 0);
        self.marks.push(mark);
        Ok(Some(lock))
    }
}
