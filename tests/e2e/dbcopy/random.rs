//! Seeded tables of random types and values.

use fastrand::Rng;
use mig_testkit::servers::MONGODB;

use super::{Db, Lab, drop_mongo, fresh};

type Literal = fn(&mut Rng) -> String;

/// PostgreSQL's types that every store can hold, each with a way to make a value.
const TYPES: [(&str, Literal); 11] = [
    ("smallint", |it| it.i16(..).to_string()),
    ("bigint", |it| (it.i64(..) >> it.u32(..64)).to_string()),
    ("numeric(30,9)", |it| format!("{}.{:09}", it.i64(..), it.u32(..1_000_000_000))),
    ("float8", |it| format!("{:e}", (it.f64() - 0.5) * 10_f64.powi(it.i32(-200..200)))),
    ("boolean", |it| it.bool().to_string()),
    ("text", text),
    ("varchar(40)", text),
    ("bytea", |it| format!("\\x{:032x}", it.u128(..))),
    ("uuid", |it| format!("{:032x}", it.u128(..))),
    ("date", date),
    ("timestamp", |it| format!("{} 02:{}:59.{:06}", date(it), it.u8(10..60), it.u32(..1_000_000))),
];

fn text(random: &mut Rng) -> String {
    let pieces =
        ["a", "A", " ", "é", "😀", "''", "\"", ",", "\n", "\t", "\\", "\\N", "007", "NULL"];
    (0..random.usize(..8)).map(|_| pieces[random.usize(..pieces.len())]).collect()
}

/// Within the years of a Parquet timestamp with nanoseconds.
fn date(random: &mut Rng) -> String {
    format!("{}-{:02}-{:02}", random.u16(1678..2262), random.u8(1..13), random.u8(1..29))
}

fn random_table(seed: u64) -> Db {
    let (db, mut random, mut types) = (Db::postgres(), Rng::with_seed(seed), TYPES);
    random.shuffle(&mut types);
    let columns: String = (0..).zip(types).map(|(at, (ty, _))| format!(", c{at} {ty}")).collect();
    let mut row = |id: u32| {
        let mut cell = |literal: Literal| match random.u8(..8) {
            0 => "NULL".into(),
            _ => format!("'{}'", literal(&mut random)),
        };
        format!("({id}, {})", types.map(|(_, literal)| cell(literal)).join(", "))
    };
    let rows = Vec::from_iter((0..60).map(&mut row)).join(", ");
    db.run(&format!("CREATE TABLE t (id int PRIMARY KEY{columns}); INSERT INTO t VALUES {rows}"));
    db
}

/// PostgreSQL itself is the judge of what comes back.
#[test]
fn a_random_table_survives_a_trip_through_every_pair_of_drivers() {
    let (lab, (mongo_name, mongo)) = (Lab::new(), fresh(&MONGODB));
    let (databases, (sql_server, _)) = (lab.each_engine(), crate::mssql::fresh("random"));
    let stores = |table: &str| -> Vec<String> {
        let others = [mongo.clone(), sql_server.clone(), format!("{table}.parquet")];
        databases.iter().map(|db| db.url.clone()).chain(others).collect()
    };
    let columns = String::from_iter((0..TYPES.len()).map(|at| format!(",c{at}")));
    for seed in 0..stores("").len() {
        let (origin, first, second) =
            (random_table(seed as u64), format!("a{seed}"), format!("b{seed}"));
        let from = &stores(&first)[seed];
        lab.copy(&origin.url, from, &format!("--table t --into {first}")).exits(0);
        for to in stores(&second) {
            println!("seed {seed}: {from} to {to}");
            origin.run("DROP TABLE IF EXISTS back; CREATE TABLE back (LIKE t)");
            lab.copy(from, &to, &format!("--table {first} --into {second}")).exits(0);
            let back = format!("--table {second} --into back --select id{columns}");
            lab.copy(&to, &origin.url, &back).exits(0);
            origin.holds(
                "(TABLE t EXCEPT ALL TABLE back) UNION ALL (TABLE back EXCEPT ALL TABLE t)",
                "",
            );
        }
    }
    drop_mongo(&mongo, &mongo_name);
}

/// A rate limit is what makes batches small.
#[test]
fn neither_jobs_nor_the_size_of_batches_changes_a_result() {
    let (lab, db) = (Lab::new(), Db::postgres());
    db.run(
        "CREATE TABLE t (id int PRIMARY KEY, v text);
            INSERT INTO t SELECT n * 3, md5(n::text) FROM generate_series(1, 30000) n; ANALYZE t",
    );
    for options in
        ["--jobs 1", "--jobs 3", "--jobs 1 --max-rate 20000", "--jobs 2 --max-rate 15000"]
    {
        db.run("DROP TABLE IF EXISTS u; CREATE TABLE u (id int PRIMARY KEY, v text CHECK (v < 'ffe'));
                INSERT INTO u SELECT id, CASE id % 2 WHEN 0 THEN v ELSE '' END FROM t WHERE id % 5 = 0 AND v < 'ffe'");
        let counts = db.show(
            "SELECT format('%s inserted, %s updated, %s unchanged, %s rejected',
                    count(*) FILTER (WHERE u IS NULL AND t.v < 'ffe'), count(*) FILTER (WHERE u.v = ''),
                    count(*) FILTER (WHERE u.v = t.v), count(*) FILTER (WHERE t.v >= 'ffe'))
             FROM t LEFT JOIN u USING (id)",
        );
        let upsert = format!("--table t --into u --mode upsert {options}");
        lab.copy(&db.url, &db.url, &upsert).exits(1).says(&counts);
        db.holds("SELECT * FROM t WHERE v < 'ffe' EXCEPT TABLE u", "");
    }
}
