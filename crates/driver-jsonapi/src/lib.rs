//! Saves entities through a Drupal site's JSON:API, so that every hook runs. It learns the site's
//! fields from the API too, and never touches the site's tables.
//!
//! No transaction covers a request. So each row's entity gets a UUID that follows from the row, and a
//! request that is repeated finds what the first one made.
//!
//! ```
//! use mig_driver_jsonapi::Options;
//!
//! let mut registry = mig_core::Registry::default();
//! mig_fetch_http::register(&mut registry);
//! let at = |url: &str| Options { url: url.into(), ..Options::default() };
//! assert!(mig_driver_jsonapi::home(at("https://ann:secret@example.org"), &registry).is_ok());
//! assert!(mig_driver_jsonapi::home(at("https://example.org"), &registry).is_err());
//! ```

mod api;
mod base_fields;
mod by_id;
mod catalog;
mod check;
mod delete;
mod entity;
mod items;
mod ledger;
mod resource;
mod save;
mod search;
mod site;
mod store;
mod stub;
mod upload;

use std::num::NonZeroU32;
use std::sync::Arc;

use mig_core::{Config, Registry, Result, Text};
use mig_store::Home;

/// How to reach a site.
#[derive(Clone, Default)]
pub struct Options {
    /// Its front page, with a user and password unless there is an `authentication`.
    pub url: String,
    /// The options of an authentication plugin.
    pub authentication: Option<Config>,
    /// How many requests may be open at once; 4 by default.
    pub jobs: Option<NonZeroU32>,
    /// Properties that are not sent, as `changed`, or `file.uid` for one entity type.
    pub omit: Vec<String>,
    /// The site's table prefix, if the id maps are in its own database.
    pub table_prefix: Option<Text>,
}

/// The site as a home for entities. It sends no request yet.
pub fn home(options: Options, registry: &Registry) -> Result<Home> {
    Ok(Home(Arc::new(site::Site::new(options, registry)?)))
}
