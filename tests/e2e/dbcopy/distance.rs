//! Targets that are 20 ms away, for which batches are joined and the catalog is read at once.

use mig_sql::TableName;
use mig_testkit::distant;

use super::resuming::kill_after;
use super::{Db, Lab};

#[test]
fn a_killed_copy_to_a_distant_server_ends_with_every_row_and_every_reject_once() {
    let (lab, from) = (Lab::new(), Db::postgres());
    // The client finds each tenth row too long, and the server refuses one more.
    from.run(
        "CREATE TABLE t (id int PRIMARY KEY, v text);
         INSERT INTO t SELECT n, md5(n::text) || CASE n % 10 WHEN 5 THEN '!' ELSE '' END FROM generate_series(1, 60000) n",
    );
    for to in [Db::postgres(), Db::mariadb()] {
        to.run("CREATE TABLE t (id int CHECK (id <> 59001), v varchar(32))");
        let (url, options) = (distant(&to.url).unwrap(), "--table t --rejects bad.csv");
        kill_after(lab.start(&[&from.url, &url], &format!("{options} --max-rate 5000")), &to, 0);
        lab.copy(&from.url, &url, options)
            .exits(1)
            .says("resuming")
            .says("53999 rows copied, 6001 rejected");
        to.holds("SELECT count(*), count(DISTINCT id) FROM t", "53999|53999").has_tables("t");
        assert_eq!(lab.read("bad.csv").lines().count(), 6002);
    }
}

#[test]
fn a_survey_says_what_is_said_of_each_table_alone() {
    for db in [Db::postgres(), Db::mariadb()] {
        let mut connection = db.connection.borrow_mut();
        let odd = r"it's \ a ?; table";
        let script = format!(
            "CREATE TABLE plain (v text);
             CREATE TABLE parent (id int PRIMARY KEY, code varchar(9) UNIQUE, CHECK (id > 0));
             CREATE TABLE {} (a int DEFAULT 7, FOREIGN KEY (a) REFERENCES parent (id) ON DELETE CASCADE)",
            connection.dialect().quote(odd)
        );
        script.split(";\n").for_each(|sql| connection.run_script(sql).unwrap());
        let names = ["plain", "missing", odd, "parent"].map(TableName::from);
        let found = connection.survey(&names).unwrap();
        let keys = found.iter().map(|it| it.as_ref().map(|it| it.table.foreign_keys.len()));
        assert_eq!(Vec::from_iter(keys), [Some(0), None, Some(1), Some(0)]);
        for (name, found) in names.iter().zip(found) {
            let (table, place) = found.map(|it| (it.table, it.place)).unzip();
            assert_eq!(table, connection.describe(name).unwrap());
            assert_eq!(place, connection.place(name).unwrap());
        }
    }
}
