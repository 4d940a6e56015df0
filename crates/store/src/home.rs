//! Where entities live: plain tables, a Drupal site's database, or behind its API.

use std::sync::Arc;

use mig_core::{Build, Error, Place, PluginKind, Result, Text};
use mig_process::Entities;
use mig_sql::Connection;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::{Pending, Store};

/// The types of core's entities that are configuration, and not content.
const CONFIGURATION: &str = "action base_field_override block block_content_type comment_type \
    configurable_language contact_form date_format editor entity_form_display entity_form_mode \
    entity_view_display entity_view_mode field_config field_storage_config filter_format image_style \
    language_content_settings media_type menu node_type rdf_mapping responsive_image_style \
    search_page shortcut_set taxonomy_vocabulary user_role view workflow";

/// Keeps content entities, for the entity destinations and for the plugins that search them.
pub trait EntityHome: Send + Sync {
    /// The store for one migration's entities. It does no I/O.
    fn store(self: Arc<Self>, destination: EntityDestination) -> Result<Box<dyn Store>>;

    /// Gets ready, before the first row, for plugins to make entities with these fields.
    fn expect(&self, db: &mut dyn Connection, entity_type: &str, fields: &[Text]) -> Result<()>;

    /// The entities as one batch sees them.
    fn entities<'a>(self: Arc<Self>, view: View<'a>) -> Box<dyn Entities + 'a>;

    /// What is left for the user to do after the writes since the last call, each as a sentence.
    fn follow_ups(&self) -> Vec<String> {
        Vec::new()
    }
}

/// A project's [`EntityHome`], as a [`Registry`](mig_core::Registry) service: plain tables by default.
#[derive(Clone)]
pub struct Home(pub Arc<dyn EntityHome>);

impl Default for Home {
    fn default() -> Self {
        Self(Arc::new(crate::entity::PlainTables))
    }
}

/// What a batch lends to [`Entities`].
pub struct View<'a> {
    /// The database of the id maps.
    pub db: &'a mut dyn Connection,
    /// The batch's unwritten rows.
    pub pending: &'a mut Pending,
    /// Where the running migration's rows go, if they are entities.
    pub destination: Option<&'a EntityDestination>,
    /// Whether questions should only be noted, for [`Pending::fetch`] to answer together.
    pub is_rehearsal: bool,
}

/// What a row of an entity destination stands for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum RowIs {
    /// `entity:`, an entity as it is now.
    Entity,
    /// `entity_revision:`, an older revision of an entity that exists.
    OldRevision,
    /// `entity_complete:`, the next revision or translation in an entity's history.
    NextRevision,
    /// `entity_reference_revisions:`, an entity that is referred to by revision, as a paragraph is.
    ReferredRevision,
}

/// An entity destination as a migration configures it.
#[derive(Debug, Clone)]
pub struct EntityDestination {
    /// The entity type.
    pub entity_type: Text,
    /// What each row stands for.
    pub row_is: RowIs,
    /// Its options.
    pub options: EntityOptions,
    /// Where it is written.
    pub place: Place,
}

/// Saves content entities. In a [Drupal site](drupal-site.md) they go to its own tables. Any other
/// database gets a table named after their type, with a column for each property and JSON for
/// structured values; there only `entity:` works, without translations.
///
/// ```yaml
/// process: {title: name}
/// destination: {plugin: "entity:node", default_bundle: page}
/// input: {name: Tea}
/// query: SELECT nid, type, title FROM node
/// output: [{nid: 1, type: page, title: Tea}]
/// ```
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct EntityOptions {
    /// The bundle of a row that sets none.
    pub default_bundle: Option<Text>,
    /// The only properties that are written over in an entity that exists.
    pub overwrite_properties: Vec<Text>,
    /// Whether rows are translations, in the language that their `langcode` gives.
    pub translations: bool,
    /// Fail a row that breaks the constraints of the site's fields.
    pub validate: bool,
    /// For users: `pass` holds an MD5 digest, as in Drupal 6.
    pub md5_passwords: bool,
    /// For `entity_reference_revisions`: a row that names an entity but no revision adds one.
    pub new_revisions: bool,
    /// For nodes, where a module controls access: hide those that are saved until access is rebuilt.
    pub rebuild_node_access: bool,
}

pub(crate) fn build(options: EntityOptions, build: &mut Build<'_>) -> Result<Box<dyn Store>> {
    let name = build.name();
    let (family, entity_type) = name.split_once(':').unwrap_or_default();
    if entity_type.is_empty() {
        return Err(Error::config(format!("`{name}` needs an entity type, as in `{family}:node`")));
    }
    if CONFIGURATION.split(' ').any(|name| name == entity_type) {
        return Err(Error::unknown_plugin(<dyn Store>::NAME, &name));
    }
    let row_is = match family {
        "entity_revision" => RowIs::OldRevision,
        "entity_complete" => RowIs::NextRevision,
        "entity_reference_revisions" => RowIs::ReferredRevision,
        _ => RowIs::Entity,
    };
    let (entity_type, place) = (entity_type.into(), build.config().place_of("plugin").clone());
    let home = build.registry().service::<Home>().0.clone();
    home.store(EntityDestination { entity_type, row_is, options, place })
}
