//! Content types, and their nodes with every revision and translation.

use mig_core::{Map, Result, Value};
use mig_php::{is_empty, to_int};
use mig_source_drupal7::Query;

use crate::draft::{Bundle, Draft, copied, or_else};
use crate::tree::Tree;

/// The values of `language_content_type_TYPE` for a node in each language, and for Entity Translation.
const BY_NODES: i64 = 2;
pub(crate) const BY_FIELDS: i64 = 4;

impl Draft {
    pub(crate) fn nodes(&mut self) -> Result<()> {
        for node_type in self.node_types()? {
            let (name, label) = (node_type.text("type"), node_type.text("name"));
            let config = Some(format!("node.type.{name}").into());
            let bundle = Bundle { entity_type: "node", old: name.clone(), new: name, config };
            self.add_type(&bundle, &node_type);
            self.migrate_nodes(&bundle, &label)?;
        }
        self.add_roles()
    }

    /// The content types, with those that are gone but still have nodes.
    fn node_types(&mut self) -> Result<Vec<Map>> {
        let mut types = self.rows("node", "node_type", "type")?;
        for used in self.old.records(&Query::new("node", "n").columns("n", "type").distinct())? {
            if types.iter().all(|it| it.text("type") != used.text("type")) {
                types.push(map!("type": (used.text("type")), "name": (used.text("type"))));
            }
        }
        Ok(types)
    }

    fn add_type(&mut self, bundle: &Bundle, old: &Map) {
        let (id, name) = (&bundle.new, format!("node.type.{}", bundle.new));
        self.need("node");
        if self.config(&name).is_some() {
            return;
        }
        let options = self.old.find_variable(&format!("node_options_{id}"));
        let options =
            map!("chosen": (options.unwrap_or(tree!(["status", "promote"])))).ticked("chosen");
        let is_chosen = |option: &str| options.iter().any(|it| it == option);
        let is_submitted =
            self.old.find_variable(&format!("node_submitted_{id}")).is_none_or(|it| !is_empty(&it));
        let text = |key| Some(old.text(key)).filter(|it| !it.is_empty());
        let settings = map!(
            "name": (old.text("name")), "type": id, "description": (text("description")), "help": (text("help")),
            "new_revision": (is_chosen("revision")), "preview_mode": 1, "display_submitted": is_submitted,
        );
        self.add(&name, tree!({}), settings);
        for (field, label, usual) in [
            ("status", "Published", true),
            ("promote", "Promoted to front page", true),
            ("sticky", "Sticky at top of lists", false),
        ] {
            if is_chosen(field) != usual {
                let default = tree!([{"value": (i64::from(!usual))}]);
                self.override_field(
                    bundle,
                    field,
                    map!("label": label, "default_value": default, "field_type": "boolean"),
                );
            }
        }
        if let Some(label) = text("title_label").filter(|it| it != "Title") {
            self.override_field(
                bundle,
                "title",
                map!("label": label, "required": true, "field_type": "string"),
            );
        }
    }

    fn override_field(&mut self, bundle: &Bundle, field: &str, changes: Map) {
        let id = format!("node.{}.{field}", bundle.new);
        let mut settings = map!("id": id, "field_name": field, "entity_type": "node", "bundle": (bundle.new), "translatable": true, "settings": {});
        settings.extend(changes);
        self.add(
            &format!("core.base_field_override.{id}"),
            tree!({"config": [(bundle.config)]}),
            settings,
        );
    }

    fn migrate_nodes(&mut self, bundle: &Bundle, label: &str) -> Result<()> {
        let (name, id) = (&bundle.old, format!("d7_node_{}", bundle.new));
        let mode = to_int(&self.old.variable(&format!("language_content_type_{name}")));
        let has_sets = self.count("node", "t.type = ? AND t.tnid NOT IN (0, t.nid)", &[name])? > 0;
        let is_translated = has_sets || mode == BY_NODES || mode == BY_FIELDS;
        let (fields, comments) = (self.fields(bundle)?, self.comment_field(bundle)?);
        let by_fields = mode == BY_FIELDS && self.has_translations("node")?;
        let mut process = map!("nid": "tnid", "langcode": (or_else("language", "und")));
        process.extend(copied("vid title status created promote sticky revision_uid"));
        process.extend(map!("uid": "node_uid", "changed": "timestamp", "revision_timestamp": "timestamp", "revision_log": "log"));
        if by_fields {
            process.shift_remove("status");
            process.extend(map!(

                "_status": {"plugin": "null_coalesce", "source": ["etr_status", "status"]},
                "status": (both_published("@_status", "status")),
            ));
        }
        process.extend(
            comments.iter().map(|it| (format!("{}/status", it.field).into(), "comment".into())),
        );
        process.extend(fields.all);
        let mut destination =
            map!("plugin": "entity_complete:node", "default_bundle": (bundle.new));
        if is_translated {
            self.translate(bundle);
            destination.insert("translations".into(), true.into());
        }
        let source = self.plugin(
            "d7_node_complete",
            map!("node_type": name, "skip_pending": true, "current_values": true),
        );
        self.migrate(
            &id,
            &format!("Nodes: {label}"),
            [source, process, destination],
            &["d7_file", "d7_user", "d7_term"],
        );
        if by_fields {
            // Entity Translation need not have kept revisions, but it has the current translations.
            let mut process =
                map!("nid": "entity_id", "status": (both_published("status", "node_status")));
            process.extend(
                copied("title uid created changed promote sticky")
                    .into_iter()
                    .chain(fields.translatable),
            );
            self.migrate_translations(bundle, &id, map!("node_type": name), process);
        }
        comments.map_or(Ok(()), |it| self.migrate_comments(bundle, label, it, by_fields))
    }
}

/// A translation was only seen if its node was published too.
pub(crate) fn both_published(one: &str, other: &str) -> Value {
    tree!({"plugin": "callback", "callable": "min", "source": [one, other]})
}
