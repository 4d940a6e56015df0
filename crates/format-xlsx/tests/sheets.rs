//! The source on workbooks as people lay them out.

use mig_core::{Batch, Build, Config, Emitter, Place, Registry, Result, Source, Value};
use rust_xlsxwriter::{Format, Formula, Workbook};
use serde_json::{Value as Json, json};

/// Writes cells: text, a number, `[number, format]`, or `{"=": result}` for a formula.
fn workbook(rows: &Json) -> Workbook {
    let mut book = Workbook::new();
    let sheet = book.add_worksheet();
    for (row, cells) in (0..).zip(rows.as_array().unwrap()) {
        for (column, cell) in (0..).zip(cells.as_array().unwrap()) {
            match cell {
                Json::String(text) => sheet.write(row, column, text),
                Json::Array(pair) => {
                    let format = Format::new().set_num_format(pair[1].as_str().unwrap());
                    sheet.write_with_format(row, column, pair[0].as_f64(), &format)
                }
                Json::Object(formula) => sheet.write(
                    row,
                    column,
                    Formula::new("A1").set_result(formula["="].as_str().unwrap()),
                ),
                number => sheet.write(row, column, number.as_f64()),
            }
            .unwrap();
        }
    }
    book
}

/// The names of the columns, then each row as JSON or as its fault.
fn read(rows: Json, mut options: Json) -> Result<Vec<String>> {
    let file = tempfile::NamedTempFile::new()?;
    workbook(&rows).save(&file).unwrap();
    options["file"] = json!(file.path());
    let mut registry = Registry::default();
    mig_fetch_file::register(&mut registry);
    mig_format_xlsx::register(&mut registry);
    let config = Config::from_value(serde_json::from_value(options).unwrap(), &Place::default());
    let reader =
        Build::new(&registry).plugin_named::<dyn Source>("spreadsheet", &config)?.open()?;
    let mut lines = vec![Vec::from_iter(reader.schema().names()).join(" ")];
    let mut show = |batch: Batch| {
        for row in batch.rows().iter() {
            lines.push(
                row.fault.map_or(Value::List(row.values.into()).to_string(), ToString::to_string),
            );
        }
        Ok(())
    };
    let mut out = Emitter::new(reader.schema(), &mut show);
    reader.read(&mut out)?;
    out.flush()?;
    drop(out);
    Ok(lines)
}

fn by_id() -> Json {
    json!({"header_row": 1, "keys": {"id": {"type": "integer"}}})
}

#[test]
fn numbers_dates_and_formulas_keep_their_meaning() {
    let rows = json!([
        ["id", "text", "day", "at", "time"],
        [4006381333931u64, "007", [43832, "dd/mm/yyyy"], [43832, "m/d/yy h:mm"], [0.75, "h:mm"]],
        [{"=": "2"}, 0.1, null, [43832.5, "m/d/yy h:mm"], [1.5, "[h]:mm"]],
        [3, {"=": "#DIV/0!"}],
        [4, null, [60, "yyyy-mm-dd"]],
    ]);
    let expected = [
        "id text day at time",
        r#"[4006381333931,"007","2020-01-02","2020-01-02 00:00:00","18:00:00"]"#,
        r#"[2,0.1,null,"2020-01-02 12:00:00","36:00:00"]"#,
        "cell B4 holds the error #DIV/0!",
        "cell C5 is shown as a date, but day 60 is none",
    ];
    assert_eq!(read(rows, by_id()).unwrap(), expected);
}

#[test]
fn the_options_choose_the_rows_and_columns() {
    let rows =
        || json!([["Report"], [], ["x", " ID ", "a", "b"], ["x", 1, "p", "q"], [" "], ["x", 2]]);
    let chosen = json!({
        "worksheet": "sheet1", "header_row": 3, "origin": "B2", "columns": ["b"],
        "keys": {"id": {"type": "integer"}}, "row_index_column": "n",
    });
    assert_eq!(read(rows(), chosen).unwrap(), ["ID b n", r#"[1,"q",4]"#, "[2,null,6]"]);
    let lettered = json!({"origin": "C4", "keys": {}, "row_index_column": "n"});
    assert_eq!(read(rows(), lettered).unwrap(), ["C D n", r#"["p","q",4]"#]);
}

#[test]
fn a_wrong_layout_is_refused_with_the_cause() {
    let titled = || json!([["Report"], ["id", "a"], [1, 2]]);
    for (rows, options, cause) in [
        (titled(), by_id(), "`header_row: 2`"),
        (titled(), json!({"header_row": 1, "row_index_column": "n"}), "`header_row: 2`"),
        (titled(), json!({"worksheet": "Data", "row_index_column": "n"}), r#"one of ["Sheet1"]"#),
        (json!([["id", "a", "a "]]), by_id(), "two columns are called `a`"),
        (json!([]), by_id(), "no header"),
    ] {
        let error = read(rows, options).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
}
