//! The destination `entity:*` of one migration.

use std::sync::Arc;

use foldhash::HashMap;
use mig_core::{Column, Error, Map, Result, Text, Value};
use mig_php::{array, is_empty, to_text};
use mig_sql::Connection;
use mig_store::{
    EntityDestination, Outgoing, Parcel, Pending, Property, Receipt, Role, RowIs, Saved, Saver,
    Service, Store,
};
use parking_lot::Mutex;

use crate::base_fields::keys;
use crate::catalog::Bundle;
use crate::delete::Doomed;
use crate::entity::Entity;
use crate::ledger::name_of;
use crate::resource::{Handle, Resource};
use crate::save::Saving;
use crate::site::Site;
use crate::upload::Content;

pub(crate) struct SiteStore {
    site: Arc<Site>,
    destination: EntityDestination,
    /// Why each entity of the last deletion is still there, by id.
    undeleted: Mutex<HashMap<Text, Option<Error>>>,
}

/// Rows go to the [`Service`], so nothing asks this to save one.
struct NoSaver;

impl SiteStore {
    pub(crate) fn new(site: Arc<Site>, destination: EntityDestination) -> Result<Self> {
        let options = &destination.options;
        let (problem, hint) = match destination.row_is {
            RowIs::OldRevision | RowIs::NextRevision => {
                ("write an entity's earlier revisions", "use `entity:`, or import without --site")
            }
            _ if options.translations && options.overwrite_properties.is_empty() => (
                "add a translation",
                "import without --site, or list `overwrite_properties` if the translations exist",
            ),
            _ if options.md5_passwords => ("take MD5 passwords", "import without --site"),
            _ => return Ok(Self { site, destination, undeleted: Mutex::default() }),
        };
        Err(Error::config(format!("JSON:API cannot {problem}"))
            .with_hint(hint)
            .at(&destination.place))
    }

    fn entity_type(&self) -> &str {
        &self.destination.entity_type
    }

    /// The row's values by name, without those that are omitted.
    fn values(&self, row: &mut Outgoing<'_>) -> Result<Map> {
        // A migration that is only asked for a stub has not been checked.
        if matches!(row.role, Role::Stub) {
            self.site.refuse_read_only(&self.destination, row.properties)?;
        }
        let named = row.properties.iter().zip(row.values.iter_mut());
        let kept = named.filter(|(it, _)| !self.site.omits(self.entity_type(), &it.name));
        Ok(kept.map(|(it, value)| (it.name.clone(), value.take())).collect())
    }

    fn bundle(&self, given: Option<Text>, is_stub: bool) -> Result<&Bundle> {
        let (catalog, name) =
            (self.site.catalog()?, given.or(self.destination.options.default_bundle.clone()));
        match catalog.of(self.entity_type()).next() {
            Some(first) if is_stub && name.is_none() => Ok(first),
            _ => catalog.bundle(self.entity_type(), name.as_deref()),
        }
    }

    /// Finds out what earlier runs did with a row, and notes that it is about to be sent.
    fn trace(
        &self,
        db: &mut dyn Connection,
        migration: &str,
        name: &str,
        saving: &mut Saving,
    ) -> Result<()> {
        let (ledger, handle) = (&self.site.ledger, &saving.entity.handle);
        if let Some(entry) = ledger.named(db, name)? {
            // The UUID is the safer guide: a restored site may have given the id to another.
            saving.mapped_id.take_if(|id| entry.id.as_ref() == Some(id));
            if let Some(content) =
                saving.entity.content.as_mut().filter(|_| saving.mapped_id.is_none())
            {
                content.is_unchanged = content.digest == entry.digest;
            }
            saving.earlier = Some(entry.handle);
            return Ok(());
        }
        let is_given = handle.uuid != name && saving.mapped_id.is_none();
        if is_given
            && (ledger.with_uuid(db, &handle.uuid)?.is_some() || self.site.fetch(handle)?.is_some())
        {
            return Err(Error::row(format!("another entity has the uuid {}", handle.uuid)));
        }
        // What the map knows by its id may not be ours, and so must never look like a leftover.
        let uuid = if is_given { handle.uuid.clone() } else { name.into() };
        ledger.announce(db, migration, name, &Handle { uuid, ..handle.clone() })
    }

    fn doomed(&self, db: &mut dyn Connection, id: Text) -> Result<Doomed> {
        let (entity_type, likely) =
            (self.entity_type().into(), self.destination.options.default_bundle.clone());
        let entry = self.site.ledger.with_id(db, self.entity_type(), &id)?;
        Ok(entry
            .map_or(Doomed::Numbered { entity_type, id, likely }, |it| Doomed::Known(it.handle)))
    }

    fn entity_ids(&self, ids: &[Value]) -> impl Iterator<Item = Text> {
        ids.iter().step_by(self.id_columns().len()).map(|id| id.to_string().into())
    }

    fn is_tree(&self) -> bool {
        matches!(self.entity_type(), "comment" | "menu_link_content" | "taxonomy_term")
    }
}

/// Takes the value of an id, bundle or UUID out of a row, however deep in items it lies.
pub(crate) fn take_key(values: &mut Map, name: &str) -> Result<Option<Text>> {
    let value = values.shift_remove(name).unwrap_or_default();
    let innermost = std::iter::successors(Some(&value), |it| array::values(it).next()).last();
    innermost.filter(|it| !is_empty(it)).map(|it| Ok(to_text(it)?.into())).transpose()
}

/// What a row shares with those that Drupal must save before or after it, but not beside it.
fn lane(saving: &Saving) -> Option<Text> {
    let entity = &saving.entity;
    saving.given_id.clone().or_else(|| match &*entity.handle.entity_type {
        "comment" => entity.value("entity_id"),
        "menu_link_content" => Some(entity.value("menu_name").unwrap_or_default()),
        // These are checked for being unique before they are saved.
        "path_alias" => entity.value("alias"),
        "user" => entity.value("mail"),
        "file" => entity.content.as_ref().map(|it| it.name.clone()),
        _ => entity.value("path"),
    })
}

fn id_of(saved: &Resource, columns: &[Column]) -> Result<Vec<Value>> {
    let keys = keys(&saved.handle.entity_type);
    let number = |key: &str| {
        let missing =
            || Error::fatal(format!("the site's answer has no number `drupal_internal__{key}`"));
        array::integer_key(&saved.internal(key)).map(Value::Int).ok_or_else(missing)
    };
    let part = |column: &Column| match &*column.name {
        "id" => number(keys.id),
        "revision_id" => number(keys.revision),
        _ => Ok(saved.language().into()),
    };
    columns.iter().map(part).collect()
}

impl Service for SiteStore {
    fn jobs(&self) -> usize {
        self.site.jobs
    }

    fn check(&self, properties: &[Property], warnings: &mut Vec<Error>) -> Result<()> {
        self.site.forget();
        self.site.check(&self.destination, properties, warnings)
    }

    fn pack(&self, db: &mut dyn Connection, mut row: Outgoing<'_>) -> Result<Parcel> {
        let (site, keys, mut values) =
            (&self.site, keys(self.entity_type()), self.values(&mut row)?);
        let (name, is_stub) = (name_of(&[row.migration, row.name]), matches!(row.role, Role::Stub));
        let given_id = take_key(&mut values, keys.id)?;
        let uuid = take_key(&mut values, "uuid")?.unwrap_or(name.clone());
        let named_bundle = take_key(&mut values, keys.bundle)?;
        let bundle = self.bundle(named_bundle, is_stub)?;
        let mut entity = match self.entity_type() {
            "file" if is_stub => {
                return Err(Error::row("a file cannot be made without its content")
                    .with_hint("import that migration first"));
            }
            "file" => Entity::of_file(Handle::new(bundle, uuid), Content::of(site, &values, None)?),
            _ => Entity::new(site, bundle, uuid, values)?,
        };
        if is_stub {
            entity.fill_as_stub(site, bundle)?;
        }
        entity.recall_targets(site, db)?;
        let options = &self.destination.options;
        let mapped_id =
            if let Role::Row([id, ..]) = row.role { Some(id.to_string().into()) } else { None };
        // A stub never writes over anything, and so names a field that there cannot be.
        let overwritten = if is_stub && given_id.is_some() {
            vec!["".into()]
        } else {
            options.overwrite_properties.clone()
        };
        let is_strange = given_id.is_some() || mapped_id.is_some();
        let mut saving = Saving {
            given_id,
            mapped_id,
            overwritten,
            is_translation: options.translations,
            ..Saving::new(entity)
        };
        match saving.given_id {
            None if options.translations => {
                return Err(Error::row(format!(
                    "a translation needs the `{}` of its entity",
                    keys.id
                )));
            }
            None => self.trace(db, row.migration, &name, &mut saving)?,
            Some(_) => {}
        }
        let (underway, columns) = (site.start_sending(), self.id_columns());
        let (lane, is_mapped) = (lane(&saving), saving.mapped_id.is_some());
        let digest = saving.entity.content.as_ref().map(|it| it.digest.clone()).unwrap_or_default();
        let send = move || {
            let site = underway.0.clone();
            let (saved, was_there) = saving.run(&site)?;
            let (id, handle, entity_id) =
                (id_of(&saved, &columns)?, saved.handle.clone(), saved.id());
            drop(underway);
            let was_made_elsewhere = was_there && is_mapped && handle.uuid != name;
            let record = Box::new(move |db: &mut dyn Connection| {
                if was_made_elsewhere {
                    site.ledger.remove(db, &name)
                } else {
                    site.ledger.confirm(db, &name, &handle, &entity_id, &digest)
                }
            });
            Ok(Receipt { id, existed: was_there && is_strange, record })
        };
        Ok(Parcel { lane, send: Box::new(send) })
    }

    fn delete_ahead(&self, db: &mut dyn Connection, ids: &[Value]) -> Result<()> {
        let doomed =
            self.entity_ids(ids).map(|id| self.doomed(db, id)).collect::<Result<Vec<_>>>()?;
        let failures = self.site.delete_all(&doomed, self.is_tree())?;
        *self.undeleted.lock() = self.entity_ids(ids).zip(failures).collect();
        Ok(())
    }

    fn delete_unrecorded(&self, db: &mut dyn Connection, migration: &str) -> Result<()> {
        for entries in self.site.ledger.unconfirmed(db, migration)?.chunks(self.site.jobs) {
            let doomed: Vec<_> =
                entries.iter().map(|it| Doomed::Known(it.handle.clone())).collect();
            for (entry, failure) in
                entries.iter().zip(self.site.delete_all(&doomed, self.is_tree())?)
            {
                let context = format!(
                    "{} {}, which an interrupted run made",
                    self.entity_type(),
                    entry.handle.uuid
                );
                failure.map_or(Ok(()), |error| Err(error.context(context)))?;
                self.site.ledger.remove(db, &entry.name)?;
            }
        }
        Ok(())
    }
}

impl Store for SiteStore {
    fn identity(&self) -> String {
        let within_site = mig_driver_drupal::identity(&self.destination);
        if self.site.holds_maps {
            within_site
        } else {
            format!("{within_site} at {}", self.site.api.url)
        }
    }

    fn id_columns(&self) -> Vec<Column> {
        mig_driver_drupal::id_columns(&self.destination)
    }

    fn entity_destination(&self) -> Option<&EntityDestination> {
        Some(&self.destination)
    }

    fn open(
        &self,
        db: &mut dyn Connection,
        _: &[Property],
        _: &mut Vec<Error>,
    ) -> Result<Box<dyn Saver>> {
        self.site.ledger.ensure(db)?;
        Ok(Box::new(NoSaver))
    }

    fn delete(&self, db: &mut dyn Connection, ids: &[Value]) -> Result<()> {
        for id in self.entity_ids(ids) {
            let not_tried =
                Some(Error::row("another row that shares its entity could not be rolled back"));
            self.undeleted.lock().get(&id).unwrap_or(&not_tried).clone().map_or(Ok(()), Err)?;
            if let Some(entry) = self.site.ledger.with_id(db, self.entity_type(), &id)? {
                self.site.ledger.remove(db, &entry.name)?;
            }
        }
        Ok(())
    }

    fn service(&self) -> Option<&dyn Service> {
        Some(self)
    }
}

impl Saver for NoSaver {
    fn save(
        &self,
        _: &mut dyn Connection,
        _: &mut Pending,
        _: &mut [Value],
        _: Role<'_>,
    ) -> Result<Saved> {
        Err(Error::fatal("a site's entities cannot be saved in a transaction"))
    }
}
