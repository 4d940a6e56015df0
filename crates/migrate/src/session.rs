//! One batch's view of the destination, shared by its pipelines, stores and id maps.

use std::sync::Arc;

use mig_core::{
    AfterCommit, Error, ErrorKind, Level, Lookup, Map, Purpose, Result, Session, Stub, Tally, Text,
    Value, Work, WorkDone, conceal,
};
use mig_idmap::{IdHash, MapEntry, NewMessage, RowStatus};
use mig_process::{Binding, Entities, Halt, Host};
use mig_sql::Connection;
use mig_store::{Outgoing, Pending, Receipt, Role, Ticket};

use crate::batch::running;
use crate::deliveries::{Deliveries, Sent};
use crate::identify::{Identified, Key};
use crate::map_cache::MapCache;
use crate::map_reader::LateMaps;
use crate::side_rows::SideRows;
use crate::target::{Target, Targets, Writable};
use crate::tasks::{Task, Tasks};

/// How many stubs may wait on each other, as when each stub's pipeline asks for a further one.
const MOST_NESTED_STUBS: usize = 16;

/// The index of the running migration among the targets.
pub(crate) const RUNNING: usize = 0;

/// A map entry within a session: a target, and a slot in its cache.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct At {
    pub target: usize,
    pub slot: usize,
}

/// A saved row whose outcome is known only after the flush.
struct Unsettled {
    at: At,
    ticket: Option<Ticket>,
    /// Whether a service found it there.
    existed: bool,
    was_saved_before: bool,
    is_stub: bool,
}

pub(crate) struct BatchSession<'a> {
    pub db: &'a mut dyn Connection,
    /// In a rehearsal, lookups only note what they want, and nothing is made or recorded.
    pub purpose: Purpose,
    /// While it is set, a rehearsal starts tasks and lists them here.
    pub started: Option<Vec<Arc<Task>>>,
    /// What the row being processed has left until its commit.
    pub deferred: Vec<AfterCommit>,
    tasks: Option<&'a mut Tasks>,
    late_maps: LateMaps,
    /// The row being processed, then each stub that it is waiting for.
    pub processing: Vec<At>,
    targets: &'a Targets,
    maps: Vec<Option<MapCache<'a>>>,
    messages: Vec<Vec<NewMessage>>,
    pending: Pending,
    unsettled: Vec<Unsettled>,
    deliveries: Deliveries,
    side_rows: SideRows,
}

impl<'a> BatchSession<'a> {
    pub(crate) fn new(
        db: &'a mut dyn Connection,
        targets: &'a Targets,
        rows: usize,
        tasks: Option<&'a mut Tasks>,
    ) -> Self {
        Self {
            db,
            purpose: Purpose::Import,
            started: None,
            deferred: Vec::new(),
            tasks,
            late_maps: LateMaps::default(),
            processing: Vec::new(),
            targets,
            maps: targets.all.iter().map(|target| target.map.as_ref().map(MapCache::new)).collect(),
            messages: vec![Vec::new(); targets.all.len()],
            pending: Pending::new(rows),
            unsettled: Vec::with_capacity(rows),
            deliveries: Deliveries::default(),
            side_rows: SideRows::default(),
        }
    }

    pub(crate) fn map(&mut self, target: usize) -> &mut MapCache<'a> {
        self.maps[target].as_mut().expect("a migration that is written to has a map")
    }

    /// Gives each of the running migration's `rows` a slot, in the same order.
    pub(crate) fn want_rows(&mut self, rows: &[Identified<'_>], key: &Key) {
        let map = self.map(RUNNING);
        map.slots.reserve(rows.len());
        for (row, hash) in rows.iter().filter_map(|row| Some((row, row.hash?))) {
            map.want(hash, || key.parts(row.values).cloned().collect());
        }
    }

    /// Rehearses `rows` and fetches the ids that they will look up. It stays a rehearsal.
    pub(crate) fn fetch_lookups<'r>(
        &mut self,
        binding: &Binding,
        rows: impl Iterator<Item = &'r Identified<'r>> + Clone,
    ) -> Result<()> {
        let (pipeline, mut scratch) = (&self.targets.running.pipeline, Vec::new());
        self.purpose = Purpose::Rehearsal;
        for _ in 0..pipeline.uses().lookup_rounds {
            for row in rows.clone() {
                pipeline.rehearse(pipeline.lookups(), binding, row.values, self, &mut scratch);
            }
            self.fetch()?;
        }
        Ok(())
    }

    /// Rehearses `rows` once more, now that their lookups have answers, so that the ids of the stubs
    /// and entities that they will make are reserved together. SQLite's cost no round trip.
    pub(crate) fn count_side_rows<'r>(
        &mut self,
        binding: &Binding,
        rows: impl Iterator<Item = &'r Identified<'r>> + Clone,
    ) -> Result<()> {
        if !self.side_rows.are_possible || self.db.dialect().has_one_writer() {
            return Ok(());
        }
        let (targets, mut scratch) = (self.targets, Vec::new());
        let pipeline = &targets.running.pipeline;
        self.side_rows.is_counting = true;
        for row in rows.clone() {
            pipeline.rehearse(pipeline.lookups(), binding, row.values, self, &mut scratch);
        }
        let mut side_rows = std::mem::take(&mut self.side_rows);
        // The batch's own rows are counted as such.
        rows.filter_map(|row| row.hash).for_each(|hash| side_rows.forget_stub(RUNNING, hash));
        side_rows.announce(self.db, &mut self.pending, targets)
    }

    /// Fetches what saving the rows in these slots will have to read. It stays a rehearsal.
    pub(crate) fn foresee<'r>(
        &mut self,
        binding: &Binding,
        rows: impl Iterator<Item = (usize, &'r Identified<'r>)>,
    ) -> Result<()> {
        let (Writable { migration, saver, foresight, .. }, mut values) =
            (running(self.targets).1, Vec::new());
        self.pending.expected_rows = 0;
        for (slot, row) in rows {
            if let Some(rules) = foresight {
                migration.pipeline.rehearse(rules, binding, row.values, self, &mut values);
            }
            let entry = self.maps[RUNNING].as_ref().and_then(|map| map.slots[slot].entry.as_ref());
            let previous = entry.map_or(&[][..], |entry| &entry.destination);
            self.pending.expected_rows += usize::from(previous.is_empty());
            saver.foresee(self.db, &mut self.pending, &values, previous)?;
        }
        self.fetch()
    }

    /// The hash and the cached map entry of the row being processed.
    fn current(&self) -> Option<(IdHash, Option<&MapEntry>)> {
        let at = self.processing.last()?;
        let (hash, slot) = self.maps[at.target].as_ref()?.slots.get_index(at.slot)?;
        Some((*hash, slot.entry.as_ref()))
    }

    /// Fetches every id that was wanted, of all maps, and every entity.
    pub(crate) fn fetch(&mut self) -> Result<()> {
        self.maps.iter_mut().flatten().try_for_each(|map| map.fetch(self.db))?;
        self.pending.fetch(self.db)
    }

    /// Sets a row's status. Its destination id stays, so a row that now fails can still be undone.
    pub(crate) fn set_status(&mut self, at: At, status: RowStatus) -> &mut MapEntry {
        let slot = &mut self.map(at.target).slots[at.slot];
        slot.changed = true;
        let entry = slot.entry.get_or_insert_default();
        entry.status = status;
        entry
    }

    pub(crate) fn add_message(
        &mut self,
        target: usize,
        hash: Option<IdHash>,
        level: Level,
        text: String,
    ) {
        self.messages[target].push(NewMessage { hash, level, text: conceal(text).into_owned() });
    }

    /// Hands a processed row or stub to its store, and records it in the map.
    pub(crate) fn save(
        &mut self,
        at: At,
        Writable { migration, saver, owned, .. }: &Writable,
        values: &mut [Value],
        is_stub: bool,
    ) -> Result<()> {
        let map = self.maps[at.target].as_ref().expect("a migration that is written to has a map");
        let before = map.slots[at.slot].entry.as_ref();
        let previous = before.map_or(&[][..], |entry| &entry.destination);
        // The `null` destination gives no ids, so there only the status tells.
        let was_saved_before = !previous.is_empty()
            || (map.map.destination_columns().is_empty()
                && before.is_some_and(|it| {
                    matches!(it.status, RowStatus::Imported | RowStatus::NeedsUpdate)
                }));
        let role = if is_stub { Role::Stub } else { Role::Row(previous) };
        let Some(service) = migration.store.service() else {
            let mut saved = saver.save(self.db, &mut self.pending, values, role)?;
            let was_preserved = before.is_some_and(|entry| entry.preserve);
            if let Some(owned) = owned.as_ref().filter(|_| !was_preserved) {
                saved.ticket = saved.ticket.filter(|_| !owned.contains(&saved.id[0]));
                saved.ticket.is_none().then(|| owned.insert(&saved.id[0]));
            }
            let row =
                Unsettled { at, ticket: saved.ticket, existed: false, was_saved_before, is_stub };
            return self.record(row, saved.id);
        };
        let (name, properties) = (&map.slots.keys()[at.slot].to_text(), &migration.properties());
        let row = Outgoing { migration: &migration.id, name, properties, values, role };
        let (parcel, sent) = (service.pack(self.db, row)?, Sent { at, was_saved_before });
        if is_stub {
            return self.receive(sent, (parcel.send)()?, true);
        }
        self.await_deliveries(|it| it.is_blocked(&parcel, service.jobs()))?;
        self.deliveries.send(sent, parcel)
    }

    fn receive(&mut self, sent: Sent, receipt: Receipt, is_stub: bool) -> Result<()> {
        let (Sent { at, was_saved_before }, Receipt { id, existed, record }) = (sent, receipt);
        self.deliveries.records.push(record);
        self.record(Unsettled { at, ticket: None, existed, was_saved_before, is_stub }, id)
    }

    fn await_deliveries(&mut self, must_wait: impl Fn(&Deliveries) -> bool) -> Result<()> {
        while must_wait(&self.deliveries)
            && let Some((sent, outcome)) = self.deliveries.arrival()
        {
            match outcome {
                Ok(receipt) => self.receive(sent, receipt, false)?,
                Err(cause) if cause.kind() == ErrorKind::Row => {
                    self.set_status(sent.at, RowStatus::Failed);
                    self.deliveries.refused.push((sent.at.slot, cause));
                }
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }

    /// Waits for every row that was sent to a service. Gives the slots of those that it refused.
    pub(crate) fn refusals(&mut self) -> Result<Vec<(usize, Error)>> {
        self.await_deliveries(|_| true)?;
        self.deliveries.refused.sort_by_key(|(slot, _)| *slot);
        Ok(std::mem::take(&mut self.deliveries.refused))
    }

    fn record(&mut self, row: Unsettled, id: Vec<Value>) -> Result<()> {
        let at = row.at;
        let status = if row.is_stub { RowStatus::NeedsUpdate } else { RowStatus::Imported };
        self.set_status(at, status).destination = id;
        self.unsettled.push(row);
        if self.targets.all[at.target].looked_up {
            self.map(at.target).share_with_prefixes(at.slot)?;
        }
        Ok(())
    }

    /// Writes rows, map entries and messages, and counts the source rows that were saved. With a
    /// service among the targets, the transaction begins only here.
    pub(crate) fn flush(mut self) -> Result<Tally> {
        if self.targets.all.iter().any(Target::has_service) {
            self.db.begin()?;
            self.deliveries.records.drain(..).try_for_each(|record| record(self.db))?;
        }
        let existed = std::mem::replace(&mut self.pending, Pending::new(0)).flush(self.db)?;
        let mut tally = Tally::default();
        for Unsettled { at, ticket, existed: was_found, was_saved_before, is_stub } in
            std::mem::take(&mut self.unsettled)
        {
            let was_there = was_found || ticket.is_some_and(|ticket| existed.get(ticket));
            if let Some(entry) = &mut self.map(at.target).slots[at.slot].entry {
                entry.preserve = was_there && (entry.preserve || !was_saved_before);
            }
            let was_merged = was_there && !matches!(ticket, Some(Ticket::Existed));
            let count = if was_merged || was_saved_before {
                &mut tally.updated
            } else {
                &mut tally.created
            };
            *count += u64::from(!is_stub);
        }
        for (cache, messages) in self.maps.into_iter().zip(self.messages) {
            if let Some(cache) = cache {
                let map = cache.map;
                cache.save(self.db)?;
                map.add_messages(self.db, messages)?;
            }
        }
        Ok(tally)
    }

    fn target(&self, migration: &str) -> Option<usize> {
        self.targets.all.iter().position(|target| target.id == migration)
    }

    fn make_stub(&mut self, target: usize, id: &[Value]) -> Result<Stub> {
        let targets = &self.targets.all;
        let writable = match &targets[target].writable {
            None => return Ok(Stub::Impossible),
            Some(Err(error)) => return Err(error.clone().with_kind(ErrorKind::Row)),
            Some(Ok(writable)) => writable,
        };
        let map = self.map(target).map;
        if map.destination_columns().is_empty() {
            return Ok(Stub::Impossible);
        }
        if id.len() != map.source_columns().len() || id.iter().any(Value::is_null) {
            return Err(Error::row("it needs a value for every part of the id"));
        }
        self.db.dialect().fit_row(&mut id.to_vec(), map.source_columns())?;
        if let Lookup::Found(destination) = self.lookup(&targets[target].id, id)? {
            return Ok(Stub::Created(destination));
        }
        let at = At { target, slot: self.map(target).want_id(id)? };
        if self.processing.iter().skip(1).any(|waiting| *waiting == at) {
            return Ok(Stub::Impossible);
        }
        if self.processing.len() > MOST_NESTED_STUBS {
            return Err(Error::row(format!(
                "stubs ask for stubs more than {MOST_NESTED_STUBS} deep"
            )));
        }
        let mut values = Vec::new();
        self.processing.push(at);
        let processed = writable.migration.process(&writable.stub_binding, id, self, &mut values);
        self.processing.pop();
        match processed {
            Err(Halt::Skip(why)) => return Ok(Stub::Skipped(why)),
            Err(Halt::Fail(error)) => return Err(error),
            Ok(()) | Err(Halt::Stop) => self.save(at, writable, &mut values, true)?,
        }
        Ok(Stub::Created(self.set_status(at, RowStatus::NeedsUpdate).destination.clone()))
    }
}

impl Host for BatchSession<'_> {
    fn entities(&mut self) -> Result<Box<dyn Entities + '_>> {
        let writable = self
            .processing
            .last()
            .and_then(|at| self.targets.all[at.target].writable.as_ref()?.as_ref().ok());
        let migration = writable.map_or(&self.targets.running, |it| &it.migration);
        Ok(migration.entities(self.db, &mut self.pending, self.purpose == Purpose::Rehearsal))
    }

    fn foresee_entity(&mut self, entity_type: &str, values: &Map) {
        self.side_rows.note_entity(entity_type, values);
    }

    fn own_id(&self) -> Option<&Value> {
        self.current()?.1?.destination.first()
    }

    fn has_imported(&mut self, id: &Value) -> Result<bool> {
        let Some(cache) = &self.maps[RUNNING] else { return Ok(false) };
        let (Some(column), mut id) =
            (cache.map.destination_columns().first_chunk::<1>(), [id.clone()])
        else {
            return Ok(false);
        };
        self.db.dialect().fit_row(&mut id, column)?;
        let mut entries = cache.slots.values().filter_map(|slot| slot.entry.as_ref());
        let mut found = entries.any(|entry| entry.destination.starts_with(&id));
        if !found {
            cache.map.select(self.db, column, &id, |_| found = true)?;
        }
        Ok(found)
    }
}

impl Session for BatchSession<'_> {
    fn migration(&self) -> &str {
        &self.targets.all[self.processing.last().map_or(RUNNING, |at| at.target)].id
    }

    fn lookup(&mut self, migration: &str, source_id: &[Value]) -> Result<Lookup> {
        let Some(target) = self.target(migration) else {
            return self.late_maps.lookup(self.db, &self.targets.prefix, migration, source_id);
        };
        if self.deliveries.any_underway(|at| at.target == target) {
            let is_whole = source_id.len() == self.map(target).map.source_columns().len();
            let slot = self.map(target).want_id(source_id)?;
            self.await_deliveries(|it| it.any_underway(|at| !is_whole || at.slot == slot))?;
        }
        let Some(map) = &mut self.maps[target] else { return Ok(Lookup::Missing) };
        if self.purpose == Purpose::Rehearsal {
            return map.want_id(source_id).map(|slot| map.answer(slot));
        }
        map.lookup(self.db, source_id)
    }

    fn stub(&mut self, migration: &str, source_id: &[Value]) -> Result<Stub> {
        let Some(target) = self.target(migration) else { return Ok(Stub::Impossible) };
        if self.purpose != Purpose::Import {
            return self.side_rows.note_stub(target, source_id).map(|()| Stub::Impossible);
        }
        let made = self.make_stub(target, source_id);
        made.map_err(|error| error.context(format_args!("cannot make a stub in `{migration}`")))
    }

    fn message(&mut self, level: Level, text: String) {
        if let Some(&at) = self.processing.last() {
            self.add_message(at.target, self.current().map(|(hash, _)| hash), level, text);
        }
    }

    fn purpose(&self) -> Purpose {
        if self.processing.len() > 1 { Purpose::Stub } else { self.purpose }
    }

    fn row_name(&self) -> Text {
        self.current().map(|(hash, _)| hash.to_text()).unwrap_or_default()
    }

    fn was_processed_before(&self) -> bool {
        self.current().and_then(|(_, entry)| entry).is_some_and(|entry| !entry.locator.is_null())
    }

    fn task(&mut self, name: String, work: Work) -> Result<Option<WorkDone>> {
        match (&mut self.tasks, &mut self.started, self.purpose) {
            (Some(tasks), _, Purpose::Import) => return tasks.finish(name, work).map(Some),
            (Some(tasks), Some(started), _) => started.push(tasks.start(name, work)),
            _ => {}
        }
        Ok(None)
    }

    fn after_commit(&mut self, action: AfterCommit) {
        if self.purpose == Purpose::Import {
            self.deferred.push(action);
        }
    }
}
