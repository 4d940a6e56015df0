//! Any store of tables: a SQL database, MongoDB, a file, a search index.

use std::fmt;
use std::sync::Arc;

use mig_core::{Error, ErrorKind, Reader, Registry, Result, Text, Value};

use crate::{Database, Dialect, Listing, Load, Loader, Table, TableColumn, TableName};

/// A store that tables can be read from and loaded into. It shows itself without its password.
///
/// Several threads may use it at once, each on another table.
pub trait Endpoint: fmt::Display + Send + Sync {
    /// The kind of store, as in [`Native::engine`](crate::Native::engine).
    fn engine(&self) -> &'static str;

    /// The SQL database that this is, if it is one.
    fn database(&self) -> Option<&Database> {
        None
    }

    /// How it spells things, if it is a SQL database.
    fn dialect(&self) -> Option<&'static dyn Dialect> {
        None
    }

    /// The schema that a table is in when its name has none.
    fn default_schema(&self) -> Result<Option<Text>> {
        Ok(None)
    }

    /// For a store of one table, such as a file, a name for that table. Such a store ignores the
    /// names that it is given.
    fn only_table(&self) -> Option<TableName> {
        None
    }

    /// The table that a user means by `text`. Where there are schemas, a dot may name one.
    fn table_name(&self, text: &str) -> Result<TableName> {
        Ok(text.into())
    }

    /// What the store holds.
    fn list(&self) -> Result<Listing>;

    /// Reads the catalog for many tables at once, where that saves round trips. Questions about
    /// them are answered as of now until the next call, which may name none. A load looks afresh.
    fn survey(&self, _tables: &[TableName]) -> Result<()> {
        Ok(())
    }

    /// Text that is equal for two tables just if they are one, however their locations are
    /// spelled. None if the table is not there.
    fn place(&self, table: &TableName) -> Result<Option<String>>;

    /// Columns that cover every row of a table, if there is one of that name.
    fn describe(&self, table: &TableName) -> Result<Option<Table>>;

    /// For a store that declares no types, such as a CSV file: its columns, all of `Type::Any`.
    ///
    /// A [`Scan`] may give them any types, and the values are then read as those. So where the types
    /// are known, as those of an existing target are, none needs to be learned from the rows.
    fn untyped_table(&self, _table: &TableName) -> Result<Option<Table>> {
        Ok(None)
    }

    /// What was assumed in describing the store, each as a sentence for the user.
    fn remarks(&self) -> Vec<String> {
        Vec::new()
    }

    /// The columns as the first rows suggest them, where [`Endpoint::describe`] reads every row.
    ///
    /// A [`Scan`] of them is marked as `guessed`, and must fail with [`outgrown`] at the first row
    /// that they do not cover. The copy then starts over with the full description.
    fn guess(&self, _table: &TableName) -> Result<Option<Table>> {
        Ok(None)
    }

    /// The columns of a query in the store's own language.
    fn describe_query(&self, _query: &str) -> Result<Table> {
        Err(Error::config(format!("{self} cannot be queried")))
    }

    /// The integer key by which a [`KeyRange`] of this table can be read, if there is one.
    fn range_key(&self, _table: &Table) -> Option<Text> {
        None
    }

    /// The lowest and highest value of that key, unless the table is empty.
    fn key_bounds(&self, _table: &TableName, _key: &str) -> Result<Option<(i64, i64)>> {
        Ok(None)
    }

    /// Roughly how many rows a table has, if that is known without counting.
    fn estimate_rows(&self, _table: &TableName) -> Result<Option<u64>> {
        Ok(None)
    }

    /// Makes all later reads of these tables see one moment, as far as the store can.
    fn freeze(&self, _tables: &[TableName]) -> Result<Snapshot> {
        Ok(Snapshot::None)
    }

    /// Ends the snapshot, and says whether some read had to do without it.
    fn thaw(&self) -> bool {
        false
    }

    /// Opens one pass over rows, which have the scan's columns in the scan's order.
    ///
    /// An unchanged table must give its rows in the same order each time, or a copy of it cannot
    /// resume. A value that [`Value`] has no variant for, such as a zero date, comes as its text.
    fn read(&self, scan: &Scan) -> Result<Box<dyn Reader>>;

    /// What a load would do, found without writing or locking.
    fn design(&self, load: &Load) -> Result<Design> {
        Ok(Design { table: load.table.clone(), statements: Vec::new() })
    }

    /// Converts a value for one of [`Loader::table`]'s columns, or fails its row if it would not
    /// be stored exactly. The caller has already dealt with nulls in required columns.
    fn fit(&self, value: &mut Value, column: &TableColumn) -> Result<()> {
        column.ty.fit(value)
    }

    /// Whether several tables can be loaded side by side.
    fn loads_side_by_side(&self) -> bool {
        true
    }

    /// Takes the table's run lock and gets ready to load it, creating it if it is not there.
    ///
    /// A refusal (a mode that the store lacks, a live run, `Create` on rows that are not this
    /// load's) is a `Config` error, and leaves nothing written.
    fn load(&self, load: &Load) -> Result<Box<dyn Loader>>;

    /// The `state` of a load's last commit, read without its lock. A store that answers this takes
    /// [`Load::shard`].
    fn saved(&self, _load: &Load) -> Result<Option<String>> {
        Err(Error::config(format!("{self} cannot be written in shards")))
    }

    /// Gives a refusal that [`Endpoint::load`] would give, as far as can be told without writing.
    fn check(&self, load: &Load) -> Result<()> {
        self.design(load).map(drop)
    }

    /// Whether a load made this table and was interrupted. Its columns may then be a mere guess.
    fn is_unfinished(&self, _table: &TableName) -> Result<bool> {
        Ok(false)
    }

    /// The closing work for a table that was loaded with companions, once all of them are: adds the
    /// foreign keys that it lacks and refreshes its statistics. Returns the problems, such as
    /// orphan rows.
    fn link(&self, _table: &Table) -> Result<Vec<Error>> {
        Ok(Vec::new())
    }

    /// Removes the checkpoints of finished loads.
    fn forget(&self, _tables: &[TableName]) -> Result<()> {
        Ok(())
    }

    /// Does [`Endpoint::forget`], and also removes whatever held the checkpoints if none is left.
    /// As little as can be follows the removal, since a run that is killed then leaves no sign of it.
    fn tidy(&self, tables: &[TableName]) -> Result<()> {
        if tables.is_empty() { Ok(()) } else { self.forget(tables) }
    }

    /// The text last given to [`Endpoint::set_mark`] under this name.
    fn mark(&self, _name: &str) -> Result<Option<String>> {
        Err(Error::config(format!("{self} cannot remember how far it was brought up to date")))
    }

    /// Keeps a short text for later runs. The name is 32 hexadecimal digits.
    fn set_mark(&self, name: &str, _text: &str) -> Result<()> {
        self.mark(name).map(drop)
    }
}

impl dyn Endpoint + '_ {
    /// Describes a table that must exist.
    pub fn require(&self, name: &TableName) -> Result<Table> {
        if let Some(table) = self.describe(name)? {
            return Ok(table);
        }
        if self.only_table().is_some() {
            return Err(Error::config(format!("there is no file {self}")));
        }
        let listing = self.list().map_err(|error| error.with_kind(ErrorKind::Config))?;
        let known: Vec<_> = listing.tables.iter().map(TableName::to_string).collect();
        let error = Error::config(format!("{self} has no table `{name}`"));
        Err(error.suggest(&name.to_string(), known.iter().map(String::as_str)))
    }
}

/// Which rows and columns to read.
#[derive(Debug, Clone, Default)]
pub struct Scan {
    /// The table as it was described, perhaps with fewer columns or in another order.
    pub table: Table,
    /// Whether that description came from [`Endpoint::guess`].
    pub guessed: bool,
    /// A query to read in place of the table.
    pub query: Option<String>,
    /// A condition in the store's own language. A store that has none must refuse it.
    pub filter: Option<String>,
    /// A column and a value: rows that are below it there are not wanted, but rows with null are.
    /// The caller checks again, so a store may ignore this.
    pub since: Option<(Text, Value)>,
    /// Only these rows, in rising order. It is only set where there is a [`Endpoint::range_key`].
    pub range: Option<KeyRange>,
    /// How many rows an earlier run read before that range. Row numbers go on from there.
    pub rows_before: u64,
    /// Whether the same database is written meanwhile, and the reader must not stand in the way.
    pub detached: bool,
    /// No more rows than this are wanted. The caller stops by itself, so a store may ignore this.
    pub limit: Option<u64>,
    /// Whether the rows go straight to a [`Loader`] of the same engine. Values other than those of
    /// the `since` column may then come in a form that only that engine understands.
    pub for_same_engine: bool,
}

/// A stretch of an integer key.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct KeyRange {
    /// The key's column.
    pub column: Text,
    /// The highest key that is left out below.
    pub after: Option<i64>,
    /// The highest key that is wanted.
    pub through: Option<i64>,
}

/// How far reads of several tables see one moment.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Snapshot {
    /// They do not.
    None,
    /// They do, as long as only one is open at a time.
    OneAtATime,
    /// They do.
    Shared,
}

/// What a [`Load`] would do.
#[derive(Debug, Clone)]
pub struct Design {
    /// What [`Loader::table`] would be.
    pub table: Table,
    /// The statements that would make the table.
    pub statements: Vec<String>,
}

const OUTGROWN: &str = "a later row does not fit the columns that the first rows suggested";

/// The error that ends a scan whose guessed columns turn out not to cover a row.
pub fn outgrown() -> Error {
    Error::transient(OUTGROWN)
}

/// Whether this error came from [`outgrown`].
pub fn is_outgrown(error: &Error) -> bool {
    error.kind() == ErrorKind::Transient && error.message().ends_with(OUTGROWN)
}

/// Gives the endpoint at a location, if the location is of its kind. It does no I/O.
pub type Opener = fn(&str, &Registry) -> Option<Result<Arc<dyn Endpoint>>>;

/// The kinds of store other than SQL that a program links, as a [`Registry`] service.
#[derive(Clone, Default)]
pub struct Openers(pub Vec<Opener>);
