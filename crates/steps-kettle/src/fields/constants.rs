//! Values that the file itself holds.

use std::time::Duration;

use mig_core::{ErrorKind, Result, Value};
use mig_kettle::{Field, FieldSpec, Fields, Kind, Opened, Row, Site, Step, options};

options! {
    pub struct Fixed {
        /// Field
        field: FieldSpec = "",
        /// Value
        value: String = "nullif",
        /// The empty string
        is_empty: bool = "set_empty_string",
    }

    pub struct Constant {
        /// Fields
        fields: Vec<Fixed> = "fields/field",
    }

    pub struct RowGenerator {
        /// Rows
        limit: u64 = "limit" new "10",
        /// Fields
        fields: Vec<Fixed> = "fields/field",
        /// Never stop
        is_endless: bool = "never_ending",
        /// Milliseconds between rows
        interval: u64 = "interval_in_ms" new "5000",
        /// Field for the time of the row
        time: String = "row_time_field",
        /// Field for that of the row before
        last_time: String = "last_time_field",
    }

    pub struct Column {
        /// Field
        field: FieldSpec = "",
        /// The empty string
        is_empty: bool = "set_empty_string",
        /// Null if
        null_if: String = "field_null_if",
    }

    pub struct Line {
        /// Values
        items: Vec<String> = "item",
    }

    pub struct DataGrid {
        /// Fields
        columns: Vec<Column> = "fields/field",
        /// Rows
        lines: Vec<Line> = "data/line",
    }
}

/// A step that adds the same values to each row.
pub fn append(site: &Site, fields: Vec<Field>, values: Row) -> Result<Opened> {
    Opened::map(site.input.with(fields), move |row| {
        row.extend_from_slice(&values);
        Ok(())
    })
}

fn constants(site: &Site, all: &[Fixed]) -> Result<(Vec<Field>, Row)> {
    let value = |fixed: &Fixed| match fixed.value.as_str() {
        _ if fixed.is_empty => Ok("".into()),
        "" => Ok(Value::Null),
        text => site
            .format(&fixed.field.field())
            .read(text)
            .map_err(|error| error.with_kind(ErrorKind::Config)),
    };
    Ok((
        all.iter().map(|it| it.field.field()).collect(),
        all.iter().map(value).collect::<Result<_>>()?,
    ))
}

impl Step for Constant {
    fn open(&self, site: &Site) -> Result<Opened> {
        let (fields, values) = constants(site, &self.fields)?;
        append(site, fields, values)
    }
}

impl Step for RowGenerator {
    fn open(&self, site: &Site) -> Result<Opened> {
        let ((fields, values), limit) = (constants(site, &self.fields)?, self.limit);
        if !self.is_endless {
            return Opened::source(fields.into_iter().collect(), move |out| {
                (0..limit).try_for_each(|_| out.emit(values.iter().cloned()))
            });
        }
        let mut times = Fields::default();
        let wanted = [&self.time, &self.last_time].map(|name| times.add(name, Kind::Date));
        let (run, interval, mut last) =
            (site.run.clone(), Duration::from_millis(self.interval), Value::Null);
        Opened::source(times.with(fields), move |out| {
            loop {
                let now = Value::Timestamp(run.host.now());
                let times =
                    [now.clone(), std::mem::replace(&mut last, now)].into_iter().zip(wanted);
                out.emit(times.filter(|it| it.1).map(|it| it.0).chain(values.iter().cloned()))?;
                out.flush()?;
                run.sleep(interval)?;
            }
        })
    }
}

impl Step for DataGrid {
    fn open(&self, site: &Site) -> Result<Opened> {
        let fields: Fields = self.columns.iter().map(|column| column.field.field()).collect();
        let (formats, grid) = (site.formats(&fields), self.clone());
        Opened::source(fields, move |out| {
            for (number, line) in (1..).zip(&grid.lines) {
                let cells = grid.columns.iter().zip(&formats).zip(&line.items);
                let values = cells.map(|((column, format), text)| match text {
                    _ if column.is_empty => Ok("".into()),
                    _ if *text == column.null_if => Ok(Value::Null),
                    _ => format.read(text),
                });
                match values.collect::<Result<Row>>() {
                    Ok(row) => out.emit(row)?,
                    Err(error) => out.reject_nth(number, &[], error)?,
                }
            }
            Ok(())
        })
    }
}
