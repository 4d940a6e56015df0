//! The first pass of `--sync`: which ids the source has now.

use std::sync::Arc;

use mig_core::{
    Destination, Ending, Error, Plan, Result, Row, Rows, Schema, Tally, Writer, Written,
};
use mig_idmap::IdSet;
use parking_lot::Mutex;

use crate::identify::Key;
use crate::{Migration, Removal};

#[derive(Default)]
struct Findings {
    ids: IdSet,
    rows: u64,
    /// The first row that could not be read or has no id.
    unreadable: Option<String>,
    complete: bool,
}

/// Reads a source for its ids alone.
#[derive(Clone)]
pub struct Survey {
    migration: Arc<Migration>,
    findings: Arc<Mutex<Findings>>,
}

impl Survey {
    /// A survey of `migration`, and the plan that carries it out.
    pub fn plan(migration: Arc<Migration>) -> (Self, Plan) {
        let mut plan = Plan::new(format!("{} (reading ids)", migration.id));
        let source = plan.source(migration.source.clone());
        let survey = Self { migration, findings: Arc::default() };
        plan.destination(source, survey.clone());
        (survey, plan)
    }

    /// The rows that have gone from the source, or why its silence about a row proves nothing.
    pub fn vanished(self) -> Result<Removal> {
        let Findings { ids, rows, unreadable, complete } =
            std::mem::take(&mut *self.findings.lock());
        let refusal =
            |why: String| format!("--sync deletes nothing of `{}`: {why}", self.migration.id);
        match unreadable {
            _ if !complete => {
                Err(Error::fatal(refusal("the source was not read to its end".into())))
            }
            Some(row) => {
                Err(Error::fatal(refusal(row)).with_hint("mend that row, or leave out --sync"))
            }
            None if rows == 0 => Err(Error::config(refusal("the source is empty".into()))
                .with_hint("if all its rows are meant to go, roll it back")),
            None => Ok(Removal { keep: Some(Arc::new(Mutex::new(ids))), only: None }),
        }
    }
}

struct Surveyor {
    key: Key,
    findings: Findings,
    result: Arc<Mutex<Findings>>,
}

impl Destination for Survey {
    fn open(self: Box<Self>, schema: &Arc<Schema>) -> Result<Box<dyn Writer>> {
        let key = Key::new(&self.migration, schema)?;
        Ok(Box::new(Surveyor { key, findings: Findings::default(), result: self.findings }))
    }
}

impl Writer for Surveyor {
    fn write(&mut self, rows: Rows<'_>) -> Result<Written> {
        for row in rows.iter() {
            self.findings.ids.insert(self.key.hash(row.values)?)?;
            self.findings.rows += 1;
        }
        Ok(Tally { unchanged: rows.len() as u64, ..Tally::default() }.into())
    }

    fn reject(&mut self, row: Row<'_>, cause: Error) -> Result<Written> {
        self.findings.unreadable.get_or_insert_with(|| format!("{}: {cause}", row.position));
        Ok(Tally { skipped: 1, ..Tally::default() }.into())
    }

    fn finish(self: Box<Self>, ending: Ending) -> Result<()> {
        let findings = Findings { complete: ending == Ending::Complete, ..self.findings };
        *self.result.lock() = findings;
        Ok(())
    }
}
