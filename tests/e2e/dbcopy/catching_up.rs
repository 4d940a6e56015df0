//! `--since` and `--delete-missing`.

use super::{Db, Lab};

const ALL: &str = "SELECT id, v FROM t ORDER BY id";

fn source() -> Db {
    let db = Db::postgres();
    db.run("CREATE TABLE t (id int PRIMARY KEY, v text, changed timestamptz);
            INSERT INTO t VALUES (1, 'a', '2020-01-01'), (2, 'b', '2020-06-01 12:00Z'), (3, 'c', '9999-01-01')");
    db
}

#[test]
fn since_copies_what_changed_and_what_committed_late() {
    let lab = Lab::new();
    for to in lab.each_engine() {
        let from = source();
        lab.copy(&from.url, &to.url, "--table t").exits(0);
        lab.copy(&from.url, &to.url, "--table t --since changed").exits(0).says("3 unchanged");
        from.run("UPDATE t SET v = 'unseen' WHERE id = 1;
                  INSERT INTO t VALUES (4, 'late', '2020-06-01 11:58Z'), (5, 'new', '2021-01-01'), (6, 'undated', NULL)");
        lab.copy(&from.url, &to.url, "--table t --since changed")
            .exits(0)
            .says("3 inserted, 0 updated, 2 unchanged");
        to.holds(ALL, "1|a 2|b 3|c 4|late 5|new 6|undated").run("DELETE FROM t");
        lab.copy(&from.url, &to.url, "--table t --since changed --verify")
            .exits(0)
            .says("6 inserted");
    }
}

#[test]
fn only_keys_that_have_vanished_are_deleted() {
    let lab = Lab::new();
    for to in lab.each_engine() {
        let from = source();
        lab.copy(&from.url, &to.url, "--table t --mode create --since changed").exits(0);
        from.run("DELETE FROM t WHERE id = 2");
        let options = "--table t --since changed --delete-missing";
        lab.copy(&from.url, &to.url, &format!("{options} --verify"))
            .exits(0)
            .says("1 deleted")
            .never_says("no mark");
        lab.copy(&from.url, &to.url, "--table t --delete-missing --where id=1").exits(0);
        from.run("DELETE FROM t");
        lab.copy(&from.url, &to.url, options).exits(1).says("the source is empty");
        to.holds(ALL, "1|a 3|c");
    }
}

#[test]
fn keys_that_a_collation_merges_are_rejected() {
    let (lab, to) = (Lab::new(), Db::mariadb());
    to.run("CREATE TABLE t (id varchar(5) PRIMARY KEY, v text);\nINSERT INTO t VALUES ('a', 'old'), ('z', 'old')");
    lab.0.write("in.csv", "id,v\nA,new\nb,new\n");
    lab.copy("in.csv", &to.url, "--table t --delete-missing")
        .exits(1)
        .says("id=\"A\"")
        .says("deletes nothing");
    to.holds(ALL, "a|old b|new z|old");
}
