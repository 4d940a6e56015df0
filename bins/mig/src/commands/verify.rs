use std::sync::Arc;

use mig_app::{Discrepancy, Problem, Selection};
use mig_cli::{Exit, count};
use mig_core::{Ending, Error, Result, Text, Value};
use parking_lot::Mutex;

use super::Context;
use crate::listing::{Format, Heading, Listing};

const HEADINGS: [Heading; 8] = [
    ("source_ids", "Source ID"),
    ("destination_ids", "Destination ID"),
    ("migration", "Migration"),
    ("problem", "Problem"),
    ("property", "Property"),
    ("expected", "Expected"),
    ("found", "Found"),
    ("reason", "Reason"),
];
const KINDS: [&str; 4] = ["missing", "extra", "failed", "differing"];

/// The lines so far, and how many rows of the current migration have each kind of problem.
struct Report {
    listing: Listing<'static>,
    counts: [u64; KINDS.len()],
    is_brief: bool,
}

impl Report {
    fn add(&mut self, migration: &Text, row: Discrepancy) -> Result<()> {
        let reason = |why: &str| vec![[Value::Null, Value::Null, Value::Null, why.into()]];
        let shown = |mut value: Value| {
            value.conceal();
            if self.is_brief { value.brief().into() } else { value }
        };
        let (kind, details) = match row.problem {
            Problem::Missing(why) => (0, reason(why)),
            Problem::Extra(why) => (1, reason(why)),
            Problem::Failed(why) => (2, reason(&why)),
            Problem::Differs(all) => {
                let lines = all.into_iter().map(|it| {
                    [it.property.into(), shown(it.expected), shown(it.found), Value::Null]
                });
                (3, lines.collect())
            }
        };
        self.counts[kind] += 1;
        let start = [&*row.source_id, &row.destination_id, migration, KINDS[kind]].map(Value::from);
        details.into_iter().try_for_each(|rest| self.listing.add([start.clone(), rest].concat()))
    }
}

impl Context {
    pub(super) fn verify(&self, selection: &Selection) -> Result<Exit> {
        let (listing, is_brief) =
            (Listing::new(self.format, &HEADINGS), self.format == Format::Table);
        let report = Arc::new(Mutex::new(Report { listing, counts: [0; _], is_brief }));
        let (mut exits, mut summaries) = (Vec::new(), Vec::new());
        for definition in self.project.select(selection)? {
            let (id, shared) = (definition.id.clone(), report.clone());
            let show = move |row| shared.lock().add(&id, row);
            let ran = self.project.verify(&definition.id, show);
            let counts = std::mem::take(&mut report.lock().counts);
            match ran {
                Ok(ran) if ran.ending == Ending::Complete => {
                    let kinds =
                        counts.iter().zip(KINDS).map(|(number, kind)| format!("{number} {kind}"));
                    let (read, kinds) =
                        (count(ran.tally.total(), "source row"), Vec::from_iter(kinds));
                    summaries.push(format!("{}: {read}; {}", definition.id, kinds.join(", ")));
                    exits.push(Exit::of(counts == [0; _]));
                }
                Ok(ran) => {
                    let stopped =
                        || Error::fatal(format!("`{}` was not verified to its end", definition.id));
                    exits.push(self.show_errors(&[ran.error.unwrap_or_else(stopped)]));
                }
                Err(errors) => exits.push(self.show_errors(&errors)),
            }
        }
        let report = Arc::into_inner(report).expect("every run has ended");
        report.into_inner().listing.finish()?;
        summaries.into_iter().for_each(|line| self.say(line));
        Ok(Exit::of_all(exits))
    }
}
