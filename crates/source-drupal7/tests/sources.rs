//! Every plugin on the site in `site.sql`. A line of `cases.jsonl` has a source, and some properties
//! of each of its rows.

use std::sync::Arc;

use mig_core::{Batch, Build, Config, Emitter, Place, Registry, Result, Source};
use mig_driver_sqlite::Sqlite;
use mig_sql::{Access, Connections, Driver, Drivers};
use serde_json::{Value as Json, json};

const SITE: &str = include_str!("site.sql");

/// The rows of a source on the database that `sql` makes.
fn read(sql: &str, source: &Json) -> Result<Vec<Json>> {
    let folder = tempfile::tempdir()?;
    let url = format!("sqlite://{}", folder.path().join("old.sqlite").display());
    Sqlite.connect(&url, Access::Write)?.run_script(&format!("BEGIN; {sql}; COMMIT"))?;
    let mut registry = Registry::default();
    mig_source_drupal7::register(&mut registry);
    let drivers = Drivers(vec![Arc::new(Sqlite)]).into();
    registry.provide(Connections {
        drivers,
        urls: [("migrate".into(), url)].into(),
        ..Default::default()
    });
    let config =
        Config::from_value(serde_json::from_value(source.clone()).unwrap(), &Place::default());
    let source = Build::new(&registry).plugin::<dyn Source>(&config, "plugin")?;
    let (reader, mut rows) = (source.open()?, Vec::new());
    let mut collect = |batch: Batch| {
        rows.extend(batch.rows().iter().map(|row| json!(batch.schema().to_map(row.values))));
        Ok(())
    };
    let mut out = Emitter::new(reader.schema(), &mut collect);
    reader.read(&mut out).and_then(|()| out.flush())?;
    assert_eq!(source.count()?, out.emitted());
    drop(out);
    Ok(rows)
}

#[test]
fn every_case_gives_its_rows() {
    for line in include_str!("cases.jsonl").lines() {
        let case: Json = serde_json::from_str(line).unwrap();
        let (rows, wanted) =
            (read(SITE, &case["source"]).unwrap(), case["rows"].as_array().unwrap());
        assert_eq!(rows.len(), wanted.len(), "{}", case["source"]);
        for (row, wanted) in rows.iter().zip(wanted) {
            for (name, value) in wanted.as_object().unwrap() {
                assert_eq!(row[name], *value, "`{name}` of {}", case["source"]);
            }
        }
    }
}

#[test]
fn each_node_of_many_batches_gets_its_own_values() {
    let many = "CREATE TABLE n AS WITH RECURSIVE n(i) AS (SELECT 10 UNION ALL SELECT i + 1 FROM n WHERE i < 2009)
            SELECT i FROM n;
        INSERT INTO old_node (nid, vid, type, tnid) SELECT i, 5000 - i, 'tea', 0 FROM n;
        INSERT INTO old_node_revision (nid, vid) SELECT i, 5000 - i FROM n;
        INSERT INTO old_field_revision_field_origin
            SELECT 'node', 0, i, 5000 - i, 'und', 0, i FROM n UNION ALL SELECT 'node', 0, i, 5001 - i, 'und', 1, 0 FROM n";
    let rows = read(&format!("{SITE} {many}"), &json!({"plugin": "d7_node"})).unwrap();
    assert_eq!(rows.len(), 2002);
    assert!(rows[2..].iter().all(|row| row["field_origin"] == json!([{"tid": row["nid"]}])));
}

#[test]
fn a_site_without_field_revisions_gives_its_current_values() {
    let change = "INSERT INTO old_system VALUES ('field_sql_norevisions', 'module', 1)";
    let rows =
        read(&format!("{SITE} {change}"), &json!({"plugin": "d7_node", "node_type": "note"}));
    assert_eq!(rows.unwrap()[0]["body"][0]["value"], "jetzt");
}

#[test]
fn the_prefix_is_found_or_given() {
    let beside =
        |prefix| format!("{SITE} {}", SITE.replace("old_", prefix).replace("Tea Room", "Sea Room"));
    for (sql, prefix, name) in [
        (beside(""), None, "Sea Room"),
        (beside(""), Some("old_"), "Tea Room"),
        (beside("b"), Some("b"), "Sea Room"),
    ] {
        let source = json!({"plugin": "variable", "variables": "site_name", "prefix": prefix});
        assert_eq!(read(&sql, &source).unwrap()[0]["site_name"], name);
    }
}

#[test]
fn a_site_that_cannot_be_read_whole_is_refused() {
    for (change, cause) in [
        ("DROP TABLE old_system", "no Drupal 7 site"),
        ("CREATE TABLE b_system (a); CREATE TABLE b_variable (a)", "prefixes `b_`, `old_`"),
        ("UPDATE old_system SET status = 0 WHERE name = 'node'", "The module node is not enabled"),
        ("DROP TABLE old_field_revision_body", "no table `old_field_revision_body`"),
    ] {
        let error = read(&format!("{SITE} {change}"), &json!({"plugin": "d7_node"})).unwrap_err();
        assert!(error.message().contains(cause), "{error}");
    }
}
