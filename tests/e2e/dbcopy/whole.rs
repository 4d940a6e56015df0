//! `--all`.

use super::{Db, Lab};

fn source() -> Db {
    let db = Db::postgres();
    db.run(r#"CREATE SCHEMA sales;
        CREATE TABLE "Team" (id serial PRIMARY KEY, name varchar(9) UNIQUE CHECK (name <> ''), head int);
        CREATE TABLE person (id int PRIMARY KEY, team int REFERENCES "Team" ON DELETE CASCADE);
        CREATE TABLE sales.deal (id int PRIMARY KEY, person int REFERENCES person, amount numeric(6,2));
        CREATE TABLE scratch (n int); CREATE VIEW heads AS SELECT head FROM "Team";
        INSERT INTO "Team" VALUES (41, 'red', 7); INSERT INTO person VALUES (7, 41);
        INSERT INTO sales.deal VALUES (1, 7, 2.50);
        ALTER TABLE "Team" ADD FOREIGN KEY (head) REFERENCES person"#);
    db
}

#[test]
fn a_whole_database_arrives_with_its_keys_in_every_mode() {
    let (lab, from) = (Lab::new(), source());
    let options = "--all --exclude scr* --names lower --schema sales: --verify";
    for to in lab.each_engine() {
        lab.copy(&from.url, &to.url, options)
            .exits(0)
            .says("view `heads`")
            .says("check `Team_name_check`");
        lab.copy(&from.url, &to.url, options).exits(2).says("already has rows");
        for mode in ["upsert", "truncate", "replace"] {
            lab.copy(&from.url, &to.url, &format!("{options} --mode {mode}")).exits(0);
            to.has_tables("deal person team");
            for broken in [
                "team VALUES (1, 'red', 7)",
                "team VALUES (1, 'x', 8)",
                "person VALUES (8, 9)",
                "deal VALUES (2, 8, 0)",
            ] {
                assert!(
                    to.try_run(&format!("INSERT INTO {broken}")).is_err(),
                    "{broken} after {mode} in {}",
                    to.url
                );
            }
        }
        to.run("INSERT INTO team (name) VALUES ('blue')")
            .holds("SELECT count(*) FROM team WHERE id > 41", "1");
    }
}

#[test]
fn schemas_and_types_can_be_steered() {
    let (lab, from, to) = (Lab::new(), source(), Db::postgres());
    let options = "--all --include sales.*,person --schema public:old --type deal.amount=text";
    lab.copy(&from.url, &to.url, options).exits(0).says("foreign key to `Team`");
    to.holds("SELECT amount, pg_typeof(amount)::text FROM sales.deal", "2.50|text")
        .has_tables("old.person sales.deal");
    to.holds("SELECT reltuples::int FROM pg_class WHERE relname = 'deal'", "1");
    let flat = lab.sqlite("flat.db");
    lab.copy(&from.url, &flat.url, "--all").exits(0);
    flat.has_tables("Team person sales_deal scratch");
}

#[test]
fn orphans_are_reported_and_zero_dates_can_become_null() {
    let (lab, from, to) = (Lab::new(), Db::mariadb(), Db::postgres());
    from.run(
        "SET foreign_key_checks = 0, sql_mode = '';
              CREATE TABLE parent (id int PRIMARY KEY, born date NOT NULL);
              CREATE TABLE child (parent int, FOREIGN KEY (parent) REFERENCES parent (id));
              INSERT INTO parent VALUES (1, '0000-00-00');
              INSERT INTO child VALUES (1), (99)",
    );
    let ran = lab.copy(&from.url, &to.url, "--all --zero-dates null --verify").exits(1);
    ran.says("1 orphan row").says("= 99").says("parent: verified");
    to.holds("SELECT * FROM parent", "1|null")
        .holds("SELECT count(*) FROM child", "2")
        .has_tables("child parent");
}

#[test]
fn tables_are_read_at_one_moment_and_resume_together() {
    let (lab, from, to) = (Lab::new(), Db::postgres(), Db::postgres());
    from.run("CREATE TABLE a AS SELECT 1 AS n; CREATE TABLE b AS SELECT generate_series(1, 3000) AS n; CREATE TABLE c (n int)");
    let running = lab.start(&[&from.url, &to.url], "--all --jobs 1 --max-rate 2000");
    to.wait_for("SELECT 1 FROM b");
    from.run("INSERT INTO c VALUES (1)");
    mig_testkit::Ran::from(running).exits(0);
    to.holds("SELECT count(*) FROM c", "0").run("DROP TABLE a, b, c");
    let mut running = lab.start(&[&from.url, &to.url], "--all --jobs 1 --max-rate 500");
    to.wait_for("SELECT 1 FROM b");
    running.kill().and_then(|()| running.wait()).unwrap();
    lab.copy(&from.url, &to.url, "--all --verify").exits(0).says("not of one moment");
    to.has_tables("a b c");
}
