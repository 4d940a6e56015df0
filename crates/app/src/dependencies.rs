//! Whether the migrations that one requires have run.

use std::collections::HashMap;

use mig_core::{Error, Result, Text};
use mig_idmap::{IdMap, State};

use crate::{Definition, Project};

/// What one command has learned of the migrations that others require.
#[derive(Default)]
pub(crate) struct Requirements {
    /// Those that it has just run to their end.
    pub completed: Vec<Text>,
    /// How many rows the sources of others have, so that each is read once.
    totals: HashMap<Text, Option<u64>>,
}

impl Project {
    /// The migrations, each after all that it requires, however indirectly.
    pub(crate) fn with_dependencies<'a>(
        &'a self,
        selected: Vec<&'a Definition>,
    ) -> Vec<&'a Definition> {
        let mut all: Vec<&Definition> = Vec::new();
        for definition in selected {
            let mut needed = self.required_by(definition);
            needed.retain(|it| it.id != definition.id);
            for next in self.in_run_order(needed).into_iter().chain([definition]) {
                if !all.iter().any(|earlier| earlier.id == next.id) {
                    all.push(next);
                }
            }
        }
        all
    }

    /// Everything that a migration requires, however indirectly: itself too, if there is a cycle.
    pub(crate) fn required_by<'a>(&'a self, definition: &'a Definition) -> Vec<&'a Definition> {
        let (mut found, mut unvisited) = (Vec::<&Definition>::new(), vec![definition]);
        while let Some(next) = unvisited.pop() {
            for required in next.required.iter().filter_map(|(id, _)| self.definition(id).ok()) {
                if !found.iter().any(|it| it.id == required.id) {
                    found.push(required);
                    unvisited.push(required);
                }
            }
        }
        found
    }

    /// Refuses a migration unless each that it requires has run.
    pub(crate) fn check_requirements(
        &self,
        definition: &Definition,
        known: &mut Requirements,
    ) -> Result<()> {
        for (id, place) in
            definition.required.iter().filter(|(id, _)| !known.completed.contains(id))
        {
            if !self.has_run(id, &mut known.totals)? {
                let message = format!(
                    "Migration {} did not meet the requirements: `{id}` has not run to its end",
                    definition.id
                );
                let hint = "import it first, or use --execute-dependencies, or --force to go on without it";
                return Err(Error::fatal(message).with_hint(hint).at(place));
            }
        }
        Ok(())
    }

    /// As in Drupal, a migration has run when its map has as many rows as its source.
    fn has_run(&self, id: &str, totals: &mut HashMap<Text, Option<u64>>) -> Result<bool> {
        let (mut processed, mut imported_before) = (0, false);
        if let Some(db) = &mut self.database.connect_if_exists()?
            && let Some(map) = IdMap::open(&mut **db, &self.prefix, id)?
        {
            let db = &mut **db;
            imported_before = State::open(db, &self.prefix, id)?.last_imported(db)?.is_some();
            let (counts, (_, without_map_row)) = (map.counts(db)?, map.count_messages(db)?);
            // Before the first import, the rows that wait for an update are all stubs.
            processed = counts.rows + without_map_row
                - if imported_before { 0 } else { counts.needing_update };
        }
        let count = || self.count(self.definition(id).ok()?).ok().flatten();
        let total = totals.entry(id.into()).or_insert_with(count);
        Ok(total.map_or(imported_before, |total| total <= processed))
    }
}
