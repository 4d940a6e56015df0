//! The plugins. Each file holds those of one of Drupal's modules.

mod comment;
mod field;
mod file;
mod menu_link;
mod node;
mod node_type;
mod original_node;
mod plain;
mod taxonomy;
mod translation;
mod user;
mod variable;

use mig_core::Registry;

/// Adds the plugins whose names start with `d7_`, and the sources `menu`, `menu_link` and `variable`.
pub fn register(registry: &mut Registry) {
    registry.add("d7_block_custom", plain::block);
    registry.add("d7_comment", comment::build);
    registry.add("d7_comment_entity_translation", translation::comment);
    registry.add("d7_field", field::storage);
    registry.add("d7_field_instance", field::instance);
    registry.add("d7_file", file::build);
    registry.add("d7_node", node::current);
    registry.add("d7_node_complete", node::complete);
    registry.add("d7_node_entity_translation", translation::node);
    registry.add("d7_node_revision", node::revision);
    registry.add("d7_node_type", node_type::build);
    registry.add("d7_original_node", original_node::build);
    registry.add("d7_taxonomy_term", taxonomy::term);
    registry.add("d7_taxonomy_term_entity_translation", translation::term);
    registry.add("d7_taxonomy_vocabulary", taxonomy::vocabulary);
    registry.add("d7_url_alias", plain::alias);
    registry.add("d7_user", user::user);
    registry.add("d7_user_entity_translation", translation::user);
    registry.add("d7_user_role", user::role);
    registry.add("menu", plain::menu);
    registry.add("menu_link", menu_link::build);
    registry.add("variable", variable::build);
}
