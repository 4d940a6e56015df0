use std::fs;
use std::path::Path;

use mig_core::{Batch, ErrorKind, Result, Type, Value};
use mig_sql::{Closing, Load, Loader, Mode, Table, TableColumn};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::{describe, open, rows};

const BY_LINE: [&str; 7] =
    ["t.csv", "t.tsv", "t.csv.gz", "t.json", "t.json.zst", "t.jsonl", "t.xml"];
const WHOLE: [&str; 3] = ["t.xlsx", "t.parquet", "t.parquet.gz"];

/// Starts a load of the columns `id` and `v v`.
fn start(folder: &Path, name: &str, ty: &Type, mode: Mode) -> Result<Box<dyn Loader>> {
    let columns = vec![TableColumn::new("id", Type::BIGINT), TableColumn::new("v v", ty.clone())];
    let load =
        Load { table: Table::new("t", columns), mode, fingerprint: "f".into(), ..Load::default() };
    open(folder, name)?.load(&load)
}

/// Returns the causes of the rows that failed.
fn write(loader: &mut dyn Loader, values: &[Value]) -> Vec<String> {
    let mut batch = Batch::new(loader.table().schema().into(), Default::default(), 0);
    values.iter().for_each(|value| _ = batch.push(1, [7.into(), value.clone()]));
    loader.write(batch.rows()).unwrap().failures.iter().map(|it| it.error.to_string()).collect()
}

fn load(folder: &Path, name: &str, ty: &Type, mode: Mode, values: &[Value]) -> Result<Vec<String>> {
    let mut loader = start(folder, name, ty, mode)?;
    let failures = write(&mut *loader, values);
    loader.commit("end")?;
    loader.finish(Closing::Publish).map(|()| failures)
}

fn read(folder: &Path, name: &str, types: &[Type]) -> Vec<Value> {
    let file = open(folder, name).unwrap();
    let table = describe(&*file, types).unwrap();
    assert_eq!(Vec::from_iter(table.names()), ["id", "v v"]);
    rows(&*file, &table).unwrap().into_iter().map(|row| row.unwrap().remove(1)).collect()
}

/// The values must come back into a column of their type, and as the same text into a new one.
fn check_round_trip(name: &str, ty: &Type, values: &[Value]) {
    let folder = tempfile::tempdir().unwrap();
    assert_eq!(load(folder.path(), name, ty, Mode::Create, values).unwrap(), [""; 0]);
    let typed = read(folder.path(), name, &[Type::BIGINT, ty.clone()]);
    assert_eq!(format!("{typed:?}"), format!("{values:?}"), "{name}");
    let text = |value: &Value| match value {
        Value::Null => None,
        other => Some(other.to_string()),
    };
    let learned = read(folder.path(), name, &[]);
    assert!(learned.iter().map(text).eq(values.iter().map(text)), "{name}: {learned:?}");
}

#[test]
fn awkward_values_come_back_from_every_format() {
    let awkward = ["", " ", "NULL", "\\N", "=1+1", "a\r\nb\r", "\"<&>\"", "_x000D_", "😀", "007"];
    for (ty, texts) in [
        (Type::Text(None), &awkward[..]),
        (Type::Text(None), &["1", ""]),
        (Type::Text(None), &["1.0", "2"]),
        (Type::Bool, &["true", "false"]),
        (Type::BIGINT, &["-9223372036854775808", "9007199254740993", "1"]),
        (Type::Int { bits: 64, unsigned: true }, &["18446744073709551615", "0"]),
        (Type::Float, &["NaN", "-Infinity", "-0", "0.1", "5e-324", "1.7976931348623157e308"]),
        (Type::Float32, &["1.1"]),
        (Type::Decimal(None), &["0.12345678901234567891", "-1.5", "1e40"]),
        (Type::Bytes(None), &["", "\0\u{ff}"]),
        (Type::Date, &["0001-01-01", "1900-02-28", "1900-03-01", "9999-12-31"]),
        (Type::Time(6), &["00:00:00", "23:59:59.999", "23:59:59.999999"]),
        (
            Type::Timestamp(6),
            &["2024-01-01", "9999-12-31 23:59:59.999", "1969-01-01 00:00:00.000001"],
        ),
        (Type::Instant(6), &["2024-11-03 06:30:00.000001Z"]),
        (Type::Interval, &["1 mons -2 days 00:00:00.5"]),
        (Type::Uuid, &["00112233-4455-6677-8899-aabbccddeeff"]),
        (Type::Json, &["{\"n\": 123456789012345678901234567890}", "\"a\"", "1.50"]),
        (Type::List(Type::Text(None).into()), &["[\"a,b\",null]", "[]"]),
    ] {
        let mut values: Vec<_> =
            texts.iter().map(|&text| text.into()).chain([Value::Null]).collect();
        values.iter_mut().for_each(|value| ty.fit(value).unwrap());
        BY_LINE.iter().chain(&WHOLE).for_each(|name| check_round_trip(name, &ty, &values));
    }
}

#[test]
fn a_row_of_nulls_is_not_an_empty_row() {
    let folder = tempfile::tempdir().unwrap();
    let mut loader = start(folder.path(), "t.csv", &Type::Date, Mode::Create).unwrap();
    let mut batch = Batch::new(loader.table().schema().into(), Default::default(), 0);
    batch.push(1, []);
    loader.write(batch.rows()).unwrap();
    loader.commit("").and_then(|()| loader.finish(Closing::Publish)).unwrap();
    assert_eq!(read(folder.path(), "t.csv", &[]), [Value::Null]);
}

#[test]
fn what_a_format_cannot_hold_fails_its_row() {
    for (name, value, cause) in [
        ("t.xlsx", Value::from("😀".repeat(16_384)), "a cell holds at most 32767 characters"),
        ("t.xml", "\0".into(), "XML cannot hold the character '\\0'"),
        ("t.json", Value::Json("null".into()), "could not be told from no value"),
    ] {
        let folder = tempfile::tempdir().unwrap();
        let failures = load(folder.path(), name, &Type::Any, Mode::Create, &[value, "a".into()]);
        assert!(failures.unwrap().concat().contains(cause));
        assert_eq!(read(folder.path(), name, &[]), ["a".into()]);
    }
}

#[test]
fn an_interrupted_load_goes_on_from_its_last_commit() {
    for name in BY_LINE {
        let folder = tempfile::tempdir().unwrap();
        let start = || start(folder.path(), name, &Type::BIGINT, Mode::Create).unwrap();
        let mut loader = start();
        write(&mut *loader, &[1.into()]);
        loader.commit("one").and_then(|()| loader.finish(Closing::Suspend)).unwrap();
        write(&mut *start(), &vec![Value::from(0); 40_000]);
        assert!(!folder.path().join(name).exists());

        let mut loader = start();
        assert_eq!(loader.saved(), Some("one"));
        write(&mut *loader, &[2.into()]);
        loader.commit("two").and_then(|()| loader.finish(Closing::Publish)).unwrap();
        assert_eq!(read(folder.path(), name, &[]), [1.into(), 2.into()]);
        assert_eq!(fs::read_dir(&folder).unwrap().count(), 1);
    }
}

#[test]
fn each_mode_works_or_is_refused_with_the_old_rows_kept() {
    for name in BY_LINE.into_iter().chain(WHOLE) {
        let folder = tempfile::tempdir().unwrap();
        let load = |mode, values: &[Value]| load(folder.path(), name, &Type::BIGINT, mode, values);
        let is_refused = |mode| load(mode, &[9.into()]).unwrap_err().kind() == ErrorKind::Config;
        load(Mode::Create, &[]).unwrap();
        load(Mode::Create, &[1.into()]).unwrap();
        assert!(is_refused(Mode::Create) && is_refused(Mode::Upsert));
        let mut failing = start(folder.path(), name, &Type::BIGINT, Mode::Truncate).unwrap();
        write(&mut *failing, &[9.into()]);
        assert!(is_refused(Mode::Replace), "a second run must wait");
        failing.commit("").and_then(|()| failing.finish(Closing::Discard)).unwrap();
        let can_grow = name.contains("sv") || name.ends_with("jsonl");
        assert_eq!(load(Mode::Append, &[2.into()]).is_ok(), can_grow);
        assert_eq!(read(folder.path(), name, &[]), [1.into(), 2.into()][..=can_grow.into()]);
        load(Mode::Replace, &[3.into()]).unwrap();
        assert_eq!(read(folder.path(), name, &[]), [3.into()]);
        assert_eq!(fs::read_dir(&folder).unwrap().count(), 1);
    }
}

#[test]
fn added_rows_follow_the_layout_of_the_file() {
    for (old, expected) in [
        ("V V;x;ID\r\na;b;1\r\n", Some("c;;7\r\n")),
        ("id,v v\n1,a", Some("\n7,c\n")),
        ("id,other\n1,a\n", None),
        ("id,v v\n1,\"a\n", None),
    ] {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("t.csv");
        fs::write(&path, old).unwrap();
        let added = load(folder.path(), "t.csv", &Type::Any, Mode::Append, &["c".into()]);
        assert_eq!(added.is_ok(), expected.is_some(), "{old}");
        assert_eq!(fs::read_to_string(path).unwrap(), [old, expected.unwrap_or("")].concat());
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 40, rng_seed: RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn any_text_comes_back(texts in prop::collection::vec(prop::option::of("[01a ,;|.\"'\t\r\n\\\\_x<&-]{0,5}"), 1..4)) {
        let values: Vec<_> = texts.into_iter().map(Value::from).collect();
        for name in ["t.csv", "t.tsv", "t.jsonl", "t.xml", "t.xlsx"] {
            check_round_trip(name, &Type::Text(None), &values);
        }
    }
}
