//! Every kind of source against every kind of destination.

use mig_testkit::servers::MONGODB;

use super::{Db, Lab, drop_mongo, fresh};

const FILES: [&str; 7] = ["csv", "tsv.gz", "json", "jsonl.zst", "xml", "xlsx", "parquet"];

const TABLE: &str = "(id bigint PRIMARY KEY, body text, price numeric(12,2), ratio float8, paid boolean, day date, seen timestamp(3))";

#[test]
fn values_survive_every_route() {
    let (lab, origin) = (Lab::new(), Db::postgres());
    origin.run(&format!(
        r#"CREATE TABLE t {TABLE}; INSERT INTO t VALUES
           (1, E'😀 "a", b\tc\nd \\N', -1234567890.25, 0.1, true, '2024-02-29', '1969-12-31 23:59:59.001'),
           (2, '=1+1', 0.10, 1e300, false, '9999-12-31', '2024-03-10 02:30:00'),
           (3, NULL, NULL, NULL, NULL, NULL, NULL)"#
    ));
    let (databases, (mongo_name, mongo)) = (lab.each_engine(), fresh(&MONGODB));
    let stores = |table: &str| -> Vec<String> {
        let servers = databases.iter().map(|db| db.url.clone()).chain([mongo.clone()]);
        servers.chain(FILES.map(|ending| format!("{table}.{ending}"))).collect()
    };
    for (number, from) in stores("t").iter().enumerate() {
        lab.copy(&origin.url, from, "--table t").exits(0);
        let into = format!("t{number}");
        for to in stores(&into) {
            println!("{from} to {to}");
            let columns = "--select id,body,price,ratio,paid,day,seen";
            lab.copy(from, &to, &format!("--table t --into {into} {columns}"))
                .exits(0)
                .says("3 rows copied");
            lab.verify(&origin.url, &to, &format!("--table t --into {into}")).exits(0);
        }
    }
    drop_mongo(&mongo, &mongo_name);
}
