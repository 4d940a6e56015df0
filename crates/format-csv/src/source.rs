//! The source `csv`.

use std::sync::Arc;

use mig_core::{
    Build, Column, Emitter, Error, Fetcher, Field, Meter, Origin, Reader, Result, Schema, Source,
    Text, Type, Value,
};

use crate::header::Columns;
use crate::options::{Layout, Options};
use crate::{CsvReader, Dialect};

pub(crate) fn build(options: Options, build: &mut Build<'_>) -> Result<Box<dyn Source>> {
    Ok(Box::new(CsvSource {
        dialect: options.dialect(build)?,
        layout: options.layout(build)?,
        fetcher: mig_fetch_file::fetcher_for_source("file", build)?,
        path: options.path,
    }))
}

struct CsvSource {
    path: String,
    fetcher: Box<dyn Fetcher>,
    dialect: Dialect,
    layout: Layout,
}

impl CsvSource {
    fn rows(&self) -> Result<Rows> {
        let fetched = self.fetcher.fetch(&self.path)?;
        let meter = fetched.meter.clone();
        let mut reader = CsvReader::new(fetched, self.dialect)?;
        let columns = self.layout.read_columns(&mut reader)?;
        Ok(Rows { reader, meter, columns, record_number: self.layout.record_number.clone() })
    }
}

impl Source for CsvSource {
    fn key(&self) -> Vec<Column> {
        let column = |id: &Text| {
            let is_number = Some(id) == self.layout.record_number.as_ref();
            Column::new(id.clone(), if is_number { Type::BIGINT } else { Type::Text(Some(255)) })
        };
        self.layout.ids.iter().map(|id| column(id).required()).collect()
    }

    fn open(&self) -> Result<Box<dyn Reader>> {
        Ok(Box::new(self.rows()?))
    }

    fn check(&self) -> Result<()> {
        self.fetcher.check(&self.path)
    }

    fn fields(&self) -> Result<Vec<Field>> {
        let Rows { columns, record_number, .. } = self.rows()?;
        let number = record_number.map(|name| Field { name, label: "Record number".into() });
        Ok(columns.fields.into_values().chain(number).collect())
    }

    fn count(&self) -> Result<u64> {
        let mut reader = self.rows()?.reader;
        let mut count = 0;
        while reader.next_filled()?.is_some() {
            count += 1;
        }
        Ok(count)
    }
}

struct Rows {
    reader: CsvReader,
    meter: Meter,
    columns: Columns,
    record_number: Option<Text>,
}

impl Reader for Rows {
    fn schema(&self) -> Arc<Schema> {
        let text = |field: &Field| Column::new(field.name.clone(), Type::Text(None));
        let number = self.record_number.clone().map(|name| Column::new(name, Type::BIGINT));
        let columns = self.columns.fields.values().map(text).chain(number).collect();
        Arc::new(Schema { columns, loose_names: true })
    }

    fn read(self: Box<Self>, out: &mut Emitter<'_>) -> Result<()> {
        let Self { mut reader, meter, columns, record_number } = *self;
        out.start(Origin { name: reader.name().into(), unit: "line" })?;
        out.estimate_with(move || meter.share());
        let positions: Vec<_> = columns.fields.into_keys().collect();
        let width = columns.width.unwrap_or(usize::MAX);
        let mut number = 0;
        while let Some(record) = reader.next_filled()? {
            number += 1;
            let cell = |&at| record.cell(at).map_or(Value::Null, |cell| (*cell.text()).into());
            let numbered = record_number.is_some().then_some(Value::Int(number));
            let values = positions.iter().map(cell).chain(numbered);
            if record.cells().len() > width && record.filled_width() > width {
                out.bad_row(record.line, values, too_wide(record.filled_width(), width))?;
            } else {
                out.row(record.line, values)?;
            }
        }
        Ok(())
    }
}

fn too_wide(cells: usize, width: usize) -> Error {
    Error::row(format!("the row has {cells} cells but the header has {width}"))
        .with_hint("a cell that holds the delimiter must stand in quotes")
}
