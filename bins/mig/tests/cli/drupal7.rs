//! `new --from-drupal7`, on a made-up old site.

use serde_json::{Value as Json, json};

use crate::Site;

const OLD: &str = include_str!("../../../../crates/source-drupal7/tests/site.sql");
const NEW: &str = "new --from-drupal7 sqlite://old.sqlite --drupal7-root .";

fn project(changes: &str) -> Site {
    let site = Site::new();
    let old = rusqlite::Connection::open(site.path().join("old.sqlite")).unwrap();
    old.execute_batch(&format!("BEGIN; {OLD} {changes}; COMMIT")).unwrap();
    site
}

fn config(site: &Site, name: &str) -> String {
    std::fs::read_to_string(site.path().join(format!("drupal7-config/{name}.yml"))).unwrap()
}

#[test]
fn the_configuration_has_the_old_structure() {
    let site = project(
        "INSERT INTO old_filter VALUES ('simple', 'media_filter', 0, 1, ''); INSERT INTO old_role VALUES (4, 'Administrator', 0)",
    );
    let ran =
        site.run(NEW).exits(0).says("pm:install").says("phpass").says("`field_map` is left out");
    ran.says("`brew`").says("`media_filter`").says("default language is `de`");
    for (name, part) in [
        (
            "node.type.tea",
            "description: \"Leaves: \\\"dried\\\"\"\nhelp: null\nnew_revision: true\n",
        ),
        ("core.base_field_override.node.tea.title", "label: Name\n"),
        (
            "field.storage.node.field_price",
            "type: decimal\nsettings:\n  precision: 6\n  scale: 2\n",
        ),
        ("field.field.node.tea.field_origin", "target_bundles:\n      places: places\n"),
        ("field.field.node.tea.comment_node_tea", "field_type: comment\n"),
        (
            "core.entity_form_display.node.tea.default",
            "  body:\n    type: text_textarea_with_summary\n",
        ),
        ("language.content_settings.node.note", "content_translation:\n    enabled: true\n"),
        ("filter.format.simple", "<em class id>\""),
        ("user.role.tea_taster", "permissions:\n  - \"edit any tea content\"\n"),
        ("user.role.administrator_4", "is_admin: false\n"),
        ("system.menu.menu-shop", "label: Shop\n"),
    ] {
        assert!(config(&site, name).contains(part), "{}", config(&site, name));
    }
    site.run(NEW).exits(2).says("exists already");
}

#[test]
fn the_migrations_bring_the_old_content() {
    let site = project("INSERT INTO old_node_revision VALUES (2, 9, 1, 'Entwurf', '', 900)");
    site.write("sites/default/files/a.txt", "a")
        .run(NEW)
        .exits(0)
        .says("newer than their node's current one (1)");
    for (id, property, values) in [
        ("d7_user", "roles", json!([[], ["tea_taster"]])),
        ("d7_term_places", "parent", json!([["2"], ["0"]])),
        ("d7_file_public", "uri", json!(["public://a.txt"])),
        ("d7_comment_tea", "entity_id", json!(["1", "1"])),
        ("d7_url_alias", "path", json!(["/node/1", "/node/2"])),
        ("d7_menu_link", "menu_name", json!(["menu-shop", "menu-shop"])),
        ("d7_block", "body", json!([{"value": "Offen", "format": "simple"}])),
    ] {
        let rows = site.run(&format!("preview {id} --json")).exits(0).stdout;
        let value =
            |line| serde_json::from_str::<Json>(line).unwrap()["destination"][property].clone();
        assert_eq!(Json::from_iter(rows.lines().map(value)), values, "{id}");
    }
    site.run("check").exits(0).says("0 warnings");
    site.run("status d7_node_note --json --db sqlite://mig.sqlite").says(r#""total":2,"#);
}
