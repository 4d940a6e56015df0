use std::time::Duration;

use mig_core::{Error, ErrorKind, Result, Text, Value};
use mig_sql::{
    Connection, Dialect, EachRow, ForeignKey, Listing, RunLock, Spares, Table, TableColumn,
    TableName,
};

use crate::client::Client;
use crate::dialect::DIALECT;
use crate::location::Location;
use crate::stage::{Source, Stager};
use crate::value::parameter;
use crate::{catalog, lock, statements};

pub(crate) struct SqlServerConnection {
    client: Client,
    stager: Stager,
    location: Location,
    lock_clients: Spares<Client>,
}

impl SqlServerConnection {
    pub(crate) fn open(location: Location) -> Result<Self> {
        let client = Client::connect(&location)?;
        let (stager, lock_clients) = (Stager::new(location.clone()), Spares::default());
        Ok(Self { client, stager, location, lock_clients })
    }

    fn value(&mut self, sql: &str, parameters: &[Value]) -> Result<Value> {
        self.client.last_value(sql, parameters.iter().map(parameter).collect())
    }

    /// Babelfish has no `UPDATE STATISTICS`, and no say over whether a key is checked.
    fn is_babelfish(&mut self) -> Result<bool> {
        Ok(self.value("SELECT @@VERSION", &[])?.to_string().starts_with("Babelfish"))
    }

    /// Stores rows with `statement`, once the server has said that it can hold them.
    fn write(
        &mut self,
        table: &Table,
        values: &[Value],
        mut statement: impl FnMut(&mut Client, Source<'_>) -> Result<u64>,
    ) -> Result<u64> {
        self.stager.each_source(&mut self.client, table, values, |client, source| {
            statements::refuse_misfits(client, table, values, &source)?;
            statement(client, source)
        })
    }
}

impl Connection for SqlServerConnection {
    fn dialect(&self) -> &'static dyn Dialect {
        DIALECT
    }

    fn execute(&mut self, sql: &str, parameters: &[Value]) -> Result<u64> {
        self.client.count(sql, parameters.iter().map(parameter).collect())
    }

    fn query(&mut self, sql: &str, parameters: &[Value], each: EachRow<'_>) -> Result<()> {
        self.client.run(sql, parameters.iter().map(parameter).collect(), each)
    }

    fn describe(&mut self, table: &TableName) -> Result<Option<Table>> {
        catalog::describe(self, table)
    }

    fn round_trip(&self) -> Option<Duration> {
        self.client.round_trip.if_distant()
    }

    fn referrers(&mut self, table: &TableName) -> Result<Vec<(TableName, ForeignKey)>> {
        catalog::referrers(self, table)
    }

    fn begin(&mut self) -> Result<()> {
        self.client.begin("READ COMMITTED")
    }

    fn commit(&mut self) -> Result<()> {
        self.client.commit()
    }

    fn rollback(&mut self) -> Result<()> {
        self.client.rollback()
    }

    fn savepoint(&mut self) -> Result<()> {
        self.client.batch("SAVE TRANSACTION mig")
    }

    /// A savepoint cannot be released here; the next one of its name hides it.
    fn end_savepoint(&mut self, keep: bool) -> Result<()> {
        if keep { Ok(()) } else { self.client.batch("ROLLBACK TRANSACTION mig") }
    }

    fn insert(&mut self, into: &Table, values: &[Value]) -> Result<()> {
        let gives_ids = into.columns.iter().any(|column| column.identity);
        let setting = format!("IDENTITY_INSERT {}", DIALECT.table(&into.name));
        let inserted = self.write(into, values, |client, source| {
            let insert = |client: &mut Client| statements::insert(client, into, source);
            if gives_ids { client.with_setting(&setting, insert) } else { insert(client) }
        })?;
        if inserted < (values.len() / into.columns.len()) as u64 {
            let message = format!("`{}` dropped the row, as IGNORE_DUP_KEY does", into.name);
            return Err(Error::row(message));
        }
        Ok(())
    }

    fn update(&mut self, table: &Table, keys: usize, values: &[Value]) -> Result<u64> {
        self.write(table, values, |client, source| statements::update(client, table, keys, source))
    }

    fn delete(&mut self, key: &Table, values: &[Value]) -> Result<u64> {
        let delete =
            |client: &mut Client, source: Source<'_>| statements::delete(client, key, source);
        self.stager.each_source(&mut self.client, key, values, delete)
    }

    fn select(
        &mut self,
        columns: &Table,
        key: &Table,
        values: &[Value],
        each: EachRow<'_>,
    ) -> Result<()> {
        let select = |client: &mut Client, source: Source<'_>| {
            statements::select(client, columns, key, source, each).map(|()| 0)
        };
        self.stager.each_source(&mut self.client, key, values, select).map(drop)
    }

    /// The table stays locked until the commit, by when the rows have moved its counter on.
    fn reserve_ids(&mut self, key: &Table, count: usize, above: i64) -> Result<Vec<i64>> {
        let (table, column) = (DIALECT.table(&key.name), DIALECT.list(key.names()));
        let sql =
            format!("SELECT CAST(MAX({column}) AS bigint) FROM {table} WITH (TABLOCKX, HOLDLOCK)");
        let stored = self.value(&sql, &[])?;
        let sql = "SELECT CAST(last_value AS bigint) FROM sys.identity_columns WHERE object_id = OBJECT_ID(@P1)";
        let given = self.value(sql, &[table.into()])?;
        let highest = [stored, given].iter().filter_map(Value::as_int).fold(above.max(0), i64::max);
        let last = highest.checked_add(count as i64);
        let last =
            last.ok_or_else(|| Error::fatal(format!("`{}` has run out of ids", key.name)))?;
        Ok((highest + 1..=last).collect())
    }

    fn try_lock(&mut self, name: &str) -> Result<Option<RunLock>> {
        lock::try_lock(&self.location, name, &self.lock_clients)
    }

    /// Lines that say `GO` part the batches, as in Microsoft's tools.
    fn run_script(&mut self, sql: &str) -> Result<()> {
        let lines: Vec<_> = sql.split_inclusive('\n').collect();
        let batches = lines.split(|line| line.trim().eq_ignore_ascii_case("go")).map(<[_]>::concat);
        batches.filter(|sql| !sql.trim().is_empty()).try_for_each(|sql| self.client.batch(&sql))
    }

    fn list(&mut self) -> Result<Listing> {
        catalog::list(self)
    }

    fn default_schema(&mut self) -> Result<Option<Text>> {
        Ok(self.value("SELECT SCHEMA_NAME()", &[])?.as_str().map(Into::into))
    }

    fn describe_query(&mut self, sql: &str) -> Result<Vec<TableColumn>> {
        catalog::describe_query(self, sql)
    }

    fn place(&mut self, table: &TableName) -> Result<Option<String>> {
        let sql = "SELECT CONCAT(@@SERVERNAME, '/', DB_NAME(), '/', object_id)
                   FROM sys.objects WHERE object_id = OBJECT_ID(@P1)";
        Ok(self.value(sql, &[DIALECT.table(table).into()])?.as_str().map(Into::into))
    }

    fn estimate_rows(&mut self, table: &TableName) -> Result<Option<u64>> {
        let sql = "SELECT CAST(SUM(rows) AS bigint) FROM sys.partitions
                   WHERE object_id = OBJECT_ID(@P1) AND index_id < 2";
        let rows = self.value(sql, &[DIALECT.table(table).into()])?.as_int();
        Ok(rows.and_then(|rows| rows.try_into().ok()))
    }

    /// Any further call would first read the rest of the rows.
    fn scan(&mut self, sql: &str, _: &[TableColumn], each: EachRow<'_>) -> Result<()> {
        self.query(sql, &[], each).inspect_err(|error| {
            if error.kind() != ErrorKind::Transient {
                self.client.close(error);
            }
        })
    }

    fn begin_snapshot(&mut self, _: &[TableName]) -> Result<bool> {
        let sql = "SELECT snapshot_isolation_state FROM sys.databases WHERE name = DB_NAME()";
        let is_allowed = self.value(sql, &[])? == 1.into();
        if is_allowed { self.client.begin("SNAPSHOT").map(|()| true) } else { Ok(false) }
    }

    /// `TRUNCATE` would need the right to alter the table, and start its identity again.
    fn empty(&mut self, table: &TableName) -> Result<Vec<String>> {
        // The rows that refer to it may be yet to be replaced themselves.
        let add = if self.is_babelfish()? { "ADD" } else { "WITH NOCHECK ADD" };
        let mut restore = Vec::new();
        for (child, key) in self.referrers(table)? {
            let alter = format!("ALTER TABLE {}", DIALECT.table(&child));
            let name = DIALECT.quote(key.name.as_deref().unwrap_or_default());
            self.client.batch(&format!("{alter} DROP CONSTRAINT {name}"))?;
            restore.push(format!("{alter} {add} {}", DIALECT.define_foreign_key(&key)));
        }
        self.client.batch(&format!("DELETE FROM {} WITH (TABLOCKX)", DIALECT.table(table)))?;
        Ok(restore)
    }

    fn validate_references(&mut self, table: &TableName) -> Result<()> {
        if self.is_babelfish()? {
            return Ok(());
        }
        for (child, key) in catalog::untrusted_keys(self, table)? {
            let (child, name) = (DIALECT.table(&child), DIALECT.quote(&key));
            match self
                .client
                .batch(&format!("ALTER TABLE {child} WITH CHECK CHECK CONSTRAINT {name}"))
            {
                // The caller reports orphans.
                Err(error) if error.kind() == ErrorKind::Row => {}
                other => other?,
            }
        }
        Ok(())
    }

    fn dependants(&mut self, table: &TableName) -> Result<Vec<String>> {
        catalog::dependants(self, table)
    }

    fn swap(&mut self, new: &TableName, table: &TableName) -> Result<()> {
        self.client.batch(&format!("DROP TABLE {}", DIALECT.table(table)))?;
        // Babelfish takes no brackets here, so they are left off where nothing needs them.
        let mut parts = new.schema.iter().chain([&new.name]);
        let is_plain = parts.all(|part| part.chars().all(|it| it.is_alphanumeric() || it == '_'));
        let old_name = if is_plain { new.to_string() } else { DIALECT.table(new) };
        let names = [old_name.into(), table.name.clone().into()];
        self.value("EXEC sp_rename @P1, @P2, 'OBJECT'", &names).map(drop)
    }

    fn ensure_schema(&mut self, name: &str) -> Result<()> {
        if self.value("SELECT 1 FROM sys.schemas WHERE name = @P1", &[name.into()])?.is_null() {
            self.client.batch(&format!("CREATE SCHEMA {}", DIALECT.quote(name)))?;
        }
        Ok(())
    }

    fn analyze(&mut self, table: &TableName) -> Result<()> {
        if !self.is_babelfish()? {
            self.client.batch(&format!("UPDATE STATISTICS {}", DIALECT.table(table)))?;
        }
        Ok(())
    }
}
