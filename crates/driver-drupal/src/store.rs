//! The entity destinations, for a site.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use mig_core::{Column, Error, Result, Text, Type, Value};
use mig_php::to_int;
use mig_process::Entities;
use mig_sql::Connection;
use mig_store::{EntityDestination, EntityHome, Inspector, Property, RowIs, Saver, Store, View};
use parking_lot::Mutex;

use crate::draft::Draft;
use crate::modules;
use crate::saver::EntitySaver;
use crate::search::SiteEntities;
use crate::site::Site;
use crate::work::{ShelfId, Tx, Work};

/// SQLite has one writer and no queue: one that waits looks again every 100 ms. So after writing
/// for this long, a run leaves a gap that an editor's save cannot miss.
const LONGEST_TURN: Duration = Duration::from_secs(2);
const GAP: Duration = Duration::from_millis(110);

impl EntityHome for Site {
    fn store(self: Arc<Self>, destination: EntityDestination) -> Result<Box<dyn Store>> {
        Ok(Box::new(SiteStore { site: self, destination, state: Mutex::default() }))
    }

    fn expect(&self, db: &mut dyn Connection, entity_type: &str, _: &[Text]) -> Result<()> {
        if self.config_entities(db, entity_type)?.is_some() {
            return Err(Error::config(format!(
                "`{entity_type}` entities are configuration, which cannot be generated"
            )));
        }
        let kind = self.kind(db, entity_type)?;
        modules::check(&mut Tx { site: self, db, work: &mut Work::default() }, &kind, false)
    }

    fn entities<'a>(self: Arc<Self>, view: View<'a>) -> Box<dyn Entities + 'a> {
        Box::new(SiteEntities(self, view))
    }

    fn follow_ups(&self) -> Vec<String> {
        self.take_follow_ups()
    }
}

struct SiteStore {
    site: Arc<Site>,
    destination: EntityDestination,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// The files whose entities the open transaction has deleted.
    orphaned: Vec<PathBuf>,
    /// When others last had their turn, if the database has only one writer.
    last_gap: Option<Instant>,
}

/// A part of a destination id.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum IdPart {
    Entity,
    Revision,
    Language,
}

/// The parts that Drupal gives the ids of a destination.
pub(crate) fn id_parts(destination: &EntityDestination) -> &'static [IdPart] {
    use IdPart::{Entity, Language, Revision};
    match (destination.row_is, destination.options.translations) {
        (RowIs::Entity, false) => &[Entity],
        (RowIs::Entity, true) => &[Entity, Language],
        (RowIs::OldRevision, false) => &[Revision],
        (RowIs::OldRevision, true) => &[Revision, Language],
        (RowIs::ReferredRevision, false) => &[Entity, Revision],
        (RowIs::ReferredRevision, true) | (RowIs::NextRevision, _) => &[Entity, Revision, Language],
    }
}

/// The [`Store::identity`] of a destination in a site, however it is written to.
pub fn identity(destination: &EntityDestination) -> String {
    let part = |part: &IdPart| ["id", "revision", "language"][*part as usize];
    let parts: Vec<_> = id_parts(destination).iter().map(part).collect();
    format!("the site's `{}` entities by {}", destination.entity_type, parts.join(", "))
}

/// Its [`Store::id_columns`]: some of `id`, `revision_id` and `langcode`.
pub fn id_columns(destination: &EntityDestination) -> Vec<Column> {
    let column = |part: &IdPart| match part {
        IdPart::Entity => Column::new("id", Type::BIGINT),
        IdPart::Revision => Column::new("revision_id", Type::BIGINT),
        IdPart::Language => Column::new("langcode", Type::Text(Some(12))),
    };
    id_parts(destination).iter().map(column).collect()
}

/// One part of a destination id, if it has that.
pub(crate) fn id_part<'a>(parts: &[IdPart], id: &'a [Value], wanted: IdPart) -> Option<&'a Value> {
    id.get(parts.iter().position(|part| *part == wanted)?).filter(|it| !it.is_null())
}

impl Tx<'_> {
    /// Notes the entity or revision that a destination id names, to be read with others.
    pub(crate) fn want_saved(&mut self, shelf: ShelfId, parts: &[IdPart], id: &[Value]) {
        match id_part(parts, id, IdPart::Revision) {
            Some(revision_id) => self.work[shelf].wanted_revisions.push(to_int(revision_id)),
            None => self.work[shelf].wanted.extend(id.first().map(to_int)),
        }
    }

    /// A draft of the revision that a destination id names.
    pub(crate) fn edit_saved(
        &mut self,
        shelf: ShelfId,
        parts: &[IdPart],
        id: &[Value],
    ) -> Result<Option<Draft>> {
        match (id_part(parts, id, IdPart::Revision), id.first()) {
            (Some(revision_id), _) => self.edit_revision(shelf, to_int(revision_id)),
            (None, Some(id)) => self.edit(shelf, to_int(id)),
            (None, None) => Ok(None),
        }
    }
}

impl SiteStore {
    fn start_turn(&self, db: &dyn Connection) {
        if db.dialect().has_one_writer() {
            self.state.lock().last_gap.get_or_insert_with(Instant::now);
        }
    }

    /// Takes out what each row added: a translation, or a revision that is no longer the default.
    fn remove_parts(&self, tx: &mut Tx<'_>, ids: &[Value]) -> Result<()> {
        let (parts, shelf) =
            (id_parts(&self.destination), tx.shelf(&self.destination.entity_type)?);
        ids.chunks(parts.len()).for_each(|id| tx.want_saved(shelf, parts, id));
        let mut older = Vec::new();
        for id in ids.chunks(parts.len()) {
            let Some(mut draft) = tx.edit_saved(shelf, parts, id)? else { continue };
            let revision = &mut draft.revision;
            match id_part(parts, id, IdPart::Language).map(Value::to_string) {
                // As in Drupal, the original language stays.
                Some(langcode) => {
                    let Some(at @ 1..) = revision.translation(&langcode) else { continue };
                    revision.translations.remove(at);
                    (draft.computed.is_removal, draft.computed.langcode) = (true, langcode.into());
                    tx.save(shelf, draft)?;
                }
                None if draft.is_default => tx.work[shelf].doomed.push(revision.id()),
                None => older.push(draft.revision),
            }
        }
        tx.delete_revisions(&older)
    }
}

impl Store for SiteStore {
    fn identity(&self) -> String {
        identity(&self.destination)
    }

    fn id_columns(&self) -> Vec<Column> {
        id_columns(&self.destination)
    }

    fn entity_destination(&self) -> Option<&EntityDestination> {
        Some(&self.destination)
    }

    fn rows_share(&self) -> bool {
        self.destination.row_is == RowIs::NextRevision || self.destination.entity_type == "file"
    }

    fn open(
        &self,
        db: &mut dyn Connection,
        properties: &[Property],
        warnings: &mut Vec<Error>,
    ) -> Result<Box<dyn Saver>> {
        self.start_turn(db);
        let saver = EntitySaver::new(&self.site, db, &self.destination, properties, warnings)?;
        let mut tx = Tx { site: &self.site, db, work: &mut Work::default() };
        let checked =
            modules::check(&mut tx, &saver.kind, self.destination.options.rebuild_node_access);
        checked.map_err(|error| error.at(&self.destination.place))?;
        Ok(Box::new(saver))
    }

    fn inspect(
        &self,
        db: &mut dyn Connection,
        properties: &[Property],
    ) -> Result<Option<Box<dyn Inspector>>> {
        Ok(Some(Box::new(EntitySaver::new(
            &self.site,
            db,
            &self.destination,
            properties,
            &mut Vec::new(),
        )?)))
    }

    fn delete(&self, db: &mut dyn Connection, ids: &[Value]) -> Result<()> {
        self.start_turn(db);
        let EntityDestination { entity_type, row_is, options, .. } = &self.destination;
        let mut work = Work::default();
        work.locks = true;
        let mut tx = Tx { site: &self.site, db, work: &mut work };
        match (row_is, options.translations) {
            (RowIs::Entity, false) | (RowIs::NextRevision, _) => {
                tx.doom(
                    entity_type,
                    ids.iter().step_by(id_parts(&self.destination).len()).map(to_int),
                )?;
            }
            (RowIs::OldRevision, false) => {}
            _ => self.remove_parts(&mut tx, ids)?,
        }
        tx.flush()?;
        self.state.lock().orphaned.append(&mut work.orphaned);
        Ok(())
    }

    fn committed(&self) {
        let mut state = self.state.lock();
        for path in state.orphaned.drain(..) {
            if let Err(error) = std::fs::remove_file(&path)
                && error.kind() != std::io::ErrorKind::NotFound
            {
                self.site
                    .follow_up(format!("delete {}, which mig could not: {error}", path.display()));
            }
        }
        if state.last_gap.is_some_and(|it| it.elapsed() > LONGEST_TURN) {
            std::thread::sleep(GAP);
            state.last_gap = Some(Instant::now());
        }
    }
}
