//! Reads a file row group by row group, a few pages at a time.

mod bounded;
mod cursor;
mod guard;
mod gzip;
mod meaning;
mod shape;

use std::cell::Cell;
use std::collections::HashMap;
use std::fs::File;
use std::rc::Rc;
use std::sync::Arc;

use mig_core::{Column, Emitter, Error, Origin, Reader, Result, Schema, Type, Value};
use parquet::basic::Compression;
use parquet::column::reader::{ColumnReader, get_column_reader};
use parquet::file::metadata::{FileMetaData, RowGroupMetaData};
use parquet::file::reader::{FileReader, RowGroupReader, SerializedFileReader};

use self::bounded::Bounded;
use self::cursor::Cursor;
use self::guard::guarded;
use self::gzip::GzippedPages;
use self::meaning::Meaning;
use self::shape::{Assembler, Shape};
use crate::TEXT_TYPES;

/// About how much is decoded at once.
const STRIDE_BYTES: i64 = 1 << 20;
const STRIDE_ROWS: i64 = 1024;

/// An open Parquet file. A value that no [`Value`] can hold, such as the year 20000, fails its row.
pub struct ParquetReader {
    name: String,
    bytes: Bounded,
    file: SerializedFileReader<Bounded>,
    schema: Arc<Schema>,
    /// One for each column of the schema.
    shapes: Vec<Shape>,
    /// The columns of the file that the shapes are made of, each with its number there.
    stored: Vec<(usize, Meaning)>,
}

impl ParquetReader {
    /// Reads the footer. `name` is what messages call the file.
    pub fn open(name: &str, file: File) -> Result<Self> {
        let bytes = Bounded(file.into());
        let file = guarded(|| SerializedFileReader::new(bytes.clone())).map_err(|error| {
            Error::fatal(format!("{name} is not a readable Parquet file: {error}"))
                .with_hint("it may be cut short, or be of another format")
        })?;
        Self::describe(name, bytes, file).map_err(|error| error.context(name))
    }

    fn describe(name: &str, bytes: Bounded, file: SerializedFileReader<Bounded>) -> Result<Self> {
        file.metadata().row_groups().iter().try_for_each(check_codecs)?;
        let footer = file.metadata().file_metadata();
        let text_types = text_types(footer);
        let meanings = footer.schema_descr().columns().iter().map(|column| {
            Meaning::of(column, text_types.get(&column.path().parts()[0]).map(String::as_str))
        });
        let meanings = meanings.collect::<Result<Vec<_>>>()?;
        let fields = footer.schema().get_fields();
        let shapes = Shape::of_fields(fields)?;
        let columns = fields.iter().zip(&shapes).map(|(field, shape)| Column {
            nullable: shape.is_optional(),
            ..Column::new(field.name(), shape.ty(&meanings))
        });
        let schema = Schema::new(columns.collect()).into();
        Ok(Self {
            name: name.into(),
            bytes,
            file,
            schema,
            shapes,
            stored: meanings.into_iter().enumerate().collect(),
        })
    }

    /// Reads only these columns, in this order. The others are never decoded.
    pub fn select<'a>(mut self, names: impl IntoIterator<Item = &'a str>) -> Result<Self> {
        let find = |name| {
            let missing = || Error::config(format!("{} has no column `{name}`", self.name));
            self.schema.index_of(name).ok_or_else(|| missing().suggest(name, self.schema.names()))
        };
        let chosen = names.into_iter().map(find).collect::<Result<Vec<_>>>()?;
        let mut stored = Vec::new();
        self.shapes =
            chosen.iter().map(|&at| self.shapes[at].moved(&self.stored, &mut stored)).collect();
        self.stored = stored;
        self.schema =
            Schema::new(chosen.iter().map(|&at| self.schema.columns[at].clone()).collect()).into();
        Ok(self)
    }

    /// The number of rows, as the footer gives it.
    pub fn row_count(&self) -> u64 {
        let groups = self.file.metadata().row_groups().iter();
        groups.fold(0, |sum, group| sum.saturating_add(group.num_rows().max(0) as u64))
    }

    fn read_group(&self, index: usize, done: &Cell<u64>, out: &mut Emitter<'_>) -> Result<()> {
        let damaged = |error: Error| error.context(format!("{}, row group {index}", self.name));
        let group = guarded(|| self.file.get_row_group(index)).map_err(damaged)?;
        let cursors = self
            .stored
            .iter()
            .map(|(at, meaning)| Ok(Cursor::new(self.column(&*group, *at)?, meaning.clone())));
        let mut assembler = Assembler::new(cursors.collect::<Result<_>>().map_err(damaged)?);
        let mut left = group.metadata().num_rows();
        let row_bytes = group.metadata().total_byte_size().max(0) / left.max(1);
        let stride = (STRIDE_BYTES / row_bytes.max(1)).clamp(1, STRIDE_ROWS);
        let mut row = Vec::new();
        while left > 0 {
            let rows = stride.min(left);
            assembler.load(rows as usize).map_err(damaged)?;
            for _ in 0..rows {
                let fault = self.assemble(&mut assembler, &mut row).map_err(damaged)?;
                done.set(done.get() + 1);
                match fault {
                    Some(cause) => out.bad_row(done.get(), row.drain(..), cause)?,
                    None => out.row(done.get(), row.drain(..))?,
                }
            }
            left -= rows;
        }
        Ok(())
    }

    fn column(&self, group: &dyn RowGroupReader, at: usize) -> Result<ColumnReader> {
        guarded(|| {
            let (column, rows) = (group.metadata().column(at), group.metadata().num_rows());
            let Compression::GZIP(_) = column.compression() else {
                return group.get_column_reader(at);
            };
            let pages = GzippedPages::new(self.bytes.clone(), column, rows)?;
            Ok(get_column_reader(column.column_descr_ptr(), Box::new(pages)))
        })
    }

    /// Fills `row`, and returns why it is bad if it is.
    fn assemble(&self, assembler: &mut Assembler, row: &mut Vec<Value>) -> Result<Option<Error>> {
        let mut fault = None;
        for (shape, column) in self.shapes.iter().zip(&self.schema.columns) {
            let mut value = assembler.value(shape)?;
            if column.ty == Type::Json {
                Type::Json.fit(&mut value)?;
            }
            if let Some(cause) = assembler.fault.take() {
                fault.get_or_insert(Error::row(format!("column `{}` {cause}", column.name)));
            }
            row.push(value);
        }
        Ok(fault)
    }
}

impl Reader for ParquetReader {
    fn schema(&self) -> Arc<Schema> {
        self.schema.clone()
    }

    fn read(self: Box<Self>, out: &mut Emitter<'_>) -> Result<()> {
        out.start(Origin { name: self.name.clone(), unit: "row" })?;
        let done = Rc::new(Cell::new(0));
        let (seen, all) = (done.clone(), self.row_count());
        out.estimate_with(move || Some(seen.get() as f64 / all as f64));
        (0..self.file.num_row_groups()).try_for_each(|index| self.read_group(index, &done, out))
    }
}

fn text_types(footer: &FileMetaData) -> HashMap<String, String> {
    let mut entries = footer.key_value_metadata().into_iter().flatten();
    let json = entries.find(|entry| entry.key == TEXT_TYPES).and_then(|it| it.value.as_deref());
    json.and_then(|json| serde_json::from_str(json).ok()).unwrap_or_default()
}

fn check_codecs(group: &RowGroupMetaData) -> Result<()> {
    group.columns().iter().try_for_each(|column| {
        let codec = match column.compression() {
            Compression::BROTLI(_) => "Brotli",
            Compression::LZ4 | Compression::LZ4_RAW => "LZ4",
            Compression::LZO => "LZO",
            _ => return Ok(()),
        };
        Err(Error::fatal(format!("it is compressed with {codec}, which cannot be read"))
            .with_hint("write it again with snappy, zstd or gzip"))
    })
}
