//! A file as a destination. A file cannot be changed by key, so its rows live in a table beside the
//! id map, and the file is written afresh from there at the end of each run.

use mig_core::{Batch, Emitter, Error, Result, Value};
use mig_sql::{Closing, Connection, Endpoint, Load, Loader, Mode, Table, TableName};
use xxhash_rust::xxh3::xxh3_64;

/// The table that holds the rows of the file with this connection key.
pub(crate) fn mirror(key: &str) -> TableName {
    format!("mig_rows_{:016x}", xxh3_64(key.as_bytes())).as_str().into()
}

/// Makes the table, or gives it the columns that it lacks. A file that holds other rows is refused.
pub(crate) fn ensure(
    db: &mut dyn Connection,
    file: &dyn Endpoint,
    wanted: &Table,
) -> Result<Table> {
    if db.describe(&wanted.name)?.is_none() && file.place(&wanted.name)?.is_some() {
        let error = Error::config(format!("{file} exists, and no migration wrote it"));
        return Err(error.with_hint("move it away, or name another file"));
    }
    let table = db.ensure_table(wanted)?;
    for column in wanted.columns.iter().filter(|it| table.column(&it.name).is_none()) {
        db.add_column(&wanted.name, column)?;
    }
    db.require_table(&wanted.name)
}

pub(crate) fn write(
    db: &mut dyn Connection,
    file: &dyn Endpoint,
    mirror: &TableName,
) -> Result<()> {
    let Some(table) = db.describe(mirror)? else { return Ok(()) };
    let mut loader =
        file.load(&Load { table: table.clone(), mode: Mode::Replace, ..Load::default() })?;
    let written = fill(db, file, &table, &mut *loader);
    written.clone().and(loader.finish(if written.is_ok() {
        Closing::Publish
    } else {
        Closing::Discard
    }))
}

fn fill(
    db: &mut dyn Connection,
    file: &dyn Endpoint,
    table: &Table,
    loader: &mut dyn Loader,
) -> Result<()> {
    let (dialect, columns) = (db.dialect(), loader.table().columns.clone());
    let (list, name) = (dialect.select_list(&table.columns), dialect.table(&table.name));
    let sql = format!("SELECT {list} FROM {name} ORDER BY {}", dialect.list(&table.primary_key));
    loader.begin()?;
    let mut send = |batch: Batch| {
        loader.write(batch.rows())?.failures.pop().map_or(Ok(()), |it| Err(it.error))
    };
    let mut out = Emitter::new(table.schema().into(), &mut send);
    db.scan(&sql, &table.columns, &mut |row| {
        row.iter_mut().zip(&columns).try_for_each(|(value, column)| file.fit(value, column))?;
        out.row(out.emitted() + 1, row.iter_mut().map(Value::take))
    })?;
    out.flush()?;
    drop(out);
    loader.commit("{}")
}
