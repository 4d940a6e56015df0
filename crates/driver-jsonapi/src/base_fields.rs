//! What JSON:API does not tell of the fields that entity types have by themselves.

use mig_core::Text;

use crate::catalog::Field;

/// The names of an entity type's special fields.
#[derive(Clone, Copy)]
pub(crate) struct Keys {
    pub id: &'static str,
    pub revision: &'static str,
    pub bundle: &'static str,
    pub label: &'static str,
    pub language: &'static str,
}

pub(crate) fn keys(entity_type: &str) -> Keys {
    let (id, bundle) = mig_store::keys_of(entity_type);
    let label = match entity_type {
        "node" | "menu_link_content" => "title",
        "comment" => "subject",
        "block_content" => "info",
        "file" => "filename",
        "user_role" => "label",
        _ => "name",
    };
    let revision = if matches!(entity_type, "node" | "media") { "vid" } else { "revision_id" };
    let language = if entity_type == "redirect" { "language" } else { "langcode" };
    Keys { id, revision, bundle, label, language }
}

/// Whether Drupal sets a field itself, and refuses it from JSON:API.
pub(crate) fn is_read_only(entity_type: &str, name: &str) -> bool {
    match (entity_type, name) {
        // An upload takes nothing but a name and content.
        ("file", _) if ["created", "uid", "uuid"].contains(&name) || name.starts_with("field_") => {
            true
        }
        ("node", "revision_timestamp" | "revision_uid") | ("comment", "hostname" | "thread") => {
            true
        }
        _ => {
            matches!(name, "changed" | "content_translation_changed")
                || name == keys(entity_type).revision
        }
    }
}

/// A field that is not configured, if the type has it.
pub(crate) fn field(entity_type: &str, name: &str) -> Field {
    let (kind, target) = match (entity_type, name) {
        (_, "uid" | "user_id" | "revision_user" | "revision_uid" | "content_translation_uid") => {
            ("entity_reference", "user")
        }
        (_, "created" | "revision_created" | "content_translation_created")
        | ("user", "access" | "login") => ("timestamp", ""),
        (_, "status" | "promote" | "sticky" | "enabled" | "expanded" | "reusable") => {
            ("boolean", "")
        }
        (_, "weight" | "status_code") => ("integer", ""),
        (_, "langcode" | "preferred_langcode" | "moderation_state") | ("redirect", "language") => {
            ("language", "")
        }
        ("path_alias", "path") => ("string", ""),
        (_, "path") => ("path", ""),
        ("taxonomy_term", "parent") => ("entity_reference", "taxonomy_term"),
        ("taxonomy_term", "description") => ("text_long", ""),
        ("user", "roles") => ("entity_reference", "user_role"),
        ("user", "pass") => ("password", ""),
        ("comment", "pid") => ("entity_reference", "comment"),
        ("comment", "entity_id") => ("entity_reference", "node"),
        ("media", "thumbnail") => ("image", "file"),
        ("file", "uri") => ("file_uri", ""),
        ("menu_link_content", "link") | ("redirect", "redirect_redirect") => ("link", ""),
        ("redirect", "redirect_source") => ("redirect_source", ""),
        _ => ("", ""),
    };
    Field {
        name: name.into(),
        kind: kind.into(),
        target: Some(Text::from(target)).filter(|it| !it.is_empty()),
        is_multiple: matches!((entity_type, name), ("taxonomy_term", "parent") | ("user", "roles")),
        // Such a field always has a value, so a row without one leaves it as it is.
        is_kept: matches!(kind, "timestamp" | "boolean" | "integer" | "language" | "password")
            || target == "user",
        ..Field::default()
    }
}
