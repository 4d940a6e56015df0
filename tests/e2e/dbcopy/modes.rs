//! The five modes, rejected rows, the preview and verification, on each SQL engine.

use super::{Db, Lab};

const ALL: &str = "SELECT * FROM t ORDER BY id";

fn source() -> Db {
    let db = Db::postgres();
    db.run("CREATE TABLE t (id int PRIMARY KEY, v text); INSERT INTO t VALUES (1, 'a'), (2, 'b')");
    db
}

#[test]
fn each_mode_treats_old_rows_as_it_says() {
    let (lab, from) = (Lab::new(), source());
    for to in lab.each_engine() {
        for (mode, old, exit, said, expected) in [
            ("create", "(9, 'old')", 2, "already has rows", "9|old"),
            ("append", "(9, 'old')", 0, "2 rows copied", "1|a 2|b 9|old"),
            ("append", "(2, 'old')", 1, "id=2", "1|a 2|old"),
            ("truncate", "(2, 'old'), (9, 'old')", 0, "2 rows copied", "1|a 2|b"),
            ("replace", "(9, 'old')", 0, "2 rows copied", "1|a 2|b"),
            (
                "upsert",
                "(2, 'B'), (9, 'old')",
                0,
                "1 inserted, 1 updated, 0 unchanged",
                "1|a 2|b 9|old",
            ),
            ("upsert", "(1, 'a'), (2, 'b ')", 0, "0 inserted, 1 updated, 1 unchanged", "1|a 2|b"),
        ] {
            to.run(&format!(
                "CREATE TABLE t (id int PRIMARY KEY, v varchar(9));\nINSERT INTO t VALUES {old}"
            ));
            lab.copy(&from.url, &to.url, &format!("--table t --mode {mode}"))
                .exits(exit)
                .says(said);
            to.holds(ALL, expected).has_tables("t");
            to.run("DROP TABLE t");
            lab.copy(&from.url, &to.url, &format!("--table t --mode {mode} --verify")).exits(0);
            assert!(to.try_run("INSERT INTO t VALUES (1, 'again')").is_err(), "{mode} made no key");
            to.holds(ALL, "1|a 2|b").run("DROP TABLE t");
        }
    }
}

#[test]
fn a_replacement_that_fails_leaves_the_old_rows() {
    let (lab, from) = (Lab::new(), source());
    from.run("INSERT INTO t VALUES (3, 'far too long')");
    let failing = "--query «SELECT n AS id, (1 / (30000 - n))::text AS v FROM generate_series(1, 40000) n» --into t";
    for to in lab.each_engine() {
        to.run("CREATE TABLE t (id int PRIMARY KEY, v text CHECK (length(v) < 5));\nINSERT INTO t VALUES (9, 'old')");
        for mode in ["truncate", "replace"] {
            lab.copy(&from.url, &to.url, &format!("{failing} --mode {mode}"))
                .exits(1)
                .says("by zero");
        }
        lab.copy(&from.url, &to.url, "--table t --mode truncate")
            .exits(1)
            .says("id=3")
            .says("as it was");
        lab.copy(&from.url, &to.url, "--table t --mode replace --type v=date")
            .exits(1)
            .says("as it was");
        to.holds(ALL, "9|old").has_tables("t");
        lab.copy(&from.url, &to.url, "--table t --mode truncate --max-rejects 1").exits(1);
        to.holds(ALL, "1|a 2|b");
    }
}

#[test]
fn nothing_cascades_and_no_dependant_is_broken() {
    let (lab, from) = (Lab::new(), source());
    for to in lab.each_engine() {
        to.run(
            "CREATE TABLE t (id int PRIMARY KEY, v text);
                CREATE TABLE child (t int, FOREIGN KEY (t) REFERENCES t (id) ON DELETE CASCADE);
                INSERT INTO t VALUES (2, 'old');
                INSERT INTO child VALUES (2)",
        );
        lab.copy(&from.url, &to.url, "--table t --mode replace").exits(2).says("child");
        lab.copy(&from.url, &to.url, "--table t --mode truncate --where id=1")
            .exits(1)
            .says("orphan");
        to.holds(ALL, "2|old");
        lab.copy(&from.url, &to.url, "--table t --mode truncate").exits(0);
        to.holds(ALL, "1|a 2|b").holds("SELECT * FROM child", "2");
        assert!(to.try_run("INSERT INTO child VALUES (7)").is_err());
    }
}

#[test]
fn a_replacement_keeps_the_old_indexes() {
    let (lab, from) = (Lab::new(), source());
    for to in lab.each_engine() {
        to.run("CREATE TABLE t (id int, v varchar(9));\nCREATE UNIQUE INDEX by_v ON t (v)");
        for _ in 0..2 {
            lab.copy(&from.url, &to.url, "--table t --mode replace").exits(0);
            assert!(to.try_run("INSERT INTO t VALUES (3, 'a')").is_err());
        }
    }
}

#[test]
fn rejected_rows_are_listed_with_key_column_and_cause() {
    let (lab, from, to) = (Lab::new(), source(), Db::postgres());
    from.run("INSERT INTO t VALUES (3, 'too long'), (4, NULL)");
    to.run("CREATE TABLE u (n int, w varchar(3) NOT NULL)");
    let options = "--table t --into u --select id:n,v:w --rejects bad.jsonl --json";
    lab.copy(&from.url, &to.url, options).exits(1).says(r#""rejected":2"#).says(r#""read":4"#);
    to.holds("SELECT * FROM u", "1|a 2|b");
    let listed = lab.read("bad.jsonl");
    assert_eq!(listed.lines().count(), 2);
    for part in [r#""key":"n=3","column":"w""#, "it is too long", r#""row":{"n":4,"w":null}"#] {
        assert!(listed.contains(part), "{listed}");
    }
}

#[test]
fn a_preview_writes_nothing() {
    let (lab, from, to) = (Lab::new(), source(), Db::mariadb());
    let options = "--table t --preview 1 --before «CREATE TABLE x (n int)»";
    lab.copy(&from.url, &to.url, options)
        .exits(0)
        .says("CREATE TABLE `t`")
        .says("integer")
        .says("\"a\"")
        .never_says("\"b\"");
    to.has_tables("");
    lab.copy(&from.url, "sqlite://new.db", "--all --preview").exits(0).says("INTEGER");
    assert_eq!(std::fs::read_dir(lab.0.path()).unwrap().count(), 0);
}

#[test]
fn scripts_run_around_the_copy() {
    let (lab, from) = (Lab::new(), source());
    let to = lab.sqlite("to.db");
    let options =
        "--table t --before «CREATE TABLE t (id int, v text)» --after «UPDATE t SET v = upper(v)»";
    lab.copy(&from.url, &to.url, options).exits(0);
    to.holds(ALL, "1|A 2|B");
}

#[test]
fn one_sqlite_file_can_be_both_sides() {
    let lab = Lab::new();
    let db = lab.sqlite("both.db");
    db.run("PRAGMA journal_mode = DELETE; CREATE TABLE t AS WITH RECURSIVE n (id) AS
            (SELECT 1 UNION ALL SELECT id + 1 FROM n LIMIT 60000) SELECT CAST(id AS int) AS id FROM n");
    lab.copy(&db.url, "sqlite://both.db", "--table t --mode truncate").exits(2).says("the same");
    lab.copy(&db.url, "sqlite://both.db", "--table t --into u --max-rate 200000 --verify").exits(0);
}

#[test]
fn verify_names_the_keys_and_columns_that_differ() {
    let (lab, from) = (Lab::new(), Db::postgres());
    from.run(
        "CREATE TABLE t (id int PRIMARY KEY, v text, zip text, price numeric(6,3));
              INSERT INTO t SELECT n, 'a', '10001', 1.5 FROM generate_series(1, 3000) n",
    );
    for to in lab.each_engine() {
        to.run("CREATE TABLE t (id int PRIMARY KEY, v varchar(9), zip int, price decimal(6,2))");
        lab.copy(&from.url, &to.url, "--table t --verify").exits(0).says("3000 rows equal");
        to.run("UPDATE t SET v = 'A' WHERE id = 7;\nDELETE FROM t WHERE id = 8;\nINSERT INTO t (id) VALUES (0);
                UPDATE t SET zip = 501 WHERE id = 9");
        from.run("UPDATE t SET zip = '00501', price = 1.504 WHERE id = 9");
        let ran = lab.verify(&from.url, &to.url, "--table t").exits(1).says("id=7 differs in v\n");
        ran.says("id=8 is missing")
            .says("id=0 is only in the target")
            .says("id=9 differs in zip, price");
        from.run("UPDATE t SET zip = '10001', price = 1.5 WHERE id = 9");
    }
}

#[test]
fn mistakes_are_refused_by_name() {
    let (lab, from) = (Lab::new(), source());
    for (options, said) in [
        ("--table tt", "did you mean `t`"),
        ("--table t --select id,w", "no column `w`"),
        ("--table t --select id:v,v", "two columns"),
        ("--table t --select v --mode upsert", "--key"),
        ("--table t --type t.w=text", "matches no column"),
        ("--table t --since w", "no column `w`"),
        ("--query «SELECT 1»", "--into"),
        ("--query «SELEC 1» --into t", "syntax"),
        ("--all --include x*", "matches `x*`"),
        ("--table t --preview --mode append --delete-missing", "--delete-missing"),
        ("", "--table"),
    ] {
        lab.copy(&from.url, "sqlite://new.db", options).exits(2).says(said);
        assert!(!lab.0.path().join("new.db").exists(), "{options}");
    }
    let wrong = from.url.replacen("dbcopy:dbcopy@", "nobody:hunter2@", 1);
    lab.copy(&wrong, "sqlite://new.db", "--table none").exits(2).never_says("hunter2");
}
