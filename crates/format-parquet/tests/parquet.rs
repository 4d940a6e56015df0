//! What is written comes back, and the layouts of other writers are understood.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom, Write};

use flate2::write::GzEncoder;
use mig_core::{Batch, Column, Emitter, ErrorKind, Reader, Result, Schema, Type, Value};
use mig_format_parquet::{ParquetReader, ParquetWriter};
use parquet::basic::Compression;
use parquet::data_type::Int32Type;
use parquet::file::properties::{WriterProperties, WriterVersion};
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::parser::parse_message_type;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

fn read(file: File) -> Result<(Schema, Vec<Value>)> {
    let reader = Box::new(ParquetReader::open("t.parquet", file)?);
    let (schema, mut values) = (reader.schema(), Vec::new());
    let mut keep = |batch: Batch| {
        for row in batch.rows().iter() {
            values.push(row.fault.map_or(row.values[0].clone(), |fault| fault.message().into()));
        }
        Ok(())
    };
    let mut out = Emitter::new(schema.clone(), &mut keep);
    reader.read(&mut out)?;
    out.flush()?;
    drop(out);
    Ok(((*schema).clone(), values))
}

fn writer(columns: Vec<Column>) -> ParquetWriter<File> {
    ParquetWriter::new(tempfile::tempfile().unwrap(), &Schema::new(columns)).unwrap()
}

fn write(ty: &Type, values: &[Value]) -> File {
    let mut writer = writer(vec![Column::new("v", ty.clone())]);
    values.chunks(1).for_each(|row| writer.row(row).unwrap());
    writer.finish().unwrap()
}

fn check(ty: Type, mut values: Vec<Value>) {
    values.iter_mut().for_each(|value| ty.fit(value).unwrap());
    let (schema, found) = read(write(&ty, &values)).unwrap();
    assert_eq!(schema.columns[0].ty, ty);
    assert_eq!(format!("{found:?}"), format!("{values:?}"));
}

#[test]
fn every_type_comes_back() {
    let int = |bits, unsigned| Type::Int { bits, unsigned };
    let wide = "-9999999999999999999999999999.9999999999";
    for (ty, texts) in [
        (Type::Bool, &["true", "false"][..]),
        (int(8, false), &["-128"]),
        (int(32, true), &["4294967295"]),
        (int(64, true), &["18446744073709551615", "0"]),
        (Type::Float32, &["1.1", "NaN"]),
        (Type::Float, &["-0", "-Infinity", "5e-324"]),
        (Type::Decimal(Some((5, 2))), &["-0.05", "0.00", "999.99"]),
        (Type::Decimal(Some((18, 0))), &["-999999999999999999"]),
        (Type::Decimal(Some((38, 10))), &[wide, "0.0000000001"]),
        (Type::Decimal(None), &["1.50", "1e80"]),
        (Type::Text(None), &["", "中\0"]),
        (Type::Bytes(None), &["", "\0"]),
        (Type::Date, &["0001-01-01", "9999-12-31"]),
        (Type::Time(6), &["23:59:59.999999"]),
        (Type::Timestamp(6), &["1969-12-31 23:59:59.999999", "9999-12-31 23:59:59.999999"]),
        (Type::Instant(9), &["2024-11-03 06:30:00.000000001Z"]),
        (Type::Interval, &["-1 mons 2 days -00:00:00.000001"]),
        (Type::Uuid, &["00112233-4455-6677-8899-aabbccddeeff"]),
        (Type::Json, &["null", r#"{"n": 12345678901234567890123}"#]),
        (Type::List(Type::Text(None).into()), &["[]", r#"["a", null, ""]"#, "[null]"]),
    ] {
        check(ty, texts.iter().map(|&text| text.into()).chain([Value::Null]).collect());
    }
}

#[test]
fn large_values_span_row_groups() {
    let blobs: Vec<_> = (0..5).map(|byte| Value::Bytes(vec![byte; 5 << 20])).collect();
    assert!(read(write(&Type::Bytes(None), &blobs)).unwrap().1 == blobs);
}

#[test]
fn a_refused_row_leaves_nothing_behind() {
    let list = Column::new("list", Type::List(Type::BIGINT.into()));
    let mut writer = writer(vec![list, Column::new("at", Type::Timestamp(9)).required()]);
    for row in [["[1, [2]]", "2024-01-01"], ["[3]", "9999-12-31"], ["x", "2024-01-01"]] {
        assert_eq!(writer.row(&row.map(Value::from)).unwrap_err().kind(), ErrorKind::Row);
    }
    writer.row(&["[4]".into(), "2024-01-01".into()]).unwrap();
    assert_eq!(read(writer.finish().unwrap()).unwrap().1, [Value::List(vec![4.into()])]);
}

/// The values, definition levels and repetition levels of a column.
type Stored = (&'static [i32], &'static [i16], &'static [i16]);

#[test]
fn other_writers_layouts_are_assembled() {
    let cases: [(&str, &[Stored], &[&str]); 6] = [
        ("repeated int32 v;", &[(&[1, 2], &[1, 1, 0], &[0, 1, 0])], &["[1,2]", "[]"]),
        (
            "optional group v (LIST) { repeated int32 item; }",
            &[(&[1], &[2, 1, 0], &[0, 0, 0])],
            &["[1]", "[]", ""],
        ),
        (
            "required group v (LIST) { repeated group array { required int32 a; } }",
            &[(&[1, 2], &[1, 1], &[0, 1])],
            &[r#"[{"a":1},{"a":2}]"#],
        ),
        (
            "required group v (MAP) { repeated group e { required int32 k; optional int32 v; } }",
            &[(&[1, 2], &[1, 1, 0], &[0, 1, 0]), (&[7], &[2, 1, 0], &[0, 1, 0])],
            &[r#"{"1":7,"2":null}"#, "{}"],
        ),
        (
            "optional group v { optional int32 a; repeated int32 b; }",
            &[(&[], &[1, 0], &[0, 0]), (&[5, 6], &[2, 2, 0], &[0, 1, 0])],
            &[r#"{"a":null,"b":[5,6]}"#, ""],
        ),
        (
            "required int32 v (DATE);",
            &[(&[i32::MAX, 0], &[0, 0], &[0, 0])],
            &["column `v` holds a date or time outside the years -9999 to 9999", "1970-01-01"],
        ),
    ];
    for (field, columns, expected) in cases {
        let schema = parse_message_type(&format!("message m {{ {field} }}")).unwrap();
        let out = tempfile::tempfile().unwrap();
        let mut file = SerializedFileWriter::new(out, schema.into(), Default::default()).unwrap();
        let mut group = file.next_row_group().unwrap();
        for (values, definitions, repetitions) in columns {
            let mut column = group.next_column().unwrap().unwrap();
            let typed = column.typed::<Int32Type>();
            typed.write_batch(values, Some(definitions), Some(repetitions)).unwrap();
            column.close().unwrap();
        }
        group.close().unwrap();
        let (_, found) = read(file.into_inner().unwrap()).unwrap();
        assert_eq!(found.iter().map(Value::to_string).collect::<Vec<_>>(), expected, "{field}");
    }
}

#[test]
fn damage_is_no_panic_and_a_cut_is_an_error() {
    let lists = [r#"["a", null, "b"]"#.into(), Value::Null, "[]".into()];
    let mut file = write(&Type::List(Type::Text(None).into()), &lists);
    let mut bytes = Vec::new();
    file.rewind().and_then(|()| file.read_to_end(&mut bytes)).unwrap();
    let read_bytes = |bytes: &[u8]| {
        let mut file = tempfile::tempfile().unwrap();
        file.write_all(bytes).unwrap();
        read(file)
    };
    for at in 0..bytes.len() {
        assert!(read_bytes(&bytes[..at]).is_err());
        for flip in [0x01, 0x02, 0x10, 0xff] {
            let mut damaged = bytes.clone();
            damaged[at] ^= flip;
            assert!(read_bytes(&damaged).map_or(0, |(_, rows)| rows.len()) <= lists.len());
        }
    }
}

#[test]
fn a_stated_size_past_a_limit_is_refused() {
    // The first page is the dictionary. These are the places of its size and its number of values.
    for (place, cause) in [(7, "limit of 1024 MiB"), (12, "more values than it has bytes")] {
        let mut file = one_number();
        file.seek(SeekFrom::Start(place)).unwrap();
        file.write_all(&[0xFE, 0xFF, 0xFF, 0xFF, 0x0F]).unwrap();
        let error = read(file).unwrap_err();
        assert!(error.message().contains(cause), "{error}");
    }
    let mut file = one_number();
    file.seek(SeekFrom::Start(300 << 20)).unwrap();
    file.write_all(&[(299_u32 << 20).to_le_bytes(), *b"PAR1"].concat()).unwrap();
    let error = read(file).unwrap_err();
    assert!(error.message().contains("its footer is larger than the limit of 256 MiB"), "{error}");
}

/// One optional column of gzipped pages, with a null for each `None`.
fn gzipped(version: WriterVersion, numbers: &[Option<i32>]) -> File {
    let schema = parse_message_type("message m { optional int32 n; }").unwrap();
    let properties = WriterProperties::builder()
        .set_compression(Compression::GZIP(Default::default()))
        .set_writer_version(version)
        .set_dictionary_enabled(version == WriterVersion::PARQUET_2_0)
        .set_data_page_size_limit(8 << 20)
        .set_data_page_row_count_limit(usize::MAX);
    let file = tempfile::tempfile().unwrap();
    let mut writer =
        SerializedFileWriter::new(file, schema.into(), properties.build().into()).unwrap();
    let mut group = writer.next_row_group().unwrap();
    let mut column = group.next_column().unwrap().unwrap();
    let levels = Vec::from_iter(numbers.iter().map(|it| i16::from(it.is_some())));
    let present = Vec::from_iter(numbers.iter().flatten().copied());
    column.typed::<Int32Type>().write_batch(&present, Some(&levels), None).unwrap();
    column.close().and_then(|()| group.close()).unwrap();
    writer.into_inner().unwrap()
}

#[test]
fn gzipped_pages_of_both_versions_are_read() {
    let mixed = Vec::from_iter((0..5000).map(|n| (n % 3 > 0).then_some(n % 7)));
    for version in [WriterVersion::PARQUET_1_0, WriterVersion::PARQUET_2_0] {
        for numbers in [&mixed[..], &[None; 9]] {
            let expected = numbers.iter().map(|it| Value::from(it.map(i64::from)));
            assert_eq!(read(gzipped(version, numbers)).unwrap().1, Vec::from_iter(expected));
        }
    }
}

#[test]
fn a_gzipped_page_that_understates_its_size_is_refused() {
    let noise = std::iter::successors(Some(1_i32), |it| Some(it.wrapping_mul(69_069) ^ it >> 9));
    let numbers = Vec::from_iter(noise.map(Some).take(500_000));
    let (mut file, mut bytes) = (gzipped(WriterVersion::PARQUET_1_0, &numbers), Vec::new());
    file.rewind().and_then(|()| file.read_to_end(&mut bytes)).unwrap();
    let mut packer = GzEncoder::new(Vec::new(), flate2::Compression::best());
    packer.write_all(&vec![0; 1 << 20]).unwrap();
    let start = bytes.windows(3).position(|it| it == [0x1F, 0x8B, 8]).unwrap();
    file.seek(SeekFrom::Start(start as u64)).unwrap();
    file.write_all(&packer.finish().unwrap().repeat(1100)).unwrap();
    let error = read(file).unwrap_err();
    assert!(error.message().contains("a page is larger than the limit of 1024 MiB"), "{error}");
}

fn one_number() -> File {
    let schema = parse_message_type("message m { required int32 n; }").unwrap();
    let file = tempfile::tempfile().unwrap();
    let mut writer = SerializedFileWriter::new(file, schema.into(), Default::default()).unwrap();
    let mut group = writer.next_row_group().unwrap();
    let mut column = group.next_column().unwrap().unwrap();
    column.typed::<Int32Type>().write_batch(&[7], None, None).unwrap();
    column.close().and_then(|()| group.close()).unwrap();
    writer.into_inner().unwrap()
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 64, rng_seed: RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn nested_lists_come_back(rows in prop::collection::vec(maybe_list(maybe_list(any::<Option<i64>>().prop_map(Value::from))), 0..9)) {
        let ty = Type::List(Type::List(Type::BIGINT.into()).into());
        let (_, found) = read(write(&ty, &rows)).unwrap();
        let texts = |values: &[Value]| values.iter().map(Value::to_string).collect::<Vec<_>>();
        prop_assert_eq!(texts(&found), texts(&rows));
    }
}

fn maybe_list(item: impl Strategy<Value = Value>) -> impl Strategy<Value = Value> {
    prop::option::weighted(0.8, prop::collection::vec(item, 0..4)).prop_map(Value::from)
}
