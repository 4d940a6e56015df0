//! Comment types and fields, and the comments on each type of node.

use mig_core::{Result, Text};
use mig_php::to_int;
use mig_source_drupal7::Query;

use crate::draft::{Bundle, Draft, constant, copied, machine_name, or_else, unless_empty};
use crate::field_types::NewField;
use crate::fields::OldField;
use crate::nodes::both_published;
use crate::tree::Tree;

/// The comments that a type of node takes.
pub(crate) struct Comments {
    /// The node's field.
    pub field: Text,
    bundle: Bundle,
}

impl Draft {
    /// Gives a type of node a comment field, unless it has one or never had comments.
    pub(crate) fn comment_field(&mut self, node: &Bundle) -> Result<Option<Comments>> {
        let setting = |name: &str, usual| {
            self.old.find_variable(&format!("{name}_{}", node.old)).map_or(usual, |it| to_int(&it))
        };
        let status = setting("comment", 2);
        let settings = map!(
            "default_mode": (setting("comment_default_mode", 1)), "per_page": (setting("comment_default_per_page", 50)),
            "anonymous": (setting("comment_anonymous", 0)), "preview": (setting("comment_preview", 1)),
            "form_location": (setting("comment_form_location", 1) != 0),
        );
        let posted = Query::new("comment", "c")
            .join("node", "n", "n.nid = c.nid")
            .among("n.type", &[&node.old]);
        if !self.old.has_module("comment") || (status == 0 && self.old.count(&posted)? == 0) {
            return Ok(None);
        }
        let old = Text::from(format!("comment_node_{}", node.old));
        let (field, new) = match self.existing_comments(node) {
            Some(existing) => existing,
            None => {
                let new = machine_name(&old);
                let label = format!("Comment on {}", node.old);
                let comment_type = map!("id": new, "label": label, "target_entity_type_id": "node", "description": "");
                self.add(&format!("comment.type.{new}"), tree!({}), comment_type);
                let field = NewField {
                    storage: map!("comment_type": new),
                    settings,
                    default: tree!([{"status": status, "cid": 0, "last_comment_timestamp": 0, "comment_count": 0}]),
                    ..NewField::of("comment")
                };
                let instance = tree!({"label": "Comments", "widget": {"weight": 99}, "display": {"default": {"weight": 99}}});
                (self.place_field(node, &OldField::plain(&new, "comment", instance), field), new)
            }
        };
        let config = Some(format!("comment.type.{new}").into());
        Ok(Some(Comments { field, bundle: Bundle { entity_type: "comment", old, new, config } }))
    }

    /// The comment field that the new site has on this type of node, and its comment type.
    fn existing_comments(&self, node: &Bundle) -> Option<(Text, Text)> {
        let start = format!("field.field.node.{}.", node.new);
        let mut fields = self.new.config.iter().filter(|(name, _)| name.starts_with(&start));
        let field = fields.find(|(_, it)| it.text("field_type") == "comment")?.1.text("field_name");
        let storage = self.config(&format!("field.storage.node.{field}"))?;
        Some((field, storage.text("settings/comment_type")))
    }

    pub(crate) fn migrate_comments(
        &mut self,
        node: &Bundle,
        label: &str,
        comments: Comments,
        is_translated: bool,
    ) -> Result<()> {
        let Comments { field, bundle } = comments;
        let (id, fields) = (format!("d7_comment_{}", node.new), self.fields(&bundle)?);
        let mut process =
            copied("cid subject uid name mail homepage hostname created changed status thread");
        process.extend(map!(
            "pid": (unless_empty("pid")),
            "entity_type": (constant("node")),
            "entity_id": (self.plugin("d7_original_node", map!("source": "nid"))),
            "field_name": (constant(&field)),
            "langcode": (or_else("language", "und")),
        ));
        process.extend(fields.all);
        let source = map!("node_type": (node.old));
        let destination = map!("plugin": "entity:comment", "default_bundle": (bundle.new));
        let parts = [self.plugin("d7_comment", source.clone()), process, destination];
        self.migrate(
            &id,
            &format!("Comments: {label}"),
            parts,
            &[&format!("d7_node_{}", node.new)],
        );
        if is_translated && self.has_translations("comment")? {
            let mut process =
                map!("cid": "entity_id", "status": (both_published("status", "comment_status")));
            process.extend(
                copied("subject uid created changed").into_iter().chain(fields.translatable),
            );
            self.migrate_translations(&bundle, &id, source, process);
        }
        Ok(())
    }
}
