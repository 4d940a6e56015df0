//! Statements that make tables and indexes.

use mig_core::{Error, Result, Text};

use crate::{ColumnDefault, Connection, Dialect, ForeignKey, Index, Table, TableColumn, TableName};

impl dyn Dialect {
    /// `CREATE TABLE` with columns and primary key, and no other index.
    pub fn create_table(&self, table: &Table) -> String {
        let mut table = table.clone();
        let further = self.lay_out(&mut table);
        let keys = table.indexes.iter().map(|index| &index.columns).chain([&table.primary_key]);
        let keys = keys.chain(table.foreign_keys.iter().map(|key| &key.columns));
        let in_key = |name: &Text| keys.clone().any(|key| key.contains(name));
        let define = |column: &TableColumn| self.define_column(column, in_key(&column.name));
        let mut parts: Vec<_> = table.columns.iter().map(define).collect();
        let inline = self.identity_is_primary_key() && table.columns.iter().any(|it| it.identity);
        if !table.primary_key.is_empty() && !inline {
            parts.push(format!("PRIMARY KEY ({})", self.list(&table.primary_key)));
        }
        if self.declares_foreign_keys_inline() {
            parts.extend(table.foreign_keys.iter().map(|key| self.define_foreign_key(key)));
        }
        parts.extend(further);
        format!("CREATE TABLE {} ({})", self.table(&table.name), parts.join(", "))
    }

    /// `CREATE INDEX`. Rows with a null in a unique one never clash.
    pub fn create_index(&self, table: &Table, index: &Index) -> String {
        let unique = if index.unique { "UNIQUE " } else { "" };
        let (name, on) = (self.quote(&index.name), self.table(&table.name));
        let mut sql =
            format!("CREATE {unique}INDEX {name} ON {on} ({})", self.list(&index.columns));
        if index.unique && self.takes_nulls_for_equal() {
            let nullable =
                index.columns.iter().filter(|it| table.column(it).is_some_and(|it| !it.required));
            for (position, name) in nullable.enumerate() {
                let link = if position == 0 { "WHERE" } else { "AND" };
                sql += &format!(" {link} {} IS NOT NULL", self.quote(name));
            }
        }
        sql
    }

    /// The statement that adds a foreign key, unless [`Dialect::declares_foreign_keys_inline`].
    pub fn add_foreign_key(&self, table: &TableName, key: &ForeignKey) -> String {
        format!("ALTER TABLE {} ADD {}", self.table(table), self.define_foreign_key(key))
    }

    /// A foreign key as `CREATE TABLE` and `ALTER TABLE` list it.
    pub fn define_foreign_key(&self, key: &ForeignKey) -> String {
        let name = key.name.as_ref().map(|name| format!("CONSTRAINT {} ", self.quote(name)));
        let (own, theirs) = (self.list(&key.columns), self.list(&key.parent_columns));
        let (name, parent) = (name.unwrap_or_default(), self.table(&key.parent));
        let mut sql = format!("{name}FOREIGN KEY ({own}) REFERENCES {parent} ({theirs})");
        for (event, action) in [("DELETE", &key.on_delete), ("UPDATE", &key.on_update)] {
            if let Some(action) = self.referential_action(action).filter(|it| *it != "NO ACTION") {
                sql += &format!(" ON {event} {action}");
            }
        }
        sql
    }

    fn define_column(&self, column: &TableColumn, in_key: bool) -> String {
        let mut sql = format!("{} {}", self.quote(&column.name), self.column_type(column, in_key));
        if column.required {
            sql += " NOT NULL";
        }
        match &column.default {
            Some(ColumnDefault::Literal(value)) => {
                sql + " DEFAULT " + &self.default_literal(value, column)
            }
            Some(ColumnDefault::Now) => sql + " DEFAULT " + &self.now(column),
            Some(ColumnDefault::Other(_)) | None => sql,
        }
    }
}

impl dyn Connection + '_ {
    /// Creates a table and its indexes unless it is there, and describes it as it now is.
    ///
    /// It looks first because `IF NOT EXISTS` needs the right to create even when it does nothing.
    pub fn ensure_table(&mut self, wanted: &Table) -> Result<Table> {
        if let Some(existing) = self.describe(&wanted.name)? {
            return Ok(existing);
        }
        let dialect = self.dialect();
        self.execute(&dialect.create_table(wanted), &[])?;
        for index in &wanted.indexes {
            self.execute(&dialect.create_index(wanted, index), &[])?;
        }
        self.require_table(&wanted.name)
    }

    /// Describes a table that must exist.
    pub fn require_table(&mut self, name: &TableName) -> Result<Table> {
        self.describe(name)?.ok_or_else(|| Error::config(format!("there is no table `{name}`")))
    }

    /// Drops a table.
    pub fn drop_table(&mut self, table: &TableName) -> Result<()> {
        self.run_script(&format!("DROP TABLE {}", self.dialect().table(table)))
    }

    /// Adds a column to a table.
    pub fn add_column(&mut self, table: &TableName, column: &TableColumn) -> Result<()> {
        let dialect = self.dialect();
        let definition = dialect.define_column(column, false);
        self.execute(&format!("ALTER TABLE {} ADD {definition}", dialect.table(table)), &[])
            .map(drop)
    }
}
