//! The manual's example, at a size where a load runs without the map's indexes.

use mig_testkit::{Sandbox, built, products, write_products};

#[test]
fn products_are_imported_updated_synced_and_rolled_back() {
    let site = Sandbox::new(built("mig"));
    write_products(site.path(), products(60_000, 1)).unwrap();
    site.run("import --all").exits(0).says("(60000 created, 0 updated, 0 failed, 0 ignored)");
    site.run("import --all").exits(0).says("Processed 0 items");
    write_products(site.path(), products(100_000, 1).skip(10_000)).unwrap();
    let synced = site.run("import product --sync --update").exits(0);
    synced.says("Rolled back 10000 items").says("(40000 created, 50000 updated,");
    site.run("status --json").exits(0).says(r#""total":90000,"imported":90000,"unprocessed":0"#);
    site.run("rollback product").exits(0).says("Rolled back 90000 items");
}
