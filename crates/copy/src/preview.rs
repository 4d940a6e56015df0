//! What a copy would do, with nothing written.

use mig_core::{Error, ErrorKind, Result, Value};
use mig_sql::{Endpoint, KeyRange, Scan, TableColumn};

use crate::Copier;
use crate::plan::Task;
use crate::prepare::Fitter;

/// What a copy would do to one table.
#[derive(Debug, Clone)]
pub struct Preview {
    /// Its name in the target.
    pub table: String,
    /// Where each column goes.
    pub columns: Vec<ColumnMapping>,
    /// The statements that would make it, if it is not there.
    pub statements: Vec<String>,
    /// The first rows as they would be written, each with the reason if it would be rejected.
    pub rows: Vec<(Vec<Value>, Option<Error>)>,
    /// What the new table would lack.
    pub left_behind: Vec<String>,
}

/// A column on both sides.
#[derive(Debug, Clone)]
pub struct ColumnMapping {
    /// Its name in the source.
    pub source: String,
    /// Its type there.
    pub source_type: String,
    /// Its name in the target.
    pub target: String,
    /// Its type there.
    pub target_type: String,
}

impl Copier {
    /// Shows each table with up to `rows` of its rows.
    pub fn preview(&self, rows: u64, mut each: impl FnMut(Preview) -> Result<()>) -> Result<()> {
        self.plan(false)?.tasks.iter().try_for_each(|task| each(self.preview_table(task, rows)?))
    }

    fn preview_table(&self, task: &Task, limit: u64) -> Result<Preview> {
        let design = self.target.design(&task.load)?;
        let is_new = !design.statements.is_empty();
        let mapping = |(from, to): (&TableColumn, &TableColumn)| ColumnMapping {
            source: from.name.to_string(),
            source_type: declared(self.source.as_ref(), from),
            target: to.name.to_string(),
            target_type: match self.target.dialect().filter(|_| is_new) {
                Some(dialect) => {
                    dialect.column_type(to, design.table.primary_key.contains(&to.name))
                }
                None => declared(self.target.as_ref(), to),
            },
        };
        let columns =
            task.scan.table.columns.iter().zip(&design.table.columns).map(mapping).collect();
        let rows = if limit == 0 {
            Vec::new()
        } else {
            self.first_rows(task, &design.table.columns, limit)?
        };
        let left_behind = if is_new { task.left_behind.clone() } else { Vec::new() };
        Ok(Preview {
            table: task.name.clone(),
            columns,
            statements: design.statements,
            rows,
            left_behind,
        })
    }

    fn first_rows(
        &self,
        task: &Task,
        columns: &[TableColumn],
        limit: u64,
    ) -> Result<Vec<(Vec<Value>, Option<Error>)>> {
        let range = self.source.range_key(&task.from).map(|column| KeyRange {
            column,
            after: None,
            through: None,
        });
        let reader = self.source.read(&Scan { range, limit: Some(limit), ..task.scan.clone() })?;
        let (fitter, mut rows) = (Fitter::new(self, task, columns), Vec::new());
        let read = self.engine.read_all(reader, true, |mut batch| {
            fitter.fit_batch(&mut batch);
            let wanted = batch.rows().iter().take(limit as usize - rows.len());
            rows.extend(wanted.map(|row| (row.values.to_vec(), row.fault.cloned())));
            if rows.len() as u64 == limit { Err(Error::stopped()) } else { Ok(()) }
        });
        match read {
            Err(error) if error.kind() != ErrorKind::Stopped => Err(error),
            _ => Ok(rows),
        }
    }
}

/// A column's type in its store's own words, where it has any.
fn declared(store: &dyn Endpoint, column: &TableColumn) -> String {
    let own = column.declaration_in(store.engine()).filter(|declared| !declared.is_empty());
    own.map_or_else(|| column.ty.to_string(), String::from)
}
