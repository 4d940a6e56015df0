//! URL aliases, menus and custom blocks.

use mig_core::{Map, Result, Value};

use crate::draft::{Bundle, Draft, copied, or_else};
use crate::fields::OldField;
use crate::tree::Tree;

const CONTENT: [&str; 3] = ["d7_user", "d7_term", "d7_node"];

impl Draft {
    pub(crate) fn navigation(&mut self) -> Result<()> {
        self.aliases();
        self.menus()?;
        self.blocks()
    }

    fn aliases(&mut self) {
        if !self.old.has_module("path") {
            return;
        }
        self.need("path");
        let rooted =
            |source: &str| tree!({"plugin": "concat", "source": ["constants/slash", source]});
        let process = map!(
            "_path": (self.plugin("d7_original_node", map!("source": "source"))),
            "_language": (self.plugin("d7_original_node", map!("source": "source", "language": true))),
            "path": (rooted("@_path")),
            "alias": (rooted("alias")),
            "langcode": {"plugin": "null_coalesce", "source": ["@_language", "language"]},
        );
        let source = self.plugin("d7_url_alias", map!("constants": {"slash": "/"}));
        self.migrate(
            "d7_url_alias",
            "URL aliases",
            [source, process, map!("plugin": "entity:path_alias")],
            &CONTENT,
        );
    }

    fn menus(&mut self) -> Result<()> {
        let mut names = map!(
            "main-menu": "main", "management": "admin", "navigation": "tools", "user-menu": "account",
        );
        let menus = self.rows("menu", "menu_custom", "menu_name")?;
        for menu in &menus {
            let old = menu.text("menu_name");
            let id = names
                .entry(old.clone())
                .or_insert_with(|| old.replace('_', "-").into())
                .to_string();
            let settings = map!(
                "id": id, "label": (menu.text("title")), "description": (menu.text("description")), "locked": false,
            );
            self.add(&format!("system.menu.{id}"), tree!({}), settings);
        }
        if !menus.is_empty() {
            self.need("menu_link_content");
            let parts = [
                self.plugin("menu_link", map!()),
                self.link(names),
                map!("plugin": "entity:menu_link_content"),
            ];
            self.migrate("d7_menu_link", "Menu links", parts, &CONTENT);
        }
        Ok(())
    }

    fn link(&self, menus: Map) -> Map {
        let mut link = map!(
            "_module": {
                "plugin": "skip_on_value", "source": "module", "method": "row", "value": "menu", "not_equals": true,
                "message": "a module made this link, and the new site has its own",
            },
            "title": "link_title",
            "langcode": (or_else("language", "und")),
            "menu_name": {"plugin": "static_map", "source": "menu_name", "map": menus, "bypass": true},
            "link/uri": [
                (self.plugin("d7_original_node", map!("source": "link_path"))),
                {"plugin": "link_uri", "validate_route": false},
            ],
            "link/options": {"plugin": "link_options", "source": "options"},
            // A link whose parent is left out moves to the top.
            "parent": [
                {"plugin": "migration_lookup", "source": "plid", "migration": "d7_menu_link", "no_stub": true},
                {"plugin": "skip_on_empty", "method": "process"},
                {"plugin": "menu_link_parent", "source": ["plid", "@menu_name", "parent_link_path"]},
            ],
        );
        link.extend(copied("description weight expanded enabled"));
        link
    }

    fn blocks(&mut self) -> Result<()> {
        if self.rows("block", "block_custom", "")?.is_empty() {
            return Ok(());
        }
        self.need("block_content");
        let config = "block_content.type.basic";
        self.add(
            config,
            tree!({}),
            map!("id": "basic", "label": "Basic block", "revision": false, "description": ""),
        );
        let bundle = Bundle {
            entity_type: "block_content",
            old: "basic".into(),
            new: "basic".into(),
            config: Some(config.into()),
        };
        let instance = tree!({"label": "Body", "settings": {"text_processing": 1}, "display": {"default": {"label": "hidden"}}});
        // Installing the module may bring a body with a summary.
        let kind = if self.config("field.storage.block_content.body").is_some() {
            "text_long"
        } else {
            "text_with_summary"
        };
        let mut process = copied("info");
        if let Some((body, _)) =
            self.add_field(&bundle, &OldField::plain("body", kind, instance))?
        {
            process.insert(format!("{body}/value").into(), Value::from("body"));
            process.insert(format!("{body}/format").into(), Value::from("format"));
        }
        let destination = map!("plugin": "entity:block_content", "default_bundle": "basic");
        self.migrate(
            "d7_block",
            "Custom blocks",
            [self.plugin("d7_block_custom", map!()), process, destination],
            &[],
        );
        Ok(())
    }
}
