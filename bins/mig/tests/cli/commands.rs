use serde_json::json;

use crate::{Site, THREE, TITLES};

#[test]
fn the_example_is_imported_reported_on_and_rolled_back() {
    let site = Site::new();
    let example = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/examples/products");
    let run = |arguments: &[&str]| {
        let mut command = site.command(&["-C", example, "--db", "sqlite://mig.sqlite"]);
        mig_testkit::Ran::from(command.args(arguments).spawn().unwrap())
            .exits(0)
            .never_says("warning")
    };
    run(&["ms", "--format=json"]).says(r#""total":5,"imported":0,"unprocessed":5"#);
    assert!(!site.path().join("mig.sqlite").exists(), "status must create nothing");
    run(&["mim", "product"]).says(
        "Processed 5 items (5 created, 0 updated, 0 failed, 0 ignored) - done with 'product'",
    );
    assert_eq!(
        site.rows("SELECT type, title, field_price, uid FROM node WHERE nid = 3"),
        "product,Café jug,17.25,0"
    );
    run(&["migrate:import", "product", "--update"]).says("(0 created, 5 updated,");
    run(&["mfs", "product"]).says("Product code");
    run(&["mr", "product"]).says("Rolled back 5 items - done with 'product'");
    run(&["migrate-rollback", "--all"]).says("No item has been rolled back");
    assert_eq!(site.rows(TITLES), "");
}

#[test]
fn the_map_is_laid_out_as_drupal_lays_it_out() {
    let site = Site::new();
    site.csv("pages", "id,title\n11111,a\n", "").run("import pages").exits(0);
    assert_eq!(
        site.rows("SELECT name, pk FROM pragma_table_info('migrate_map_pages')"),
        "source_ids_hash,1 sourceid1,0 destid1,0 source_row_status,0 rollback_action,0 last_imported,0 hash,0"
    );
    assert_eq!(
        site.rows("SELECT source_ids_hash, sourceid1, destid1, hash FROM migrate_map_pages"),
        "34db277ed1f039fa08badfcdc1e33361d81eae3ffaafc866bb48259e7b5c4744,11111,1,"
    );
}

#[test]
fn state_from_a_later_version_is_refused() {
    let site = Site::new();
    site.csv("pages", THREE, "").run("import pages").exits(0);
    assert_eq!(site.rows("SELECT format FROM mig_run"), "1");
    site.sql("UPDATE mig_run SET format = 2");
    site.run("rollback pages").exits(2).says("upgrade mig");
    assert_eq!(site.rows("SELECT count(*) FROM node"), "3");
}

#[test]
fn limit_and_idlist_pick_rows() {
    let site = Site::new();
    site.csv(
        "pages",
        "id,lang,title\n1,en,a\n1,fr,b\n2,en,c\n3,en,d\n",
        "source: {ids: [id, lang]}",
    );
    site.run("import pages --limit=1").exits(0).says("Processed 1 item (");
    site.run("import pages --idlist=3:en,9:en").exits(0);
    site.run("import pages --limit 1").exits(0);
    assert_eq!(site.rows(TITLES), "1,a 2,d 3,b");
    site.run("rollback pages --idlist=1/en --idlist-delimiter=/")
        .exits(0)
        .says("Rolled back 1 item -");
    site.run("import pages --idlist=3").exits(2).says("needs 2 parts");
    let expected = json!([{"id": "pages", "processed": 2, "created": 2, "updated": 0, "unchanged": 2, "ignored": 0, "failed": 0}]);
    assert_eq!(site.json("import pages"), expected);
    assert_eq!(site.rows(TITLES), "2,d 3,b 4,a 5,c", "an id is never given out twice");
}

#[test]
fn dependencies_order_and_guard_migrations() {
    let site = Site::new();
    site.csv(
        "a",
        "id,title\n1,a\n",
        "migration_dependencies: {required: [b]}\nmigration_tags: [late]",
    );
    site.csv("b", "id,title\n1,b\n2,bb\n", "migration_dependencies: {required: [c]}");
    site.csv("c", "id,title\n1,c\n", "");
    assert_eq!(site.run("tree").stdout, "c\n└─ b\n   └─ a\n");
    site.run("import a").exits(1).says("`b` has not run");
    site.run("import c,b --limit 1").exits(0);
    site.run("import --tag late").exits(1).says("`b` has not run");
    site.run("import a --execute-dependencies").exits(0);
    assert_eq!(site.rows(TITLES), "1,c 2,b 3,bb 4,a");
    let order = site.json("rollback --all");
    assert_eq!([&order[0]["id"], &order[2]["id"]], ["a", "c"]);
    site.run("import --group a --force").exits(0).says("1 created");
    site.run("import nope").exits(1).says("no migration `nope`");
    site.run("import").exits(1).says("--all");
}

#[test]
fn a_failure_ends_the_command_unless_told_to_continue() {
    let site = Site::new();
    site.csv("a", "id,title\n1,a,surplus\n", "").csv("b", THREE, "");
    site.run("import --all").exits(1).says("not run: b");
    site.run("import --all --continue-on-failure").exits(1).says("(3 created");
}

#[test]
fn preview_shows_each_outcome_and_writes_nothing() {
    let site = Site::new();
    let process = "process: {title: {plugin: skip_on_empty, source: title, method: row, message: untitled}, \
                   parent: {plugin: migration_lookup, migration: pages, source: id}}";
    site.csv("pages", "id,title\n1,a\n2,\n1,c\n", process);
    let ran = site.run("preview pages --limit 0 --json").exits(1);
    let lines: Vec<serde_json::Value> =
        ran.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert_eq!(
        lines[0],
        json!({"source": {"id": "1", "title": "a"}, "destination": {"title": "a", "parent": "<new>"}})
    );
    assert_eq!(lines[1]["skipped"], "title: untitled");
    assert!(lines[2]["error"].as_str().unwrap().contains("Repeated source id"));
    site.run("preview pages --limit 1").exits(0).says("Destination").never_says("untitled");
    assert!(!site.path().join("mig.sqlite").exists());
}

#[test]
fn settings_come_from_mig_toml_and_flags_win() {
    let site = Site::new();
    site.write("site/mig.toml", "db = 'sqlite://../mig.sqlite'\n[stream]\nprivate = 'secret'");
    site.write("site/secret/pages.csv", THREE).write("other/pages.csv", "id,title\n9,z\n");
    let migration = "id: pages\nsource: {plugin: csv, path: 'private://pages.csv', ids: [id]}\n\
                     process: {title: title}\ndestination: {plugin: 'entity:node'}";
    site.write("site/pages.yml", migration);
    site.run("-C site import pages").exits(0);
    site.run("import pages -C site --stream private=other").exits(0);
    assert_eq!(site.rows(TITLES), "1,a 2,b 3,c 4,z");
    site.write("site/mig.toml", "file = 'x'").run("-C site status").exits(2).says("mig.toml:1:1");
}
