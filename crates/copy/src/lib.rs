//! Copies and compares tables between any two stores: what to copy, the table to make, resuming,
//! catching up and verifying. It knows no store in particular, and prints nothing.
//!
//! ```
//! use mig_copy::{Copier, Options, Tables};
//! use mig_sql::{Access, Drivers};
//!
//! let folder = tempfile::tempdir()?;
//! let drivers = Drivers(vec![std::sync::Arc::new(mig_driver_sqlite::Sqlite)]);
//! let [old, new] = ["old", "new"].map(|name| format!("sqlite://{}", folder.path().join(name).display()));
//! let (old, new) = (drivers.require(&old)?, drivers.require(&new)?);
//! old.connect(Access::Write)?.run_script("CREATE TABLE t (n int); INSERT INTO t VALUES (7)")?;
//! let copier = Copier {
//!     source: old.endpoint(Access::Read)?,
//!     target: new.endpoint(Access::Write)?,
//!     options: Options { tables: Tables::All, ..Options::default() },
//!     engine: Default::default(),
//! };
//! assert_eq!(copier.run(&|_| {})?.tables[0].tally.created, 1);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod keys;
mod missing;
mod names;
mod options;
mod outcome;
mod pass;
mod plan;
mod prepare;
mod preview;
mod run;
mod shape;
mod shards;
mod since;
mod table;
mod verify;

use std::sync::Arc;

use mig_core::Error;
use mig_engine::{Engine, Event};
use mig_sql::Endpoint;

pub use options::{Options, Tables, TypeOverride};
pub use outcome::{Copied, Summary};
pub use preview::{ColumnMapping, Preview};
pub use verify::Verified;

/// One command: two stores, and what to do between them.
pub struct Copier {
    /// Where the rows are.
    pub source: Arc<dyn Endpoint>,
    /// Where they go.
    pub target: Arc<dyn Endpoint>,
    /// Which rows, and how.
    pub options: Options,
    /// Runs the plans and hears of their progress.
    pub engine: Engine,
}

impl Copier {
    fn warn(&self, message: impl Into<String>) {
        self.engine.emit(Event::Warning(&Error::config(message)));
    }
}
