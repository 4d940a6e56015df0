//! The site's entities as process plugins and hooks search them.

use std::sync::Arc;

use mig_core::{Error, Map, Result, Text, Value};
use mig_php::{array, to_text};
use mig_process::{Entities, FieldOf, Page, Search};
use mig_store::{Finder, Keyed, View};

use crate::entity::Revision;
use crate::hooks::{alias, menu_link, moderation};
use crate::site::{Dig, Kind, Site};
use crate::work::{ShelfId, Tx};
use crate::{items, routes};

/// A [`Finder`] for one part of one field.
pub(crate) struct FieldFinder {
    finder: Finder,
    field: usize,
    part: usize,
}

impl FieldFinder {
    /// Notes what an entity's default revision now holds.
    pub(crate) fn note(&mut self, revision: &Revision) {
        let bundles = bundles_of(&self.finder.search, revision.kind());
        let is_within = bundles.is_none_or(|all| all.contains(&revision.bundle.name));
        let items = revision.all_items(&revision.kind().fields[self.field]).filter(|_| is_within);
        let values = items.map(|item| &item[self.part]).filter(|it| !it.is_null());
        self.finder
            .replace(revision.id(), values.filter_map(|it| to_text(it).ok()).map(Text::from));
    }
}

/// The bundles that a search is limited to, if it is.
fn bundles_of<'a>(search: &'a Search, kind: &Kind) -> Option<&'a Vec<Text>> {
    let (key, bundles) = search.within.as_ref()?;
    (kind.key_name("bundle") == Some(key) && !bundles.is_empty()).then_some(bundles)
}

/// An exact search in one field.
pub(crate) fn by(entity_type: &str, field: &str) -> Search {
    Search { entity_type: entity_type.into(), field: field.into(), ..Search::default() }
}

impl Tx<'_> {
    fn finder(&mut self, shelf: ShelfId, search: &Search) -> Result<FieldFinder> {
        let (kind, dialect) = (self.work[shelf].kind.clone(), self.db.dialect());
        let (name, part) = search.field.split_once('.').unwrap_or((&search.field, ""));
        let field = kind.field(if name.is_empty() {
            kind.key_name("id").unwrap_or_default()
        } else {
            name
        })?;
        let unknown =
            || Error::config(format!("`{}` cannot be searched by `{}`", kind.name, search.field));
        let part =
            if part.is_empty() { field.main } else { field.part(part).ok_or_else(unknown)? };
        kind.describe(self.site, self.db, field)?;
        let (column, own_table) = (&field.columns().parts[part], field.columns().tables.first());
        let shared = kind
            .current
            .iter()
            .rev()
            .map(|layout| &layout.table)
            .find(|it| it.column(&column.name).is_some());
        let table = own_table.or(shared).ok_or_else(unknown)?;
        let columns = dialect.list([&table.columns[0].name, &column.name]);
        let mut select = Keyed::new(
            format!("SELECT {columns} FROM {}", dialect.table(&table.name)),
            String::new(),
        );
        if let Some(bundles) = bundles_of(search, &kind) {
            let key = own_table.map_or(kind.key_name("bundle").unwrap_or_default(), |_| "bundle");
            select = select.and(dialect, key, bundles.iter().cloned().map(Value::from));
        }
        let mut finder = FieldFinder {
            finder: Finder::new(search.clone(), dialect, select, column),
            field: field.index,
            part,
        };
        let saved = self.work[shelf].entities.values().flatten().filter(|it| it.is_saved);
        saved.for_each(|entity| finder.note(entity.now()));
        Ok(finder)
    }

    /// The content entities that have `value`, lowest id first. A rehearsal may only note the question.
    pub(crate) fn find(&mut self, search: &Search, value: &str) -> Result<Vec<(i64, Text)>> {
        let shelf = self.shelf(&search.entity_type)?;
        let index = match self.work[shelf].finders.iter().position(|it| it.finder.search == *search)
        {
            Some(index) => index,
            None => {
                let finder = self.finder(shelf, search)?;
                self.work[shelf].finders.push(finder);
                self.work[shelf].finders.len() - 1
            }
        };
        let db: Option<&mut dyn mig_sql::Connection> =
            if self.work.is_rehearsal { None } else { Some(self.db) };
        let found = self.work[shelf].finders[index].finder.find(db, value)?;
        let is_left = |(_, values): &&(Text, Vec<Text>)| {
            !values.is_empty() && bundles_of(search, &self.work[shelf].kind).is_none()
        };
        let Some((field, values)) = search.within.as_ref().filter(is_left) else {
            return Ok(found);
        };
        let mut kept = Vec::new();
        for hit in found {
            let entity = self.entity(shelf, hit.0)?;
            kept.extend(
                entity
                    .is_some_and(|it| values.contains(&it.now().get(0, field).to_string().into()))
                    .then_some(hit),
            );
        }
        Ok(kept)
    }

    /// Asks for many values at once, and reads the entities that have them.
    pub(crate) fn preload(&mut self, search: &Search, values: &[impl AsRef<str>]) -> Result<()> {
        if values.is_empty() {
            return Ok(());
        }
        let shelf = self.shelf(&search.entity_type)?;
        self.work.is_rehearsal = true;
        let noted = values.iter().try_for_each(|value| self.find(search, value.as_ref()).map(drop));
        self.work.is_rehearsal = false;
        noted.and_then(|()| self.fetch_found(shelf))?;
        for value in values {
            let found = self.find(search, value.as_ref())?;
            self.work[shelf].wanted.extend(found.into_iter().map(|(id, _)| id));
        }
        self.load(shelf)
    }

    /// The default revisions of the entities that have `value`.
    pub(crate) fn found(&mut self, search: &Search, value: &str) -> Result<Vec<Revision>> {
        let (shelf, mut revisions) = (self.shelf(&search.entity_type)?, Vec::new());
        for (id, _) in self.find(search, value)? {
            revisions.extend(self.entity(shelf, id)?.map(|entity| entity.now().clone()));
        }
        Ok(revisions)
    }

    pub(crate) fn fetch_found(&mut self, shelf: ShelfId) -> Result<()> {
        self.work[shelf].finders.iter_mut().try_for_each(|it| it.finder.fetch(self.db))
    }

    /// Reads at once what [`Tx::field_values`] needs for the computed fields of these revisions.
    pub(crate) fn preload_computed(&mut self, revisions: &[&Revision]) -> Result<()> {
        alias::preload(self, revisions).and_then(|()| moderation::preload(self, revisions))
    }

    /// A field's items as Drupal's API shows them, computed fields included.
    pub(crate) fn field_values(
        &mut self,
        revision: &Revision,
        at: usize,
        name: &str,
    ) -> Result<Vec<Value>> {
        match (revision.kind().field(name), name) {
            (Ok(field), _) => items::to_values(field, revision.items(at, field)),
            (_, "path") => alias::current(self, revision, at),
            (_, "moderation_state") => moderation::current(self, revision, at),
            (Err(error), _) => Err(error),
        }
    }
}

pub(crate) struct SiteEntities<'a>(pub Arc<Site>, pub View<'a>);

impl SiteEntities<'_> {
    fn tx(&mut self) -> Tx<'_> {
        Tx::within(&self.0, self.1.db, self.1.pending, self.1.is_rehearsal)
    }
}

impl Entities for SiteEntities<'_> {
    fn find(&mut self, search: &Search, value: &str) -> Result<Vec<(Text, Text)>> {
        let Some(all) = self.0.config_entities(self.1.db, &search.entity_type)? else {
            let found = self.tx().find(search, value)?.into_iter();
            return Ok(found
                .map(|(id, value)| (compact_str::ToCompactString::to_compact_string(&id), value))
                .collect());
        };
        let mut finder = Finder::empty(search.clone());
        for (index, (id, config)) in (0..).zip(all.iter()) {
            finder.replace(
                index,
                [if search.field.is_empty() {
                    id.clone()
                } else {
                    config.at(&search.field).to_string().into()
                }],
            );
        }
        let found = finder.find(None, value)?.into_iter();
        Ok(found
            .filter_map(|(index, value)| Some((all.keys().nth(index as usize)?.clone(), value)))
            .collect())
    }

    fn field(
        &mut self,
        FieldOf { entity_type, field, langcode }: &FieldOf,
        id: &str,
    ) -> Result<Option<Vec<Value>>> {
        let mut tx = self.tx();
        let (shelf, Ok(id)) = (tx.shelf(entity_type)?, id.parse()) else { return Ok(None) };
        let Some(revision) = tx.entity(shelf, id)?.map(|it| it.now().clone()) else {
            return Ok(None);
        };
        let at = langcode.as_ref().map_or(Ok(0), |langcode| {
            revision.translation(langcode).ok_or_else(|| {
                Error::row(format!("`{entity_type}` {id} has no translation `{langcode}`"))
            })
        })?;
        tx.field_values(&revision, at, field).map(Some)
    }

    fn create(&mut self, entity_type: &str, values: Map) -> Result<Text> {
        Ok(self.tx().create(entity_type, values.into_iter().collect())?.0.to_string().into())
    }

    fn expect(&mut self, entity_type: &str, count: usize) -> Result<()> {
        self.tx().expect_side_rows(entity_type, count)
    }

    fn referable(&mut self, field: &str, bundle: Option<&str>) -> Result<Option<Search>> {
        let Self(site, View { db, destination: Some(destination), .. }) = self else {
            return Ok(None);
        };
        let host = site.kind(*db, &destination.entity_type)?;
        let Some((field, entity_type)) =
            host.fields.get(field).and_then(|it| Some((it, it.target_type()?)))
        else {
            return Ok(None);
        };
        if site.config_entities(*db, entity_type)?.is_some() {
            return Ok(Some(by(entity_type, "label")));
        }
        let target = site.kind(*db, entity_type)?;
        let named = bundle
            .filter(|it| host.check_bundle(it).is_ok())
            .or(destination.options.default_bundle.as_deref());
        let mut bundles = Vec::new();
        for name in named
            .into_iter()
            .chain(host.bundles.iter().flatten().map(Text::as_str))
            .chain([host.name.as_str()])
        {
            if let Some(instance) = &site.bundle(*db, &host, name)?.instances[field.index] {
                let settings = instance.definition.at("settings/handler_settings");
                bundles.extend(
                    array::values(settings.at("target_bundles"))
                        .filter_map(Value::as_str)
                        .map(Text::from),
                );
                bundles.sort_by_key(|it| Some(it.as_str()) != settings.text("auto_create_bundle"));
                break;
            }
        }
        let within = target.key_name("bundle").map(|key| (key.into(), bundles));
        Ok(Some(Search { within, ..by(entity_type, target.key_name("label").unwrap_or("name")) }))
    }

    fn page(&mut self, path: &str) -> Result<Page> {
        let found = routes::resolve(&mut self.tx(), path.split(['?', '#']).next().unwrap_or(path))?;
        Ok(found.map_or(Page::Missing, |it| {
            it.entity().map_or(Page::Other, |(kind, id)| Page::Entity(kind.into(), id.into()))
        }))
    }

    fn menu_link(&mut self, menu: &str, target: &str) -> Result<Option<Text>> {
        menu_link::find(&mut self.tx(), menu, target)
    }
}
