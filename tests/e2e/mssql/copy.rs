//! `dbcopy` between PostgreSQL and SQL Server.

use mig_sql::Connection;
use mig_testkit::servers::{MARIADB, MONGODB};
use mig_testkit::{Ran, Sandbox, built};

use super::driver::{assert_holds, every_type};
use super::{fresh, fresh_postgres, shown};

/// An empty database and its URL.
struct Side {
    url: String,
    db: Box<dyn Connection>,
}

impl Side {
    /// One in PostgreSQL and one in SQL Server.
    fn pair(topic: &str) -> [Self; 2] {
        [fresh_postgres(topic), fresh(topic)].map(|(url, db)| Self { url, db })
    }

    #[track_caller]
    fn sql(&mut self, script: &str) {
        self.db.run_script(script).unwrap();
    }

    fn rows(&mut self, query: &str) -> String {
        shown(&mut *self.db, query).join(" ")
    }

    /// `options` are parted at spaces, for which `+` stands within one.
    fn copy(&self, to: &Self, options: &str) -> Ran {
        let dbcopy = Sandbox::new(built("dbcopy"));
        let options = options.split(' ').map(|word| word.replace('+', " "));
        dbcopy.command(&[&self.url, &to.url]).args(options).spawn().unwrap().into()
    }
}

#[test]
fn a_table_is_emptied_filled_under_other_names_and_verified() {
    let [mut from, mut to] = Side::pair("founding");
    from.sql(
        "CREATE TABLE result (user_number int, user_name text);
         INSERT INTO result SELECT n, 'Zoë 中 ''' || n FROM generate_series(1, 3000) n",
    );
    to.sql(
        "CREATE TABLE demo_user (user_id int NOT NULL, user_name nvarchar(50), PRIMARY KEY (user_id));
         INSERT INTO demo_user (user_id, user_name) VALUES (1, N'old'), (9999, N'gone')",
    );
    let options = "--table result --into demo_user --select user_number:user_id,user_name --mode truncate --verify";
    let summary = "SELECT count(*), max(user_id), min(user_name) FROM demo_user WHERE user_id IN (7, 3000, 9999)";
    from.copy(&to, options).exits(0).says("verified");
    assert_eq!(to.rows(summary), "2|3000|Zoë 中 '3000");

    from.sql("DELETE FROM result WHERE user_number = 3000; INSERT INTO result VALUES (5, 'twice')");
    from.copy(&to, options).exits(1).says("2627");
    assert_eq!(to.rows(summary), "2|3000|Zoë 中 '3000");
}

#[test]
fn every_type_of_sql_server_goes_there_and_back() {
    let [there, mut home] = Side::pair("home");
    let (mut table, mut values) = every_type(&mut *home.db, "origin", 90);
    home.db.insert(&table, &values).unwrap();
    home.copy(&there, "--table origin --verify").exits(0);
    home.copy(&home, "--table origin --into twin --verify").exits(0);
    table.name = "twin".into();
    assert_holds(&mut *home.db, &table, &values);

    there.copy(&home, "--table origin --into twin --mode truncate --verify").exits(0);
    // PostgreSQL keeps the moment and not the offset.
    for value in &mut values {
        if let mig_core::Value::Instant(moment) = value {
            *moment = mig_core::Instant::utc(moment.to_utc().unwrap());
        }
    }
    assert_holds(&mut *home.db, &table, &values);
}

#[test]
fn every_type_of_postgresql_goes_there_and_back() {
    let [mut home, there] = Side::pair("away");
    home.sql(
        r#"CREATE TABLE origin (id serial PRIMARY KEY, a bool, b int2, c int8, d float4, e float8,
             f numeric(30,10), g numeric(50,5), h numeric, i varchar(2), j text, k bytea, l date, m time,
             n timestamp, o timestamptz, p interval, q uuid, r jsonb, s int[], t char(3));
           INSERT INTO origin SELECT n, true, -32768, 9223372036854775807, 1.2345678, 0.1::float8 + 0.2,
             -12345678901234567890.0123456789, 1e44 + 0.00001, 1.5, '😀😀', repeat('é', n * n * 10), '\x00ff',
             '0001-01-01', '23:59:59.999999', '2024-02-29 00:00:00.000001', '2024-11-03 01:30-05',
             '1 year 2 days 00:00:03.5', '00112233-4455-6677-8899-aabbccddeeff', '{"a": [1, null]}', '{1,NULL}', 'a'
             FROM generate_series(1, 60) n;
           INSERT INTO origin (id) VALUES (61); CREATE TABLE twin (LIKE origin)"#,
    );
    home.copy(&there, "--table origin --verify").exits(0);
    there.copy(&home, "--table origin --into twin --verify").exits(0);
    assert_eq!(home.rows("SELECT count(*) FROM (TABLE origin INTERSECT TABLE twin) q"), "61");
}

#[test]
fn every_mode_works_both_ways() {
    let [mut postgres, mut sql_server] = Side::pair("modes");
    check_modes(&mut postgres, &mut sql_server, "outward");
    check_modes(&mut sql_server, &mut postgres, "inward");
}

fn check_modes(from: &mut Side, to: &mut Side, table: &str) {
    from.sql(&format!("CREATE TABLE {table} (id int NOT NULL, name varchar(9), PRIMARY KEY (id))"));
    for (rows, options, code, expected) in [
        ("(1, 'a'), (2, 'b')", "create --verify", 0, "1|a 2|b"),
        ("(3, 'c')", "create", 2, "1|a 2|b"),
        ("(2, 'x'), (3, 'c')", "append", 1, "1|a 2|b 3|c"),
        ("(1, 'a'), (2, 'B'), (4, 'd')", "upsert", 0, "1|a 2|B 3|c 4|d"),
        ("(2, 'B'), (4, 'e')", "upsert --delete-missing --verify", 0, "2|B 4|e"),
        ("(5, 'e'), (6, 'f')", "truncate --where id<6 --verify", 0, "5|e"),
        ("(7, 'g')", "replace --verify", 0, "7|g"),
        ("(8, 'h')", "upsert --since id", 0, "7|g 8|h"),
        ("(9, 'i')", "upsert --since id", 0, "7|g 8|h 9|i"),
    ] {
        from.sql(&format!("DELETE FROM {table}; INSERT INTO {table} (id, name) VALUES {rows}"));
        from.copy(to, &format!("--table {table} --mode {options}")).exits(code);
        assert_eq!(to.rows(&format!("SELECT * FROM {table} ORDER BY id")), expected, "{options}");
    }
    from.copy(to, &format!("--query SELECT+name+FROM+{table}+ORDER+BY+id --into {table}_names"))
        .exits(0);
    assert_eq!(to.rows(&format!("SELECT * FROM {table}_names")), "i");
}

#[test]
fn a_whole_database_keeps_its_keys() {
    let [mut home, mut there] = Side::pair("whole");
    home.sql(
        "CREATE SCHEMA sales;
         CREATE TABLE client (id int PRIMARY KEY, code text NOT NULL UNIQUE, mail varchar(20) UNIQUE);
         CREATE TABLE sales.bill (id serial PRIMARY KEY, client int REFERENCES client ON DELETE CASCADE,
           paid bool NOT NULL DEFAULT false);
         INSERT INTO client VALUES (1, 'a', NULL), (2, 'A', NULL), (3, 'b', 'b@b');
         INSERT INTO sales.bill VALUES (7, 2, true)",
    );
    for mode in ["create", "truncate", "replace"] {
        home.copy(&there, &format!("--all --mode {mode} --verify")).exits(0);
    }
    home.copy(&there, "--table client --mode truncate").exits(0);
    there.sql("INSERT INTO sales.bill (client) VALUES (3)");
    assert_eq!(there.rows("SELECT * FROM sales.bill ORDER BY id"), "7|2|true 8|3|false");
    there.db.run_script("INSERT INTO sales.bill (client) VALUES (4)").unwrap_err();
    there
        .db
        .run_script("INSERT INTO client (id, code, mail) VALUES (4, N'c', N'b@b')")
        .unwrap_err();

    home.sql("DROP SCHEMA sales CASCADE; DROP TABLE client");
    there.copy(&home, "--all --verify").exits(0);
    home.sql("DELETE FROM client WHERE code = 'A'; INSERT INTO sales.bill (client) VALUES (1)");
    assert_eq!(home.rows("SELECT * FROM sales.bill ORDER BY id"), "8|3|false 9|1|false");
}

#[test]
fn every_other_store_is_a_source_and_a_destination() {
    let (url, mut db) = fresh("stores");
    db.run_script(
        "CREATE TABLE t (id bigint NOT NULL, body nvarchar(max), price decimal(12,2), ratio float,
           paid bit, day date, seen datetime2(3), PRIMARY KEY (id));
         INSERT INTO t (id, body, price, ratio, paid, day, seen) VALUES
           (1, N'😀, ''a''', -1234567890.25, 1e-1, 1, '2024-02-29', '1969-12-31T23:59:59.001'),
           (2, NULL, NULL, NULL, NULL, NULL, NULL)",
    )
    .unwrap();
    let dbcopy = Sandbox::new(built("dbcopy"));
    let files = ["csv", "tsv.gz", "json", "jsonl.zst", "xml", "xlsx", "parquet"];
    let databases = [MARIADB.url(), MONGODB.url(), "sqlite://t.db".into()];
    let stores = databases.into_iter().chain(files.map(|ending| format!("t.{ending}")));
    for (number, store) in stores.enumerate() {
        let back = format!(
            "--table from_mssql --into t{number} --select id,body,price,ratio,paid,day,seen"
        );
        dbcopy.run(&format!("{url} {store} --table t --into from_mssql --mode replace")).exits(0);
        dbcopy.run(&format!("{store} {url} {back}")).exits(0).says("2 rows copied");
        dbcopy.run(&format!("verify {url} {url} --table t --into t{number}")).exits(0);
    }
}
