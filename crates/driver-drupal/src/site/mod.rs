//! What a site's database says about the site. Each part is read when it is first needed.

mod bundle;
mod field;
mod kind;

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use foldhash::HashMap;
use mig_core::{Error, Result, Text, Value};
use mig_fetch_file::Paths;
use mig_php::{array, to_bytes, unserialize_objects};
use mig_sql::{Connection, Table};
use parking_lot::Mutex;

pub(crate) use bundle::{Bundle, Instance, Workflow};
pub(crate) use field::{Field, Part, Storage};
pub(crate) use kind::{Kind, Layout};

use crate::routes::Route;

const DEFINITIONS: &str = "entity.definitions.installed";

/// Configuration objects or stored values, by the rest of their names after a common beginning.
pub(crate) type Named = BTreeMap<Text, Value>;

/// A Drupal site, as the [`EntityHome`](mig_store::EntityHome) of a project.
pub struct Site {
    pub(crate) prefix: Text,
    pub(crate) paths: Arc<Paths>,
    /// The default language.
    pub(crate) langcode: Text,
    /// The default time zone.
    pub(crate) timezone: Text,
    /// Whether a migration's save moves the time of change, as it did before Drupal 10.4.
    pub(crate) stamps_changes: bool,
    pub(crate) routes: OnceLock<Vec<Route>>,
    /// The modules that grant access to nodes.
    pub(crate) granting: OnceLock<Vec<Text>>,
    modules: BTreeSet<Text>,
    known: Mutex<Known>,
}

#[derive(Default)]
struct Known {
    configs: HashMap<Text, Arc<Named>>,
    tables: HashMap<Text, Arc<Table>>,
    kinds: HashMap<Text, Arc<Kind>>,
    bundles: HashMap<(Text, Text), Arc<Bundle>>,
    follow_ups: BTreeSet<String>,
}

/// Reads into PHP's nested arrays by a path such as `settings/target_type`.
pub(crate) trait Dig {
    /// The value there, or null.
    fn at(&self, path: &str) -> &Value;

    /// The text there, unless it is empty.
    fn text(&self, path: &str) -> Option<&str> {
        self.at(path).as_str().filter(|text| !text.is_empty())
    }

    /// Whether PHP would take the value there for true.
    fn is(&self, path: &str) -> bool {
        !mig_php::is_empty(self.at(path))
    }
}

impl Dig for Value {
    fn at(&self, path: &str) -> &Value {
        path.split('/').try_fold(self, array::get).unwrap_or(&Value::Null)
    }
}

impl Site {
    /// Opens the site whose tables begin with `prefix`. Its files are where `paths` says.
    pub fn open(db: &mut dyn Connection, prefix: &str, paths: Arc<Paths>) -> Result<Self> {
        let (langcode, timezone, routes, modules, known) = Default::default();
        let mut site = Self {
            prefix: prefix.into(),
            paths,
            langcode,
            timezone,
            stamps_changes: false,
            routes,
            granting: OnceLock::new(),
            modules,
            known,
        };
        site.stamps_changes = site
            .stored(db, "system.schema", "system")?
            .get("")
            .is_some_and(|it| mig_php::to_int(it) < 10_400);
        site.modules = array::entries(site.config(db, "core.extension")?.at("module"))
            .map(|it| it.0)
            .collect();
        site.langcode =
            site.config(db, "system.site")?.text("default_langcode").unwrap_or("en").into();
        site.timezone =
            site.config(db, "system.date")?.text("timezone/default").unwrap_or("UTC").into();
        Ok(site)
    }

    /// The name of the site's default time zone.
    pub fn timezone(&self) -> &str {
        &self.timezone
    }

    pub(crate) fn has_module(&self, name: &str) -> bool {
        self.modules.contains(name)
    }

    /// Notes something that the user has to do once the run is over.
    pub(crate) fn follow_up(&self, sentence: impl Into<String>) {
        self.known.lock().follow_ups.insert(sentence.into());
    }

    pub(crate) fn take_follow_ups(&self) -> Vec<String> {
        std::mem::take(&mut self.known.lock().follow_ups).into_iter().collect()
    }

    /// A table by its name without the prefix. Drupal makes some only when it first uses them.
    pub(crate) fn table(&self, db: &mut dyn Connection, name: &str) -> Result<Option<Arc<Table>>> {
        if let Some(table) = self.known.lock().tables.get(name) {
            return Ok(Some(table.clone()));
        }
        self.describe(db, [name])?;
        Ok(self.known.lock().tables.get(name).cloned())
    }

    /// Looks up, in one round trip, the columns of those of these tables that are not known yet.
    pub(crate) fn describe<'a>(
        &self,
        db: &mut dyn Connection,
        names: impl IntoIterator<Item = &'a str>,
    ) -> Result<()> {
        let names: Vec<_> = names
            .into_iter()
            .filter(|name| !self.known.lock().tables.contains_key(*name))
            .collect();
        let full = |name: &&str| format!("{}{name}", self.prefix).as_str().into();
        if !names.is_empty() {
            let found = db.describe_columns(&names.iter().map(full).collect::<Vec<_>>())?;
            let named = |(name, table): (&str, Option<Table>)| Some((name.into(), table?.into()));
            self.known.lock().tables.extend(names.into_iter().zip(found).filter_map(named));
        }
        Ok(())
    }

    pub(crate) fn require_table(&self, db: &mut dyn Connection, name: &str) -> Result<Arc<Table>> {
        self.table(db, name)?.ok_or_else(|| {
            Error::config(format!("the site has no table `{}{name}`", self.prefix))
                .with_hint("run `drush updatedb`")
        })
    }

    /// The serialized values in `config` or `key_value` whose names begin with `start`.
    fn read(
        &self,
        db: &mut dyn Connection,
        [table, column]: [&str; 2],
        collection: &str,
        start: &str,
    ) -> Result<Named> {
        let dialect = db.dialect();
        let (from, [first, second]) = (
            dialect.quote(&format!("{}{table}", self.prefix)),
            [1, 2].map(|at| dialect.placeholder(at)),
        );
        let sql = format!(
            "SELECT name, {column} FROM {from} WHERE collection = {first} AND name LIKE {second}"
        );
        let mut found = Named::new();
        db.query(&sql, &[collection.into(), format!("{start}%").into()], &mut |row| {
            if let Some(rest) = row[0].as_str().and_then(|name| name.strip_prefix(start)) {
                let damaged =
                    |error| Error::config(format!("`{}` in `{table}` is damaged: {error}", row[0]));
                found.insert(
                    rest.into(),
                    unserialize_objects(&to_bytes(&row[1])?).map_err(damaged)?,
                );
            }
            Ok(())
        })?;
        Ok(found)
    }

    pub(crate) fn stored(
        &self,
        db: &mut dyn Connection,
        collection: &str,
        start: &str,
    ) -> Result<Named> {
        self.read(db, ["key_value", "value"], collection, start)
    }

    /// The configuration objects whose names begin with `start`.
    pub(crate) fn configs(&self, db: &mut dyn Connection, start: &str) -> Result<Arc<Named>> {
        if let Some(found) = self.known.lock().configs.get(start) {
            return Ok(found.clone());
        }
        let found = Arc::new(self.read(db, ["config", "data"], "", start)?);
        self.known.lock().configs.insert(start.into(), found.clone());
        Ok(found)
    }

    /// One configuration object, or null.
    pub(crate) fn config(&self, db: &mut dyn Connection, name: &str) -> Result<Value> {
        Ok(self.configs(db, name)?.get("").cloned().unwrap_or_default())
    }

    fn definition(&self, db: &mut dyn Connection, entity_type: &str) -> Result<Value> {
        if let Some(found) =
            self.stored(db, DEFINITIONS, &format!("{entity_type}.entity_type"))?.remove("")
        {
            return Ok(found);
        }
        let all = self.stored(db, DEFINITIONS, "")?;
        let known = all.keys().filter_map(|name| name.strip_suffix(".entity_type"));
        Err(Error::config(format!("the site has no entity type `{entity_type}`"))
            .suggest(entity_type, known))
    }

    /// The entities of a type by id, if it is one of configuration, as roles and vocabularies are.
    pub(crate) fn config_entities(
        &self,
        db: &mut dyn Connection,
        entity_type: &str,
    ) -> Result<Option<Arc<Named>>> {
        let key = Text::from(format!("entities of {entity_type}"));
        let known = self.known.lock();
        if known.kinds.contains_key(entity_type) || known.configs.contains_key(&key) {
            return Ok(known.configs.get(&key).cloned());
        }
        drop(known);
        let definition = self.definition(db, entity_type)?;
        if array::get(&definition, "config_prefix").is_none() {
            return Ok(None);
        }
        let name = definition.text("config_prefix").unwrap_or(entity_type);
        let found = self.configs(db, &format!("{}.{name}.", definition.at("provider")))?;
        self.known.lock().configs.insert(key, found.clone());
        Ok(Some(found))
    }

    /// A content entity type.
    pub(crate) fn kind(&self, db: &mut dyn Connection, name: &str) -> Result<Arc<Kind>> {
        if let Some(kind) = self.known.lock().kinds.get(name) {
            return Ok(kind.clone());
        }
        let kind = Arc::new(Kind::read(self, db, name)?);
        Ok(self.known.lock().kinds.entry(name.into()).or_insert(kind).clone())
    }

    pub(crate) fn bundle(
        &self,
        db: &mut dyn Connection,
        kind: &Arc<Kind>,
        name: &str,
    ) -> Result<Arc<Bundle>> {
        let key = (kind.name.clone(), Text::from(name));
        if let Some(bundle) = self.known.lock().bundles.get(&key) {
            return Ok(bundle.clone());
        }
        let bundle = Arc::new(Bundle::read(self, db, kind, name)?);
        Ok(self.known.lock().bundles.entry(key).or_insert(bundle).clone())
    }

    /// Where the file with this URI is on this machine, if it is in a folder that we were given.
    pub(crate) fn local_path(&self, uri: &str) -> Option<PathBuf> {
        let (scheme, path) =
            uri.split_once("://").filter(|(it, _)| self.paths.streams.contains_key(*it))?;
        self.paths.in_stream(scheme, path).ok()
    }
}
