//! The operations of `mig` (status, import, rollback, …) and its default registry, for its command
//! line and for programs. It prints nothing: results are returned, and progress is the engine's.
//!
//! ```
//! use mig_app::{ImportRequest, Project, Selection, Settings};
//!
//! let folder = tempfile::tempdir()?;
//! std::fs::write(folder.path().join("colours.yml"), "
//! id: colours
//! source: {plugin: embedded_data, data_rows: [{name: red}], ids: {name: {type: string}}}
//! process: {name: name}
//! destination: {plugin: 'entity:taxonomy_term'}
//! ")?;
//! let project = Project::open(folder.path(), Settings::default(), mig_app::registry(), Default::default())?;
//! let outcomes = project.import(&Selection::all(), &ImportRequest::default(), |_| {})?;
//! assert_eq!(outcomes[0].imported.as_ref().unwrap().tally.created, 1);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod browse;
mod check;
mod dependencies;
mod history;
mod init;
mod inspect;
mod kettle_session;
mod missing;
mod project;
mod run;
mod scaffold;
mod scripts;
mod selection;
mod settings;
mod settings_file;
mod status;
mod web_root;

use std::sync::Arc;

pub use browse::MessageQuery;
pub use check::Findings;
pub use history::{History, PastRun};
pub use init::{Created, init};
pub use kettle_session::{KettleOptions, check_kettle, kettle_files, kettle_session};
pub use mig_idmap::{Activity, MapRow, Message, RowStatus, id_text};
pub use mig_migrate::{Discrepancy, Outcome as RowOutcome, PreviewRow, Problem, Traced};
pub use mig_spec_drupal::{Definition, Unsaved};
pub use mig_upgrade_drupal7::Options as Drupal7Options;
pub use missing::{MissingPlugin, Provenance};
pub use project::Project;
pub use run::{ImportRequest, Outcome};
pub use scaffold::Drafted;
pub use selection::{IdList, Selection};
pub use settings::Settings;
pub use status::Status;

/// What a [`kettle_session`] takes and gives.
pub mod kettle {
    pub use mig_kettle::{Level, Lines, Meter, Notice, Run, State};
    pub use mig_spec_kettle::{Ended, FileKind, KettleFile, Preview, Problems, Request, Session};
}

/// Every plugin and driver that ships with `mig`. Add your own to it.
pub fn registry() -> mig_core::Registry {
    let mut registry = mig_core::Registry::default();
    mig_driver_drupal::register(&mut registry);
    mig_fetch_file::register(&mut registry);
    mig_fetch_http::register(&mut registry);
    mig_format_csv::register(&mut registry);
    mig_format_json::register(&mut registry);
    mig_format_soap::register(&mut registry);
    mig_format_xlsx::register(&mut registry);
    mig_format_xml::register(&mut registry);
    mig_migrate::register(&mut registry);
    mig_process::register(&mut registry);
    mig_process_dom::register(&mut registry);
    mig_process_files::register(&mut registry);
    #[cfg(feature = "solr")]
    mig_solr_tables::register(&mut registry);
    mig_source_drupal7::register(&mut registry);
    mig_source_url::register(&mut registry);
    mig_store::register(&mut registry);
    registry.provide(mig_sql::Drivers(vec![
        Arc::new(mig_driver_sqlite::Sqlite),
        #[cfg(feature = "mysql")]
        Arc::new(mig_driver_mysql::MySql),
        #[cfg(feature = "mssql")]
        Arc::new(mig_driver_mssql::SqlServer),
        #[cfg(feature = "postgres")]
        Arc::new(mig_driver_postgres::Postgres),
    ]));
    registry.provide(mig_sql::Openers(vec![
        #[cfg(feature = "mongodb")]
        mig_driver_mongodb::open,
        #[cfg(feature = "files")]
        mig_driver_file::open,
    ]));
    registry
}
