//! Interrupted copies.

use std::io::{BufRead, BufReader};
use std::process::Child;
use std::time::Duration;

use super::{Db, Lab};

const SLOWLY: &str = "--max-rate 4000";

/// Row 5 is 33 characters long, and so is every thousandth after it.
fn source(key: &str) -> Db {
    let db = Db::postgres();
    db.run(&format!(
        "CREATE TABLE t (id int {key}, v text);
         INSERT INTO t SELECT n, md5(n::text) || CASE n % 1000 WHEN 5 THEN '!' ELSE '' END FROM generate_series(1, 40000) n;
         ANALYZE t"
    ));
    db
}

pub(super) fn kill_after(mut copy: Child, to: &Db, rows: u32) {
    to.wait_for(&format!("SELECT sum(added) FROM mig_checkpoint HAVING sum(added) > {rows}"));
    copy.kill().unwrap();
    assert!(!copy.wait().unwrap().success(), "the copy ended before it was killed");
}

#[test]
fn a_killed_copy_ends_with_every_row_and_every_reject_once() {
    for key in ["PRIMARY KEY", ""] {
        let (lab, from) = (Lab::new(), source(key));
        for to in lab.each_engine() {
            to.run("CREATE TABLE t (id int, v text CHECK (length(v) = 32))");
            let options = "--table t --rejects bad.csv";
            for rows in [0, 1500] {
                kill_after(
                    lab.start(&[&from.url, &to.url], &format!("{options} {SLOWLY}")),
                    &to,
                    rows,
                );
            }
            lab.copy(&from.url, &to.url, options)
                .exits(1)
                .says("resuming")
                .says("39960 rows copied, 40 rejected");
            to.holds("SELECT count(*), count(DISTINCT id) FROM t", "39960|39960").has_tables("t");
            assert_eq!(lab.read("bad.csv").lines().count(), 41);
        }
    }
}

#[test]
fn key_ranges_resume_each_by_itself() {
    let (lab, from, to) = (Lab::new(), source("PRIMARY KEY"), Db::postgres());
    kill_after(
        lab.start(&[&from.url, &to.url], &format!("--table t --jobs 3 {SLOWLY}")),
        &to,
        1000,
    );
    to.holds("SELECT count(*) FROM mig_checkpoint", "3");
    lab.copy(&from.url, &to.url, "--table t --verify")
        .exits(0)
        .says("resuming")
        .says("40000 rows equal");
    assert!(to.try_run("INSERT INTO t VALUES (1, 'again')").is_err());
}

#[test]
fn a_killed_replacement_leaves_the_old_rows() {
    let (lab, from) = (Lab::new(), source("PRIMARY KEY"));
    for to in lab.each_engine() {
        to.run("CREATE TABLE t (id int, v text);\nINSERT INTO t VALUES (9, 'old')");
        kill_after(
            lab.start(&[&from.url, &to.url], &format!("--table t --mode replace {SLOWLY}")),
            &to,
            0,
        );
        to.holds("SELECT * FROM t", "9|old");
        lab.copy(&from.url, &to.url, "--table t --mode replace --verify").exits(0).says("resuming");
        to.has_tables("t");
    }
}

#[test]
fn a_changed_source_starts_over_only_if_all_rows_are_ours() {
    let (lab, from, to) = (Lab::new(), source(""), Db::postgres());
    let interrupt = |options: &str| {
        kill_after(lab.start(&[&from.url, &to.url], &format!("{options} {SLOWLY}")), &to, 0);
        from.run("DELETE FROM t WHERE id = (SELECT min(id) FROM t)");
    };
    interrupt("--table t");
    lab.copy(&from.url, &to.url, "--table t --verify").exits(0).says("starts over");
    interrupt("--table t --mode append");
    lab.copy(&from.url, &to.url, "--table t --mode append").exits(2).says("the source has changed");
}

#[test]
fn a_checkpoint_is_believed_only_for_its_own_command_and_rows() {
    let (lab, from, to) = (Lab::new(), source("PRIMARY KEY"), Db::mariadb());
    let running = lab.start(&[&from.url, &to.url], "--table t --max-rate 500");
    to.wait_for("SELECT 1 FROM mig_checkpoint WHERE added > 0");
    lab.copy(&from.url, &to.url, "--table t").exits(2).says("is running");
    kill_after(running, &to, 0);
    lab.copy(&from.url, &to.url, "--table t --where id>5").exits(2).says("other options");
    to.run("DELETE FROM t WHERE id = 1");
    lab.copy(&from.url, &to.url, "--table t").exits(2).says("had written");
    to.run("DELETE FROM t");
    lab.copy(&from.url, &to.url, "--table t --verify").exits(0).never_says("resuming");
}

#[test]
fn a_run_that_lost_its_lock_cannot_commit_again() {
    let (lab, from, to) = (Lab::new(), source("PRIMARY KEY"), Db::postgres());
    let stale = lab.start(&[&from.url, &to.url], "--table t --mode append --max-rate 500");
    to.wait_for("SELECT 1 FROM mig_checkpoint WHERE added > 0");
    to.run("SELECT pg_terminate_backend(pid) FROM pg_locks WHERE locktype = 'advisory' AND mode = 'ExclusiveLock'
            AND database = (SELECT oid FROM pg_database WHERE datname = current_database())");
    lab.copy(&from.url, &to.url, "--table t --mode append").exits(0);
    mig_testkit::Ran::from(stale).exits(1);
    to.holds("SELECT count(*), count(DISTINCT id) FROM t", "40000|40000");
}

#[test]
fn a_deadlock_is_retried_and_rejects_no_row() {
    let (lab, from, to) = (Lab::new(), source("PRIMARY KEY"), Db::postgres());
    to.run("CREATE TABLE t (id int, v text); CREATE SEQUENCE tries;
            CREATE FUNCTION clash() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN IF nextval('tries') = 1 THEN RAISE deadlock_detected; END IF; RETURN NEW; END $$;
            CREATE TRIGGER clash BEFORE INSERT ON t FOR EACH ROW WHEN (NEW.id = 30000) EXECUTE FUNCTION clash()");
    lab.copy(&from.url, &to.url, "--table t --verify")
        .exits(0)
        .says("trying again")
        .says("40000 rows copied");
}

#[test]
fn an_append_keeps_its_checkpoint_while_it_still_waits_for_anything() {
    let (lab, from, to) = (Lab::new(), source("PRIMARY KEY"), Db::postgres());
    let options = "--table t --mode append";
    let mut running = lab.start(&[&from.url, &to.url], &format!("{options} --max-rate 10000"));
    to.wait_for("SELECT 1 FROM mig_checkpoint WHERE added > 0");
    let lock = to.connection.borrow_mut().try_lock("mig_checkpoint").unwrap().unwrap();
    let said = BufReader::new(running.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    assert!(said.contains("40000 rows copied"), "{said}");
    // Time in which to remove the checkpoint too soon.
    std::thread::sleep(Duration::from_millis(500));
    running.kill().and_then(|()| running.wait()).unwrap();
    drop(lock);
    lab.copy(&from.url, &to.url, options).exits(0);
    to.holds("SELECT count(*) FROM t", "40000").has_tables("t");
}
