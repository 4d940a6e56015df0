//! The guarantees that need no crash. `docs/reliability.md` lists them.

use mig_testkit::{PRODUCTS_JSON, products, write_products};

use crate::destinations::CITY;
use crate::{Site, THREE, TITLES};

#[test]
fn a_status_set_by_drush_blocks_until_it_is_reset() {
    let site = Site::new();
    site.sql("CREATE TABLE key_value (collection, name, value); INSERT INTO key_value VALUES ('migrate_status', 'pages', 'i:1;')");
    site.csv("pages", THREE, "")
        .run("import pages")
        .exits(1)
        .says("Migration pages is busy with another operation: Importing");
    site.run("mrs pages").exits(0).says("Migration pages reset to Idle");
    site.run("import pages").exits(0);
}

#[test]
fn every_row_is_accounted_for_and_a_bad_one_fails_alone() {
    let site = Site::new();
    site.sql("CREATE TABLE node (nid INTEGER PRIMARY KEY, title UNIQUE ON CONFLICT REPLACE)");
    let skip = "process: {_wanted: {plugin: skip_on_empty, source: title, method: row}}";
    site.csv("pages", "id,title\n1,a\n2,a\n3,\n,d\n1,e\n6,f,surplus\n7,g\n", skip);
    let ran = site.run("import pages").exits(1).says("(2 created, 0 updated, 4 failed, 1 ignored)");
    let ran = ran.says("line 3 of").says("(id 2)").says("UNIQUE").says("no value for its id `id`");
    ran.says("Repeated source id: an earlier row has the id 1");
    let again = &site.json("import pages --update")[0];
    assert_eq!([&again["updated"], &again["failed"], &again["ignored"]], [2, 4, 1]);
    assert_eq!(site.rows(TITLES), "1,a 2,g");
    let status = &site.json("status")[0];
    assert_eq!(
        [&status["total"], &status["unprocessed"], &status["failed"], &status["message_count"]],
        [7, 0, 4, 4]
    );
}

#[test]
fn a_key_checked_only_at_commit_fails_its_row_alone() {
    let site = Site::new();
    site.sql("CREATE TABLE known (name PRIMARY KEY); INSERT INTO known VALUES ('a'), ('c');
              CREATE TABLE node (nid INTEGER PRIMARY KEY, title REFERENCES known DEFERRABLE INITIALLY DEFERRED)");
    site.csv("pages", THREE, "").run("import pages").exits(1).says("(id 2)");
    assert_eq!(site.rows(TITLES), "1,a 2,c");
}

#[test]
fn a_value_that_would_change_fails_its_row() {
    let site = Site::new();
    site.sql(
        "CREATE TABLE city (code TEXT PRIMARY KEY, title DECIMAL(30,2), n INTEGER, label STRING)",
    );
    let rows = "id,title,n,label\nok,1.50,7,x\nfine,1.005,1,x\nlong,12345678901234567890.12,1,x\nhuge,1,9223372036854775808,x\nzip,1,1,007\n";
    site.csv("cities", rows, &CITY.replace("code: id", "code: id, n: n, label: label"));
    site.run("import cities")
        .exits(1)
        .says("(1 created, 0 updated, 4 failed")
        .says("`title`")
        .says("`n`")
        .says("`label`");
    assert_eq!(site.rows("SELECT * FROM city"), "ok,1.5,7,x");
}

#[test]
fn keys_that_a_collation_would_merge_fail_their_row() {
    let site = Site::new();
    site.sql("CREATE TABLE city (code TEXT COLLATE NOCASE PRIMARY KEY, title TEXT); INSERT INTO city VALUES ('OSL', 'mine')");
    site.csv("cities", "id,title\nosl,a\nbio,b\nBIO,c\n", CITY)
        .run("import cities")
        .exits(1)
        .says("(1 created, 0 updated, 2 failed");
    assert_eq!(site.rows("SELECT * FROM city ORDER BY title"), "bio,b OSL,mine");
}

#[test]
fn sync_deletes_only_after_a_complete_and_clean_read() {
    let site = Site::new();
    write_products(site.path(), products(1000, 1)).unwrap();
    site.run("import product").exits(0);
    let whole = std::fs::read_to_string(site.path().join(PRODUCTS_JSON)).unwrap();
    let cut = &whole[..whole.floor_char_boundary(whole.len() / 2)];
    for (source, code) in [
        (cut, 1),
        ("", 1),
        (r#"{"product": []}"#, 2),
        (r#"{"renamed": [{"upc": 1}]}"#, 2),
        (r#"{"product": [{"upc": 1}, {}]}"#, 1),
    ] {
        site.write(PRODUCTS_JSON, source).run("import product --sync").exits(code);
        assert_eq!(site.rows("SELECT count(*) FROM node"), "1000");
    }
    write_products(site.path(), products(1001, 1).skip(10)).unwrap();
    site.run("import product --delete").exits(0).says("Rolled back 10 items").says("1 created");
}

#[test]
fn rollback_never_deletes_a_row_that_was_there_before() {
    let site = Site::new();
    site.sql("CREATE TABLE city (code TEXT PRIMARY KEY, title TEXT); INSERT INTO city VALUES ('1', 'mine'), ('9', 'other')");
    site.csv("cities", THREE, CITY).run("import cities").exits(0).says("(2 created, 1 updated");
    site.run("import cities --update").exits(0);
    site.csv("cities", "id,title\n1,a,surplus\n2,b,surplus\n", CITY).run("import cities").exits(1);
    site.run("rollback cities").exits(0);
    assert_eq!(site.rows("SELECT * FROM city"), "1,a 9,other");
}

#[test]
fn rollback_does_not_cascade_into_other_rows() {
    let site = Site::new();
    site.sql("CREATE TABLE city (code TEXT PRIMARY KEY, title TEXT);
              CREATE TABLE visit (city REFERENCES city ON DELETE CASCADE); INSERT INTO visit VALUES (NULL)");
    site.csv("cities", THREE, CITY).run("import cities").exits(0);
    site.sql("UPDATE visit SET city = '2'");
    site.run("rollback cities").exits(1).says("Rolled back 2 items").says("rows of `visit`");
    assert_eq!(site.rows("SELECT code FROM city, visit"), "2");
}

#[test]
fn sync_keeps_a_row_that_another_source_row_still_maps_to() {
    let site = Site::new();
    site.sql("CREATE TABLE city (code TEXT PRIMARY KEY, title TEXT)");
    let by_title = CITY.replace("code: id", "code: title");
    site.csv("cities", "id,title\n1,a\n2,a\n", &by_title).run("import cities").exits(0);
    site.csv("cities", "id,title\n2,a\n", &by_title).run("import cities --sync").exits(0);
    assert_eq!(site.rows("SELECT code FROM city"), "a");
    site.run("rollback cities").exits(0);
    assert_eq!(site.rows("SELECT code FROM city"), "");
}

#[test]
fn data_stays_data() {
    let site = Site::new();
    let text = "=x'); DROP TABLE node; --";
    site.csv(
        "pages",
        &format!("id,title\n{text},{text}\n"),
        r#"process: {'a" TEXT); --': {plugin: log, source: title}}"#,
    );
    site.run("import pages").exits(0);
    assert_eq!(site.rows(r#"SELECT title, "a"" TEXT); --" FROM node"#), format!("{text},{text}"));
    site.run("messages pages --csv").exits(0).says("\n'=x");
}

#[test]
fn no_password_is_shown() {
    let site = Site::new();
    site.csv(
        "pages",
        THREE,
        "source: {plugin: nope, password: hunter2, urls: 'http://ann:hunter2@127.0.0.1/'}",
    );
    site.run("check").exits(2).says("plugin: nope").never_says("hunter2");
    site.run("status --db oracle://ann:hunter2@127.0.0.1/x").exits(2).never_says("hunter2");
    site.run("status --connection postgres://ann:hunter2@127.0.0.1/x")
        .exits(2)
        .never_says("hunter2");
}
