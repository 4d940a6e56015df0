//! `mig --db mssql://…`.

use mig_testkit::{Ran, Sandbox, built, products, write_products};

use super::{fresh, shown};

/// A folder whose `mig.toml` names the database.
fn project(url: &str) -> Sandbox {
    let site = Sandbox::new(built("mig"));
    site.write("mig.toml", format!("db = {url:?}"));
    site
}

#[test]
fn entities_arrive_once_despite_kill_9() {
    let (url, mut db) = fresh("products");
    let site = project(&url);
    write_products(site.path(), products(6000, 1)).unwrap();
    site.run("import product --limit 1").exits(0);
    let mut import = site.spawn("import product");
    while shown(&mut *db, "SELECT count(*) FROM node") == ["1"] {
        assert!(import.try_wait().unwrap().is_none(), "{:?}", Ran::from(import));
    }
    import.kill().unwrap();
    assert_eq!(Ran::from(import).stdout, "", "it was killed too late");
    site.run("import product").exits(0);
    let mapped = "SELECT count(*), count(sourceid1) FROM node
                  LEFT JOIN migrate_map_product ON nid = destid1 AND field_upc = sourceid1";
    assert_eq!(shown(&mut *db, mapped), ["6000|6000"]);

    write_products(site.path(), products(6100, 1).skip(500)).unwrap();
    site.run("import product --update --sync").exits(0).says("(100 created, 5500 updated,");
    site.run("rollback product").exits(0).says("Rolled back 5600 items");
    assert_eq!(shown(&mut *db, mapped), ["0|0"]);
}

#[test]
fn bad_rows_fail_alone_and_only_ours_are_rolled_back() {
    let (url, mut db) = fresh("table");
    db.run_script(
        "CREATE TABLE stock (sku varchar(4) NOT NULL, price money CHECK (price > 0), PRIMARY KEY (sku));
         INSERT INTO stock (sku, price) VALUES ('kept', 9)",
    )
    .unwrap();
    let site = project(&url);
    site.write("stock.csv", "sku,price\njug,1.5\nKEPT,2\nlamp,-1\ntray,0.00001\nstool,1\n");
    site.write(
        "stock.yml",
        "id: stock
source: {plugin: csv, path: stock.csv, ids: [sku]}
process: {sku: sku, price: price}
destination: {plugin: table, table_name: stock, id_fields: {sku: {type: string}}}",
    );
    site.run("import stock").exits(1).says("(1 created, 0 updated, 4 failed");
    site.run("messages stock").says("collation").says("547").says("rounded").says("too long");
    assert_eq!(shown(&mut *db, "SELECT * FROM stock ORDER BY sku"), ["jug|1.5000", "kept|9.0000"]);
    site.run("rollback stock").exits(0);
    assert_eq!(shown(&mut *db, "SELECT sku FROM stock"), ["kept"]);
}
