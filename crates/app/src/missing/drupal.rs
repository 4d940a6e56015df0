//! The plugins of Drupal and of common modules, which a checkout of a site usually lacks.

use super::{DESTINATION, PROCESS, Provenance, SOURCE};

pub(super) const CONFIGURATION: &str = "a destination for Drupal's configuration";
const OLD_SOURCE: &str = "a source for a Drupal 6 or 7 database";
const UPGRADE: &str = "part of Drupal's upgrade from 6 or 7";
const NEEDS_SITE: &str = "a plugin that needs a Drupal site";

/// A kind of plugin, what sort they are, and their ids. Those that start `d6_` or `d7_` need no line.
const DRUPAL: &[(&str, &str, &str)] = &[
    (
        SOURCE,
        OLD_SOURCE,
        "action aggregator_feed aggregator_item block book contact_category \
        contact_settings extension language md_empty profile_field \
        tracker_node tracker_user user_picture_instance variable_multirow node_counter",
    ),
    (SOURCE, UPGRADE, "empty"),
    (SOURCE, NEEDS_SITE, "config_entity d8_config"),
    (
        PROCESS,
        NEEDS_SITE,
        "default_entity_value dom_apply_styles dedupe_entity route snippet user_langcode",
    ),
    (
        PROCESS,
        UPGRADE,
        "block_plugin_id block_region block_settings block_theme block_visibility \
        content_translation_enabled_setting convert_tokens default_langcode field_bundle field_formatter_settings_defaults \
        field_instance_widget_settings field_type field_type_defaults file_uri filter_format_permission filter_id filter_settings \
        forum_vocabulary language_domains language_negotiation language_types node_update_7008 process_field profile_field_settings \
        search_configuration_rankings system_update_7000 target_bundle user_update_7002 user_update_8002",
    ),
    (
        DESTINATION,
        CONFIGURATION,
        "blocked_ip color component_entity_display component_entity_form_display config \
        d7_theme_settings default_langcode shortcut_set_users",
    ),
    (DESTINATION, NEEDS_SITE, "book node_counter url_alias user_data"),
];

/// A kind of plugin, a contributed module, and its ids.
const CONTRIBUTED: &[(&str, &str, &str)] = &[
    (PROCESS, "migrate_file", "file_remote_image file_remote_url"),
    (PROCESS, "geofield", "geofield_latlon"),
    (PROCESS, "address", "addressfield"),
    (DESTINATION, "externalauth", "authmap"),
];

pub(super) fn provenance(kind: &str, id: &str) -> Option<Provenance> {
    let base = id.split(':').next().unwrap_or(id);
    let find = |table: &[(&str, &'static str, &str)]| {
        let lists = |ids: &str| ids.split(' ').any(|listed| listed == base);
        table
            .iter()
            .find(|(other, _, ids)| *other == kind && lists(ids))
            .map(|(_, about, _)| *about)
    };
    let is_old = id.starts_with("d6_") || id.starts_with("d7_");
    let by_name = match kind {
        SOURCE if is_old => Some(OLD_SOURCE),
        PROCESS if is_old => Some(UPGRADE),
        // The only entities that are refused are those of configuration.
        DESTINATION if base == "entity" => Some(CONFIGURATION),
        _ => None,
    };
    let contributed = || find(CONTRIBUTED).map(|module| Provenance::Contributed(module.into()));
    find(DRUPAL).or(by_name).map(Provenance::Drupal).or_else(contributed)
}

pub(super) fn ids<'a>(kind: &str) -> impl Iterator<Item = &'a str> {
    let of_kind = DRUPAL.iter().chain(CONTRIBUTED).filter(move |(other, ..)| *other == kind);
    of_kind.flat_map(|(.., ids)| ids.split(' '))
}
