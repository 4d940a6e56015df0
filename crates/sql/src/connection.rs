use mig_core::{Result, Value};

use crate::{Dialect, ForeignKey, Table, TableName, keyed};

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

    /// Sets the other columns of the rows whose first `keys` columns match, and returns how many
    /// rows matched. No key comes twice.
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
        let head =
            format!("SELECT {} FROM {}", dialect.list(columns.names()), dialect.table(&key.name));
        keyed::statements(dialect, &head, key, values, |sql, chunk| self.query(sql, chunk, each))
    }

    /// Gives `count` rising ids for the one column of `key`, all higher than `above`, that nobody
    /// else will get and that no deleted row had. A transaction is open.
    fn reserve_ids(&mut self, key: &Table, count: usize, above: i64) -> Result<Vec<i64>>;

    /// Takes the run lock called `name` in this database, unless someone holds it.
    fn try_lock(&mut self, name: &str) -> Result<Option<RunLock>>;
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
