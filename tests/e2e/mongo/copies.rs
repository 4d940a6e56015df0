//! `dbcopy` to and from MongoDB.

use mig_testkit::{Sandbox, built};
use mongodb::bson::doc;

use super::Scratch;

#[test]
fn a_killed_copy_is_finished_with_every_row_once() {
    let (scratch, folder) = (Scratch::new("killed"), Sandbox::new(built("dbcopy")));
    scratch.insert("source", (0..30_000).map(|n| doc! { "_id": n, "name": format!("name {n}") }));
    let copy = format!("{0} {0} --table source --into t", scratch.url);
    let mut child = folder.spawn(&format!("{copy} --max-rate 10000"));
    while scratch.run(doc! { "count": "t" }).get_i32("n").unwrap() < 5000 {
        assert!(child.try_wait().unwrap().is_none(), "{:?}", mig_testkit::Ran::from(child));
        std::thread::sleep(std::time::Duration::from_millis(10));
    }
    child.kill().and_then(|()| child.wait()).unwrap();
    folder.run(&format!("{copy} --verify")).exits(0).says("resuming");
    assert!(scratch.documents("t") == scratch.documents("source"));
    assert_eq!(scratch.names(doc! { "listCollections": 1 }), "source t");
}

#[test]
fn a_field_of_the_last_document_is_copied_and_the_others_stay_without_it() {
    let (scratch, folder) = (Scratch::new("restart"), Sandbox::new(built("dbcopy")));
    let last = doc! { "_id": 20_000, "n": null, "coupon": { "off": 5_i64 } };
    scratch.insert("t", (0..20_000).map(|n| doc! { "_id": n, "n": n }).chain([last]));
    folder.run(&format!("{0} {0} --table t --into u --verify", scratch.url)).exits(0);
    assert!(scratch.documents("u") == scratch.documents("t"));
    folder.run(&format!("{0} {0}?appName=other --table t --mode truncate", scratch.url)).exits(2);
}

#[test]
fn json_null_stays_apart_from_sql_null() {
    let (scratch, folder) = (Scratch::new("json"), Sandbox::new(built("dbcopy")));
    let source = crate::mysql::Scratch::new("json");
    source
        .another()
        .run_script(
            r#"CREATE TABLE t (id int PRIMARY KEY, doc json);
           INSERT INTO t VALUES (1, 'null'), (2, NULL), (3, '"5"'), (4, '5')"#,
        )
        .unwrap();
    folder.run(&format!("{} {} --table t --verify", source.url, scratch.url)).exits(0);
    assert_eq!(scratch.field("t", "doc"), r#"null - "5" 5"#);
}
