//! A revision while one row changes it. Nothing of it is seen by others until it is saved.

use std::sync::Arc;

use mig_core::{Error, Map, Result, Text, Value};
use mig_php::{array, to_text};
use mig_sql::Dialect;

use crate::entity::{Computed, Revision};
use crate::items;
use crate::site::{Bundle, Dig, Field};

pub(crate) struct Draft {
    pub revision: Revision,
    /// The translation that is being changed.
    pub at: usize,
    /// The id of the revision that it was copied from, unless the entity is new.
    pub based_on: Option<i64>,
    pub is_new_revision: bool,
    /// Whether it is, or becomes, the default revision.
    pub is_default: bool,
    pub computed: Computed,
    /// Whether every translation that it changes gets the time of change of this one.
    pub shares_time: bool,
    /// Each field, by index, and translation that holds a paragraph which has changed.
    pub held_changes: Vec<(usize, usize)>,
}

impl Draft {
    /// A new entity with the bundle's default values.
    pub(crate) fn new(bundle: Arc<Bundle>, now: i64) -> Self {
        let revision = Revision { translations: vec![bundle.template.clone()], bundle };
        let mut draft = Self { based_on: None, is_new_revision: true, ..Self::of(revision, true) };
        draft.stamp(now);
        draft
    }

    /// A change to a revision that exists.
    pub(crate) fn of(revision: Revision, is_default: bool) -> Self {
        let based_on = Some(revision.revision_id());
        Self {
            revision,
            at: 0,
            based_on,
            is_new_revision: false,
            is_default,
            computed: Computed::default(),
            shares_time: false,
            held_changes: Vec::new(),
        }
    }

    /// The same, as a further revision, which has no id yet.
    pub(crate) fn into_new_revision(mut self, is_default: bool) -> Self {
        self.revision.set_cell(0, self.revision.kind().keys.revision, Value::Null);
        Self { is_new_revision: true, is_default, ..self }
    }

    fn stamp(&mut self, now: i64) {
        let Revision { bundle, translations } = &mut self.revision;
        bundle.stamped.iter().for_each(|cell| translations[self.at].cells[*cell] = now.into());
    }

    /// Turns to a translation, and says whether it had to be added.
    pub(crate) fn translate(&mut self, langcode: &str, now: i64) -> bool {
        if let Some(at) = self.revision.translation(langcode) {
            self.at = at;
            return false;
        }
        let bundle = self.revision.bundle.clone();
        self.at = self.revision.translations.len();
        self.revision.translations.push(bundle.template.clone());
        self.revision.set_cell(self.at, bundle.kind.keys.langcode, langcode);
        self.revision.set_cell(self.at, bundle.kind.keys.default_langcode, 0);
        self.stamp(now);
        true
    }

    /// Moves it to another bundle, whose fields keep what they can.
    pub(crate) fn rebundle(&mut self, bundle: &Arc<Bundle>) {
        let old = self.revision.clone();
        self.revision.bundle = bundle.clone();
        self.revision
            .translations
            .iter_mut()
            .for_each(|it| it.lists.clone_from(&bundle.template.lists));
        for (field, _) in old.bundle.fields() {
            for at in self.revision.owners(field) {
                self.revision.set_items(at, field, &mut old.items(at, field).to_vec());
            }
        }
        self.revision.set_cell(0, bundle.kind.keys.bundle, bundle.name.clone());
    }

    /// Sets a field to what a pipeline gave for it. `buffer` is empty before and after.
    pub(crate) fn set(
        &mut self,
        dialect: &dyn Dialect,
        field: &Field,
        value: Value,
        buffer: &mut Vec<Value>,
    ) -> Result<()> {
        if self.revision.bundle.instances[field.index].is_some() {
            items::append(dialect, field, value, buffer).inspect_err(|_| buffer.clear())?;
            self.revision.set_items(self.at, field, buffer);
        }
        Ok(())
    }

    /// Sets fields by name. As in Drupal, a name that is no field is passed over.
    pub(crate) fn set_all<N: AsRef<str>>(
        &mut self,
        dialect: &dyn Dialect,
        values: impl IntoIterator<Item = (N, Value)>,
    ) -> Result<()> {
        let bundle = self.revision.bundle.clone();
        for (name, value) in values {
            match bundle.kind.fields.get(name.as_ref()) {
                Some(field) => self.set(dialect, field, value, &mut Vec::new())?,
                None => self.set_computed(name.as_ref(), value)?,
            }
        }
        Ok(())
    }

    pub(crate) fn set_computed(&mut self, name: &str, value: Value) -> Result<()> {
        let item = if value.at("0").is_null() { &value } else { value.at("0") };
        let main = |name| if array::is_array(item) { item.at(name) } else { item };
        match name {
            "path" if array::is_array(item) => self.computed.path = item.clone(),
            "path" if !item.is_null() => {
                self.computed.path = Map::from_iter([("alias".into(), item.clone())]).into()
            }
            "moderation_state" => {
                self.computed.is_state_unset = item.is_null();
                self.computed.state =
                    Some(Text::from(to_text(main("value"))?)).filter(|it| !it.is_empty())
            }
            _ => {}
        }
        Ok(())
    }

    /// Whether translation number `at` differs from `before`, other than in its revision's details.
    pub(crate) fn has_changes(&self, at: usize, before: &Revision) -> bool {
        let (kind, keys) = (self.revision.kind(), &self.revision.kind().keys);
        let Some(was_at) = before.translation(self.revision.langcode(at)) else { return true };
        let details = array::values(kind.definition.at("revision_metadata_keys"));
        let bundle = &self.revision.bundle;
        let counts = |field: &&Field| {
            let is_key = field.cell().is_some()
                && [keys.revision, keys.affected, keys.changed].contains(&field.cell());
            !is_key
                && !details.clone().any(|name| name.as_str() == Some(&field.name))
                && (at == 0 || !bundle.original_owns_shared || bundle.translates(field))
        };
        let differs = |field: &&Field| {
            !items::are_alike(field, self.revision.items(at, field), before.items(was_at, field))
                || self.held_changes.contains(&(field.index, at))
        };
        (self.revision != *before || !self.held_changes.is_empty())
            && kind.fields.values().filter(differs).any(|field| counts(&field))
    }

    pub(crate) fn check_required(&self) -> Result<()> {
        let kind = self.revision.kind();
        for layout in &kind.current {
            for (column, &cell) in layout.table.columns.iter().zip(&layout.cells) {
                let is_given_later =
                    [Some(kind.keys.id), kind.keys.revision, kind.keys.uuid].contains(&Some(cell));
                if column.required && self.revision.cell(self.at, cell).is_null() && !is_given_later
                {
                    return Err(Error::row(format!(
                        "a `{}` needs a value for `{}`",
                        kind.name, column.name
                    )));
                }
            }
        }
        Ok(())
    }
}
