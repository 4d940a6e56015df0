use std::path::Path;
use std::time::Duration;

use mig_core::{Error, Result, Value};
use mig_sql::{
    Access, Connection, Dialect, EachRow, ForeignKey, Listing, RunLock, Table, TableColumn,
    TableName,
};
use rusqlite::OpenFlags;

use crate::catalog;
use crate::checkpoints::Checkpoints;
use crate::dialect::{SqliteDialect, declared_type};
use crate::locks::Locks;
use crate::value::{bind, convert, read};

const BUSY_WAIT: Duration = Duration::from_secs(60);

/// Parameters in one `INSERT`. Longer statements gain nothing more.
const INSERT_PARAMETERS: usize = 512;
/// From this many columns on, a statement of several rows copies more than it saves.
const WIDE_ROW: usize = 12;

/// It also bounds the memory of a sort. SQLite turns it into a number of pages of the present size.
const CACHE: &str = "PRAGMA cache_size = -10000";
/// Without `legacy_alter_table`, a rename would drag along the views and foreign keys that name the table.
const SETTINGS: &str =
    "PRAGMA threads = 1; PRAGMA foreign_keys = ON; PRAGMA legacy_alter_table = ON";

pub(crate) struct SqliteConnection {
    /// Before the connection, which is then the last to close and removes the log.
    checkpoints: Checkpoints,
    db: rusqlite::Connection,
    locks: Locks,
    /// Whether this connection made the file, and has not loaded anything yet.
    is_new: bool,
}

impl SqliteConnection {
    pub(crate) fn open(path: &Path, access: Access) -> Result<Self> {
        let is_new = !path.exists();
        // Even a reader opens for writing, to recover the journal of a run that was killed.
        let mut flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
        flags.set(OpenFlags::SQLITE_OPEN_CREATE, access == Access::Write);
        let open = || {
            let db = rusqlite::Connection::open_with_flags(path, flags)?;
            db.busy_timeout(BUSY_WAIT)?;
            db.set_prepared_statement_cache_capacity(128);
            // Drupal declares its text columns with this collation.
            db.create_collation("NOCASE_UTF8", compare_without_case)?;
            db.execute_batch(&format!("{CACHE}; {SETTINGS}"))?;
            match access {
                Access::Read => db.execute_batch("PRAGMA query_only = ON")?,
                // So that `status` can read during an import. An existing file keeps its mode.
                Access::Write if is_new => db.execute_batch("PRAGMA journal_mode = WAL")?,
                Access::Write => {}
            }
            Ok(db)
        };
        let (db, checkpoints) = (open().map_err(convert)?, Checkpoints::default());
        Ok(Self { checkpoints, db, locks: Locks::beside(path), is_new })
    }

    /// Overrides a table's own `ON CONFLICT` clause, which could drop or replace rows unseen. `FAIL`
    /// also spares each statement a journal of its own: the caller undoes a failed write anyway.
    /// A table with triggers needs that journal, and a clause would override those inside them too.
    fn conflict_clause(&mut self, table: &TableName) -> Result<&'static str> {
        let sql = "SELECT max(type = 'trigger'), max(type = 'table' AND sql LIKE '%ON%CONFLICT%')
                   FROM sqlite_schema WHERE tbl_name = ? COLLATE NOCASE";
        let found = (self as &mut dyn Connection).rows(sql, &[table.name.clone().into()])?.concat();
        Ok(match found[..] {
            [Value::Int(0), _] => " OR FAIL",
            [_, Value::Int(1)] => " OR ABORT",
            _ => "",
        })
    }

    /// A statement of several rows keeps its place in each index, where one for each row seeks anew.
    fn has_many_indexes(&mut self, table: &TableName) -> Result<bool> {
        let sql = "SELECT count(*) > 2 FROM pragma_index_list(?)";
        Ok((self as &mut dyn Connection).value(sql, &[table.name.clone().into()])? == 1.into())
    }

    /// Runs one statement for each list of parameters, and adds up the rows changed.
    fn execute_each<'a>(
        &mut self,
        sql: &str,
        lists: impl Iterator<Item = &'a [Value]>,
    ) -> Result<u64> {
        let mut statement = self.db.prepare_cached(sql).map_err(convert)?;
        let (mut changed, mut bound) = (0, &[][..]);
        for parameters in lists {
            bind(&mut statement, parameters, std::mem::replace(&mut bound, parameters))?;
            changed += statement.raw_execute().map_err(convert)? as u64;
        }
        Ok(changed)
    }
}

fn compare_without_case(left: &str, right: &str) -> std::cmp::Ordering {
    // Neighbours in an index mostly begin alike, and mostly go on in ASCII.
    let same = left.bytes().zip(right.bytes()).take_while(|(a, b)| a == b).count();
    let (left, right) =
        (&left[left.floor_char_boundary(same)..], &right[right.floor_char_boundary(same)..]);
    match (left.as_bytes().first(), right.as_bytes().first()) {
        (Some(a), Some(b)) if a.is_ascii() && b.is_ascii() && !a.eq_ignore_ascii_case(b) => {
            a.to_ascii_lowercase().cmp(&b.to_ascii_lowercase())
        }
        _ => {
            let lower = |text| str::chars(text).flat_map(char::to_lowercase);
            lower(left).cmp(lower(right))
        }
    }
}

impl Connection for SqliteConnection {
    fn dialect(&self) -> &'static dyn Dialect {
        &SqliteDialect
    }

    fn execute(&mut self, sql: &str, parameters: &[Value]) -> Result<u64> {
        self.execute_each(sql, std::iter::once(parameters))
    }

    fn query(&mut self, sql: &str, parameters: &[Value], each: EachRow<'_>) -> Result<()> {
        let mut statement = self.db.prepare_cached(sql).map_err(convert)?;
        bind(&mut statement, parameters, &[])?;
        let mut values = vec![Value::Null; statement.column_count()];
        let mut rows = statement.raw_query();
        while let Some(row) = rows.next().map_err(convert)? {
            for (index, value) in values.iter_mut().enumerate() {
                read(row.get_ref(index).map_err(convert)?, value);
            }
            each(&mut values)?;
        }
        Ok(())
    }

    fn describe(&mut self, table: &TableName) -> Result<Option<Table>> {
        catalog::describe(self, table)
    }

    fn referrers(&mut self, table: &TableName) -> Result<Vec<(TableName, ForeignKey)>> {
        catalog::referrers(self, table)
    }

    fn begin(&mut self) -> Result<()> {
        let _turn = self.locks.turnstile();
        self.execute("BEGIN IMMEDIATE", &[]).map(drop)
    }

    fn commit(&mut self) -> Result<()> {
        self.execute("COMMIT", &[]).map(|_| self.checkpoints.after_commit(&self.db))
    }

    fn rollback(&mut self) -> Result<()> {
        if self.db.is_autocommit() { Ok(()) } else { self.execute("ROLLBACK", &[]).map(drop) }
    }

    fn end_savepoint(&mut self, keep: bool) -> Result<()> {
        if self.db.is_autocommit() {
            return Err(Error::fatal(
                "a trigger in the database rolled back the whole transaction",
            ));
        }
        let sql = if keep { "RELEASE mig" } else { "ROLLBACK TO mig; RELEASE mig" };
        self.db.execute_batch(sql).map_err(convert)
    }

    fn insert(&mut self, into: &Table, values: &[Value]) -> Result<()> {
        let (dialect, width) = (self.dialect(), into.columns.len());
        let conflict = self.conflict_clause(&into.name)?;
        let (table, columns) = (dialect.table(&into.name), dialect.list(into.names()));
        let is_batched = width < WIDE_ROW || self.has_many_indexes(&into.name)?;
        let long_rows = if is_batched { (INSERT_PARAMETERS / width).max(1) } else { 1 };
        let (long, rest) = values.split_at(values.len() - values.len() % (long_rows * width));
        let mut inserted = 0;
        for (values, rows) in [(long, long_rows), (rest, 1)] {
            if !values.is_empty() {
                let markers = vec![format!("({})", vec!["?"; width].join(",")); rows].join(",");
                let sql = format!("INSERT{conflict} INTO {table} ({columns}) VALUES {markers}");
                inserted += self.execute_each(&sql, values.chunks(rows * width))?;
            }
        }
        if inserted < (values.len() / width) as u64 {
            return Err(Error::row(format!("a trigger on `{}` dropped the row", into.name)));
        }
        Ok(())
    }

    fn update(&mut self, table: &Table, keys: usize, values: &[Value]) -> Result<u64> {
        let dialect = self.dialect();
        let change = dialect.set_where(table, keys, |name, at| format!("{name} = ?{at}"));
        let (conflict, name) = (self.conflict_clause(&table.name)?, dialect.table(&table.name));
        let sql = format!("UPDATE{conflict} {name} {change}");
        self.execute_each(&sql, values.chunks(table.columns.len()))
    }

    fn reserve_ids(&mut self, key: &Table, count: usize, above: i64) -> Result<Vec<i64>> {
        let db: &mut dyn Connection = self;
        let (table, column) = (db.dialect().table(&key.name), db.dialect().list(key.names()));
        let sql = format!("SELECT max({column}) FROM {table} WHERE typeof({column}) = 'integer'");
        let mut highest = db.value(&sql, &[])?.as_int().unwrap_or(0).max(above);
        if db.value("SELECT 1 FROM sqlite_schema WHERE name = 'sqlite_sequence'", &[])? == 1.into()
        {
            let sql = "SELECT seq FROM sqlite_sequence WHERE name = ? COLLATE NOCASE";
            highest =
                highest.max(db.value(sql, &[key.name.name.clone().into()])?.as_int().unwrap_or(0));
        }
        let last = highest.checked_add(count as i64);
        let last =
            last.ok_or_else(|| Error::fatal(format!("`{}` has run out of ids", key.name)))?;
        Ok((highest + 1..=last).collect())
    }

    fn try_lock(&mut self, name: &str) -> Result<Option<RunLock>> {
        self.locks.try_lock(name)
    }

    fn run_script(&mut self, sql: &str) -> Result<()> {
        self.db.execute_batch(sql).map_err(convert)
    }

    fn list(&mut self) -> Result<Listing> {
        catalog::list(self)
    }

    fn describe_query(&mut self, sql: &str) -> Result<Vec<TableColumn>> {
        let statement = self.db.prepare(sql).map_err(convert)?;
        let column = |column: rusqlite::Column<'_>| {
            let declaration = column.decl_type().unwrap_or_default().to_uppercase();
            TableColumn::new(column.name(), declared_type(&declaration))
        };
        Ok(statement.columns().map(column).collect())
    }

    fn place(&mut self, table: &TableName) -> Result<Option<String>> {
        let Some(path) = self.db.path().and_then(|path| std::fs::canonicalize(path).ok()) else {
            return Ok(None);
        };
        let sql = "SELECT name FROM sqlite_schema WHERE name = ? COLLATE NOCASE";
        let name = (self as &mut dyn Connection).value(sql, &[table.name.clone().into()])?;
        Ok(name.as_str().map(|name| format!("{}#{name}", path.display())))
    }

    fn estimate_rows(&mut self, table: &TableName) -> Result<Option<u64>> {
        let table = self.dialect().table(table);
        let sql = format!(
            "SELECT (SELECT max(rowid) FROM {table}) - (SELECT min(rowid) FROM {table}) + 1"
        );
        // A view or a table `WITHOUT ROWID` gives an error, and so no estimate.
        let span = (self as &mut dyn Connection).value(&sql, &[]).unwrap_or_default();
        Ok(span.as_int().and_then(|span| span.try_into().ok()))
    }

    fn scan_detached(&mut self, sql: &str, _: &[TableColumn], each: EachRow<'_>) -> Result<()> {
        self.run_script("PRAGMA query_only = OFF")?;
        let put_aside = self.execute(&format!("CREATE TEMP TABLE mig_rows AS {sql}"), &[]);
        self.run_script("PRAGMA query_only = ON")?;
        put_aside?;
        self.query("SELECT * FROM temp.mig_rows", &[], each)?;
        self.run_script("PRAGMA query_only = OFF; DROP TABLE temp.mig_rows; PRAGMA query_only = ON")
    }

    fn set_durable(&mut self, durable: bool) -> Result<()> {
        if std::mem::take(&mut self.is_new) {
            // A log would have every page written twice. It stays if someone has opened the file.
            let _ = self.run_script("PRAGMA journal_mode = DELETE");
            // Larger pages are written and flushed in a sixth less time. Only a rebuild sets them.
            let is_empty = "SELECT count(*) = 0 FROM sqlite_schema";
            if (self as &mut dyn Connection).value(is_empty, &[])? == 1.into() {
                let _ = self.run_script(&format!("PRAGMA page_size = 16384; VACUUM; {CACHE}"));
            }
        }
        // Without a write-ahead log, a power cut could then damage the file.
        let mode = (self as &mut dyn Connection).value("PRAGMA journal_mode", &[])?;
        let level = if durable || mode != "wal".into() { "FULL" } else { "NORMAL" };
        self.db.pragma_update(None, "synchronous", level).map_err(convert)
    }

    fn begin_snapshot(&mut self, _tables: &[TableName]) -> Result<bool> {
        self.run_script("BEGIN")?;
        // The snapshot starts with the first read.
        self.query("SELECT 1 FROM sqlite_schema LIMIT 1", &[], &mut |_| Ok(())).map(|()| true)
    }

    fn set_foreign_key_checks(&mut self, on: bool) -> Result<()> {
        self.db.pragma_update(None, "foreign_keys", on).map_err(convert)
    }

    fn dependants(&mut self, table: &TableName) -> Result<Vec<String>> {
        catalog::triggers(self, table)
    }
}
