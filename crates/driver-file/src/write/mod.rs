//! Loads a file. Whatever the mode, the old file stays as it is until the new one is whole.

mod append;
mod lines;

use mig_core::{Error, ErrorKind, Failure, Result, Rows, Type, Value, Written};
use mig_fetch_file::PartFile;
use mig_format_parquet::ParquetWriter;
use mig_format_xlsx::{Workbook, XlsxWriter};
use mig_sql::{Closing, Load, Loader, Mode, Table, TableColumn};

use self::lines::Lines;
use crate::location::{Format, Location};

/// Refuses what cannot be done with a file of this kind.
pub(crate) fn check(location: &Location, load: &Load) -> Result<()> {
    let refuse = |cause: &str, hint: &str| {
        Err(Error::config(format!("{}: {cause}", location.name())).with_hint(hint))
    };
    let is_for_reading = |option: &&String| !matches!(option.as_str(), "delimiter" | "sheet");
    if let Some(option) = location.options.given.iter().find(is_for_reading) {
        return refuse(&format!("the option `{option}` is only for reading"), "leave it out");
    }
    let can_grow = matches!(location.format, Format::Csv(_) | Format::JsonLines);
    match load.mode {
        Mode::Upsert => {
            refuse("rows in a file cannot be updated", "write it anew with `--mode replace`")
        }
        Mode::Append if !can_grow && location.stamp().is_some() => refuse(
            "rows cannot be added to a file of this format",
            "write another file, or use CSV, TSV or JSON Lines",
        ),
        _ if load.table.columns.is_empty() => {
            refuse("there are no columns to write", "check the source")
        }
        _ => Ok(()),
    }
}

/// The columns as the file holds them: only Parquet has types, and no file has keys or defaults.
pub(crate) fn table(location: &Location, load: &Load) -> Table {
    let column = |column: &TableColumn| {
        let is_typed = location.format == Format::Parquet;
        let ty = match &column.ty {
            Type::Text(_) => Type::Text(None),
            Type::Json | Type::List(_) => column.ty.clone(),
            _ if is_typed => column.ty.clone(),
            _ => Type::Any,
        };
        TableColumn {
            required: column.required && is_typed,
            ..TableColumn::new(column.name.clone(), ty)
        }
    };
    Table::new(load.table.name.clone(), load.table.columns.iter().map(column).collect())
}

pub(crate) fn open(
    location: &Location,
    load: &Load,
    has_rows: impl Fn() -> bool,
) -> Result<Box<dyn Loader>> {
    let mut file = PartFile::lock(&location.path)?;
    check(location, load)?;
    check_existing(location, load.mode, has_rows)?;
    let table = table(location, load);
    let names: Vec<_> = table.names().collect();
    // What is added to a file cannot go on once that file has changed.
    let base = location.stamp().filter(|(length, _)| load.mode == Mode::Append && *length > 0);
    let job = format!("{} {names:?} {base:?}", load.fingerprint);
    let mut saved = None;
    let encoder = match location.format {
        Format::Parquet => {
            file.start_over()?;
            Encoder::Parquet(ParquetWriter::new(file, &table.schema())?.into())
        }
        Format::Xlsx => {
            file.start_over()?;
            let sheet = location.options.sheet.as_deref().unwrap_or(&table.name.name);
            Encoder::Xlsx(XlsxWriter::new(file, sheet, &names)?.into())
        }
        _ => {
            let mut lines = Lines::new(file, location, &names, base.is_some())?;
            saved = if load.restart || load.fingerprint.is_empty() {
                None
            } else {
                lines.resume(&job)?
            };
            if saved.is_none() {
                lines.start()?;
            }
            Encoder::Lines(lines.into())
        }
    };
    let job = Some(job).filter(|_| !load.fingerprint.is_empty());
    Ok(Box::new(FileLoader {
        encoder,
        table,
        job,
        saved,
        has_uncommitted: false,
        is_spoiled: false,
    }))
}

fn check_existing(location: &Location, mode: Mode, has_rows: impl Fn() -> bool) -> Result<()> {
    let name = location.name();
    let sheets = || location.fetch().and_then(Workbook::open).map_or(0, |book| book.sheet_count());
    if location.format == Format::Xlsx && sheets() > 1 {
        Err(Error::config(format!("{name} has several sheets, which writing it anew would lose"))
            .with_hint("write another file"))
    } else if mode == Mode::Create && has_rows() {
        Err(Error::config(format!("{name} is already there and is not empty"))
            .with_hint("write over it with `--mode replace`, or add to it with `--mode append`"))
    } else {
        Ok(())
    }
}

enum Encoder {
    Lines(Box<Lines>),
    Xlsx(Box<XlsxWriter<PartFile>>),
    Parquet(Box<ParquetWriter<PartFile>>),
}

impl Encoder {
    #[inline]
    fn row(&mut self, values: &[Value]) -> Result<()> {
        match self {
            Self::Lines(lines) => lines.row(values),
            Self::Xlsx(writer) => writer.row(values),
            Self::Parquet(writer) => writer.row(values),
        }
    }

    fn finish(self) -> Result<PartFile> {
        match self {
            Self::Lines(lines) => lines.finish(),
            Self::Xlsx(writer) => writer.finish(),
            Self::Parquet(writer) => writer.finish(),
        }
    }
}

struct FileLoader {
    encoder: Encoder,
    table: Table,
    /// What its checkpoints are known by, if it keeps any.
    job: Option<String>,
    saved: Option<String>,
    has_uncommitted: bool,
    /// Rows were rolled back. They stay in the part until a later run cuts it at the checkpoint.
    is_spoiled: bool,
}

impl FileLoader {
    fn check_unspoiled(&self) -> Result<()> {
        if self.is_spoiled {
            Err(Error::fatal("a file cannot go on after a rollback"))
        } else {
            Ok(())
        }
    }
}

impl Loader for FileLoader {
    fn table(&self) -> &Table {
        &self.table
    }

    fn is_resumable(&self) -> bool {
        matches!(self.encoder, Encoder::Lines(_))
    }

    fn saved(&self) -> Option<&str> {
        self.saved.as_deref()
    }

    fn write(&mut self, rows: Rows<'_>) -> Result<Written> {
        self.has_uncommitted = true;
        let mut written = Written::default();
        for row in rows.iter() {
            match self.encoder.row(row.values) {
                Ok(()) => written.tally.created += 1,
                Err(cause) if cause.kind() == ErrorKind::Row => {
                    written.fail(Failure::new(row, None, cause))
                }
                Err(error) => return Err(error),
            }
        }
        Ok(written)
    }

    fn commit(&mut self, state: &str) -> Result<()> {
        self.check_unspoiled()?;
        if let (Encoder::Lines(lines), Some(job)) = (&mut self.encoder, &self.job) {
            lines.checkpoint(job, state)?;
        }
        self.has_uncommitted = false;
        Ok(())
    }

    fn rollback(&mut self) -> Result<()> {
        self.is_spoiled |= self.has_uncommitted;
        Ok(())
    }

    fn finish(mut self: Box<Self>, closing: Closing) -> Result<()> {
        match (closing, &mut self.encoder) {
            (Closing::Publish, _) => {
                self.check_unspoiled().and_then(|()| self.encoder.finish()?.finish())
            }
            (Closing::Discard, Encoder::Lines(lines)) => lines.discard(),
            (Closing::Discard | Closing::Suspend, _) => Ok(()),
        }
    }
}
