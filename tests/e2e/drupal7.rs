//! The Drupal 7 sources on MariaDB, which must give what they give on SQLite.

use mig_driver_sqlite::Sqlite;
use mig_sql::{Access, Driver};
use mig_testkit::{Sandbox, built};

use crate::mysql::Scratch;

const SITE: &str = include_str!("../../crates/source-drupal7/tests/site.sql");
const CASES: &str = include_str!("../../crates/source-drupal7/tests/cases.jsonl");

#[test]
fn every_source_reads_mariadb_as_it_reads_sqlite() {
    let (scratch, project) = (Scratch::new("drupal7"), Sandbox::new(built("mig")));
    // On MySQL, Drupal keeps what is serialized in blobs.
    let site =
        SITE.replace(" data text", " data longblob").replace(" value text", " value longblob");
    scratch.another().run_script(&site).unwrap();
    let file = format!("sqlite://{}", project.path().join("old.sqlite").display());
    Sqlite.connect(&file, Access::Write).unwrap().run_script(SITE).unwrap();
    for line in CASES.lines() {
        let case: serde_json::Value = serde_json::from_str(line).unwrap();
        let source = &case["source"];
        project.write("a.yml", format!("id: a\nsource: {source}\ndestination: {{plugin: null}}"));
        let run = |url: &str, command| {
            project.run(&format!("--connection migrate={url} {command}")).exits(0)
        };
        let rows = run(&scratch.url, "preview a --json").stdout;
        assert_eq!(rows, run(&file, "preview a --json").stdout, "{source}");
        let count = case["rows"].as_array().unwrap().len();
        run(&scratch.url, "status --json").says(&format!(r#""total":{count},"#));
    }
}

#[test]
fn a_large_site_is_read_in_batches_and_can_be_left_early() {
    let (scratch, project) = (Scratch::new("drupal7_large"), Sandbox::new(built("mig")));
    let nodes = "INSERT INTO old_node (nid, vid, type, tnid)
            WITH RECURSIVE n (i) AS (SELECT 10 UNION ALL SELECT i + 1 FROM n WHERE i < 909) SELECT i, i, 'note', 0 FROM n;
        INSERT INTO old_node_revision (nid, vid) SELECT nid, vid FROM old_node WHERE nid >= 10;
        INSERT INTO old_field_revision_body SELECT 'node', 0, nid, vid, 'und', 0, nid, '', '' FROM old_node WHERE nid >= 10";
    scratch.another().run_script(&format!("{SITE} {nodes}")).unwrap();
    project.write("a.yml", "id: a\nsource: {plugin: d7_node}\nprocess: {body: body/0/value}\ndestination: {plugin: null}");
    let run =
        |command| project.run(&format!("--connection migrate={} {command}", scratch.url)).exits(0);
    run("import a --limit 3").says("(3 created");
    run("import a").says("(899 created");
    run("preview a --limit 0 --json").says(r#""destination":{"body":"909"}"#);
}
