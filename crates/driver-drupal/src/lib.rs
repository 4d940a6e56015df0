//! A Drupal 10 or 11 site's content entities, read and written in its own tables.
//!
//! Entity types, bundles, fields and their columns are learned from the database, so a contributed
//! type needs no code. A batch works on entities in memory, as Drupal would one at a time, and then
//! writes what has changed in a few bulk calls. What Drupal's hooks add for one type is in `hooks`.
//!
//! ```
//! let mut registry = mig_core::Registry::default();
//! mig_driver_drupal::register(&mut registry);
//! assert!(registry.names::<dyn mig_core::Source>().eq(["content_entity:*"]));
//! assert!(mig_driver_drupal::is_password_hash("$S$DGFZUE.FhrXbe4y52eC7p0ZVRGD/gOPtVctDlmC89qkujnBokAlJ"));
//! ```

mod caches;
mod draft;
mod entity;
mod hooks;
mod inspect;
mod items;
mod modules;
mod routes;
mod saver;
mod search;
mod site;
mod source;
mod store;
mod stub;
mod validate;
mod work;

pub use hooks::password::is_password_hash;
pub use site::Site;
pub use source::TablePrefix;
pub use store::{id_columns, identity};

/// Adds the source `content_entity:*`. The destinations come with a [`Site`].
pub fn register(registry: &mut mig_core::Registry) {
    registry.add("content_entity:*", source::build);
}
