use mig_core::{Result, Value};

use crate::{Table, TableColumn, TableName};

/// How one engine spells things, and what its columns can hold.
pub trait Dialect: Send + Sync {
    /// The engine's name, as in its URLs.
    fn name(&self) -> &'static str;

    /// An identifier, quoted so that any text stays a name.
    fn quote(&self, name: &str) -> String {
        format!("\"{}\"", name.replace('"', "\"\""))
    }

    /// The marker of parameter `number`, from 1.
    fn placeholder(&self, _number: usize) -> String {
        "?".into()
    }

    /// A value as a literal, for DDL, where nothing can be bound.
    fn literal(&self, value: &Value) -> String {
        match value {
            Value::Null => "NULL".into(),
            Value::Bool(_) | Value::Int(_) | Value::UInt(_) | Value::Decimal(_) => {
                value.to_string()
            }
            other => format!("'{}'", other.to_string().replace('\'', "''")),
        }
    }

    /// The type of a new column: the narrowest that holds every value of `column.ty` exactly,
    /// with the clause that numbers an identity. `in_key` says that an index will cover it.
    /// A [`TableColumn::declaration_in`] this engine wins over `column.ty`.
    fn column_type(&self, column: &TableColumn, in_key: bool) -> String;

    /// Adapts the columns of a new table to limits on a whole key or row, and returns whatever
    /// else its `CREATE TABLE` must list.
    fn lay_out(&self, _table: &mut Table) -> Vec<String> {
        Vec::new()
    }

    /// Whether [`Dialect::column_type`] of an identity already makes it the primary key.
    fn identity_is_primary_key(&self) -> bool {
        false
    }

    /// Whether only a column that leads a key can be an identity.
    fn identity_needs_key(&self) -> bool {
        true
    }

    /// Converts a value for a column of this engine, or fails its row if it would not be stored
    /// exactly. An override adds the engine's own limits and special values.
    fn fit(&self, value: &mut Value, column: &TableColumn) -> Result<()> {
        column.ty.fit(value)
    }

    /// A hidden integer column that finds a row without an index and grows as rows are added.
    ///
    /// An engine that has one also rewrites every index page that a transaction touches, so large
    /// loads of random keys run without their indexes there.
    fn row_locator(&self) -> Option<&'static str> {
        None
    }

    /// How many values to put in one `IN` list. It is a power of two.
    fn most_listed(&self) -> usize {
        crate::keyed::MOST_PARAMETERS
    }

    /// The clause that follows `ORDER BY` to keep the first `rows`.
    fn limit(&self, rows: u64) -> String {
        format!("LIMIT {rows}")
    }

    /// Whether all that is read from this column of the engine's surely fits one declared alike.
    fn takes_its_own(&self, _column: &TableColumn) -> bool {
        false
    }

    /// What to select to get a column's exact value: its quoted name, or a cast of that.
    fn read_column(&self, column: &TableColumn) -> String {
        self.quote(&column.name)
    }

    /// The default that gives this column a fixed value.
    fn default_literal(&self, value: &Value, _column: &TableColumn) -> String {
        self.literal(value)
    }

    /// The default that gives this column the current date or time.
    fn now(&self, _column: &TableColumn) -> String {
        "CURRENT_TIMESTAMP".into()
    }

    /// The most bytes that a name may have.
    fn longest_name(&self) -> usize {
        63
    }

    /// Whether one database has several schemas.
    fn has_schemas(&self) -> bool {
        false
    }

    /// Whether a rollback undoes `CREATE`, `ALTER` and `DROP`.
    fn has_transactional_ddl(&self) -> bool {
        true
    }

    /// Whether only one connection can write at a time.
    fn has_one_writer(&self) -> bool {
        false
    }

    /// Whether a new table loads faster if its primary key is added afterwards.
    fn adds_primary_key_last(&self) -> bool {
        false
    }

    /// Whether foreign keys can only be declared in `CREATE TABLE`.
    fn declares_foreign_keys_inline(&self) -> bool {
        false
    }

    /// Whether a unique index allows only one null, unless it leaves nulls out.
    fn takes_nulls_for_equal(&self) -> bool {
        false
    }

    /// This engine's spelling of a foreign key's action, if it has that action.
    fn referential_action<'a>(&self, action: &'a str) -> Option<&'a str> {
        Some(action)
    }
}

impl dyn Dialect {
    /// A table's name, quoted.
    pub fn table(&self, table: &TableName) -> String {
        match &table.schema {
            Some(schema) => format!("{}.{}", self.quote(schema), self.quote(&table.name)),
            None => self.quote(&table.name),
        }
    }

    /// Names, quoted and joined with commas.
    pub fn list(&self, names: impl IntoIterator<Item = impl AsRef<str>>) -> String {
        names.into_iter().map(|name| self.quote(name.as_ref())).collect::<Vec<_>>().join(", ")
    }

    /// `SET … WHERE …` for an update by the first `keys` columns. `term` is given each column's
    /// quoted name and its number, from 1, and equates it with its value.
    pub fn set_where(
        &self,
        table: &Table,
        keys: usize,
        term: impl Fn(&str, usize) -> String,
    ) -> String {
        let terms: Vec<_> =
            table.names().zip(1..).map(|(it, at)| term(&self.quote(it), at)).collect();
        format!("SET {} WHERE {}", terms[keys..].join(", "), terms[..keys].join(" AND "))
    }

    /// What to select to get these columns exactly.
    pub fn select_list(&self, columns: &[TableColumn]) -> String {
        columns.iter().map(|column| self.read_column(column)).collect::<Vec<_>>().join(", ")
    }

    /// [`Dialect::fit`] for a whole row. An error names the column.
    pub fn fit_row(&self, values: &mut [Value], columns: &[TableColumn]) -> Result<()> {
        values.iter_mut().zip(columns).try_for_each(|(value, column)| {
            let named = |error: mig_core::Error| error.context(format_args!("`{}`", column.name));
            self.fit(value, column).map_err(named)
        })
    }
}
