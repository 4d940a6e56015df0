use std::time::Duration;

use mig_core::{Error, Result, Text, Value};

use crate::{Dialect, ForeignKey, Listing, Surveyed, Table, TableColumn, TableName, keyed};

/// Takes each row of a result. It may take the values out.
pub type EachRow<'a> = &'a mut dyn FnMut(&mut [Value]) -> Result<()>;

/// Held while a run is alive. It frees when dropped, and when its process dies.
pub type RunLock = Box<dyn Send>;

/// One connection to a SQL database.
///
/// Bulk calls take a [`Table`] that holds just the columns concerned, and their values row after
/// row, each already through [`Dialect::fit`]. They cost a few round trips, never one a row.
///
/// An error caused by the data is of kind `Row`; the caller then goes back to a savepoint. A
/// deadlock or a lock time-out is `Transient`; the caller then rolls back.
pub trait Connection: Send {
    /// How this engine spells things.
    fn dialect(&self) -> &'static dyn Dialect;

    /// Runs one statement and returns the number of rows that it matched.
    fn execute(&mut self, sql: &str, parameters: &[Value]) -> Result<u64>;

    /// Runs one query and streams its rows.
    fn query(&mut self, sql: &str, parameters: &[Value], each: EachRow<'_>) -> Result<()>;

    /// Describes a table or view, if there is one of that name.
    fn describe(&mut self, table: &TableName) -> Result<Option<Table>>;

    /// Looks at many tables in a few round trips, and gives for each what there is of that name. An
    /// engine that cannot do so gives an empty list.
    fn survey(&mut self, _tables: &[TableName]) -> Result<Vec<Option<Surveyed>>> {
        Ok(Vec::new())
    }

    /// How long an answer takes at least, if the server is distant.
    fn round_trip(&self) -> Option<Duration> {
        None
    }

    /// The foreign keys that point at a table, each with the table that has it.
    fn referrers(&mut self, table: &TableName) -> Result<Vec<(TableName, ForeignKey)>>;

    /// Starts a transaction that will write.
    fn begin(&mut self) -> Result<()>;

    /// Makes the transaction durable.
    fn commit(&mut self) -> Result<()> {
        self.execute("COMMIT", &[]).map(drop)
    }

    /// Undoes the transaction, if one is open.
    fn rollback(&mut self) -> Result<()>;

    /// Marks a point in the transaction. There is only ever one.
    fn savepoint(&mut self) -> Result<()> {
        self.execute("SAVEPOINT mig", &[]).map(drop)
    }

    /// Forgets the savepoint, after undoing what came since unless `keep` is set.
    fn end_savepoint(&mut self, keep: bool) -> Result<()> {
        if !keep {
            self.execute("ROLLBACK TO SAVEPOINT mig", &[])?;
        }
        self.execute("RELEASE SAVEPOINT mig", &[]).map(drop)
    }

    /// Adds rows by the engine's bulk path. Given identity values are kept.
    fn insert(&mut self, into: &Table, values: &[Value]) -> Result<()>;

    /// Adds rows to the open transaction without waiting for the server, if it is sure to refuse
    /// none of them. Otherwise it adds none and returns false. Any other call waits for them first,
    /// and fails if they did.
    fn pour(&mut self, _into: &Table, _values: &[Value]) -> Result<bool> {
        Ok(false)
    }

    /// Sets the other columns of the rows whose first `keys` columns match, and returns how many
    /// rows matched. No key comes twice. A server stages the rows and merges them in one statement.
    fn update(&mut self, table: &Table, keys: usize, values: &[Value]) -> Result<u64>;

    /// Deletes the rows with these keys, and returns how many there were.
    fn delete(&mut self, key: &Table, values: &[Value]) -> Result<u64> {
        let head = format!("DELETE FROM {}", self.dialect().table(&key.name));
        let mut deleted = 0;
        keyed::statements(self.dialect(), &head, key, values, |sql, chunk| {
            self.execute(sql, chunk).map(|count| deleted += count)
        })?;
        Ok(deleted)
    }

    /// Reads `columns` of the rows with these keys, in any order. Keys match as the columns'
    /// collation has it, so the caller compares what comes back.
    fn select(
        &mut self,
        columns: &Table,
        key: &Table,
        values: &[Value],
        each: EachRow<'_>,
    ) -> Result<()> {
        let dialect = self.dialect();
        let head = format!(
            "SELECT {} FROM {}",
            dialect.select_list(&columns.columns),
            dialect.table(&key.name)
        );
        keyed::statements(dialect, &head, key, values, |sql, chunk| self.query(sql, chunk, each))
    }

    /// As [`Connection::select`], and deletes those rows.
    fn take(
        &mut self,
        columns: &Table,
        key: &Table,
        values: &[Value],
        each: EachRow<'_>,
    ) -> Result<()> {
        self.select(columns, key, values, each)?;
        self.delete(key, values).map(drop)
    }

    /// Gives `count` rising ids for the one column of `key`, all higher than `above`, that nobody
    /// else will get and that no deleted row had. A transaction is open.
    fn reserve_ids(&mut self, key: &Table, count: usize, above: i64) -> Result<Vec<i64>>;

    /// Takes the run lock called `name` in this database, unless someone holds it.
    fn try_lock(&mut self, name: &str) -> Result<Option<RunLock>>;

    /// Runs what a user wrote, which may be several statements.
    fn run_script(&mut self, sql: &str) -> Result<()> {
        self.execute(sql, &[]).map(drop)
    }

    /// The tables of every schema that is not the system's, and what else there is.
    fn list(&mut self) -> Result<Listing>;

    /// Describes several tables or views in one round trip, but perhaps only their columns.
    fn describe_columns(&mut self, tables: &[TableName]) -> Result<Vec<Option<Table>>> {
        tables.iter().map(|table| self.describe(table)).collect()
    }

    /// The columns that a query would give, found without reading its rows.
    fn describe_query(&mut self, sql: &str) -> Result<Vec<TableColumn>>;

    /// Text that is equal for two tables just if they are one, whichever URL led to them.
    /// None if the table is not there.
    fn place(&mut self, table: &TableName) -> Result<Option<String>>;

    /// The schema that a table is in when its name has none, where there are schemas.
    fn default_schema(&mut self) -> Result<Option<Text>> {
        Ok(None)
    }

    /// Roughly how many rows a table has, if that is known without counting.
    fn estimate_rows(&mut self, _table: &TableName) -> Result<Option<u64>> {
        Ok(None)
    }

    /// Streams a query by the engine's bulk path. It selects [`Dialect::read_column`] of each of
    /// `columns`. After an error, the connection is not used again.
    ///
    /// A value that [`Value`] has no variant for, such as a zero date, comes as its text, and this
    /// engine's [`Dialect::fit`] takes that text back.
    fn scan(&mut self, sql: &str, _columns: &[TableColumn], each: EachRow<'_>) -> Result<()> {
        self.query(sql, &[], each)
    }

    /// As [`Connection::scan`], while another connection writes to the same database. An engine
    /// whose readers keep writers out must first put the rows aside.
    fn scan_detached(
        &mut self,
        sql: &str,
        columns: &[TableColumn],
        each: EachRow<'_>,
    ) -> Result<()> {
        self.scan(sql, columns, each)
    }

    /// Starts a transaction in which every read of these tables sees one moment, and says whether
    /// the engine could. `rollback` ends it.
    fn begin_snapshot(&mut self, _tables: &[TableName]) -> Result<bool> {
        Ok(false)
    }

    /// A token by which other connections can join the open snapshot, where the engine allows it.
    fn share_snapshot(&mut self) -> Result<Option<String>> {
        Ok(None)
    }

    /// Starts a transaction that sees what the connection that gave `token` sees.
    fn join_snapshot(&mut self, _token: &str) -> Result<()> {
        Err(Error::fatal("this engine cannot share a snapshot"))
    }

    /// Whether a rollback undoes writes to this table.
    fn can_roll_back(&mut self, _table: &TableName) -> Result<bool> {
        Ok(true)
    }

    /// Says whether commits must wait for the disk. Those that do not are still atomic and in
    /// order, and a later one that does covers them. No transaction is open.
    fn set_durable(&mut self, _durable: bool) -> Result<()> {
        Ok(())
    }

    /// Turns this connection's foreign keys off or on, cascades included, where the engine has such
    /// a switch. The caller looks for orphans itself. No transaction is open.
    fn set_foreign_key_checks(&mut self, _on: bool) -> Result<()> {
        Ok(())
    }

    /// Deletes every row of a table as the open transaction's first work, keeping other writers out
    /// and changing no other table. Returns the statements to run once it is filled again.
    ///
    /// Foreign key checks are off. An engine without that switch sets aside the keys that point at
    /// the table, and returns the statements that restore them.
    fn empty(&mut self, table: &TableName) -> Result<Vec<String>> {
        let sql = format!("DELETE FROM {}", self.dialect().table(table));
        self.execute(&sql, &[]).map(|_| Vec::new())
    }

    /// Has the engine trust again the foreign keys from and to a table, if [`Connection::empty`]
    /// restores them unchecked.
    fn validate_references(&mut self, _table: &TableName) -> Result<()> {
        Ok(())
    }

    /// What [`Connection::swap`] would break or lose, other than indexes and foreign keys, each as
    /// a phrase: "trigger `audit`", "view `recent`", "a grant to `ann`".
    fn dependants(&mut self, table: &TableName) -> Result<Vec<String>>;

    /// Drops `table` and gives its name to `new`, of the same schema, as one step. A transaction is
    /// open where [`Dialect::has_transactional_ddl`].
    fn swap(&mut self, new: &TableName, table: &TableName) -> Result<()> {
        let dialect = self.dialect();
        self.execute(&format!("DROP TABLE {}", dialect.table(table)), &[])?;
        let (new, name) = (dialect.table(new), dialect.quote(&table.name));
        self.execute(&format!("ALTER TABLE {new} RENAME TO {name}"), &[]).map(drop)
    }

    /// Makes a schema unless it is there. Only called where [`Dialect::has_schemas`].
    fn ensure_schema(&mut self, name: &str) -> Result<()> {
        let marker = self.dialect().placeholder(1);
        let sql = format!("SELECT 1 FROM information_schema.schemata WHERE schema_name = {marker}");
        let mut exists = false;
        self.query(&sql, &[name.into()], &mut |_| {
            exists = true;
            Ok(())
        })?;
        let create = format!("CREATE SCHEMA {}", self.dialect().quote(name));
        if exists { Ok(()) } else { self.run_script(&create) }
    }

    /// Makes the table's identity columns go on after their highest values, where the engine does
    /// not see to that by itself.
    fn advance_identity(&mut self, _table: &Table) -> Result<()> {
        Ok(())
    }

    /// Refreshes the planner's statistics.
    fn analyze(&mut self, table: &TableName) -> Result<()> {
        self.run_script(&format!("ANALYZE {}", self.dialect().table(table)))
    }
}

impl dyn Connection + '_ {
    /// Runs a query with a small result.
    pub fn rows(&mut self, sql: &str, parameters: &[Value]) -> Result<Vec<Vec<Value>>> {
        let mut rows = Vec::new();
        self.query(sql, parameters, &mut |row| {
            rows.push(row.iter_mut().map(Value::take).collect());
            Ok(())
        })?;
        Ok(rows)
    }

    /// The first value of a query's first row, or null.
    pub fn value(&mut self, sql: &str, parameters: &[Value]) -> Result<Value> {
        Ok(self.rows(sql, parameters)?.into_iter().flatten().next().unwrap_or_default())
    }

    /// [`Connection::describe_columns`] of one table.
    pub fn columns_of(&mut self, table: &TableName) -> Result<Option<Table>> {
        Ok(self.describe_columns(std::slice::from_ref(table))?.pop().flatten())
    }

    /// How many rows a table has.
    pub fn count_rows(&mut self, table: &TableName) -> Result<u64> {
        let count =
            self.value(&format!("SELECT count(*) FROM {}", self.dialect().table(table)), &[])?;
        Ok(count.as_int().unwrap_or(0) as u64)
    }

    /// Whether a table has any row.
    pub fn has_rows(&mut self, table: &TableName) -> Result<bool> {
        let table = self.dialect().table(table);
        let sql = format!("SELECT CASE WHEN EXISTS (SELECT 1 FROM {table}) THEN 1 END");
        Ok(!self.value(&sql, &[])?.is_null())
    }

    /// Runs `work` in a transaction of its own.
    pub fn transaction<T>(&mut self, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.begin()?;
        work(self).and_then(|done| self.commit().map(|()| done)).inspect_err(|_| {
            // If the connection has gone, the server undoes the transaction by itself.
            let _ = self.rollback();
        })
    }

    /// Runs `work` so that, if it fails, nothing of it remains and the transaction goes on.
    pub fn attempt<T>(&mut self, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.savepoint()?;
        let result = work(self);
        match &result {
            Ok(_) => self.end_savepoint(true)?,
            Err(error) if error.kind() == mig_core::ErrorKind::Row => self.end_savepoint(false)?,
            Err(_) => {}
        }
        result
    }
}
