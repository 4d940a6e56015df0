//! An entity in memory: its revisions, each as it is now and as the database has it.

use std::sync::Arc;

use mig_core::{Text, Value};

use crate::site::{Bundle, Field, Kind};

/// The values of one language. The original language also holds those that are not translated.
#[derive(Clone, PartialEq)]
pub(crate) struct Translation {
    /// What the shared tables hold.
    pub cells: Vec<Value>,
    /// The items of each of the bundle's other fields.
    pub lists: Vec<Vec<Value>>,
}

#[derive(Clone)]
pub(crate) struct Revision {
    pub bundle: Arc<Bundle>,
    /// The original comes first.
    pub translations: Vec<Translation>,
}

impl PartialEq for Revision {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.bundle, &other.bundle) && self.translations == other.translations
    }
}

impl Revision {
    pub(crate) fn kind(&self) -> &Kind {
        &self.bundle.kind
    }

    /// A cell as translation number `at` sees it.
    #[inline]
    pub(crate) fn cell(&self, at: usize, cell: usize) -> &Value {
        &self.translations[if self.bundle.translated[cell] { at } else { 0 }].cells[cell]
    }

    /// Sets a cell, if the entity type has it.
    pub(crate) fn set_cell(&mut self, at: usize, cell: Option<usize>, value: impl Into<Value>) {
        if let Some(cell) = cell {
            self.translations[if self.bundle.translated[cell] { at } else { 0 }].cells[cell] =
                value.into();
        }
    }

    /// The entity's id; 0 until it has one.
    pub(crate) fn id(&self) -> i64 {
        self.cell(0, self.kind().keys.id).as_int().unwrap_or(0)
    }

    /// The revision's id, or the entity's if its type has no revisions.
    pub(crate) fn revision_id(&self) -> i64 {
        let keys = &self.kind().keys;
        self.cell(0, keys.revision.unwrap_or(keys.id)).as_int().unwrap_or(0)
    }

    pub(crate) fn langcode(&self, at: usize) -> &str {
        self.kind().keys.langcode.and_then(|cell| self.cell(at, cell).as_str()).unwrap_or("und")
    }

    pub(crate) fn translation(&self, langcode: &str) -> Option<usize> {
        (0..self.translations.len()).find(|at| self.langcode(*at) == langcode)
    }

    /// A field's items, flat. A field that the bundle lacks has none.
    pub(crate) fn items(&self, at: usize, field: &Field) -> &[Value] {
        let Some(instance) = &self.bundle.instances[field.index] else { return &[] };
        let translation = &self.translations[if instance.is_translatable { at } else { 0 }];
        match (instance.list, field.cell()) {
            (Some(list), _) => &translation.lists[list],
            (None, first) => {
                let cells = &translation.cells[first.unwrap_or(0)..][..field.parts.len()];
                if cells.iter().all(Value::is_null) { &[] } else { cells }
            }
        }
    }

    /// Replaces a field's items with those in `items`, which is left empty.
    pub(crate) fn set_items(&mut self, at: usize, field: &Field, items: &mut Vec<Value>) {
        let Some(instance) = &self.bundle.instances[field.index] else { return items.clear() };
        let translation = &mut self.translations[if instance.is_translatable { at } else { 0 }];
        match (instance.list, field.cell()) {
            (Some(list), _) => {
                translation.lists[list].clear();
                translation.lists[list].reserve_exact(items.len());
                translation.lists[list].append(items);
            }
            (None, first) => {
                let mut values = items.drain(..);
                translation.cells[first.unwrap_or(0)..][..field.parts.len()]
                    .fill_with(|| values.next().unwrap_or_default());
            }
        }
    }

    /// Each of a field's items in each language that has its own.
    pub(crate) fn all_items<'a>(&'a self, field: &'a Field) -> impl Iterator<Item = &'a [Value]> {
        self.owners(field).flat_map(|at| self.items(at, field).chunks(field.parts.len()))
    }

    /// The translations that have items of their own in a field.
    pub(crate) fn owners(&self, field: &Field) -> std::ops::Range<usize> {
        let instance = self.bundle.instances[field.index].as_ref();
        0..instance.map_or(0, |it| if it.is_translatable { self.translations.len() } else { 1 })
    }

    /// The main value of a field's first item, or null.
    pub(crate) fn get(&self, at: usize, name: &str) -> &Value {
        let first =
            self.kind().fields.get(name).and_then(|field| self.items(at, field).get(field.main));
        first.unwrap_or(&Value::Null)
    }

    /// One property of a field's first item, or null.
    pub(crate) fn part(&self, at: usize, name: &str, part: &str) -> &Value {
        let first = self
            .kind()
            .fields
            .get(name)
            .and_then(|field| self.items(at, field).get(field.part(part)?));
        first.unwrap_or(&Value::Null)
    }

    /// The same as [`Revision::get`] for the original language, as text.
    pub(crate) fn text(&self, name: &str) -> &str {
        self.get(0, name).as_str().unwrap_or_default()
    }

    /// The same, as a number.
    pub(crate) fn number(&self, name: &str) -> i64 {
        mig_php::to_int(self.get(0, name))
    }

    /// Sets a base field of one property to a value that its column is known to hold.
    pub(crate) fn put(&mut self, at: usize, name: &str, value: impl Into<Value>) {
        self.set_cell(at, self.kind().fields.get(name).and_then(Field::cell), value);
    }
}

/// One revision of an entity.
pub(crate) struct Version {
    pub now: Revision,
    /// None if it is not written yet.
    pub stored: Option<Revision>,
}

impl Version {
    pub(crate) fn is_changed(&self) -> bool {
        self.stored.as_ref() != Some(&self.now)
    }
}

/// What one save said of the fields that Drupal computes, which are stored as other entities.
#[derive(Clone, Default)]
pub(crate) struct Computed {
    /// The item of `path`.
    pub path: Value,
    /// The value of `moderation_state`.
    pub state: Option<Text>,
    /// Whether it was set to null, and so follows from the status.
    pub is_state_unset: bool,
    pub is_default: bool,
    /// The revision that was saved.
    pub revision_id: i64,
    /// The revision that it was made from, if any.
    pub based_on: Option<i64>,
    pub langcode: Text,
    /// Whether the translation was not saved but removed.
    pub is_removal: bool,
}

pub(crate) struct Entity {
    /// The revisions that were read or added.
    pub versions: Vec<Version>,
    /// The index of the default one.
    pub current: usize,
    /// The index of the one that the database has for the default, unless the entity is new.
    pub stored: Option<usize>,
    pub computed: Vec<Computed>,
    /// Whether it was saved in this batch.
    pub is_saved: bool,
    /// The translation that was saved last.
    pub last_saved: usize,
}

impl Entity {
    /// The default revision.
    pub(crate) fn now(&self) -> &Revision {
        &self.versions[self.current].now
    }

    /// The default revision as the database has it.
    pub(crate) fn before(&self) -> Option<&Revision> {
        self.versions[self.stored?].stored.as_ref()
    }

    pub(crate) fn version(&self, revision_id: i64) -> Option<usize> {
        self.versions.iter().rposition(|it| it.now.revision_id() == revision_id)
    }

    /// Whether there is anything to write.
    pub(crate) fn is_changed(&self) -> bool {
        self.stored != Some(self.current) || self.changed_versions().next().is_some()
    }

    pub(crate) fn changed_versions(&self) -> impl Iterator<Item = &Version> + Clone {
        self.versions.iter().filter(|version| version.is_changed())
    }
}
