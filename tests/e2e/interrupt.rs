//! Catching a running program at a chosen moment.

use std::time::{Duration, Instant};

use mig_testkit::Sandbox;

#[track_caller]
pub fn eventually(mut holds: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(120);
    while !holds() {
        assert!(Instant::now() < deadline, "it did not come about");
        std::thread::sleep(Duration::from_millis(20));
    }
}

/// Runs statements in the project's default database.
pub fn sql(site: &Sandbox, sql: &str) {
    rusqlite::Connection::open(site.path().join("mig.sqlite")).unwrap().execute_batch(sql).unwrap();
}

/// Lets `mig` hang at its first insert into a table of that database, and kills it once `is_due`.
#[track_caller]
pub fn kill_at_insert(site: &Sandbox, table: &str, command: &str, is_due: impl FnMut() -> bool) {
    let endless =
        "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT count(*) FROM n";
    sql(
        site,
        &format!(
            "CREATE TRIGGER slow AFTER INSERT ON {table} BEGIN SELECT * FROM ({endless}); END"
        ),
    );
    let mut running = site.spawn(command);
    eventually(is_due);
    running.kill().and_then(|()| running.wait()).unwrap();
    sql(site, "DROP TRIGGER slow");
}
