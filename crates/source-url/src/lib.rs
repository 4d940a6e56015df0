//! The source `url`: a fetcher and a parser from the registry, over a list of locations and their
//! further pages. It knows no file format.
//!
//! ```
//! use mig_core::{Build, Config, Place, Registry, Source};
//!
//! let mut registry = Registry::default();
//! mig_fetch_file::register(&mut registry);
//! mig_format_json::register(&mut registry);
//! mig_source_url::register(&mut registry);
//!
//! let file = tempfile::NamedTempFile::new()?;
//! std::fs::write(&file, r#"[{"id": 1}, {"id": 2}]"#)?;
//! let options = serde_json::from_value(serde_json::json!({
//!     "urls": file.path(), "data_fetcher_plugin": "file", "data_parser_plugin": "json",
//!     "fields": [{"name": "id", "selector": "id"}], "ids": {"id": {"type": "integer"}},
//! }))?;
//! let config = Config::from_value(options, &Place::default());
//! let source = Build::new(&registry).plugin_named::<dyn Source>("url", &config)?;
//! assert_eq!(source.count()?, 2);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod address;
mod fingerprint;
mod pager;
mod source;

pub use mig_fetch_file::Reread;

/// Offers the source `url`.
pub fn register(registry: &mut mig_core::Registry) {
    registry.add("url", source::build);
}
