//! Copies in shards, and results that do not depend on how the work is divided.

use mig_testkit::Ran;
use mig_testkit::servers::MONGODB;

use super::resuming::kill_after;
use super::{Db, Lab, drop_mongo, fresh};

fn source(key: &str) -> Db {
    let db = Db::postgres();
    db.run(&format!(
        "CREATE TABLE t (id int {key}, v text);
         INSERT INTO t SELECT n, md5(n::text) FROM generate_series(-999, 3000) n"
    ));
    db
}

impl Lab {
    fn stage(&self, stage: &str, from: &str, to: &str, options: &str) -> Ran {
        self.start(&[stage, from, to], &format!("{options} --shards 3")).into()
    }

    /// Runs all three shards side by side.
    fn shards(&self, from: &str, to: &str, options: &str) -> [Ran; 3] {
        let start = |index| self.start(&[from, to], &format!("{options} --shard {index}/3"));
        [0, 1, 2].map(start).map(Ran::from)
    }
}

#[test]
fn shards_give_the_same_table_as_one_run_in_every_mode_and_store() {
    for key in ["PRIMARY KEY", ""] {
        let (lab, from, (mongo_name, mongo)) = (Lab::new(), source(key), fresh(&MONGODB));
        let databases = lab.each_engine();
        for to in databases.iter().map(|db| &db.url).chain([&mongo]) {
            for mode in ["create", "replace", "upsert --key id"] {
                let options = format!("--table t --verify --mode {mode}");
                lab.stage("plan", &from.url, to, &options).exits(0).says("planned 3 shards");
                for ran in lab.shards(&from.url, to, &options) {
                    ran.exits(0);
                }
                lab.stage("finish", &from.url, to, &options).exits(0).says("4000 rows equal");
            }
        }
        databases.iter().for_each(|db| db.has_tables("t"));
        drop_mongo(&mongo, &mongo_name);
    }
}

#[test]
fn finish_waits_for_a_killed_shard_and_leaves_the_old_rows_until_then() {
    let (lab, from, to) = (Lab::new(), source("PRIMARY KEY"), Db::postgres());
    let (urls, options) = ([from.url.as_str(), &to.url], "--table t --mode replace");
    to.run("CREATE TABLE t (id int, v text); INSERT INTO t VALUES (9, 'old')");
    lab.copy(urls[0], urls[1], &format!("{options} --shard 0/3")).exits(2).says("no plan");
    lab.stage("plan", urls[0], urls[1], options).exits(0);
    lab.copy(urls[0], urls[1], &format!("{options} --shard 0/2")).exits(2).says("has 3 shards");
    kill_after(lab.start(&urls, &format!("{options} --shard 1/3 --max-rate 100")), &to, 0);
    lab.copy(urls[0], urls[1], &format!("{options} --shard 0/3")).exits(0);
    lab.stage("finish", urls[0], urls[1], options).exits(2).says("not done: 1/3, 2/3");
    lab.stage("plan", urls[0], urls[1], options).exits(0).says("stays as it is");
    let [_, resumed, _] = lab.shards(urls[0], urls[1], options).map(|ran| ran.exits(0));
    resumed.says("resuming");
    to.holds("SELECT * FROM t", "9|old");
    lab.stage("finish", urls[0], urls[1], options).exits(0).says("4000 rows copied");
    to.holds("SELECT count(*), count(DISTINCT id) FROM t", "4000|4000").has_tables("t");
    assert!(to.try_run("INSERT INTO t VALUES (1, 'again')").is_err());
}

#[test]
fn each_shard_lists_its_own_rejects_and_finish_counts_them_all() {
    let (lab, from, to) = (Lab::new(), source("PRIMARY KEY"), Db::postgres());
    let options = "--table t --rejects bad.csv";
    to.run("CREATE TABLE t (id int CHECK (id NOT IN (0, 3000)), v text)");
    lab.stage("plan", &from.url, &to.url, options).exits(0);
    assert_eq!(lab.shards(&from.url, &to.url, options).map(|it| it.code), [1, 0, 1].map(Some));
    assert_eq!(lab.read("bad.2.csv").lines().count(), 2);
    lab.stage("finish", &from.url, &to.url, options).exits(1).says("3998 rows copied, 2 rejected");
}

#[test]
fn what_cannot_be_shared_is_refused() {
    let (lab, from, to) = (Lab::new(), source("PRIMARY KEY"), Db::postgres());
    lab.stage("plan", &from.url, &to.url, "--table t --mode truncate").exits(2).says("replace");
    lab.stage("plan", &from.url, "t.csv", "--table t").exits(2).says("in shards");
    to.run("CREATE TABLE t (id int PRIMARY KEY, v text, up int REFERENCES t)");
    lab.stage("plan", &from.url, &to.url, "--table t").exits(2).says("too late");
    to.has_tables("t");
}

#[test]
fn an_append_that_fails_after_its_last_row_is_not_made_twice() {
    let (lab, from, to) = (Lab::new(), source("PRIMARY KEY"), Db::postgres());
    to.run("CREATE TABLE t (id int, v text)");
    lab.copy(&from.url, &to.url, "--table t --mode append --after «SELECT nothing»").exits(1);
    lab.copy(&from.url, &to.url, "--table t --mode append --after «SELECT 1»").exits(0);
    to.holds("SELECT count(*) FROM t", "4000").has_tables("t");
}

#[test]
fn a_plan_ends_with_a_commit_that_waits_for_the_disk() {
    let (lab, from, to) = (Lab::new(), source("PRIMARY KEY"), Db::postgres());
    lab.stage("plan", &from.url, &to.url, "--table t").exits(0);
    to.run(
        "CREATE TABLE commits (n serial, waits text DEFAULT current_setting('synchronous_commit'));
         CREATE RULE noted AS ON UPDATE TO mig_checkpoint DO ALSO INSERT INTO commits DEFAULT VALUES",
    );
    lab.stage("plan", &from.url, &to.url, "--table t").exits(0);
    to.holds("SELECT waits FROM commits ORDER BY n DESC LIMIT 1", "on");
}
