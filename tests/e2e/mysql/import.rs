//! `mig --db mysql://…`.

use mig_testkit::{Sandbox, built, products, write_products};

use super::Scratch;

const COUNTS: &str =
    "SELECT (SELECT count(*) FROM node), (SELECT count(*) FROM migrate_map_product)";

#[test]
fn products_are_imported_through_kill_9_updated_and_rolled_back() {
    let (mut scratch, site) = (Scratch::new("products"), Sandbox::new(built("mig")));
    let mig = format!("--db {}", scratch.url);
    write_products(site.path(), products(30_000, 1)).unwrap();
    site.run(&format!("{mig} import product --limit 2")).exits(0);
    assert_eq!(scratch.rows("SELECT nid FROM node ORDER BY nid"), "1 2");
    for _ in 0..3 {
        let (before, mut child) =
            (scratch.rows(COUNTS), site.spawn(&format!("{mig} import product")));
        while scratch.rows(COUNTS) == before {
            assert!(child.try_wait().unwrap().is_none(), "{:?}", mig_testkit::Ran::from(child));
        }
        child.kill().unwrap();
        child.wait().unwrap();
    }
    site.run(&format!("{mig} import product")).exits(0);
    assert_eq!(scratch.rows(COUNTS), "30000,30000");
    let mapped = "SELECT count(*) FROM migrate_map_product JOIN node ON nid = destid1 AND field_upc = sourceid1";
    assert_eq!(scratch.rows(mapped), "30000");
    write_products(site.path(), products(31_000, 1).skip(5000)).unwrap();
    let synced = site.run(&format!("{mig} import product --sync --update")).exits(0);
    synced.says("Rolled back 5000 items").says("(1000 created, 25000 updated,");
    site.run(&format!("{mig} status --json")).exits(0).says(r#""imported":26000"#);
    site.run(&format!("{mig} rollback product")).exits(0);
    assert_eq!(scratch.rows(COUNTS), "0,0");
}

#[test]
fn a_table_keeps_its_own_rows_and_merges_no_keys() {
    let (mut scratch, site) = (Scratch::new("table"), Sandbox::new(built("mig")));
    let mig = format!("--db {}", scratch.url);
    scratch.sql(
        "CREATE TABLE city (code varchar(9) PRIMARY KEY, size int) CHARSET latin1 ENGINE = MyISAM;
         INSERT INTO city VALUES ('old', 1)",
    );
    site.write("city.csv", "code,size\na,1\nA,2\nOLD,3\n中,4\nb,many\nc,5\n").write(
        "city.yml",
        "id: city\nsource: {plugin: csv, path: city.csv, ids: [code]}\nprocess: {code: code, size: size}\n\
         destination: {plugin: table, table_name: city, id_fields: {code: {type: string}}}",
    );
    site.run(&format!("{mig} import city")).exits(2).says("no transactions");
    scratch.sql("ALTER TABLE city ENGINE = InnoDB");
    site.run(&format!("{mig} import city")).exits(1).says("(2 created, 0 updated, 4 failed");
    assert_eq!(scratch.rows("SELECT * FROM city ORDER BY code"), "a,1 c,5 old,1");
    site.run(&format!("{mig} messages city")).exits(0).says("collation").says("many");
    site.run(&format!("{mig} rollback city")).exits(0);
    assert_eq!(scratch.rows("SELECT * FROM city"), "old,1");
}
