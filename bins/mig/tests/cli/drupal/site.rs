//! A small Drupal site: its tables, and the definitions from which `mig` learns them.

use rusqlite::Connection;
use serde_json::{Value, json};

/// Each entity type: its tables, its keys, and its fields as `name:type:flags`. The flags are
/// `t`ranslatable, `r`equired and `m`ultiple, and a field that is `c`onfigured has tables of its own.
const TYPES: [(&str, &str, &str, &str); 10] = [
    (
        "node",
        "node node_field_data node_revision node_field_revision",
        "id=nid revision=vid bundle=type label=title published=status owner=uid",
        "type:string:r title:string:tr status:boolean:t=1 uid:>user:t sticky:boolean:t=0 created:created:t \
         changed:changed:t body:text:ct tags:>taxonomy_term:cm price:decimal:c image:image:c comment:comment:c=2 \
         gallery:image:ctm parts:pieces:cm",
    ),
    (
        "taxonomy_term",
        "taxonomy_term_data taxonomy_term_field_data",
        "id=tid bundle=vid label=name",
        "vid:string:r name:string:tr parent:>taxonomy_term:m",
    ),
    (
        "user",
        "users users_field_data",
        "id=uid",
        "name:string:r pass:password: mail:email: status:boolean:=0 roles:string:m",
    ),
    (
        "file",
        "file_managed",
        "id=fid",
        "uri:file_uri: filename:string: filemime:string: filesize:integer: status:boolean:=0 uid:>user: \
         changed:changed:",
    ),
    ("path_alias", "path_alias", "id=id", "path:string:r alias:string:r status:boolean:=1"),
    (
        "comment",
        "comment comment_field_data",
        "id=cid",
        "entity_type:string: entity_id:integer: field_name:string: pid:>comment: thread:string: uid:>user:t \
         name:string:t status:boolean:t created:created:t changed:changed:t",
    ),
    (
        "menu_link_content",
        "menu_link_content menu_link_content_data",
        "id=id label=title",
        "title:string:tr link:link:r menu_name:string: parent:string: enabled:boolean:=1",
    ),
    (
        "content_moderation_state",
        "content_moderation_state content_moderation_state_field_data content_moderation_state_revision \
         content_moderation_state_field_revision",
        "id=id revision=revision_id",
        "workflow:string: content_entity_type_id:string: content_entity_id:integer: \
         content_entity_revision_id:integer: moderation_state:string:t",
    ),
    (
        "paragraph",
        "paragraphs paragraphs_data paragraphs_revision paragraphs_revision_data",
        "id=id revision=revision_id",
        "words:string:t parent_id:string: parent_type:string: inner:pieces:m",
    ),
    // No code knows this type, or its field type.
    ("venue", "venue", "id=id label=name", "name:string:r place:point:"),
];

const OTHER_TABLES: &str = "
    CREATE TABLE @config (collection TEXT, name TEXT, data BLOB, PRIMARY KEY (collection, name));
    CREATE TABLE @key_value (collection TEXT, name TEXT, value BLOB, PRIMARY KEY (collection, name));
    CREATE TABLE @cachetags (tag TEXT PRIMARY KEY, invalidations INTEGER);
    CREATE TABLE @cache_entity (cid TEXT PRIMARY KEY);
    CREATE TABLE @node_access (nid INTEGER, realm TEXT);
    INSERT INTO @node_access VALUES (0, 'all');
    CREATE TABLE @taxonomy_index (nid INTEGER, tid INTEGER, status INTEGER, sticky INTEGER, created INTEGER);
    CREATE TABLE @file_usage (fid INTEGER, module TEXT, type TEXT, id TEXT, count INTEGER);
    CREATE TABLE @workspace_association (workspace TEXT, target_entity_type_id TEXT, target_entity_id INTEGER);
    CREATE TABLE @comment_entity_statistics (entity_id INTEGER, entity_type TEXT, field_name TEXT, cid INTEGER,
        last_comment_timestamp INTEGER, last_comment_name TEXT, last_comment_uid INTEGER, comment_count INTEGER);
    CREATE TABLE @router (name TEXT, path TEXT, pattern_outline TEXT, fit INTEGER, route BLOB);
    INSERT INTO @router VALUES ('entity.node.canonical', '/node/{node}', '/node/%', 2, 'a:0:{}');
    CREATE TABLE @menu_tree (mlid INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT, parent TEXT, menu_name TEXT, route_name TEXT,
        route_param_key TEXT, route_parameters BLOB, url TEXT, title BLOB, description BLOB, class TEXT, options BLOB,
        provider TEXT, enabled INTEGER, expanded INTEGER, weight INTEGER, metadata BLOB, form_class TEXT,
        has_children INTEGER, depth INTEGER, p1 INT, p2 INT, p3 INT, p4 INT, p5 INT, p6 INT, p7 INT, p8 INT, p9 INT);";

const MODULES: &str =
    "comment content_moderation file menu_link_content node path path_alias taxonomy user";

/// A field type's properties, each with the type of its column.
fn properties(ty: &str) -> &'static [(&'static str, &'static str)] {
    match ty {
        "text" => &[("value", "TEXT"), ("format", "TEXT")],
        "image" => &[
            ("target_id", "INTEGER"),
            ("alt", "TEXT"),
            ("width", "INTEGER"),
            ("height", "INTEGER"),
        ],
        "link" => &[("uri", "TEXT"), ("options", "BLOB")],
        "point" => &[("lat", "FLOAT"), ("lon", "FLOAT")],
        "comment" => &[("status", "INTEGER")],
        "entity_reference" => &[("target_id", "INTEGER")],
        "entity_reference_revisions" => {
            &[("target_id", "INTEGER"), ("target_revision_id", "INTEGER")]
        }
        "decimal" => &[("value", "FLOAT")],
        "integer" | "boolean" | "created" | "changed" => &[("value", "INTEGER")],
        _ => &[("value", "TEXT")],
    }
}

pub(super) struct Installer<'a> {
    pub db: &'a Connection,
    pub prefix: &'a str,
}

impl Installer<'_> {
    fn store(&self, table: &str, collection: &str, name: &str, value: Value) {
        let bytes = mig_php::serialize(&serde_json::from_value(value).unwrap());
        let sql = format!("INSERT OR REPLACE INTO {}{table} VALUES (?, ?, ?)", self.prefix);
        self.db.execute(&sql, (collection, name, bytes)).unwrap();
    }

    pub(super) fn config(&self, name: &str, value: Value) {
        self.store("config", "", name, value);
    }

    pub(super) fn enable(&self, more: &str) {
        let modules = MODULES.split(' ').chain(more.split_terminator(' ')).map(|name| (name, 0));
        self.config("core.extension", json!({"module": Value::from_iter(modules)}));
    }

    /// Turns content translation on for pages. The files in their galleries are not translated.
    pub(super) fn translate_pages(&self, hides_untranslated: bool) {
        self.enable("content_translation");
        let own = |settings| json!({"content_translation": settings});
        let settings = json!({"enabled": true, "bundle_settings": {"untranslatable_fields_hide": hides_untranslated}});
        self.config(
            "language.content_settings.node.page",
            json!({"third_party_settings": own(settings)}),
        );
        let groups = own(json!({"translation_sync": {"file": "0", "alt": "alt"}}));
        self.config(
            "field.field.node.page.gallery",
            json!({"translatable": true, "third_party_settings": groups}),
        );
    }

    fn definition(&self, name: &str, value: Value) {
        self.store("key_value", "entity.definitions.installed", name, value);
    }

    fn create(&self, table: &str, columns: &[String]) {
        self.db
            .execute_batch(&format!("CREATE TABLE {}{table} ({})", self.prefix, columns.join(", ")))
            .unwrap();
    }

    pub(super) fn install(&self) {
        self.db.execute_batch(&OTHER_TABLES.replace('@', self.prefix)).unwrap();
        TYPES
            .into_iter()
            .for_each(|(name, tables, keys, fields)| self.add_type(name, tables, keys, fields));
        self.enable("");
        self.definition(
            "node_type.entity_type",
            json!({"provider": "node", "config_prefix": "type"}),
        );
        for name in
            ["node.type.page", "node.type.story", "language.entity.es", "filter.format.plain"]
        {
            self.config(name, json!({"status": true}));
        }
        self.config("system.date", json!({"timezone": {"default": "Asia/Tokyo"}}));
        self.config("taxonomy.settings", json!({"maintain_index_table": true}));
        let states = json!({"draft": {"published": false}, "published": {"published": true}});
        let settings = json!({"states": states, "entity_types": {"node": ["story"]}});
        self.config(
            "workflows.workflow.editorial",
            json!({"type": "content_moderation", "type_settings": settings}),
        );
    }

    fn add_type(&self, name: &str, tables: &str, keys: &str, fields: &str) {
        let tables: Vec<_> = tables.split_whitespace().collect();
        let common = "uuid=uuid langcode=langcode default_langcode=default_langcode revision_translation_affected=affected";
        let keys = Value::from_iter(
            keys.split(' ').chain(common.split(' ')).filter_map(|key| key.split_once('=')),
        );
        let ids = ["id", "revision"].map(|key| keys[key].as_str());
        let numbered: String = ids.iter().flatten().map(|id| format!("{id}:integer: ")).collect();
        let fields = format!(
            "{numbered}uuid:uuid: langcode:language:t default_langcode:boolean:t=1 affected:boolean:t {fields}"
        );
        let (mut columns, mut stored) = (Vec::new(), json!({}));
        for field in fields.split_whitespace() {
            let (field, storage) = self.add_field(name, &tables, field, &mut columns);
            stored[field] = storage;
        }
        let is_key = |column: &&String| {
            keys.as_object().unwrap().iter().any(|(role, key)| {
                ["id", "revision", "bundle", "uuid", "langcode"].contains(&role.as_str())
                    && column.split(' ').next() == key.as_str()
            })
        };
        for (index, table) in tables.iter().enumerate() {
            let has_all = index % 2 == 1 || tables.len() == 1;
            let mut columns: Vec<_> =
                columns.iter().filter(|it| has_all || is_key(it)).cloned().collect();
            if index % 2 == 0 {
                columns[index / 2] += " PRIMARY KEY AUTOINCREMENT";
            }
            self.create(table, &columns);
        }
        let roles = ["base_table", "data_table", "revision_table", "revision_data_table"];
        let mut definition = Value::from_iter(roles.into_iter().zip(tables.iter().copied()));
        definition["entity_keys"] = keys;
        definition["translatable"] = (tables.len() > 1).into();
        definition["list_cache_tags"] = json!([format!("{name}_list")]);
        if name == "node" {
            definition["bundle_entity_type"] = "node_type".into();
            definition["links"] = json!({"canonical": "/node/{node}"});
        }
        if name == "paragraph" {
            definition["additional"] = json!({
                "entity_revision_parent_type_field": "parent_type", "entity_revision_parent_id_field": "parent_id",
            });
        }
        self.definition(&format!("{name}.entity_type"), definition);
        self.definition(&format!("{name}.field_storage_definitions"), stored);
    }

    /// Adds a field's columns to the `shared` ones, or makes its tables. Gives its storage definition.
    fn add_field<'f>(
        &self,
        kind: &str,
        tables: &[&str],
        field: &'f str,
        shared: &mut Vec<String>,
    ) -> (&'f str, Value) {
        let (field, default) =
            field.split_once('=').map_or((field, json!([])), |(field, it)| (field, json!([it])));
        let [name, ty, flags] = field.split(':').collect::<Vec<_>>()[..] else { panic!("{field}") };
        let (ty, target) = match (ty, ty.strip_prefix('>')) {
            (_, Some(target)) => ("entity_reference", Some(target)),
            ("pieces", _) => ("entity_reference_revisions", Some("paragraph")),
            _ => (ty, (ty == "image").then_some("file")),
        };
        let (has_tables, parts) = (flags.contains(['c', 'm']), properties(ty));
        let column = |part: &str| match (has_tables, parts.len()) {
            (true, _) => format!("{name}_{part}"),
            (false, 1) => name.into(),
            (false, _) => format!("{name}__{part}"),
        };
        let not_null = if flags.contains('r') && parts.len() == 1 { " NOT NULL" } else { "" };
        let columns = parts.iter().map(|(part, sql)| format!("{} {sql}{not_null}", column(part)));
        let specs = Value::from_iter(
            parts.iter().map(|(part, sql)| (column(part), json!({"serialize": *sql == "BLOB"}))),
        );
        let mut holders = vec![tables[0].to_owned()];
        if has_tables {
            holders = ["", "_revision"]
                .iter()
                .take(1 + tables.len() / 4)
                .map(|it| format!("{kind}{it}__{name}"))
                .collect();
            let key = "bundle TEXT, deleted INTEGER, entity_id INTEGER, revision_id INTEGER, langcode TEXT, delta INTEGER";
            let columns: Vec<_> = [key.into()].into_iter().chain(columns).collect();
            holders.iter().for_each(|table| self.create(table, &columns));
        } else {
            shared.extend(columns);
        }
        let schema =
            Value::from_iter(holders.into_iter().map(|table| (table, json!({"fields": specs}))));
        self.store(
            "key_value",
            "entity.storage_schema.sql",
            &format!("{kind}.field_schema_data.{name}"),
            schema,
        );
        let settings = json!({"target_type": target, "scale": 2, "max_length": 40});
        let unique = if (kind, name) == ("user", "name") {
            json!({"UserNameUnique": []})
        } else {
            json!([])
        };
        let definition = json!({
            "type": ty, "settings": settings, "default_value": default, "constraints": unique, "required": flags.contains('r'),
            "translatable": flags.contains('t'), "cardinality": if flags.contains('m') { -1 } else { 1 },
        });
        if flags.contains('c') {
            self.config(&format!("field.field.{kind}.page.{name}"), definition.clone());
            return (name, definition);
        }
        (
            name,
            json!({"type": ty, "definition": definition, "itemDefinition": {"definition": {"settings": settings}}}),
        )
    }
}
