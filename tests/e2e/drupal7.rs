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
