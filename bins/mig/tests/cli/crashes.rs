//! Real processes that are killed, stopped and raced.

use std::process::Child;
use std::time::{Duration, Instant};

use mig_testkit::{Ran, products, write_products};

use crate::Site;

/// Enough for a load to run without the map's indexes for most of its time.
const ROWS: u64 = 70_000;

impl Site {
    fn with_products() -> Self {
        let site = Self::new();
        write_products(site.path(), products(ROWS, 1)).unwrap();
        site.run("import product --limit 1").exits(0);
        site
    }

    fn count(&self, table: &str) -> u64 {
        self.rows(&format!("SELECT count(*) FROM {table}")).parse().unwrap()
    }

    /// Starts a command and waits until it has committed `rows` rows, or has ended.
    fn under_way(&self, arguments: &str, rows: u64) -> Child {
        let (before, started) = (self.count("node"), Instant::now());
        let mut child = self.spawn(arguments);
        while self.count("node").abs_diff(before) < rows && child.try_wait().unwrap().is_none() {
            assert!(started.elapsed() < Duration::from_secs(120), "the run makes no progress");
            std::thread::sleep(Duration::from_millis(5));
        }
        child
    }

    /// Begins a transaction between two batches of a run, queueing as `mig` itself does.
    fn take_write_lock(&self) -> rusqlite::Connection {
        let turnstile =
            std::fs::File::open(self.path().join("mig.sqlite-locks/turnstile")).unwrap();
        turnstile.lock().unwrap();
        let db = self.db();
        db.execute_batch("BEGIN IMMEDIATE").unwrap();
        db
    }

    /// Runs a command again and again, killing it at seeded moments, until it ends by itself.
    fn kill_until_done(&self, arguments: &str, seed: u64, stride: u64, check: impl Fn()) {
        let mut random = fastrand::Rng::with_seed(seed);
        for kills in 0.. {
            // Every other kill falls in the start-up, where tables and claims are made.
            let mut child =
                self.under_way(arguments, if kills % 2 == 0 { random.u64(1..stride) } else { 0 });
            std::thread::sleep(Duration::from_micros(random.u64(..40_000)));
            child.kill().unwrap();
            let ran = Ran::from(child);
            check();
            if ran.code == Some(0) {
                assert!(kills > 0, "no run was killed");
                return;
            }
            assert!(!ran.stderr.contains("error"), "{}", ran.stderr);
        }
    }

    fn assert_each_product_once(&self) {
        let joined = "SELECT field_upc, title FROM migrate_map_product JOIN node ON nid = destid1
                      AND field_upc = CAST(sourceid1 AS TEXT) ORDER BY nid";
        let expected: Vec<_> =
            products(ROWS, 1).map(|it| format!("{},{}", it.upc, it.name)).collect();
        assert!(self.rows(joined) == expected.join(" "), "the rows differ from the source");
        assert_eq!((self.count("node"), self.count("migrate_map_product")), (ROWS, ROWS));
        assert_eq!(self.count("pragma_index_list('migrate_map_product')"), 2);
        assert_eq!(self.rows("PRAGMA integrity_check"), "ok");
    }
}

#[test]
fn after_kill_9_the_same_command_finishes_with_every_row_once() {
    let site = Site::with_products();
    let rows_and_map_agree = || assert_eq!(site.count("node"), site.count("migrate_map_product"));
    site.kill_until_done("import product", 1, ROWS / 2, rows_and_map_agree);
    site.assert_each_product_once();
    site.kill_until_done("rollback product", 2, ROWS / 2, rows_and_map_agree);
    assert_eq!(site.count("node"), 0);
}

#[test]
fn stubs_survive_kill_9_too() {
    let site = Site::new();
    let rows: String =
        (0..20_000).map(|id| format!("{id},{id},{}\n", id * 7919 % 20_000)).collect();
    let process = "process: {parent: {plugin: migration_lookup, migration: pages, source: parent}}";
    site.csv("pages", &format!("id,title,parent\n{rows}"), process)
        .run("import pages --limit 1")
        .exits(0);
    site.kill_until_done("import pages", 3, 8000, || {
        assert_eq!(site.count("node"), site.count("migrate_map_pages"))
    });
    let right = "node child JOIN node parent ON parent.nid = child.parent + 0 WHERE parent.title + 0 = child.title * 7919 % 20000";
    assert_eq!((site.count("node"), site.count(right)), (20_000, 20_000));
}

#[test]
fn a_live_run_excludes_another_and_a_dead_one_does_not() {
    let site = Site::with_products();
    let mut first = site.under_way("import product", 1);
    // Holding the write lock keeps the first run alive for as long as this needs.
    let editor = site.take_write_lock();
    site.run("import product").exits(1).says("is busy with another operation: Importing");
    site.run("rollback product").exits(1).says("is busy");
    site.run("reset-status product").exits(1).says("running right now");
    assert_eq!(site.json("status")[0]["status"], "Importing");
    first.kill().unwrap();
    first.wait().unwrap();
    drop(editor);
    assert_eq!(site.json("status")[0]["status"], "Idle");
    site.run("import product").exits(0);
    site.assert_each_product_once();
}

#[test]
fn a_run_that_was_taken_over_commits_nothing_more() {
    let site = Site::with_products();
    let run = site.under_way("import product", 1);
    let successor = site.take_write_lock();
    successor.execute_batch("UPDATE mig_run SET epoch = epoch + 1").unwrap();
    let rows_then = site.count("node");
    successor.execute_batch("COMMIT").unwrap();
    Ran::from(run).exits(1).says("another run has taken over");
    assert_eq!(site.count("node"), rows_then);
}

#[test]
fn stop_ends_a_run_after_its_batch() {
    let site = Site::with_products();
    let run = site.under_way("import product", 1);
    site.run("stop product").exits(0).says("requested to stop");
    Ran::from(run).exits(1).says("was stopped");
    assert!(site.count("node") < ROWS);
    site.run("import product").exits(0);
    site.assert_each_product_once();
}

#[cfg(unix)]
#[test]
fn ctrl_c_ends_a_run_after_its_batch() {
    let site = Site::with_products();
    let run = site.under_way("import product", 1);
    std::process::Command::new("kill").args(["-INT", &run.id().to_string()]).status().unwrap();
    let created = Ran::from(run).exits(1).says("was stopped");
    created.says(&format!("({} created", site.count("node") - 1));
}
