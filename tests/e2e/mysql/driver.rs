use mig_core::{Error, ErrorKind, Result, Type, Value};
use mig_sql::{ColumnDefault, Index, Table, TableColumn};

use super::Scratch;

impl Scratch {
    /// Fits and inserts one value as a load would, and reads it back.
    fn store(&mut self, table: &Table, mut value: Value) -> Result<Value> {
        self.sql("DELETE FROM t");
        self.db.dialect().fit(&mut value, &table.columns[0])?;
        self.db.transaction(|db| db.insert(table, &[value]))?;
        self.db.value("SELECT * FROM t", &[])
    }
}

#[test]
fn a_value_is_stored_exactly_or_fails_its_row() {
    let mut scratch = Scratch::new("values");
    for (declared, stored, refused) in [
        ("tinyint(1)", &["7", "-128"][..], &["128", "0.5"][..]),
        ("mediumint unsigned", &["16777215"], &["16777216", "-1"]),
        ("bigint unsigned", &["18446744073709551615"], &["18446744073709551616"]),
        ("int AUTO_INCREMENT KEY", &["0", "-1"], &[]),
        ("bit(1)", &["true", "false"], &["2"]),
        ("bit(3)", &["7"], &["8"]),
        ("bit(64)", &["9223372036854775809"], &[]),
        ("year", &["2155", "0"], &["24", "1900"]),
        ("decimal(38,10)", &["-1234567890123456789012345678.0123456789"], &["1e-11", "1e28"]),
        ("decimal(5,2) unsigned", &["1.50"], &["1.005", "-1"]),
        ("float", &["1.2345678", "16777215", "3.4028235e38"], &["16777217", "NaN"]),
        ("double", &["1.7976931348623157e308", "0.30000000000000004"], &["Infinity"]),
        ("float(5,2)", &["1.1"], &["1.125", "1000"]),
        ("date", &["0000-00-00", "2020-00-15", "0001-01-01", "9999-12-31"], &["2021-02-29"]),
        (
            "datetime(3)",
            &["0000-00-00 00:00:00", "2024-03-10 02:30:00.5"],
            &["2024-01-01 00:00:00.0005"],
        ),
        ("timestamp NULL", &["2024-11-03 05:30:00+00:00"], &["1969-12-31 23:59:59Z"]),
        ("time(6)", &["838:59:59", "-00:00:01.5", "24:00:00"], &["839:00:00"]),
        ("varchar(5) CHARSET utf8mb4", &["中文😀ab", "a\0b", "a ", ""], &["abcde "]),
        ("varchar(5) CHARSET latin1", &["café"], &["中"]),
        ("varchar(5) CHARSET utf8mb3", &["中"], &["😀"]),
        ("char(5)", &[" a"], &["a "]),
        ("tinytext CHARSET latin1", &[], &[&*format!("{:<256}", "a")]),
        ("enum('2','1','it''s','😀') CHARSET utf8mb4", &["1", "it's", "😀"], &["3", "IT'S", ""]),
        ("set('x','y')", &["x,y", ""], &["y,x", "z", "1"]),
        ("json", &[r#"{"a": [1, null]}"#, "null"], &["{"]),
    ] {
        scratch.sql(&format!("DROP TABLE IF EXISTS t; CREATE TABLE t (c {declared})"));
        let table = scratch.table("t");
        for &text in stored {
            let found = scratch.store(&table, text.into()).map(|value| value.to_string());
            assert_eq!(found.map_err(|error| error.to_string()), Ok(text.into()), "{declared}");
        }
        for &text in refused {
            let found = scratch.store(&table, text.into());
            let is_refused = found.as_ref().is_err_and(|error| error.kind() == ErrorKind::Row);
            assert!(is_refused, "{text:?} in {declared}: {found:?}");
        }
    }
}

#[test]
fn a_row_over_the_packet_limit_fails_alone() {
    let mut scratch = Scratch::new("packets");
    scratch.sql("CREATE TABLE t (content longblob)");
    let (table, limit) = (scratch.table("t"), scratch.rows("SELECT @@max_allowed_packet"));
    let limit: usize = limit.parse().unwrap();
    let blob = |length| Value::Bytes([0, 0xff, b'\\', 0xc3].repeat(length / 4));
    let error = scratch.store(&table, blob(limit + 4)).unwrap_err();
    assert!(error.kind() == ErrorKind::Row && error.message().contains("`content`"), "{error}");
    for length in [0, 2 << 20, (16 << 20) - 100, (limit - 100).min(17 << 20)] {
        assert!(scratch.store(&table, blob(length)).unwrap() == blob(length), "{length}");
    }
    scratch.db.insert(&table, &vec![blob(300_000); 70]).unwrap();
    assert_eq!(scratch.rows("SELECT count(*) FROM t"), "71");
}

#[test]
fn a_new_table_is_described_as_it_was_asked_for() {
    let mut scratch = Scratch::new("layout");
    let now =
        |name, ty| TableColumn { default: Some(ColumnDefault::Now), ..TableColumn::new(name, ty) };
    let columns = vec![
        TableColumn::new("code", Type::Text(Some(9))).required(),
        TableColumn::new("n", Type::BIGINT).identity(),
        TableColumn::new("a`b:c?", Type::Text(None)).defaulting_to(r"it's \ new"),
        TableColumn::new("raw", Type::Bytes(Some(4))),
        TableColumn::new("small", Type::Int { bits: 16, unsigned: false }).defaulting_to(-1),
        TableColumn::new("doc", Type::Json),
        now("made", Type::Timestamp(6)),
        now("day", Type::Date),
    ];
    let indexes =
        vec![Index { name: "by_small".into(), columns: vec!["small".into()], unique: true }];
    let wanted = Table { indexes, ..Table::new("t", columns).with_primary_key(["code"]) };
    let mut found = scratch.db.ensure_table(&wanted).unwrap();
    found.columns.iter_mut().for_each(|column| column.native = None);
    found.indexes.retain(|index| index.name != "mig_identity");
    assert_eq!(found, wanted);
    scratch.sql("INSERT INTO t (code, small) VALUES ('a', 1), ('A', 2), ('a ', 3), ('á', 4)");
    for (name, limit) in [("short", 20), ("long", 255)] {
        let columns = (0..200).map(|n| TableColumn::new(format!("c{n}"), Type::Text(Some(limit))));
        scratch.db.ensure_table(&Table::new(name, columns.collect())).unwrap();
    }
}

#[test]
fn the_catalog_tells_keys_and_what_is_left() {
    let mut scratch = Scratch::new("catalog");
    scratch.sql(
        "CREATE TABLE parent (a int, b int, note text, PRIMARY KEY (a, b), KEY start (note(9)));
         CREATE TABLE child (b int, a int, twice int AS (a * 2), CONSTRAINT positive CHECK (twice > 0),
           CONSTRAINT up FOREIGN KEY (a, b) REFERENCES parent (a, b) ON DELETE CASCADE);
         CREATE TABLE old (n int) ENGINE = MyISAM; CREATE VIEW v AS SELECT 1 AS n",
    );
    let child = scratch.table("child");
    assert!(child.columns[2].generated && child.extras == ["check `positive`"], "{child:?}");
    assert_eq!(
        (&*child.foreign_keys[0].columns.join(""), &*child.foreign_keys[0].on_delete),
        ("ab", "CASCADE")
    );
    assert_eq!(
        scratch.db.referrers(&"parent".into()).unwrap(),
        [("child".into(), child.foreign_keys[0].clone())]
    );
    assert!(scratch.table("parent").extras[0].ends_with("index `start`"));
    let listing = scratch.db.list().unwrap();
    assert_eq!((listing.tables.len(), listing.others), (3, vec!["view `v`".into()]));
    for (name, is_whole) in [("old", false), ("child", true), ("v", true)] {
        assert_eq!(scratch.db.begin_snapshot(&[name.into()]).unwrap(), is_whole, "{name}");
        scratch.db.rollback().unwrap();
    }
    let places = ["old", "child", "absent"].map(|name| scratch.db.place(&name.into()).unwrap());
    assert!(places[0] != places[1] && places[2].is_none());
}

#[test]
fn an_update_is_undone_with_its_transaction_even_after_ddl() {
    let mut scratch = Scratch::new("update");
    scratch.sql("CREATE TABLE t (id decimal(30) PRIMARY KEY, raw blob)");
    let table = scratch.table("t");
    let id = |n| Value::Decimal(mig_core::Decimal::parse(&format!("1{n:025}")).unwrap());
    let rows = |count, byte| {
        (0..count).flat_map(|n| [id(n), Value::Bytes(vec![byte])]).collect::<Vec<_>>()
    };
    scratch.db.insert(&table, &rows(5000, 0xfe)).unwrap();
    scratch.db.begin().unwrap();
    scratch.sql("CREATE TABLE other (n int)");
    assert_eq!(scratch.db.update(&table, 1, &rows(6000, 0xff)).unwrap(), 5000);
    assert_eq!(scratch.db.update(&table, 1, &rows(2, 0xff)).unwrap(), 2);
    assert_eq!(scratch.db.delete(&table.project(["id"]).unwrap(), &[id(1), id(2)]).unwrap(), 2);
    assert_eq!(scratch.rows("SELECT raw, count(*) FROM t GROUP BY raw"), r"\xff,4998");
    scratch.db.rollback().unwrap();
    assert_eq!(scratch.rows("SELECT raw, count(*) FROM t GROUP BY raw"), r"\xfe,5000");
}

#[test]
fn reserved_ids_are_nobody_elses() {
    let mut scratch = Scratch::new("ids");
    scratch.sql(
        "CREATE TABLE parent (id int PRIMARY KEY);
         CREATE TABLE t (id int AUTO_INCREMENT PRIMARY KEY, name varchar(9) NOT NULL UNIQUE, doc json NOT NULL,
           parent int NOT NULL, FOREIGN KEY (parent) REFERENCES parent (id));
         INSERT INTO parent VALUES (1); INSERT INTO t VALUES (5, 'gone', '1', 1); DELETE FROM t",
    );
    let key = scratch.table("t").project(["id"]).unwrap();
    scratch.db.begin().unwrap();
    assert_eq!(scratch.db.reserve_ids(&key, 3, 0).unwrap(), [6, 7, 8]);
    scratch.another().run_script("INSERT INTO t VALUES (NULL, 'editor', '1', 1)").unwrap();
    assert_eq!(scratch.db.reserve_ids(&key, 2, 100).unwrap(), [101, 102]);
    scratch.db.commit().unwrap();
    assert_eq!(scratch.rows("SELECT id, @@foreign_key_checks FROM t"), "9,1");
}

#[test]
fn a_holder_that_lost_its_lock_loses_its_transaction() {
    let mut scratch = Scratch::new("locks");
    scratch.sql("CREATE TABLE t (n int); INSERT INTO t VALUES (0)");
    let mut frozen = scratch.another();
    let _lock = frozen.try_lock("run").unwrap().unwrap();
    assert!(scratch.db.try_lock("run").unwrap().is_none());
    assert!(scratch.db.try_lock("other").unwrap().is_some());
    frozen.begin().unwrap();
    frozen.run_script("UPDATE t SET n = 1").unwrap();
    // This is what the server does to a lock's connection that has fallen silent.
    let holder = scratch
        .rows("SELECT is_used_lock(concat('mig_', sha2(concat(database(), '\\0run'), 224)))");
    scratch.sql(&format!("KILL {holder}"));
    let _taken = std::iter::repeat_with(|| scratch.db.try_lock("run").unwrap()).flatten().next();
    scratch.sql("UPDATE t SET n = n + 2");
    assert!(frozen.commit().is_err());
    assert_eq!(scratch.rows("SELECT n FROM t"), "2");
}

#[test]
fn an_abandoned_query_is_not_read_to_its_end() {
    let mut scratch = Scratch::new("abandon");
    scratch.sql("CREATE TABLE t (n int)");
    let table = scratch.table("t");
    scratch.db.insert(&table, &vec![Value::Int(1); 5000]).unwrap();
    let endless =
        scratch.db.query("SELECT * FROM t a, t b, t c", &[], &mut |_| Err(Error::stopped()));
    assert_eq!(endless.unwrap_err().kind(), ErrorKind::Stopped);
    assert_eq!(scratch.rows("SELECT count(*) FROM t"), "5000");
}
