//! One site, and what has been learned of it.

use std::hash::Hash;
use std::sync::{Arc, OnceLock};

use foldhash::HashMap;
use mig_core::{ErrorKind, Registry, Result, Text};
use mig_fetch_file::Paths;
use mig_process::Entities;
use mig_sql::Connection;
use mig_store::{EntityDestination, EntityHome, Store, View};
use parking_lot::{Condvar, Mutex};

use crate::api::Api;
use crate::by_id::Listing;
use crate::catalog::{Bundle, Catalog, Field};
use crate::ledger::Ledger;
use crate::resource::Handle;
use crate::search::SiteEntities;
use crate::store::SiteStore;
use crate::{Options, base_fields};

const USUAL_JOBS: usize = 4;
const MOST_REMEMBERED: usize = 100_000;

pub(crate) struct Site {
    pub api: Api,
    pub ledger: Ledger,
    pub paths: Arc<Paths>,
    pub jobs: usize,
    /// Whether the id maps are in the site's own database.
    pub holds_maps: bool,
    omit: Vec<String>,
    catalog: OnceLock<Result<Catalog>>,
    /// By resource type and name.
    base_fields: Memo<(String, Text), bool>,
    /// By entity type and id.
    pub handles: Memo<(Text, Text), Handle>,
    /// The ids and values that searches have found.
    pub found: Memo<(String, Text), Vec<(Text, Text)>>,
    /// By resource type, as the listings are.
    pub filterable: Memo<String, bool>,
    pub listings: Mutex<HashMap<String, Listing>>,
    /// How many rows are on their way.
    underway: (Mutex<usize>, Condvar),
    pub has_uploaded: Mutex<bool>,
}

/// Answers that are worth keeping, in bounded memory.
pub(crate) struct Memo<K, V>(Mutex<HashMap<K, V>>);

/// Held while a row is on its way.
pub(crate) struct Underway(pub Arc<Site>);

impl<K: Eq + Hash, V: Clone> Memo<K, V> {
    fn new() -> Self {
        Self(Mutex::default())
    }

    pub(crate) fn get(&self, key: &K) -> Option<V> {
        self.0.lock().get(key).cloned()
    }

    pub(crate) fn keep(&self, key: K, value: V) -> V {
        let mut known = self.0.lock();
        if known.len() >= MOST_REMEMBERED {
            known.clear();
        }
        known.insert(key, value.clone());
        value
    }
}

impl Site {
    pub(crate) fn new(options: Options, registry: &Registry) -> Result<Self> {
        Ok(Self {
            api: Api::new(&options.url, options.authentication, registry)?,
            ledger: Ledger::new(options.table_prefix.as_deref().unwrap_or_default()),
            paths: registry.service(),
            jobs: options.jobs.map_or(USUAL_JOBS, |it| it.get() as usize),
            holds_maps: options.table_prefix.is_some(),
            omit: options.omit,
            catalog: OnceLock::new(),
            base_fields: Memo::new(),
            handles: Memo::new(),
            found: Memo::new(),
            filterable: Memo::new(),
            listings: Mutex::default(),
            underway: Default::default(),
            has_uploaded: Mutex::default(),
        })
    }

    /// Nothing has been written when this is first asked for, so its failure refuses the run.
    pub(crate) fn catalog(&self) -> Result<&Catalog> {
        let catalog = self.catalog.get_or_init(|| Catalog::read(&self.api));
        catalog.as_ref().map_err(|error| error.clone().with_kind(ErrorKind::Config))
    }

    pub(crate) fn omits(&self, entity_type: &str, name: &str) -> bool {
        self.omit.iter().any(|it| it == name || it.split_once('.') == Some((entity_type, name)))
    }

    /// A bundle's field of this name, if it has one.
    pub(crate) fn field(&self, bundle: &Bundle, name: &str) -> Result<Option<Field>> {
        if let Some(configured) = bundle.fields.get(name) {
            return Ok(Some(configured.clone()));
        }
        let key = (bundle.resource_type(), Text::from(name));
        let exists = match self.base_fields.get(&key) {
            Some(known) => known,
            None => self.base_fields.keep(key, self.has_field(bundle, name)?),
        };
        Ok(exists.then(|| base_fields::field(&bundle.entity_type, name)))
    }

    /// Only a complaint about a filter tells whether a field is there: it names the first part of
    /// the filter's path that is not.
    fn has_field(&self, bundle: &Bundle, name: &str) -> Result<bool> {
        if !name.starts_with(|c: char| c.is_ascii_lowercase())
            || name.contains(|c: char| !c.is_ascii_alphanumeric() && c != '_')
        {
            return Ok(false);
        }
        let mut url = self.api.address(None, &[&bundle.entity_type, &bundle.name]);
        url.query_pairs_mut().append_pair(&format!("filter[{name}.mig_probe]"), "1");
        Ok(!self.api.get(url)?.error().message().contains(&format!("The field `{name}`, given")))
    }

    /// Forgets what later writes may make untrue.
    pub(crate) fn forget(&self) {
        self.handles.0.lock().clear();
        self.found.0.lock().clear();
    }

    pub(crate) fn start_sending(self: &Arc<Self>) -> Underway {
        *self.underway.0.lock() += 1;
        Underway(self.clone())
    }

    pub(crate) fn await_arrivals(&self) {
        self.underway.1.wait_while(&mut self.underway.0.lock(), |count| *count > 0);
    }
}

impl Drop for Underway {
    fn drop(&mut self) {
        let (count, changed) = &self.0.underway;
        *count.lock() -= 1;
        changed.notify_all();
    }
}

impl EntityHome for Site {
    fn store(self: Arc<Self>, destination: EntityDestination) -> Result<Box<dyn Store>> {
        Ok(Box::new(SiteStore::new(self, destination)?))
    }

    fn expect(&self, db: &mut dyn Connection, _: &str, _: &[Text]) -> Result<()> {
        self.ledger.ensure(db)
    }

    fn entities<'a>(self: Arc<Self>, view: View<'a>) -> Box<dyn Entities + 'a> {
        Box::new(SiteEntities { site: self, view })
    }

    fn follow_ups(&self) -> Vec<String> {
        let advice = "Import what refers to the uploaded files now. Drupal deletes a file that nothing uses, by default after six hours.";
        Vec::from_iter(std::mem::take(&mut *self.has_uploaded.lock()).then(|| advice.into()))
    }
}
