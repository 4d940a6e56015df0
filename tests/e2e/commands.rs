//! `new`, `verify`, `check`, and variables in configuration.

use mig_testkit::{Ran, Sandbox, built};

fn sql(site: &Sandbox, file: &str, sql: &str) {
    rusqlite::Connection::open(site.path().join(file)).unwrap().execute_batch(sql).unwrap();
}

#[test]
fn new_writes_a_migration_that_imports_its_sample() {
    for (file, sample) in [
        ("a.csv", "Name,ID\nAda,1\nAda,2\n"),
        ("a.csv", "\u{feff}Staff list;;\r\n\r\nName;a/b;@x\r\nAda;1,5;\r\nAda;1,5;\r\n"),
        ("a.csv", "sep=|\nName|no\nAda|1\nBo|2\n"),
        ("a.json", r#"[{"name": "Ada", "id": 1}, {"name": "Ada", "id": 2, "at": {"x": 1}}]"#),
        (
            "a.json",
            r#"{"included": [{"a": 1}, {"a": 2}, {"a": 3}], "data": [{"id": "u", "attributes": {"title": "Ada"}}, {"id": "v"}]}"#,
        ),
        ("a.json", r#"{"people": {"7": {"name": "Ada"}, "8": {"name": "Bo"}}, "total": 2}"#),
        (
            "a.xml",
            "<rss><channel><title>T</title><item n='1'><title>Ada</title></item><item n='2'><title>Ada</title></item></channel></rss>",
        ),
        (
            "a.xml",
            "<feed xmlns='urn:a' xmlns:d='urn:d'><link a='1'/><link a='2'/><entry><d:id>1</d:id><title>Ada</title></entry><entry><d:id>2</d:id></entry></feed>",
        ),
    ] {
        let site = Sandbox::new(built("mig"));
        site.write(file, sample).run(&format!("new people --from {file}")).exits(0);
        site.run("preview people --json").exits(0).says(r#""title":"Ada""#).never_says("warning");
        site.run("import people").exits(0).says("2 created");
    }
}

#[test]
fn new_writes_over_nothing() {
    let site = Sandbox::new(built("mig"));
    site.write("a.csv", "id\n1\n").write("notes.yml", "mine: true");
    site.run("new notes --from a.csv").exits(2).says("notes.yml is not written");
    site.run("new a --from a.csv").exits(0);
    site.run("new a --from a.csv").exits(2).says("exists already");
    site.run("new ../b --from a.csv").exits(2);
}

#[test]
fn verify_names_each_kind_of_discrepancy() {
    let site = Sandbox::new(built("mig"));
    site.write("a.csv", "id,n\n1,1\n2,2\n3,3\n4,4\n5,x\n6,\n").write(
        "a.yml",
        "id: a\nsource: {plugin: csv, path: a.csv, ids: [id]}\ndestination: {plugin: 'entity:node', default_bundle: page}\n\
         process: {n: {plugin: skip_on_empty, method: row, source: n}, list: [{plugin: get, source: [id, n]}], \
         flag: {plugin: default_value, default_value: true}, half: {plugin: callback, callable: sqrt, source: n}}",
    );
    site.run("verify a").exits(1).says("6 missing");
    assert!(!site.path().join("mig.sqlite").exists());
    site.run("import a").exits(1);
    site.run("verify a").exits(1).says("0 missing, 0 extra, 1 failed, 0 differing");
    sql(
        &site,
        "mig.sqlite",
        "DELETE FROM node WHERE nid = 1; UPDATE node SET n = 'edited' WHERE nid = 2",
    );
    site.write("a.csv", "id,n\n1,1\n2,2\n3,3\n7,7\n");
    let found = site
        .run("verify a --format=csv")
        .exits(1)
        .says("2 missing, 1 extra, 0 failed, 1 differing");
    found
        .says("1,1,a,missing")
        .says("2,2,a,differing,n,2,edited")
        .says("4,4,a,extra")
        .says("7,,a,missing");
    site.run("import a --sync --update").exits(0);
    site.run("verify").exits(0);
}

#[test]
fn check_says_whose_each_missing_plugin_is() {
    let site = Sandbox::new(built("mig"));
    site.write("modules/shop/shop.info.yml", "name: Shop")
        .write("modules/shop/src/Plugin/migrate/source/A.php", "/**\n * @MigrateSource(\n *   id = \"d7_shop\"\n * )")
        .write("modules/shop/src/Plugin/migrate/process/B.php", "#[MigrateProcess('price')]")
        .write("a.yml", "id: a\nsource: {plugin: d7_shop}\nprocess: {a: {plugin: price}, b: {plugin: concta}, c: {plugin: mystery}}\ndestination: {plugin: 'entity:node_type'}")
        .write("b.yml", "id: b\nsource: {plugin: d6_node}\nprocess: {a: {plugin: route}}\ndestination: {plugin: 'entiy:node'}");
    [
        "0 of 2 migrations can run",
        "`d7_shop` is the site's own class",
        "write plugins/price.js",
        "did you mean `concat`",
        "did you mean `entity:node`",
        "unknown process plugin `mystery`",
        "`entity:node_type` is a destination for Drupal's configuration",
        "`d6_node` is a source for a Drupal 6 or 7",
        "`route` is a plugin that needs a Drupal site",
    ]
    .into_iter()
    .fold(site.run("check").exits(2), Ran::says);
}

#[test]
fn variables_are_expanded_and_never_shown() {
    let site = Sandbox::new(built("mig"));
    site.write("mig.toml", "db = 'sqlite://${MIG_TEST_DB:-other}.sqlite'").write(
        "a.yml",
        "id: a\nsource:\n  plugin: embedded_data\n  data_rows: [{id: '${DATA}'}]\n  ids: {id: {type: string}}\n  \
         constants: {key: '${MIG_TEST_VALUE}'}\ndestination: {plugin: 'entity:node'}\n\
         process: {key: {plugin: log, source: constants/key}, id: {plugin: str_replace, source: id, regex: true, search: '/(A)/', replace: '${1}0'}}",
    );
    site.run("check").exits(2).says("a.yml:6:").says("`MIG_TEST_VALUE` is not set");
    let run = |arguments: &[&str]| {
        let child = site.command(arguments).env("MIG_TEST_VALUE", "hunter2").spawn().unwrap();
        Ran::from(child).never_says("hunter2")
    };
    run(&["preview", "a", "--json"])
        .exits(0)
        .says(r#"{"key":"${MIG_TEST_VALUE}","id":"${DA0TA0}"}"#);
    run(&["import", "a"]).exits(0);
    run(&["messages", "a"]).says("${MIG_TEST_VALUE}");
    sql(&site, "other.sqlite", "UPDATE node SET key = 'x' WHERE key = 'hunter2'");
    run(&["verify", "a"]).exits(1).says("1 differing");
}
