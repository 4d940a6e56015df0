//! The stand-in refuses what Microsoft's server would, and the driver stays within that.

use mig_core::{ErrorKind, Type, Value};
use mig_sql::{Table, TableColumn};

use crate::{connect, start};

#[test]
fn the_stand_in_enforces_the_documented_limits() {
    let (_folder, url) = start();
    let mut db = connect(&url).unwrap();
    let table = "CREATE TABLE t (id int IDENTITY(1,1), name nvarchar(3) NOT NULL, parent int, PRIMARY KEY (id));
        ALTER TABLE t ADD FOREIGN KEY (parent) REFERENCES t (id);
        CREATE UNIQUE INDEX one ON t (name); INSERT INTO t (name) VALUES (N'a')";
    db.run_script(table).unwrap();
    let rows = format!("INSERT INTO t (name) VALUES {}", ["(N'x')"; 1001].join(", "));
    for (sql, parameters, number) in [
        ("SELECT @P1", 2099, 8003),
        (&rows, 0, 10738),
        ("INSERT INTO t (name) VALUES (NULL)", 0, 515),
        ("INSERT INTO t (name) VALUES (N'long')", 0, 8152),
        ("INSERT INTO t (name) VALUES (N'A ')", 0, 2627),
        ("INSERT INTO t (name, parent) VALUES (N'b', 7)", 0, 547),
        ("INSERT INTO t (id, name) VALUES (5, N'b')", 0, 544),
        ("CREATE TABLE u (name nvarchar(max) NOT NULL, PRIMARY KEY (name))", 0, 1919),
        ("SELECT CAST(256 AS tinyint)", 0, 8115),
        ("SELECT id FROM t LIMIT 1", 0, 102),
        ("SELECT length(name) FROM t", 0, 102),
        ("MERGE t", 0, 102),
        ("BEGIN TRANSACTION", 1, 266),
    ] {
        let error = db.execute(sql, &vec![Value::Int(1); parameters]).unwrap_err();
        assert!(error.message().ends_with(&format!("(error {number})")), "{sql}: {error}");
    }
    assert_eq!(db.value("SELECT @P2098", &vec![Value::Int(1); 2098]).unwrap(), 1.into());
}

#[test]
fn rows_that_cannot_be_bulk_loaded_go_by_parameters_within_the_limits() {
    let (folder, url) = start();
    let mut db = connect(&url).unwrap();
    // The probe can then open no session of its own.
    std::fs::remove_file(folder.path().join("server.pem")).unwrap();
    for (name, width, rows) in [("narrow", 1, 2500), ("wide", 301, 20)] {
        let column = |index| TableColumn::new(format!("c{index}"), Type::BIGINT);
        let table = db.ensure_table(&Table::new(name, (0..width).map(column).collect())).unwrap();
        let values: Vec<_> = (0..width * rows).map(Value::Int).collect();
        db.insert(&table, &values).unwrap();
        assert_eq!(
            db.rows(&format!("SELECT * FROM {name} ORDER BY c0"), &[]).unwrap().concat(),
            values
        );
    }
}

#[test]
fn what_the_server_would_garble_or_abort_over_fails_alone() {
    let (_folder, url) = start();
    let mut db = connect(&url).unwrap();
    db.run_script("CREATE TABLE t (name varchar(9), document xml)").unwrap();
    let table = db.require_table(&"t".into()).unwrap();
    db.begin().unwrap();
    for (row, cause) in [(["中", "<a/>"], "code page lacks"), (["é", "<a"], "not well-formed")] {
        let error = db.attempt(|db| db.insert(&table, &row.map(Value::from))).unwrap_err();
        assert!(error.kind() == ErrorKind::Row && error.message().contains(cause), "{error}");
    }
    db.insert(&table, &["é".into(), "<a/>".into()]).unwrap();
    db.commit().unwrap();
    assert_eq!(db.value("SELECT name FROM t", &[]).unwrap(), "é".into());
}

#[test]
fn nothing_is_written_once_the_server_has_ended_the_transaction() {
    let (_folder, url) = start();
    let mut db = connect(&url).unwrap();
    db.run_script("CREATE TABLE t (id int)").unwrap();
    db.begin().unwrap();
    db.execute("INSERT INTO t (id) VALUES (N'one')", &[]).unwrap_err();
    db.execute("INSERT INTO t (id) VALUES (2)", &[]).unwrap_err();
    db.commit().unwrap_err();
    db.rollback().unwrap();
    assert_eq!(db.value("SELECT count(*) FROM t", &[]).unwrap(), 0.into());
}
