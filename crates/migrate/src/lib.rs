//! Drupal's import, rollback, preview and verify, as plans for the engine. This is where a source, a
//! pipeline, a store and an id map meet in one transaction. It knows no YAML and no SQL dialect.
//!
//! ```
//! let mut registry = mig_core::Registry::default();
//! mig_migrate::register(&mut registry);
//! assert!(registry.names::<dyn mig_core::Source>().eq(["embedded_data", "query", "table"]));
//! ```

mod batch;
mod deliveries;
mod embedded_data;
mod identify;
mod import;
mod map_cache;
mod map_reader;
mod migration;
mod owned;
mod pace;
mod preview;
mod rollback;
mod run;
mod session;
mod side_rows;
mod strays;
mod survey;
mod table_source;
mod target;
mod tasks;
mod verify;

pub use import::ImportOptions;
pub use map_reader::MapReader;
pub use migration::{Changes, Migration, Migrations, Warn};
pub use preview::{Outcome, PreviewOptions, PreviewRow, Traced, preview_plan};
pub use rollback::Removal;
pub use run::Run;
pub use survey::Survey;
pub use verify::{Discrepancy, Problem, verify_plan};

/// Adds the sources `embedded_data`, `query` and `table`.
pub fn register(registry: &mut mig_core::Registry) {
    registry.add("embedded_data", embedded_data::build);
    registry.add("query", table_source::query);
    registry.add("table", table_source::table);
}
