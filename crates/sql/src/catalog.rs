//! Tables as a database describes them, in terms that every engine shares.

use std::fmt;

use mig_core::{Column, Error, Result, Schema, Text, Type, Value};

/// A table's name, and its schema where the engine has schemas and one is named.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct TableName {
    /// The schema; the connection's default if absent.
    pub schema: Option<Text>,
    /// The name within it, unquoted.
    pub name: Text,
}

impl From<&str> for TableName {
    fn from(name: &str) -> Self {
        Self { schema: None, name: name.into() }
    }
}

impl fmt::Display for TableName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.schema {
            Some(schema) => write!(f, "{schema}.{}", self.name),
            None => f.write_str(&self.name),
        }
    }
}

/// What a column holds when an insert leaves it out.
#[derive(Debug, Clone, PartialEq)]
pub enum ColumnDefault {
    /// A fixed value.
    Literal(Value),
    /// The current date or time.
    Now,
    /// An expression that only its own engine understands.
    Other(String),
}

/// A column's type in one engine's own words, for when [`Type`] does not say it all.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Native {
    /// The [`Dialect::name`](crate::Dialect::name) that understands it.
    pub engine: &'static str,
    /// The type as `CREATE TABLE` would spell it.
    pub declaration: String,
}

/// A column of a [`Table`].
#[derive(Debug, Clone, Default, PartialEq)]
pub struct TableColumn {
    /// Its name, unquoted.
    pub name: Text,
    /// What it holds.
    pub ty: Type,
    /// Whether it is `NOT NULL`.
    pub required: bool,
    /// Its default.
    pub default: Option<ColumnDefault>,
    /// Whether the database numbers it.
    pub identity: bool,
    /// Whether the database computes it, so that it cannot be written.
    pub generated: bool,
    /// How the engine that it was read from declares it.
    pub native: Option<Native>,
}

impl TableColumn {
    /// A plain column that may be null.
    pub fn new(name: impl Into<Text>, ty: Type) -> Self {
        Self { name: name.into(), ty, ..Self::default() }
    }

    /// The same column, `NOT NULL`.
    pub fn required(self) -> Self {
        Self { required: true, ..self }
    }

    /// The same column, numbered by the database.
    pub fn identity(self) -> Self {
        Self { identity: true, required: true, ..self }
    }

    /// The same column, `NOT NULL` with a fixed default.
    pub fn defaulting_to(self, value: impl Into<Value>) -> Self {
        Self { default: Some(ColumnDefault::Literal(value.into())), required: true, ..self }
    }

    /// Its declaration, if it was read from `engine` or set for it.
    pub fn declaration_in(&self, engine: &str) -> Option<&str> {
        let native = self.native.as_ref().filter(|native| native.engine == engine)?;
        Some(&native.declaration)
    }
}

impl From<&Column> for TableColumn {
    fn from(column: &Column) -> Self {
        Self { required: !column.nullable, ..Self::new(column.name.clone(), column.ty.clone()) }
    }
}

/// An index over plain columns, other than the primary key.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Index {
    /// Its name.
    pub name: Text,
    /// Its columns, in order.
    pub columns: Vec<Text>,
    /// Whether it is a unique key.
    pub unique: bool,
}

/// A foreign key.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ForeignKey {
    /// Its name, if it has one.
    pub name: Option<Text>,
    /// The columns that refer.
    pub columns: Vec<Text>,
    /// The table that they refer to.
    pub parent: TableName,
    /// The columns there.
    pub parent_columns: Vec<Text>,
    /// The action `ON DELETE`, in standard SQL: `NO ACTION`, `CASCADE`, `SET NULL`, …
    pub on_delete: Text,
    /// The action `ON UPDATE`.
    pub on_update: Text,
}

impl ForeignKey {
    /// Whether both lead from the same columns to the same table.
    pub fn same_link(&self, other: &Self) -> bool {
        self.columns == other.columns && self.parent == other.parent
    }
}

/// A table or view, or some of its columns.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Table {
    /// Its name.
    pub name: TableName,
    /// Its columns, in order.
    pub columns: Vec<TableColumn>,
    /// The columns of its primary key.
    pub primary_key: Vec<Text>,
    /// Its other indexes and unique keys.
    pub indexes: Vec<Index>,
    /// Its foreign keys.
    pub foreign_keys: Vec<ForeignKey>,
    /// What it has that this model cannot express, each as a phrase: "trigger `audit`".
    pub extras: Vec<String>,
}

impl Table {
    /// A table with no keys.
    pub fn new(name: impl Into<TableName>, columns: Vec<TableColumn>) -> Self {
        Self { name: name.into(), columns, ..Self::default() }
    }

    /// The same table with a primary key.
    pub fn with_primary_key<N: Into<Text>>(self, columns: impl IntoIterator<Item = N>) -> Self {
        Self { primary_key: columns.into_iter().map(Into::into).collect(), ..self }
    }

    /// The column names, in order.
    pub fn names(&self) -> impl Iterator<Item = &str> + Clone {
        self.columns.iter().map(|column| column.name.as_str())
    }

    /// The column called `name`, else one that differs only in case.
    pub fn column(&self, name: &str) -> Option<&TableColumn> {
        let exact = self.columns.iter().find(|column| column.name == name);
        exact.or_else(|| self.columns.iter().find(|column| column.name.eq_ignore_ascii_case(name)))
    }

    /// As [`Table::column`], with an error that suggests the nearest name.
    pub fn require(&self, name: &str) -> Result<&TableColumn> {
        self.column(name).ok_or_else(|| {
            Error::config(format!("the table `{}` has no column `{name}`", self.name))
                .suggest(name, self.names())
        })
    }

    /// Just these columns, in this order: the shape of the rows in a bulk call.
    pub fn project(&self, names: impl IntoIterator<Item = impl AsRef<str>>) -> Result<Self> {
        let columns = names.into_iter().map(|name| self.require(name.as_ref()).cloned());
        Ok(Self::new(self.name.clone(), columns.collect::<Result<_>>()?))
    }

    /// Whether a primary or unique key lies within these columns.
    pub fn is_unique(&self, columns: &[impl AsRef<str>]) -> bool {
        let has = |name: &Text| columns.iter().any(|it| it.as_ref().eq_ignore_ascii_case(name));
        let unique = self.indexes.iter().filter(|index| index.unique).map(|index| &index.columns);
        unique.chain([&self.primary_key]).any(|key| !key.is_empty() && key.iter().all(has))
    }

    /// The schema of its rows.
    pub fn schema(&self) -> Schema {
        let column = |column: &TableColumn| Column {
            nullable: !column.required,
            ..Column::new(column.name.clone(), column.ty.clone())
        };
        Schema::new(self.columns.iter().map(column).collect())
    }
}

/// What is asked about each table before a copy.
#[derive(Debug, Clone)]
pub struct Surveyed {
    /// Its description.
    pub table: Table,
    /// Its [`Connection::place`](crate::Connection::place).
    pub place: String,
    /// Its [`Connection::estimate_rows`](crate::Connection::estimate_rows).
    pub rows: Option<u64>,
}

/// What a database holds.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Listing {
    /// The tables that have rows of their own. Those of the default schema name no schema.
    pub tables: Vec<TableName>,
    /// What is not a table, each as a phrase: "view `big_orders`", "routine `total`".
    pub others: Vec<String>,
}
