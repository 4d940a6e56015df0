//! Drafts what brings a Drupal 7 site into a new one: its structure as configuration, and a migration
//! for each kind of its content. It writes no files and knows no YAML.
//!
//! ```
//! use mig_sql::{Access, Drivers};
//! use mig_upgrade_drupal7::{NewSite, Options, Upgrade};
//!
//! let folder = tempfile::tempdir()?;
//! let drivers = Drivers(vec![std::sync::Arc::new(mig_driver_sqlite::Sqlite)]);
//! let old = drivers.require(&format!("sqlite://{}/old", folder.path().display()))?;
//! old.connect(Access::Write)?.run_script(include_str!("../../source-drupal7/tests/site.sql"))?;
//! let upgrade = Upgrade::draft(&old, NewSite::default(), Options::default())?;
//! assert!(upgrade.config.contains_key("node.type.tea"));
//! assert!(upgrade.migrations.contains_key("d7_node_tea"));
//! # Ok::<(), mig_core::Error>(())
//! ```

#[macro_use]
mod tree;

mod comments;
mod displays;
mod draft;
mod field_types;
mod fields;
mod files;
mod formats;
mod languages;
mod leftovers;
mod navigation;
mod new_site;
mod nodes;
mod roles;
mod terms;
mod users;

use std::collections::{BTreeMap, BTreeSet};

use mig_core::{Map, Result, Text};
use mig_source_drupal7::Site;
use mig_sql::Database;

use crate::draft::Draft;
pub use crate::new_site::NewSite;

/// What cannot be read from the old database.
#[derive(Debug, Clone, Default)]
pub struct Options {
    /// Its table prefix, if it holds several sites.
    pub prefix: Option<String>,
    /// The old site's web root, as a folder or a URL. By default the migrations take it from the
    /// environment variable `DRUPAL7_ROOT`.
    pub root: Option<String>,
}

/// Everything that an upgrade needs.
#[derive(Debug, Default)]
pub struct Upgrade {
    /// The modules that must be installed first.
    pub modules: BTreeSet<Text>,
    /// The configuration to import, by name.
    pub config: BTreeMap<Text, Map>,
    /// The migrations, by id. They read the connection `migrate`.
    pub migrations: BTreeMap<Text, Map>,
    /// What is left out or changed, and what else the user has to do, each as a sentence.
    pub notes: Vec<String>,
}

impl Upgrade {
    /// Drafts the upgrade of the site in the database `old`.
    pub fn draft(old: &Database, new: NewSite, options: Options) -> Result<Self> {
        let old = Site::open(old, options.prefix.as_deref())?;
        let mut draft = Draft::new(old, new, options);
        draft.refuse_taken_ids()?;
        // Without it, drush cannot import a part of a site's configuration.
        draft.need("config");
        draft.languages()?;
        draft.formats()?;
        draft.files()?;
        draft.users()?;
        draft.terms()?;
        draft.nodes()?;
        draft.navigation()?;
        draft.leftovers()?;
        Ok(draft.out)
    }
}
