//! A file as a store of one table.

use std::fmt;
use std::fs::{self, File};
use std::io;
use std::sync::Arc;

use mig_core::{Emitter, Error, ErrorKind, Reader, Result, Type};
use mig_fetch_file::Compression;
use mig_format_parquet::ParquetReader;
use mig_sql::{Design, Endpoint, Listing, Load, Loader, Scan, Table, TableColumn, TableName};
use parking_lot::Mutex;

use crate::location::Location;
use crate::untyped::Untyped;
use crate::{grid, write};

pub(crate) struct FileEndpoint {
    location: Location,
    /// The file as it was last seen.
    seen: Mutex<Option<Arc<Untyped>>>,
}

impl FileEndpoint {
    pub fn new(location: Location) -> Self {
        Self { location, seen: Mutex::default() }
    }

    /// None for a format that has types of its own.
    fn untyped(&self) -> Result<Option<Arc<Untyped>>> {
        let (mut seen, stamp) = (self.seen.lock(), self.location.stamp().unwrap_or_default());
        if seen.as_ref().is_none_or(|seen| seen.stamp != stamp) {
            let grid = grid::open(&self.location)?;
            *seen = grid.map(|grid| Untyped::new(self.location.clone(), stamp, grid).into());
        }
        Ok(seen.clone())
    }

    fn parquet(&self) -> Result<ParquetReader> {
        let mut fetched = self.location.fetch()?;
        let mut unpack = || {
            let mut file = tempfile::tempfile()?;
            io::copy(&mut fetched.body, &mut file).map(|_| file)
        };
        let path = &self.location.path;
        let file =
            if Compression::of(path) == Compression::None { File::open(path) } else { unpack() };
        ParquetReader::open(
            &fetched.name,
            file.map_err(|error| Error::from(error).context(&fetched.name))?,
        )
    }

    /// A file that cannot be described is refused, as nothing has been written yet.
    fn table(
        &self,
        columns: impl FnOnce() -> Result<Option<Vec<TableColumn>>>,
    ) -> Result<Option<Table>> {
        let columns = self.location.stamp().map_or(Ok(None), |_| columns());
        let columns = columns.map_err(|error| error.with_kind(ErrorKind::Config))?;
        Ok(columns.map(|columns| Table::new(self.location.stem().as_str(), columns)))
    }

    /// Whether the file holds anything that writing over it would lose.
    fn has_rows(&self) -> bool {
        let first_row = || {
            let table = self.untyped_table(&TableName::default())?;
            let table =
                table.map_or_else(|| self.describe(&TableName::default()), |it| Ok(Some(it)))?;
            let reader =
                self.read(&Scan { table: table.unwrap_or_default(), ..Scan::default() })?;
            let mut stop = |_| Err(Error::stopped());
            let mut out = Emitter::new(reader.schema(), &mut stop);
            reader.read(&mut out).and_then(|()| out.flush())
        };
        let is_only_header = || self.remarks().is_empty() && self.location.options.items.is_none();
        self.location.stamp().is_some_and(|(length, _)| length > 0)
            && !(first_row().is_ok() && is_only_header())
    }
}

impl fmt::Display for FileEndpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.location.text)
    }
}

impl Endpoint for FileEndpoint {
    fn engine(&self) -> &'static str {
        "file"
    }

    fn only_table(&self) -> Option<TableName> {
        Some(self.location.stem().as_str().into())
    }

    fn list(&self) -> Result<Listing> {
        let tables = self.location.stamp().and(self.only_table());
        Ok(Listing { tables: tables.into_iter().collect(), others: Vec::new() })
    }

    fn place(&self, _: &TableName) -> Result<Option<String>> {
        Ok(fs::canonicalize(&self.location.path)
            .ok()
            .map(|path| format!("file {}", path.display())))
    }

    fn describe(&self, _: &TableName) -> Result<Option<Table>> {
        self.table(|| match self.untyped()? {
            Some(file) => file.columns().map(Some),
            None => Ok(Some(self.parquet()?.schema().columns.iter().map(Into::into).collect())),
        })
    }

    fn untyped_table(&self, _: &TableName) -> Result<Option<Table>> {
        self.table(|| self.untyped()?.map(|file| file.columns_of(&Type::Any)).transpose())
    }

    fn guess(&self, _: &TableName) -> Result<Option<Table>> {
        self.table(|| self.untyped()?.map_or(Ok(None), |file| file.guessed_columns()))
    }

    fn remarks(&self) -> Vec<String> {
        self.seen.lock().as_ref().map(|file| file.remarks()).unwrap_or_default()
    }

    fn read(&self, scan: &Scan) -> Result<Box<dyn Reader>> {
        if scan.filter.is_some() || scan.query.is_some() {
            return Err(Error::config(format!("{self} is a file, whose rows no SQL can choose"))
                .with_hint("copy it into a database first, such as sqlite://work.db"));
        }
        match self.untyped()? {
            Some(file) => file.reader(scan),
            None => Ok(Box::new(self.parquet()?.select(scan.table.names())?)),
        }
    }

    fn design(&self, load: &Load) -> Result<Design> {
        write::check(&self.location, load)?;
        Ok(Design { table: write::table(&self.location, load), statements: Vec::new() })
    }

    fn load(&self, load: &Load) -> Result<Box<dyn Loader>> {
        let loader = write::open(&self.location, load, || self.has_rows());
        *self.seen.lock() = None;
        loader.map_err(|error| error.with_kind(ErrorKind::Config))
    }
}
