//! What only PostgreSQL has.

use mig_testkit::servers::POSTGRES_TLS;

use super::{Db, Lab};

const COLUMNS: [(&str, &str); 22] = [
    ("numeric", "'NaN'"),
    ("numeric", "-0.000000000000000000000000000000012300"),
    ("real", "'-Infinity'"),
    ("date", "'infinity'"),
    ("date", "'0044-03-15 BC'"),
    ("timestamptz", "'12345-01-02 03:04:05.678Z'"),
    ("time(0)", "'24:00'"),
    ("timetz", "'10:00+05:45'"),
    ("interval", "'1 year -2 days 03:04:05.000006'"),
    ("char(4)", "'a'"),
    ("bytea", r"'\x00ff5c'"),
    ("money", "12.34"),
    ("inet", "'10.0.0.1'"),
    ("bit(3)", "B'101'"),
    ("int4range", "'[1,5)'"),
    ("point", "'(1.5,2)'"),
    ("json", r#"'{"b": 1,  "b": 2}'"#),
    ("jsonb", "'null'"),
    ("int[]", "'[0:1]={1,NULL}'"),
    ("text[]", r#"'{{"a\"b",NULL},{"NULL","\\"}}'"#),
    ("inet[]", "'{10.0.0.0/8}'"),
    ("uuid", "'00112233-4455-4677-8899-aabbccddeeff'"),
];

/// One table for each type goes in binary where it can; all together, they go as text.
#[test]
fn every_type_arrives_as_it_was_by_insert_and_by_update() {
    let (lab, from, to) = (Lab::new(), Db::postgres(), Db::postgres());
    let together =
        COLUMNS.iter().zip(0..).map(|((ty, value), at)| format!("({value})::{ty} AS c{at}"));
    let together: Vec<_> = together.collect();
    let tables: Vec<_> = together.iter().cloned().chain([together.join(", ")]).collect();
    for (at, columns) in tables.iter().enumerate() {
        from.run(&format!("CREATE TABLE t{at} AS SELECT 1 AS id, {columns}; ALTER TABLE t{at} ADD PRIMARY KEY (id)"));
    }
    for mode in ["create", "upsert"] {
        lab.copy(&from.url, &to.url, &format!("--all --mode {mode} --verify")).exits(0);
        for at in 0..tables.len() {
            let whole = format!("SELECT t::text FROM t{at} t");
            to.holds(&whole, &from.show(&whole))
                .run(&format!("DELETE FROM t{at}; INSERT INTO t{at} (id) VALUES (1)"));
        }
    }
}

#[test]
fn a_user_who_cannot_create_tables_loads_in_one_transaction() {
    let (lab, to) = (Lab::new(), Db::postgres());
    to.run("REVOKE CREATE ON SCHEMA public FROM PUBLIC; CREATE TABLE t (id int); GRANT SELECT, INSERT ON t TO pg_monitor");
    lab.0.write("in.csv", "id\n1\n2\n");
    lab.copy("in.csv", &format!("{}?options=-c%20role%3Dpg_monitor", to.url), "--table t --verify")
        .exits(0);
    lab.copy("in.csv", &to.url, "--table t --mode replace")
        .exits(2)
        .says("a grant to `pg_monitor`");
}

#[test]
fn tls_is_used_and_checked() {
    let (lab, url) = (Lab::new(), POSTGRES_TLS.url());
    let query = "--query «SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()»";
    lab.copy(&format!("{url}&sslmode=verify-full"), "tls.csv", query).exits(0);
    assert!(lab.read("tls.csv").contains("true"));
    let untrusted = format!("{}?sslmode=verify-full", url.split_once('?').unwrap().0);
    lab.copy(&untrusted, "other.csv", query).exits(2).says("certificate");
}

/// Rows go in one long `COPY` only where the server has nothing to say against any.
#[test]
fn a_late_row_that_only_the_server_would_refuse_fails_alone() {
    for (column, usual, odd) in [
        ("int UNIQUE", "", "1"),
        ("int CHECK (v > 0)", "", "0"),
        ("positive", "", "0"),
        ("numeric(2,3)", "0.01", "0.5"),
        ("jsonb", "1", r#""""\u0000""""#),
        ("date", "2024-01-01", "-005000-01-01"),
    ] {
        let (lab, to) = (Lab::new(), Db::postgres());
        to.run(&format!(
            "CREATE DOMAIN positive AS int CHECK (VALUE > 0); CREATE TABLE t (id int, v {column})"
        ));
        let line = |id: u32| match id {
            2000 => format!("{id},{odd}\n"),
            _ if usual.is_empty() => format!("{id},{id}\n"),
            _ => format!("{id},{usual}\n"),
        };
        lab.0.write("in.csv", format!("id,v\n{}", (1..=5000).map(line).collect::<String>()));
        lab.copy("in.csv", &to.url, "--table t").exits(1).says("4999 rows copied, 1 rejected");
        to.holds("SELECT count(*) FROM t", "4999");
    }
}
