//! `mig` on PostgreSQL, and with the other stores as its sources and destinations.

use mig_testkit::servers::MONGODB;
use mig_testkit::{Sandbox, built, products, write_products};

use super::{Db, Lab, fresh};
use crate::interrupt::kill_at_insert;

fn project(source: &str, destination: &str) -> Sandbox {
    let mig = Sandbox::new(built("mig"));
    let process = "{id: id, v: v}";
    mig.write(
        "m.yml",
        format!("id: m\nsource: {source}\nprocess: {process}\ndestination: {destination}\n"),
    );
    mig
}

const FROM_TABLE: &str = "{plugin: table, table_name: t, id_fields: {id: {type: integer}}}";
const TO_OTHER: &str =
    "{plugin: table, table_name: u, id_fields: {id: {type: integer}}, database_key: other}";

fn source(rows: u32) -> Db {
    let db = Db::postgres();
    db.run(&format!("CREATE TABLE t (id int PRIMARY KEY, v text); INSERT INTO t SELECT n, 'v' || n FROM generate_series(1, {rows}) n"));
    db
}

#[test]
fn postgres_holds_an_import_through_a_kill_an_update_and_a_rollback() {
    let (mig, db) = (Sandbox::new(built("mig")), Db::postgres());
    write_products(mig.path(), products(30_000, 1)).unwrap();
    let mut running = mig.spawn(&format!("--db {} import --all", db.url));
    db.wait_for("SELECT 1 FROM node LIMIT 1");
    running.kill().and_then(|()| running.wait()).unwrap();
    db.wait_for("SELECT 1 WHERE NOT EXISTS (SELECT FROM pg_locks JOIN pg_database d ON d.oid = database WHERE locktype = 'advisory' AND datname = current_database())");
    mig.run(&format!("--db {} import --all", db.url)).exits(0);
    db.holds(
        "SELECT count(*), (SELECT count(DISTINCT destid1) FROM migrate_map_product) FROM node",
        "30000|30000",
    );
    mig.run(&format!("--db {} import --all --update --limit 500", db.url))
        .exits(0)
        .says("500 updated");
    mig.run(&format!("--db {} rollback --all", db.url)).exits(0);
    db.holds("SELECT count(*) FROM node", "0");
}

#[test]
fn any_store_is_a_source() {
    let (lab, from) = (Lab::new(), source(3));
    let file = lab.0.path().join("t.parquet").display().to_string();
    lab.copy(&from.url, &file, "--table t").exits(0);
    let query =
        "{plugin: query, query: 'SELECT * FROM t WHERE id > 1', ids: {id: {type: integer}}}";
    for (source, url, said) in [
        (FROM_TABLE, &from.url, "3 created"),
        (FROM_TABLE, &file, "3 created"),
        (query, &from.url, "2 created"),
    ] {
        let mig = project(source, "{plugin: 'entity:thing'}");
        mig.run("import m").exits(2).says("--connection migrate=");
        mig.run(&format!("--connection migrate={url} import m")).exits(0).says(said);
    }
}

#[test]
fn a_rollback_elsewhere_deletes_only_our_rows_even_after_a_kill() {
    let (from, to, mig) = (source(20_000), Db::mariadb(), project(FROM_TABLE, TO_OTHER));
    to.run("CREATE TABLE u (id int PRIMARY KEY, v text);\nINSERT INTO u VALUES (2, 'old'), (0, 'other')");
    let connections = format!("--connection migrate={} --connection other={}", from.url, to.url);
    let mut running = mig.spawn(&format!("{connections} import m"));
    to.wait_for("SELECT 1 FROM u WHERE id = 1000");
    running.kill().and_then(|()| running.wait()).unwrap();
    mig.run(&format!("{connections} import m")).exits(0);
    to.holds("SELECT count(*) FROM u", "20001");
    mig.run(&format!("{connections} rollback m")).exits(0);
    to.holds("SELECT * FROM u ORDER BY id", "0|other 2|v2");
}

#[test]
fn rows_that_a_killed_import_left_unmapped_go_with_a_sync_or_a_rollback() {
    for (to, command, left) in
        [(Db::postgres(), "import m --sync", "1 2 3 5 8"), (Db::mariadb(), "rollback m", "2 8")]
    {
        let (from, mig) = (source(6), project(FROM_TABLE, TO_OTHER));
        let other = std::fs::read_to_string(mig.path().join("m.yml")).unwrap();
        mig.write("n.yml", other.replace("id: m", "id: n"));
        to.run("CREATE TABLE u (id int PRIMARY KEY, v text);\nINSERT INTO u VALUES (2, 'old')");
        let with = format!("--connection migrate={} --connection other={}", from.url, to.url);
        mig.run(&format!("{with} import m --limit 1")).exits(0);
        let has_arrived = || to.show("SELECT count(*) FROM u") == "6";
        kill_at_insert(&mig, "migrate_map_m", &format!("{with} import m"), has_arrived);
        from.run("DELETE FROM t WHERE id IN (4, 6)");
        to.run("INSERT INTO u VALUES (8, 'new')");
        // Another migration into the table has no claim to them, and a plain import deletes nothing.
        mig.run(&format!("{with} import n")).exits(0).says("0 created");
        mig.run(&format!("{with} rollback n")).exits(0);
        mig.run(&format!("{with} import m --limit 2")).exits(0);
        to.holds("SELECT count(*) FROM u", "7");
        mig.run(&format!("{with} {command}")).exits(0);
        to.holds("SELECT id FROM u ORDER BY id", left).run("INSERT INTO u VALUES (4, 'theirs')");
        mig.run(&format!("{with} rollback m")).exits(0);
        to.holds("SELECT id FROM u ORDER BY id", "2 4 8");
    }
}

#[test]
fn mongodb_and_files_are_destinations() {
    let (lab, from) = (Lab::new(), source(3));
    let file = lab.0.path().join("u.csv").display().to_string();
    for other in [fresh(&MONGODB).1, file.clone()] {
        let mig = project(FROM_TABLE, TO_OTHER);
        let connections = format!("--connection migrate={} --connection other={other}", from.url);
        mig.run(&format!("{connections} import m")).exits(0).says("3 created");
        from.run("UPDATE t SET v = v || '!'");
        mig.run(&format!("{connections} import m --update")).exits(0).says("3 updated");
        lab.verify(&from.url, &other, "--table t --into u").exits(0);
        mig.run(&format!("{connections} rollback m --idlist 2")).exits(0);
        lab.verify(&from.url, &other, "--table t --into u --where id<>2").exits(0);
    }
    let connections = format!("--connection migrate={} --connection other={file}", from.url);
    project(FROM_TABLE, TO_OTHER)
        .run(&format!("{connections} import m"))
        .exits(2)
        .says("no migration wrote it");
}
