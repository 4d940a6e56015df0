//! Finds and opens the data files that migrations name. It knows where Drupal sites keep files,
//! but not what is in them. [`PartFile`] writes a file resumably.
//!
//! ```
//! use mig_fetch_file::Paths;
//!
//! let checkout = tempfile::tempdir()?;
//! std::fs::write(checkout.path().join("shops.csv"), "id\n1\n")?;
//! let modules = [("shop".to_owned(), checkout.path().to_owned())].into();
//! let paths = Paths { modules, ..Paths::default() };
//! let found = paths.find("/var/www/web/modules/custom/shop/shops.csv")?;
//! assert_eq!(found, checkout.path().join("shops.csv"));
//! # Ok::<(), mig_core::Error>(())
//! ```

mod compress;
mod file;
mod flusher;
mod link;
mod lock;
mod part;
mod paths;
mod spool;

use mig_core::{Build, Fetcher, Registry, Result};

pub use compress::Compression;
pub use file::open;
pub use link::resolve_link;
pub use lock::{Locked, lock_file};
pub use part::PartFile;
pub use paths::{Paths, is_remote};
pub use spool::Reread;

/// Offers the fetcher `file`.
pub fn register(registry: &mut Registry) {
    registry.add("file", file::build);
}

/// The fetcher called `name`, for the source that is being built. It honours [`Reread`].
pub fn fetcher_for_source(name: &str, build: &mut Build<'_>) -> Result<Box<dyn Fetcher>> {
    let fetcher = build.plugin_named(name, &build.config())?;
    let Reread(keep) = *build.registry().service();
    Ok(if keep { Box::new(spool::Spool::new(fetcher)) } else { fetcher })
}
