//! Files as sources and destinations, through the endpoint that a copy uses.

mod reading;
mod writing;

use std::path::Path;
use std::sync::Arc;

use mig_core::{Batch, Emitter, Registry, Result, Type, Value};
use mig_sql::{Endpoint, Scan, Table};

fn open(folder: impl AsRef<Path>, name: &str) -> Result<Arc<dyn Endpoint>> {
    let location = folder.as_ref().join(name);
    mig_driver_file::open(location.to_str().unwrap(), &Registry::default()).unwrap()
}

/// The file's columns, with `types` if there are any and else with those that its rows call for.
fn describe(file: &dyn Endpoint, types: &[Type]) -> Result<Table> {
    let untyped = if types.is_empty() { None } else { file.untyped_table(&"t".into())? };
    let Some(mut table) = untyped else { return Ok(file.describe(&"t".into())?.unwrap()) };
    table.columns.iter_mut().zip(types).for_each(|(column, ty)| column.ty = ty.clone());
    Ok(table)
}

fn rows(file: &dyn Endpoint, table: &Table) -> Result<Vec<Result<Vec<Value>>>> {
    let reader = file.read(&Scan { table: table.clone(), ..Scan::default() })?;
    let mut rows = Vec::new();
    let mut keep = |batch: Batch| {
        let row = |row: mig_core::Row<'_>| row.fault.cloned().map_or(Ok(row.values.to_vec()), Err);
        rows.extend(batch.rows().iter().map(row));
        Ok(())
    };
    let mut out = Emitter::new(reader.schema(), &mut keep);
    reader.read(&mut out)?;
    out.flush()?;
    drop(out);
    Ok(rows)
}
