//! Workbooks that would not fit in memory are refused, and the formats beside xlsx are read.

use std::io::{Cursor, Read, Write};
use std::ops::ControlFlow;

use flate2::write::DeflateEncoder;
use mig_core::{Fetched, Result, Value};
use mig_format_xlsx::Workbook;
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipWriter};

fn archive<'a>(parts: impl IntoIterator<Item = (&'a str, &'a [u8])>) -> Vec<u8> {
    let mut writer = ZipWriter::new(Cursor::new(Vec::new()));
    let stored = SimpleFileOptions::default().compression_method(CompressionMethod::Stored);
    for (name, content) in parts {
        writer.start_file(name, stored).unwrap();
        writer.write_all(content).unwrap();
    }
    writer.finish().unwrap().into_inner()
}

/// An archive of one part that unpacks to two gigabytes of one letter, whatever size it states.
fn bomb(name: &str, stated: u32) -> Vec<u8> {
    let mut packer = DeflateEncoder::new(Vec::new(), Default::default());
    packer.write_all(&vec![b'a'; 1 << 20]).and_then(|()| packer.flush()).unwrap();
    let mut bytes = archive([(name, &*packer.get_ref().repeat(2048))]);
    let entry = bytes.windows(4).rposition(|it| it == b"PK\x01\x02").unwrap();
    for method in [8, entry + 10] {
        bytes[method] = 8;
        bytes[method + 14..][..4].copy_from_slice(&stated.to_le_bytes());
    }
    bytes
}

/// Each row is how often it repeats, and its cells.
fn ods(rows: &[(u32, String)]) -> Vec<u8> {
    let row = |(times, cells): &(u32, String)| {
        format!("<table:table-row table:number-rows-repeated='{times}'>{cells}</table:table-row>")
    };
    let content = format!(
        "<table:table table:name='a'>{}</table:table>",
        String::from_iter(rows.iter().map(row))
    );
    archive([
        ("mimetype", &b"application/vnd.oasis.opendocument.spreadsheet"[..]),
        ("META-INF/manifest.xml", b"<manifest/>"),
        ("content.xml", content.as_bytes()),
    ])
}

fn cells(times: u32, text: &str) -> String {
    let start = format!("<table:table-cell table:number-columns-repeated='{times}'");
    match text {
        "" => format!("{start}/>"),
        _ => {
            format!("{start} office:value-type='string'><text:p>{text}</text:p></table:table-cell>")
        }
    }
}

/// The rows of the sheet `a`, as `1:[…] 2:[…]`.
fn read(bytes: Vec<u8>) -> Result<String> {
    let mut rows = Vec::new();
    Workbook::open(Fetched::local("book", Cursor::new(bytes)))?.read_sheet("a", |row| {
        rows.push(format!("{}:{}", row.number, Value::List(row.values[..].into())));
        Ok(ControlFlow::Continue(()))
    })?;
    Ok(rows.join(" "))
}

#[test]
fn a_workbook_past_a_limit_is_refused() {
    let long_names = Vec::from_iter((0..600).map(|number| format!("{number:>60000}")));
    for (bytes, cause) in [
        (bomb("xl/sharedStrings.xml", 1 << 31), "texts is larger than the limit of 1024 MiB"),
        (bomb("xl/sharedStrings.bin", 1 << 31), "texts is larger than the limit of 1024 MiB"),
        (bomb("xl/sharedStrings.xml", 100), "larger than its declared"),
        (bomb("xl/styles.xml", 1 << 31), "xl/styles.xml: the part is larger than the limit of 128"),
        (bomb("xl/_rels/workbook.xml.rels", 1 << 31), "the part is larger than the limit of 128"),
        (bomb("xl/worksheets/sheet1.xml", 1 << 31), "one row is larger than the limit of 128 MiB"),
        (bomb("content.xml", 1 << 31), "one row is larger than the limit of 128 MiB"),
        (archive(long_names.iter().map(|name| (&**name, &[][..]))), "its list of parts is larger"),
        (ods(&[(1 << 20, cells(90, "x"))]), "limit of 50000000 cells"),
        (ods(&[(5000, cells(16_000, "") + &cells(1, "x"))]), "limit of 50000000 cells"),
        (ods(&[(1000, cells(1000, &"x".repeat(2000)))]), "text of its cells is larger than"),
    ] {
        let error = read(bytes).unwrap_err();
        assert!(error.message().contains(cause), "no `{cause}` in: {error}");
    }
}

#[test]
fn an_xls_file_whose_sheets_span_too_many_cells_is_refused() {
    let (mut sheet, mut file) = (mig_format_xlsx::XlsWriter::default(), Cursor::new(Vec::new()));
    sheet.flag((0, 0), true).and_then(|()| sheet.flag((0xFFFF, 0xFF), true)).unwrap();
    sheet.finish("a", &mut file).unwrap();
    let mut bytes = file.into_inner();
    // The record of the second cell, which now moves to a column that the format does not have.
    let record = bytes.windows(8).position(|it| it == b"\x05\x02\x08\0\xff\xff\xff\0").unwrap();
    bytes[record + 7] = 3;
    let error = read(bytes).unwrap_err();
    assert!(error.message().contains("limit of 50000000 cells"), "{error}");
}

#[test]
fn an_xls_file_that_shows_one_long_text_in_very_many_cells_is_refused() {
    let (mut sheet, mut file) = (mig_format_xlsx::XlsWriter::default(), Cursor::new(Vec::new()));
    // Each long text spans several records, and the one that is shown follows another.
    (0..2).for_each(|column| sheet.text((0, column), &"é".repeat(30_000)).unwrap());
    (1..40_000).for_each(|row| sheet.text((row, 0), "").unwrap());
    sheet.finish("a", &mut file).unwrap();
    assert!(read(file.get_ref().clone()).is_ok());

    let (mut container, mut book) = (cfb::CompoundFile::open(&mut file).unwrap(), Vec::new());
    container.open_stream("Workbook").unwrap().read_to_end(&mut book).unwrap();
    let first = book.windows(8).position(|it| it == b"\xfd\0\x0a\0\0\0\0\0").unwrap();
    for cell in book[first..].chunks_mut(14).take(40_001) {
        cell[10..].copy_from_slice(&1_u32.to_le_bytes());
    }
    container.open_stream("Workbook").unwrap().write_all(&book).unwrap();
    drop(container);
    let error = read(file.into_inner()).unwrap_err();
    assert!(error.message().contains("text of its cells is larger than"), "{error}");
}

#[test]
fn the_empty_cells_that_pad_an_ods_sheet_do_not_count() {
    let padded = ods(&[(2, cells(2, "x") + &cells(16_382, "")), (1_048_574, cells(16_384, ""))]);
    assert_eq!(read(padded).unwrap(), r#"1:["x","x"] 2:["x","x"]"#);
}

#[test]
fn an_xlsb_sheet_streams_however_far_apart_its_cells_are() {
    let record = |kind: &[u8], words: &[u32], rest: &[u8]| {
        let body =
            Vec::from_iter(words.iter().flat_map(|it| it.to_le_bytes()).chain(rest.to_vec()));
        [kind, &[body.len() as u8], &body].concat()
    };
    let (sheet_entry, end_of_sheets, end_of_book) = ([0x9C, 1], [0x90, 1], [0x84, 1]);
    let book = [
        record(&sheet_entry, &[0, 1, 1], b"r\0\x01\0\0\0a\0"),
        record(&end_of_sheets, &[], &[]),
        record(&end_of_book, &[], &[]),
    ];
    let (extent, start_of_data, end_of_data) = ([0x94, 1], [0x91, 1], [0x92, 1]);
    let number = |row, column| {
        [record(&[0], &[row, 0, 0, 0], &[0]), record(&[5], &[column, 0], &7.0_f64.to_le_bytes())]
            .concat()
    };
    let sheet = [
        record(&extent, &[0; 4], &[]),
        record(&start_of_data, &[], &[]),
        number(0, 16_000),
        number(1_000_000, 1),
        record(&end_of_data, &[], &[]),
    ];
    let link = |id: &str, kind: &str, target: &str| {
        let kind =
            format!("http://schemas.openxmlformats.org/officeDocument/2006/relationships/{kind}");
        format!(
            "<Relationships><Relationship Id='{id}' Type='{kind}' Target='{target}'/></Relationships>"
        )
    };
    let rows = read(archive([
        ("_rels/.rels", link("b", "officeDocument", "xl/workbook.bin").as_bytes()),
        ("xl/_rels/workbook.bin.rels", link("r", "worksheet", "worksheets/a.bin").as_bytes()),
        ("xl/workbook.bin", &book.concat()),
        ("xl/worksheets/a.bin", &sheet.concat()),
    ]));
    assert!(rows.unwrap().ends_with("null,7] 1000001:[null,7]"));
}
