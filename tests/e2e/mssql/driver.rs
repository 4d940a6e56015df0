use mig_core::{ErrorKind, Type, Value};
use mig_sql::{ColumnDefault, Index, Table, TableColumn};

use super::{fresh, shown};

/// Each type, with values at its edges. Babelfish keeps six digits of a second, not seven.
pub const TYPES: [(&str, [&str; 2]); 30] = [
    ("bit", ["true", "false"]),
    ("tinyint", ["0", "255"]),
    ("smallint", ["-32768", "32767"]),
    ("int", ["-2147483648", "2147483647"]),
    ("bigint", ["-9223372036854775808", "9007199254740993"]),
    ("real", ["1.2345678", "-3.4028235e38"]),
    ("float", ["0.30000000000000004", "2.2250738585072014e-308"]),
    ("decimal(38,0)", ["99999999999999999999999999999999999999", "-1"]),
    (
        "decimal(38,37)",
        ["-9.9999999999999999999999999999999999999", "0.0000000000000000000000000000000000001"],
    ),
    ("numeric(5,2)", ["999.99", "-0.50"]),
    ("money", ["922337203685477.5807", "-922337203685477.5807"]),
    ("smallmoney", ["214748.3647", "-0.0001"]),
    ("date", ["0001-01-01", "9999-12-31"]),
    ("time(0)", ["00:00:00", "23:59:59"]),
    ("time(6)", ["00:00:00.000001", "23:59:59.999999"]),
    ("smalldatetime", ["1900-01-01 00:00:00", "2079-06-06 23:59:00"]),
    ("datetime", ["1753-01-01 00:00:00.003", "9999-12-31 23:59:59.997"]),
    ("datetime2(3)", ["2024-02-29 12:00:00.001", "1582-10-10 00:00:00"]),
    ("datetime2(7)", ["0001-01-01 00:00:00", "9999-12-31 23:59:59.999999"]),
    ("datetimeoffset(6)", ["2024-02-29 01:02:03.123456+05:45", "1969-12-31 23:59:59-14:00"]),
    (
        "uniqueidentifier",
        ["00112233-4455-6677-8899-aabbccddeeff", "00000000-0000-0000-0000-000000000000"],
    ),
    ("char(3)", ["abc", "é  "]),
    ("varchar(10)", ["café €", ""]),
    ("nchar(2)", ["中文", "a "]),
    ("nvarchar(3000)", ["😀 'q' \\\r\n\t]", " a "]),
    ("nvarchar(max)", ["", "NULL"]),
    ("text", ["é", ""]),
    ("xml", ["<a b=\"c\">é</a>", "<b/>"]),
    ("binary(2)", ["ab", "\0\0"]),
    ("varbinary(max)", ["", "\0\u{7f}é"]),
];

/// Makes the table `name` with a column of each type, and gives `count` rows for it: those of
/// [`TYPES`] and one of nulls, again and again.
pub fn every_type(
    db: &mut dyn mig_sql::Connection,
    name: &str,
    count: usize,
) -> (Table, Vec<Value>) {
    let columns: String =
        (0..).zip(TYPES).map(|(at, (ty, _))| format!(", c{at} {ty} NULL")).collect();
    db.run_script(&format!("CREATE TABLE {name} (id int NOT NULL{columns}, PRIMARY KEY (id))"))
        .unwrap();
    let table = db.require_table(&name.into()).unwrap();
    let mut values = Vec::new();
    for number in 0..count {
        let cells = TYPES.iter().map(|(_, texts)| texts.get(number % 3).copied().into());
        let mut row: Vec<Value> = [(number as i64).into()].into_iter().chain(cells).collect();
        db.dialect().fit_row(&mut row, &table.columns).unwrap();
        values.extend(row);
    }
    (table, values)
}

#[track_caller]
pub fn assert_holds(db: &mut dyn mig_sql::Connection, table: &Table, values: &[Value]) {
    let dialect = db.dialect();
    let read: Vec<_> = table.columns.iter().map(|column| dialect.read_column(column)).collect();
    let sql = format!("SELECT {} FROM {} ORDER BY id", read.join(", "), table.name);
    let found = db.rows(&sql, &[]).unwrap().concat();
    assert_eq!(found.len(), values.len());
    for ((found, sent), column) in found.iter().zip(values).zip(table.columns.iter().cycle()) {
        assert!(found == sent, "{} for {} in {:?}", found.brief(), sent.brief(), column.native);
    }
}

#[test]
fn every_type_survives_parameters_and_the_bulk_path() {
    let (_, mut db) = fresh("types");
    for (name, count) in [("few", 3), ("many", 90)] {
        let (table, mut values) = every_type(&mut *db, name, count);
        values[26] = "é😀".repeat(40_000).into();
        values[30] = Value::Bytes(vec![0xff; 70_000]);
        db.transaction(|db| db.insert(&table, &values)).unwrap();
        assert_holds(&mut *db, &table, &values);

        let width = table.columns.len();
        values.rotate_left(width);
        values.iter_mut().step_by(width).zip(0..).for_each(|(id, number)| *id = Value::Int(number));
        assert_eq!(db.transaction(|db| db.update(&table, 1, &values)).unwrap(), count as u64);
        assert_holds(&mut *db, &table, &values);
    }
    assert_eq!(shown(&mut *db, "SELECT count(*) FROM #mig_stage0"), ["90"], "the probe failed");
}

#[test]
fn a_bad_row_costs_only_its_own_attempt() {
    let (_, mut db) = fresh("attempts");
    db.run_script("CREATE TABLE t (id int IDENTITY(1,1) NOT NULL, n int NOT NULL CHECK (n < 9), PRIMARY KEY (id))").unwrap();
    let table = db.require_table(&"t".into()).unwrap();
    let rows = |ids: std::ops::Range<i64>| {
        ids.flat_map(|id| [id.into(), 1.into()]).collect::<Vec<Value>>()
    };
    db.begin().unwrap();
    for bad in [[1.into(), 1.into()], [999.into(), Value::Null], [999.into(), 9.into()]] {
        let error =
            db.attempt(|db| db.insert(&table, &[&rows(1..301)[..], &bad].concat())).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Row, "{error}");
    }
    db.attempt(|db| db.insert(&table, &rows(1..301))).unwrap();
    db.commit().unwrap();
    db.execute("INSERT INTO t (n) VALUES (2)", &[]).unwrap();
    assert_eq!(shown(&mut *db, "SELECT count(*), max(id) FROM t"), ["301|301"]);

    let key = table.project(["id"]).unwrap();
    assert_eq!(db.delete(&key, &(2..400).map(Value::Int).collect::<Vec<_>>()).unwrap(), 300);
    assert_eq!(db.transaction(|db| db.reserve_ids(&key, 2, 0)).unwrap(), [302, 303]);
}

#[test]
fn a_table_is_described_as_it_was_made() {
    let (_, mut db) = fresh("describe");
    let now = Some(ColumnDefault::Now);
    let columns = vec![
        TableColumn::new("Id", Type::BIGINT).identity(),
        TableColumn::new("Full name", Type::Text(None)).defaulting_to("it's"),
        TableColumn::new("code", Type::Int { bits: 16, unsigned: false }).defaulting_to(-1),
        TableColumn::new("flag", Type::Bool).defaulting_to(true),
        TableColumn { default: now.clone(), ..TableColumn::new("seen", Type::Instant(3)) },
        TableColumn { default: now, ..TableColumn::new("day", Type::Date) },
    ];
    let indexes = vec![Index {
        name: "by_code".into(),
        columns: vec!["code".into(), "Id".into()],
        unique: true,
    }];
    let wanted = Table { indexes, ..Table::new("a table", columns).with_primary_key(["Id"]) };
    let made = db.ensure_table(&wanted).unwrap();
    let portable = made.columns.iter().map(|it| TableColumn { native: None, ..it.clone() });
    assert_eq!(portable.collect::<Vec<_>>(), wanted.columns);
    assert_eq!(made.primary_key, wanted.primary_key);
    assert!(matches!(&made.indexes[..], [it] if it.unique && it.columns == ["code", "Id"]));
    assert_eq!(db.list().unwrap().tables, [wanted.name]);
}

#[test]
fn a_run_lock_has_one_holder() {
    let (_, mut db) = fresh("locks");
    let held = db.try_lock("a").unwrap().unwrap();
    assert!(db.try_lock("a").unwrap().is_none());
    assert!(db.try_lock("A").unwrap().is_some());
    drop(held);
    assert!(db.try_lock("a").unwrap().is_some());
}
