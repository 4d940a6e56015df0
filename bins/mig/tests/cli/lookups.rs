//! `migration_lookup`, which must behave as if rows were saved one at a time.

use crate::Site;

const PARENT: &str =
    "process: {parent: {plugin: migration_lookup, migration: pages, source: parent}}";

#[test]
fn ids_come_out_in_row_order_and_stubs_are_filled_in() {
    let site = Site::new();
    site.csv("pages", "id,title,parent\n1,a,3\n2,b,1\n3,c,\n4,d,4\n5,e,9\n", PARENT);
    site.run("import pages").exits(0).says("(3 created, 2 updated,");
    assert_eq!(
        site.rows("SELECT nid, title, parent FROM node"),
        "1,c,- 2,a,1 3,b,2 4,d,4 5,-,- 6,e,5"
    );
    assert_eq!(
        site.rows("SELECT sourceid1, destid1 FROM migrate_map_pages WHERE source_row_status = 1"),
        "9,5"
    );
    assert_eq!(site.json("status")[0]["unprocessed"], 0);
    site.run("rollback pages").exits(0).says("Rolled back 6 items");
}

#[test]
fn a_stub_in_another_migration_gets_its_defaults_and_its_given_id() {
    let site = Site::new();
    site.csv(
        "tags",
        "id,title\n7,red\n",
        "process: {tid: id}\ndestination: {plugin: 'entity:taxonomy_term', default_bundle: tags}",
    );
    site.csv(
        "pages",
        "id,title,tag\n1,a,7\n2,b,7\n",
        "process: {tag: {plugin: migration_lookup, migration: tags, source: tag}}",
    );
    site.run("import pages").exits(0).says("2 created");
    assert_eq!(site.rows("SELECT tid, vid, title FROM taxonomy_term"), "7,tags,-");
    site.run("import tags").exits(0).says("1 updated");
    assert_eq!(site.rows("SELECT tid, vid, title FROM taxonomy_term"), "7,tags,red");
    site.run("rollback tags").exits(0);
    assert_eq!(site.rows("SELECT * FROM taxonomy_term"), "");
}

#[test]
fn a_stub_never_writes_over_a_row_that_exists() {
    let site = Site::new();
    site.sql("CREATE TABLE taxonomy_term (tid INTEGER PRIMARY KEY, title); INSERT INTO taxonomy_term VALUES (7, 'mine')");
    site.csv(
        "tags",
        "id,title\n",
        "process: {tid: id}\ndestination: {plugin: 'entity:taxonomy_term'}",
    );
    site.csv(
        "pages",
        "id,title,tag\n1,a,7\n",
        "process: {tag: {plugin: migration_lookup, migration: tags, source: tag}}",
    );
    site.run("import pages").exits(0);
    site.run("rollback --all").exits(0);
    assert_eq!(site.rows("SELECT * FROM taxonomy_term"), "7,mine");
}

#[test]
fn lookups_take_whole_ids_leading_parts_and_several_migrations() {
    let site = Site::new();
    site.csv("stock", "shop,id,title\nn,1,rope\nN,1,tent\ns,2,\n", "source: {ids: [shop, id]}\nprocess: {title: {plugin: skip_on_empty, source: title, method: row}}");
    let process = "process:
  whole: {plugin: migration_lookup, migration: stock, source: [shop, sku], no_stub: true}
  leading: {plugin: migration_lookup, migration: stock, source: shop, no_stub: true}
  either: {plugin: migration_lookup, migration: [gone, stock], source: id, source_ids: {stock: [shop, sku]}}";
    site.csv("notes", "id,title,shop,sku\n1,x,N,1\n2,y,s,2\n3,z,w,1\n", process);
    site.run("import --all").exits(0).says("no migration `gone`");
    assert_eq!(
        site.rows("SELECT whole, leading, either FROM node WHERE nid > 2"),
        "2,2,2 -,-,- -,-,-"
    );
}

#[test]
fn a_row_that_the_database_refuses_takes_its_stubs_and_ids_with_it() {
    let site = Site::new();
    site.sql(
        "CREATE TABLE node (nid INTEGER PRIMARY KEY AUTOINCREMENT, title CHECK (title <> 'bad'))",
    );
    site.csv("pages", "id,title,parent\n1,a,\n2,bad,8\n3,c,1\n", PARENT);
    site.run("import pages").exits(1).says("(2 created, 0 updated, 1 failed");
    assert_eq!(site.rows("SELECT nid, title, parent FROM node"), "1,a,- 2,c,1");
}

#[test]
fn lookups_find_their_rows_while_a_large_map_has_no_indexes() {
    const ROWS: usize = 50_000;
    let site = Site::new();
    // This row makes a late batch start again, whose rows then lie elsewhere in the map.
    site.sql("CREATE TABLE node (nid INTEGER PRIMARY KEY, title CHECK (title <> 'bad'), parent)");
    let row = |id| match id {
        45_000 => "x,bad,\n".into(),
        _ => format!("{id},{id},{}\n", id - id % 7 * (id / 7)),
    };
    let rows: String = (0..ROWS).map(row).collect();
    site.csv("pages", &format!("id,title,parent\n{rows}"), PARENT);
    site.run("import pages").exits(1).says("1 failed");
    let right = "SELECT count(*) FROM node child JOIN node parent ON parent.nid = child.parent + 0
                 WHERE parent.title + 0 = child.title - child.title % 7 * (child.title / 7)";
    assert_eq!(site.rows(right), (ROWS - 1).to_string());
    assert_eq!(site.rows("SELECT count(*) FROM migrate_map_pages"), ROWS.to_string());
    site.run("import pages").exits(1).says("Processed 1 item ");
}
