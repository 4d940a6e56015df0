//! The reader against the csv crate's writer, and the source on files as people save them.

use std::io::{Cursor, Read};

use mig_core::{Batch, Build, Config, Emitter, Fetched, Place, Registry, Result, Source};
use mig_format_csv::{CsvReader, Dialect};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value as Json, json};

/// Each row as `line: name=value ...`, or as its fault.
fn read(content: &[u8], mut options: Json) -> Result<Vec<String>> {
    let file = tempfile::NamedTempFile::new()?;
    std::fs::write(&file, content)?;
    options["path"] = json!(file.path());
    let mut registry = Registry::default();
    mig_fetch_file::register(&mut registry);
    mig_format_csv::register(&mut registry);
    let config = Config::from_value(serde_json::from_value(options).unwrap(), &Place::default());
    let source = Build::new(&registry).plugin_named::<dyn Source>("csv", &config)?;
    let mut rows = Vec::new();
    let mut show = |batch: Batch| {
        for row in batch.rows().iter() {
            let pairs = batch.schema().names().zip(row.values);
            let cells: String = pairs.map(|(name, value)| format!(" {name}={value}")).collect();
            let shown = row.fault.map_or(cells, |fault| format!(" {}", fault.message()));
            rows.push(format!("{}:{shown}", row.position.number));
        }
        Ok(())
    };
    let reader = source.open()?;
    let mut out = Emitter::new(reader.schema(), &mut show);
    reader.read(&mut out)?;
    out.flush()?;
    assert_eq!(source.count()?, out.emitted());
    drop(out);
    Ok(rows)
}

#[test]
fn untidy_files_give_their_rows_and_true_lines() {
    let id = || json!({"ids": ["id"]});
    let cases: [(&[u8], Json, &[&str]); 9] = [
        (
            b"\n,\nid,a,,\r\n\r\n1,\"x\ny\",,\r2, \"p,q\" \n \n",
            id(),
            &["5: id=1 a=x\ny", "7: id=2 a=p,q"],
        ),
        (b"sep=;\r\nid;a\r\n1;1,5", id(), &["3: id=1 a=1,5"]),
        (b"sep=;\nid;a\n1;x", json!({"ids": "id", "header_offset": 1}), &["3: id=1 a=x"]),
        (b"\xff\xfeI\0D\0\n\0\xe9\0", id(), &["2: ID=é"]),
        (b"id\ncaf\xe9", json!({"ids": "id", "encoding": "latin1"}), &["2: id=café"]),
        (b"id,a\n1,x,y\n2", id(), &["2: the row has 3 cells but the header has 2", "3: id=2 a="]),
        (
            b"a\nx\n\ny",
            json!({"ids": "record_number", "create_record_number": true}),
            &["2: a=x record_number=1", "4: a=y record_number=2"],
        ),
        (
            b"T\nNr,a\n1,x",
            json!({"keys": "id", "header_row_count": 2, "column_names": [{"id": "Id"}]}),
            &["3: id=1 a=x"],
        ),
        (
            b"1,x,y",
            json!({"keys": "id", "column_names": {"0": {"id": "Id"}, "2": {"b": "B"}}}),
            &["1: id=1 b=y"],
        ),
    ];
    for (content, options, rows) in cases {
        assert_eq!(read(content, options).unwrap(), rows);
    }
}

#[test]
fn ambiguous_files_are_refused_with_the_cause() {
    let id = || json!({"ids": ["id"]});
    let named = || json!({"ids": ["id"], "fields": [{"name": "id"}, {"name": "a"}]});
    let cases: [(&[u8], Json, &str); 12] = [
        (b"id;a\n1;x", id(), r#"`delimiter: ";"`"#),
        (b"\"id\";\"a\"\n", id(), r#"`delimiter: ";"`"#),
        (b"Nr\tA\n1\tx", named(), r#"`delimiter: "\t"`"#),
        (b"Report, 2020\n\nid,a\n1,x", id(), "`header_offset: 2`"),
        (b"Report,\nNr,A\n1,x", named(), "`header_offset: 1`"),
        (
            b"1;1,5;x",
            json!({"keys": "a", "column_names": [{"a": ""}, {"b": ""}, {"c": ""}]}),
            "';'",
        ),
        (b"id,a,a\n", id(), "two columns are called `a`"),
        (b"id,a\n1,\"x\n2,y", id(), "line 2, column 3: this quote is never closed"),
        (b"id,a\n1,\"say \\\"hi\\\"\"", id(), "a backslash escapes nothing"),
        (
            b"id,name\n1,caf\xe9",
            id(),
            "line 2, column 6: the text is not valid UTF-8 (set `encoding`",
        ),
        (b"i\0d\0\n\0", id(), "utf-16le"),
        (b"\n", id(), "is empty"),
    ];
    for (content, options, cause) in cases {
        let error = read(content, options).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn written_records_read_back_wherever_the_input_pauses(
        records in prop::collection::vec(prop::collection::vec("[a,\"\r\n é]{0,6}", 3), 1..6),
        pause: usize,
    ) {
        let mut writer = csv::WriterBuilder::new().terminator(csv::Terminator::CRLF).from_writer(vec![]);
        records.iter().for_each(|record| writer.write_record(record).unwrap());
        let mut start = writer.into_inner().unwrap();
        let rest = start.split_off(pause % start.len());
        let input = Fetched::local("f", Cursor::new(start).chain(Cursor::new(rest)));
        let mut reader = CsvReader::new(input, Dialect::default()).unwrap();
        let mut read: Vec<Vec<String>> = Vec::new();
        while let Some(record) = reader.next_record().unwrap() {
            read.push(record.cells().map(|cell| cell.text().into()).collect());
        }
        prop_assert_eq!(read, records);
    }
}
