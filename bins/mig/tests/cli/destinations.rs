use crate::{Site, THREE};

pub const CITY: &str = "process: {code: id}\ndestination: {plugin: table, table_name: city, id_fields: {code: {type: string}}}";

#[test]
fn table_numbers_rows_and_leaves_nulls_to_defaults() {
    let site = Site::new();
    site.sql("CREATE TABLE visit (n INTEGER PRIMARY KEY AUTOINCREMENT, title TEXT NOT NULL DEFAULT 'none')");
    let migration = "process: {title: {plugin: skip_on_empty, source: title, method: process}, _scratch: id}
destination: {plugin: table, table_name: visit, id_fields: {n: {type: integer, use_auto_increment: true}}}";
    site.csv("visits", "id,title\nx,a\ny,\n", migration).run("import visits").exits(0);
    site.csv("visits", "id,title\nx,A\ny,\nz,c\n", migration)
        .run("import visits --update")
        .exits(0);
    assert_eq!(site.rows("SELECT * FROM visit"), "1,A 2,none 3,c");
}

#[test]
fn table_refuses_what_it_cannot_store_before_the_first_row() {
    let site = Site::new();
    site.csv("cities", THREE, CITY).run("import cities").exits(2).says("no table `city`");
    site.sql("CREATE TABLE city (code TEXT PRIMARY KEY, titel TEXT)");
    site.run("import cities").exits(2).says("no column `title`").says("did you mean `titel`?");
    assert_eq!(site.json("status")[0]["status"], "Idle");
}

#[test]
fn a_row_whose_key_changes_fails_rather_than_strand_its_old_row() {
    let site = Site::new();
    site.sql("CREATE TABLE city (code TEXT PRIMARY KEY, title TEXT)");
    let by_title = CITY.replace("code: id", "code: title");
    site.csv("cities", THREE, &by_title).run("import cities").exits(0);
    site.csv("cities", "id,title\n1,z\n", &by_title)
        .run("import cities --update")
        .exits(1)
        .says("key has changed");
    site.run("rollback cities").exits(0);
    assert_eq!(site.rows("SELECT * FROM city"), "");
}

#[test]
fn entities_keep_given_ids_and_overwrite_only_listed_properties() {
    let site = Site::new();
    let migration =
        "process: {nid: given, note: title}\ndestination: {overwrite_properties: [note]}";
    site.csv("pages", "id,title,given\n1,a,10\n2,b,\n", migration).run("import pages").exits(0);
    site.csv("pages", "id,title,given\n1,A,10\n", migration).run("import pages --update").exits(0);
    assert_eq!(site.rows("SELECT nid, title, note FROM node"), "10,a,A 11,b,b");
}

#[test]
fn null_records_rows_and_saves_nothing() {
    let site = Site::new();
    site.csv("pages", THREE, "destination: {plugin: 'null'}")
        .run("import pages")
        .exits(0)
        .says("3 created");
    site.run("import pages --update").exits(0).says("3 updated");
    site.run("rollback pages").exits(0).says("Rolled back 3 items");
    assert_eq!(site.rows("SELECT name FROM sqlite_schema WHERE name = 'node'"), "");
}
