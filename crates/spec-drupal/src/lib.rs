//! Finds Drupal migration files, reads them with the position of every value, and lowers them to
//! runnable migrations. It touches no data and no database.
//!
//! ```
//! let yaml = "id: pages\nsource: {plugin: csv}\nlimit: 1_000";
//! let config = mig_spec_drupal::parse_yaml("pages.yml".into(), yaml.into())?;
//! assert_eq!(config.get("limit").unwrap().to_value(), 1000.into());
//! assert_eq!(config.place_of("limit").to_string(), "pages.yml:3:8");
//! # Ok::<(), mig_core::Error>(())
//! ```

mod catalog;
mod definition;
mod discover;
mod env;
mod group;
mod lower;
mod order;
mod yaml;

pub use catalog::Catalog;
pub use definition::Definition;
pub use discover::Unsaved;
pub use env::expand_variables;
pub use lower::{CommonOptions, Lowered, SourceHook, WrapSource};
pub use order::run_order;
pub use yaml::parse_yaml;
