//! Which migrations, and which of their rows, a command is about.

use mig_core::{Error, Result, Value};
use mig_engine::Event;
use mig_idmap::IdHash;
use mig_spec_drupal::run_order;

use crate::{Definition, Project};

/// Migrations by id, group and tag. One must meet each kind of condition that is given.
#[derive(Debug, Clone, Default)]
pub struct Selection {
    /// Any of these ids. They run in this order.
    pub ids: Vec<String>,
    /// Any of these groups.
    pub groups: Vec<String>,
    /// Any of these tags.
    pub tags: Vec<String>,
}

impl Selection {
    /// Every migration.
    pub fn all() -> Self {
        Self::default()
    }
}

/// Source ids, each as its parts joined by a delimiter.
#[derive(Debug, Clone)]
pub struct IdList {
    /// The ids.
    pub ids: Vec<String>,
    /// What is between the parts of an id; usually `:`.
    pub delimiter: String,
}

impl IdList {
    /// The hashes of ids of this many parts. An id of one part may itself hold the delimiter.
    pub(crate) fn hashes(&self, parts: usize) -> Result<Vec<IdHash>> {
        let hash = |id: &String| {
            let values: Vec<Value> =
                id.trim().splitn(parts, &self.delimiter).map(Value::from).collect();
            if values.len() < parts {
                let message = format!(
                    "--idlist: `{id}` needs {parts} parts, with `{}` between them",
                    self.delimiter
                );
                return Err(Error::config(message));
            }
            IdHash::of(&values)
        };
        let mut hashes = self.ids.iter().map(hash).collect::<Result<Vec<_>>>()?;
        hashes.sort_unstable();
        hashes.dedup();
        Ok(hashes)
    }
}

impl Project {
    /// The selected migrations: as named, or else in the order that their dependencies give.
    pub fn select(&self, selection: &Selection) -> Result<Vec<&Definition>> {
        let Selection { ids, groups, tags } = selection;
        let mut selected: Vec<&Definition> = Vec::new();
        for definition in ids.iter().map(|id| self.definition(id)) {
            let definition = definition?;
            if !selected.iter().any(|earlier| earlier.id == definition.id) {
                selected.push(definition);
            }
        }
        if ids.is_empty() {
            selected = self.definitions().collect();
        }
        let names =
            |wanted: &[String], name: &str| wanted.iter().any(|it| it.eq_ignore_ascii_case(name));
        selected.retain(|it| groups.is_empty() || names(groups, &it.group));
        selected.retain(|it| tags.is_empty() || it.tags.iter().any(|tag| names(tags, tag)));
        if selected.is_empty() {
            let hint = "check -C, --group and --tag";
            self.engine.emit(Event::Warning(&Error::config("No migrations found").with_hint(hint)));
        }
        Ok(if ids.is_empty() { self.in_run_order(selected) } else { selected })
    }

    pub(crate) fn in_run_order<'a>(&self, definitions: Vec<&'a Definition>) -> Vec<&'a Definition> {
        run_order(definitions, |it| {
            self.lowered(it).lookups.iter().map(|(id, _)| id.clone()).collect()
        })
    }
}
