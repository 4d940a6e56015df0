//! The entities of one type that a batch has met.

use std::sync::Arc;

use foldhash::HashMap;
use indexmap::{IndexMap, IndexSet};
use mig_core::Result;
use mig_sql::Connection;
use mig_store::IdPool;

use crate::draft::Draft;
use crate::entity::{Entity, Revision, Version};
use crate::search::FieldFinder;
use crate::site::{Bundle, Kind, Site};

type Hasher = foldhash::fast::RandomState;

pub(crate) struct Shelf {
    pub kind: Arc<Kind>,
    /// By id. None if there is known to be no such entity.
    pub entities: IndexMap<i64, Option<Entity>, Hasher>,
    /// The entity that each revision belongs to, if there is such a revision.
    pub owners: HashMap<i64, Option<i64>>,
    /// For a moderated revision, the revision of its state; 0 if it is known to have none.
    pub states: HashMap<i64, i64>,
    /// The entities and the revisions to read next.
    pub wanted: Vec<i64>,
    pub wanted_revisions: Vec<i64>,
    /// The entities that the hooks have not seen since they were saved.
    pub unsettled: IndexSet<i64, Hasher>,
    /// The entities to delete.
    pub doomed: Vec<i64>,
    pub finders: Vec<FieldFinder>,
    /// For entities, and for revisions.
    pub pools: [IdPool; 2],
    /// How many new entities are to come, if that is known.
    pub expected: usize,
    /// Whether some entity or revision brought its own id.
    pub has_given_ids: bool,
    bundles: Vec<Arc<Bundle>>,
}

impl Shelf {
    pub(super) fn new(kind: Arc<Kind>) -> Self {
        Self {
            kind,
            entities: IndexMap::default(),
            owners: HashMap::default(),
            states: HashMap::default(),
            wanted: Vec::new(),
            wanted_revisions: Vec::new(),
            unsettled: IndexSet::default(),
            doomed: Vec::new(),
            finders: Vec::new(),
            pools: Default::default(),
            expected: 0,
            has_given_ids: false,
            bundles: Vec::new(),
        }
    }

    pub(crate) fn bundle(
        &mut self,
        site: &Site,
        db: &mut dyn Connection,
        name: &str,
    ) -> Result<Arc<Bundle>> {
        match self.bundles.iter().find(|bundle| bundle.name == name) {
            Some(bundle) => Ok(bundle.clone()),
            None => Ok(self.bundles.push_mut(site.bundle(db, &self.kind, name)?).clone()),
        }
    }

    /// An entity that has been read or saved.
    pub(crate) fn get(&self, id: i64) -> Option<&Entity> {
        self.entities.get(&id)?.as_ref()
    }

    pub(crate) fn get_mut(&mut self, id: i64) -> Option<&mut Entity> {
        self.entities.get_mut(&id)?.as_mut()
    }

    /// Those of the entities that are there.
    pub(crate) fn each<'a>(&'a self, ids: &'a [i64]) -> impl Iterator<Item = &'a Entity> + Clone {
        ids.iter().filter_map(|id| self.get(*id))
    }

    pub(crate) fn revision(&self, id: i64, revision_id: i64) -> Option<&Revision> {
        let entity = self.get(id)?;
        Some(&entity.versions[entity.version(revision_id)?].now)
    }

    /// What a draft's changes are measured against: the default revision, or the older one that it
    /// writes over. None if the entity is new.
    pub(crate) fn original(&self, draft: &Draft) -> Option<&Revision> {
        let (id, based_on) = (draft.revision.id(), draft.based_on?);
        match draft.is_new_revision || draft.is_default {
            true => self.get(id).map(Entity::now),
            false => self.revision(id, based_on),
        }
    }

    /// Keeps a revision that has its ids, in place of its earlier state.
    pub(crate) fn put(&mut self, revision: Revision, is_default: bool) -> &mut Entity {
        let (id, revision_id) = (revision.id(), revision.revision_id());
        self.unsettled.insert(id);
        self.owners.insert(revision_id, Some(id));
        if is_default {
            self.finders.iter_mut().for_each(|finder| finder.note(&revision));
        }
        let new = || Entity {
            versions: Vec::with_capacity(1),
            current: 0,
            stored: None,
            computed: Vec::new(),
            is_saved: true,
            last_saved: 0,
        };
        let entity = self.entities.entry(id).or_default().get_or_insert_with(new);
        let index = entity.version(revision_id).unwrap_or(entity.versions.len());
        match entity.versions.get_mut(index) {
            Some(version) => version.now = revision,
            None => entity.versions.push(Version { now: revision, stored: None }),
        }
        (entity.is_saved, entity.current) = (true, if is_default { index } else { entity.current });
        entity
    }
}
