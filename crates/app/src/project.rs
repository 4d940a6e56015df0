//! A folder of migrations, with its settings.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::{Arc, OnceLock};

use mig_core::{Error, Registry, Result, Text};
use mig_driver_drupal::{Site, TablePrefix};
use mig_engine::{Engine, Event};
use mig_fetch_file::Paths;
use mig_idmap::{MapHome, site_prefix};
use mig_migrate::{Migration, Migrations, Warn};
use mig_php::Timezone;
use mig_spec_drupal::{Catalog, Definition, Lowered};
use mig_sql::{Connections, Database, Drivers};

use crate::missing::Classes;
use crate::web_root::{enclosing_modules, find_web_root};
use crate::{Settings, scripts};

/// The migrations under a folder, as they were when it was opened.
pub struct Project {
    pub(crate) library: Arc<Library>,
    pub(crate) database: Database,
    /// The table prefix of the Drupal site in that database.
    pub(crate) prefix: Text,
    pub(crate) engine: Engine,
    /// The site's plugin classes, looked for only once a plugin is missing.
    pub(crate) classes: OnceLock<Classes>,
}

/// Every definition, each lowered when it is first needed.
pub(crate) struct Library {
    pub registry: Registry,
    pub entries: BTreeMap<Text, (Definition, OnceLock<Lowered>)>,
}

impl Project {
    /// Reads the migrations under `folder`. What `settings` leaves out comes from its `mig.toml`.
    pub fn open(
        folder: &Path,
        settings: Settings,
        mut registry: Registry,
        engine: Engine,
    ) -> Result<Self> {
        let settings = settings.or_from_file(folder)?;
        let (url, json_api) = (settings.database_url(folder)?, settings.site_options());
        let Catalog { definitions, modules, warnings } =
            Catalog::load(folder, settings.config_dir.as_deref(), settings.unsaved.as_ref())?;
        warnings.iter().for_each(|warning| engine.emit(Event::Warning(warning)));
        let limits = settings.script_limits();
        let mut streams = settings.stream;
        let public = settings.files.or_else(|| streams.remove("public"));
        streams.insert("public".into(), public.unwrap_or_else(|| folder.join("files")));
        registry.provide(Paths {
            root: settings.root.or_else(|| find_web_root(folder)).unwrap_or_else(|| folder.into()),
            project: folder.into(),
            streams,
            modules: enclosing_modules(folder).chain(modules).collect(),
            rewrites: settings.map_path.into_iter().rev().collect(),
        });
        registry.provide(mig_source_url::Reread(settings.reread));
        let database = registry.service::<Drivers>().require(&url)?;
        registry.provide(Connections {
            drivers: registry.service(),
            urls: settings.connection,
            db: url,
        });
        let connection = if settings.offline { None } else { database.connect_if_exists()? };
        let (mut prefix, mut timezone) = (Text::default(), settings.timezone);
        if let Some(mut db) = connection
            && let Some(found) = site_prefix(&mut *db, settings.db_prefix.as_deref())?
        {
            let site = Site::open(&mut *db, &found, registry.service())?;
            timezone.get_or_insert_with(|| site.timezone().into());
            registry.provide(mig_store::Home(Arc::new(site)));
            registry.provide(TablePrefix(Some(found.clone())));
            prefix = found;
        }
        if let Some(options) = json_api {
            let table_prefix = registry.service::<TablePrefix>().0.clone();
            let options = mig_driver_jsonapi::Options { table_prefix, ..options };
            registry.provide(mig_driver_jsonapi::home(options, &registry)?);
        }
        if let Some(name) = &timezone {
            registry.provide(
                Timezone::parse(name)
                    .map_err(|error| error.with_kind(mig_core::ErrorKind::Config))?,
            );
        }
        let ids = definitions.keys().cloned().collect();
        scripts::register(
            &folder.join("plugins"),
            ids,
            limits,
            MapHome { database: database.clone(), prefix: prefix.clone() },
            warner(&engine),
            &mut registry,
        );
        let entries = definitions.into_iter().map(|(id, it)| (id, (it, OnceLock::new()))).collect();
        Ok(Self {
            library: Arc::new(Library { registry, entries }),
            database,
            prefix,
            engine,
            classes: OnceLock::new(),
        })
    }

    /// Every migration that is not turned off, by id.
    pub fn definitions(&self) -> impl Iterator<Item = &Definition> {
        self.library.entries.values().map(|(definition, _)| definition).filter(|it| it.enabled)
    }

    /// The migration with this id. As in drush, case does not matter.
    pub fn definition(&self, id: &str) -> Result<&Definition> {
        let all = || self.library.entries.values().map(|(definition, _)| definition);
        match all()
            .find(|it| it.id == id)
            .or_else(|| all().find(|it| it.id.eq_ignore_ascii_case(id)))
        {
            Some(definition) if definition.enabled => Ok(definition),
            Some(_) => {
                Err(Error::fatal(format!("the migration `{id}` is turned off by `status: false`")))
            }
            None => Err(Error::fatal(format!("there is no migration `{id}`"))
                .with_hint("`mig status` lists those under the -C folder")
                .suggest(id, self.definitions().map(|it| it.id.as_str()))),
        }
    }

    /// The time zone that dates are read and shown in.
    pub fn timezone(&self) -> jiff::tz::TimeZone {
        self.library.registry.service::<Timezone>().rules().clone()
    }

    pub(crate) fn lowered(&self, definition: &Definition) -> &Lowered {
        self.library.lowered(&definition.id).expect("the definition is this project's")
    }

    /// The runnable migration, after reporting its warnings; else every reason why there is none.
    pub(crate) fn runnable(&self, definition: &Definition) -> Result<Arc<Migration>, Vec<Error>> {
        let lowered = self.lowered(definition);
        self.warnings(definition)
            .iter()
            .for_each(|warning| self.engine.emit(Event::Warning(warning)));
        lowered.migration.clone().map_err(|_| self.explain(&lowered.errors).0)
    }

    pub(crate) fn maps(&self) -> MapHome {
        MapHome { database: self.database.clone(), prefix: self.prefix.clone() }
    }

    pub(crate) fn warn(&self) -> Warn {
        warner(&self.engine)
    }
}

fn warner(engine: &Engine) -> Warn {
    let engine = engine.clone();
    Arc::new(move |warning| engine.emit(Event::Warning(warning)))
}

impl Library {
    fn lowered(&self, id: &str) -> Option<&Lowered> {
        let (definition, lowered) =
            self.entries.get(id).filter(|(definition, _)| definition.enabled)?;
        Some(lowered.get_or_init(|| definition.lower(&self.registry)))
    }
}

impl Migrations for Library {
    fn get(&self, id: &str) -> Option<Result<Arc<Migration>>> {
        Some(self.lowered(id)?.migration.clone())
    }
}
