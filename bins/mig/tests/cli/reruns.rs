//! Which rows a later import processes again.

use crate::{Site, THREE, TITLES};

#[test]
fn an_edited_file_takes_effect_and_update_keeps_unmapped_columns() {
    let site = Site::new();
    site.csv("pages", THREE, "process: {old: id}").run("import pages").exits(0);
    site.csv(
        "pages",
        "id,title\n1,A\n2,\n",
        "process: {title: {plugin: skip_on_empty, source: title, method: process}, body/value: id}",
    );
    site.run("import pages").exits(0).says("Processed 0 items");
    site.run("import pages --update").exits(0).says("2 updated");
    assert_eq!(
        site.rows("SELECT title, old, body FROM node"),
        r#"A,1,{"value":"1"} -,2,{"value":"2"} c,3,-"#
    );
}

#[test]
fn track_changes_follows_rows_and_constants() {
    let site = Site::new();
    let with = |constant| format!("source: {{track_changes: true, constants: {{c: {constant}}}}}");
    site.csv("pages", THREE, &with(1)).run("import pages").exits(0);
    site.csv("pages", "id,title\n1,a\n2,B\n3,c\n", &with(1))
        .run("import pages")
        .says("(0 created, 1 updated");
    site.run("import pages").says("Processed 0 items");
    site.csv("pages", THREE, &with(2)).run("import pages").says("3 updated");
}

#[test]
fn the_high_water_mark_is_the_highest_value_of_a_complete_read() {
    let site = Site::new();
    let source = "source: {high_water_property: {name: changed}}";
    let mark =
        || site.rows("SELECT value FROM mig_key_value WHERE collection = 'migrate:high_water'");
    site.csv("pages", "id,title,changed\n1,a,1000\n2,b,200\n3,c,90\n", source);
    for _ in 0..2 {
        site.run("import pages --limit 1").says("(1 created, 0 updated");
    }
    assert_eq!(mark(), "", "a row below the highest so far is still unread");
    site.run("import pages").exits(0);
    assert_eq!(mark(), r#"s:4:"1000";"#);
    site.csv("pages", "id,title,changed\n1,A,1000\n2,B,1001\n4,d,5\n", source);
    site.run("import pages").says("(1 created, 1 updated");
    assert_eq!(site.rows(TITLES), "1,a 2,B 3,c 4,d");
    site.run("rollback pages").exits(0);
    assert_eq!(mark(), "N;");
}

#[test]
fn a_message_stays_until_its_row_is_processed_again() {
    let site = Site::new();
    let process = "process: {title: {plugin: static_map, source: title, map: {a: A}}}";
    site.csv("pages", "id,title\n1,a\n2,b\n3,a,surplus\n", process);
    site.run("import pages").exits(1).says("(1 created, 0 updated, 1 failed, 1 ignored)");
    site.run("import pages").exits(1).says("(0 created, 0 updated, 1 failed, 0 ignored)");
    let levels = || site.rows("SELECT level FROM migrate_message_pages ORDER BY level");
    assert_eq!(levels(), "1 4");
    site.csv("pages", "id,title\n1,a\n2,b\n3,a\n", process)
        .run("import pages")
        .exits(0)
        .says("1 created");
    assert_eq!(levels(), "4");
    assert_eq!(site.json("messages pages")[0]["source_ids"], "2");
    assert_eq!(site.json("messages pages --idlist=1"), serde_json::json!([]));
}

#[test]
fn a_changed_id_or_destination_is_refused_until_a_rollback() {
    let site = Site::new();
    site.csv("pages", THREE, "").run("import pages").exits(0);
    site.csv("pages", THREE, "destination: {plugin: 'entity:user'}");
    site.run("rollback pages").exits(2).says("was imported into the table `node`");
    site.csv("pages", THREE, "source: {ids: [id, title]}");
    site.run("import pages").exits(2).says("ids of `pages` have changed");
    site.run("rollback pages").exits(0);
    site.run("import pages").exits(0).says("3 created");
}
