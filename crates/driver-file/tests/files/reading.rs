use mig_core::{Result, Type, Value};

use crate::{describe, open, rows};

/// The columns and then each row, as JSON or as its fault, and then the remarks.
fn show(name: &str, content: impl AsRef<[u8]>, types: &[Type]) -> String {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join(name.split('?').next().unwrap()), content).unwrap();
    let lines = || -> Result<Vec<String>> {
        let file = open(&folder, name)?;
        let table = describe(&*file, types)?;
        let columns: Vec<_> =
            table.columns.iter().map(|it| format!("{} {}", it.name, it.ty)).collect();
        let row =
            |row: Result<_>| row.map_or_else(|it| it.to_string(), |it| Value::List(it).to_string());
        let rows = rows(&*file, &table)?.into_iter().map(row);
        Ok([columns.join(", ")].into_iter().chain(rows).chain(file.remarks()).collect())
    };
    let shown = lines().map_or_else(|error| error.to_string(), |lines| lines.join("\n"));
    shown.replace(&format!("{}{}", folder.path().display(), std::path::MAIN_SEPARATOR), "")
}

#[track_caller]
fn check(name: &str, content: &str, types: &[Type], expected: &str) {
    let shown = show(name, content, types);
    assert!(shown.contains(expected), "{name} with {content:?} gave\n{shown}");
}

#[test]
fn a_column_gets_the_type_that_changes_none_of_its_cells() {
    for (cells, ty) in [
        ("1|-9223372036854775808|", "int64"),
        ("1|9223372036854775808", "decimal(38,0)"),
        ("10001|00501", "text"),
        ("5|n/a", "text"),
        ("5|+5", "text"),
        ("5|7E12", "text"),
        ("5|\"5\"", "text"),
        ("5|\"\"", "text"),
        ("1.50|20.25", "decimal(18,2)"),
        ("1.1|1.10", "decimal"),
        ("1|0.12345678901234567891", "decimal(38,20)"),
        ("0.5|0.30000000000000004", "float64"),
        ("1.5|9.5e-05|NaN|-0", "float64"),
        ("NaN|9007199254740993", "text"),
        ("NaN", "text"),
        ("true|FALSE", "boolean"),
        ("true|1", "text"),
        ("2024-02-29", "date"),
        ("2024-02-29|2023-02-29", "text"),
        ("2024-02-29|2024-03-01T10:00:00.5", "timestamp(6)"),
        ("2024-03-01 10:00:00Z|2024-03-01 10:00+05:45", "timestamp(6) with zone"),
        ("2024-03-01 10:00:00Z|2024-03-01 10:00:00", "text"),
        ("2024-03-01 10:00:00.123456789", "text"),
        ("10:30:00", "time(6)"),
        ("00112233-4455-6677-8899-aabbccddeeff", "uuid"),
        ("00112233-4455-6677-8899-AABBCCDDEEFF", "text"),
        ("\\x|\\x00ff", "bytes"),
        ("\"3,4\"|\"5,6\"", "text"),
        ("555 123 456", "text"),
        ("", "text"),
    ] {
        let rows: String = cells.split('|').map(|cell| format!("1,{cell}\n")).collect();
        check("t.csv", &format!("id,v\n{rows}"), &[], &format!("id int64, v {ty}\n"));
    }
}

#[test]
fn a_file_as_people_save_it_reads_like_a_clean_one() {
    let clean = "id int64, day date, sum decimal(18,1), note text\n\
        [1,\"2024-12-31\",1234.5,\"a\"]\n[2,\"2024-01-02\",null,\"b\"]";
    let plain = "id,day,sum,note\n1,2024-12-31,1234.5,a\n2,2024-01-02,,b\n";
    for content in [
        plain,
        &plain.replace(',', ";"),
        &plain.replace(',', "\t"),
        &plain.replace(',', ", "),
        &plain.replace('\n', ",\r\n"),
        &format!("sep=:\n{}", plain.replace(',', ":")),
        &format!("\u{feff}Report,,,\n,,,\n{plain},,,\n\n"),
        &format!("# Exported: today, noon\n{plain}"),
        "\"id\",\"day\",\"sum\",\"note\"\n\"1\",\"2024-12-31\",\"1234.5\",\"a\"\n\"2\",\"2024-01-02\",\"\",\"b\"",
        "id;day;sum;note\n1;31.12.2024;1.234,5;a\n2;2.1.2024;;b\n",
        "id,day,sum,note\n1,12/31/2024,\"1,234.5\",a\n2,1/2/2024,,b\n",
        "id|day|sum|note\n1|31-Dec-2024|1234.5|a\n2|Jan 2, 2024||b\n",
    ] {
        check("t.csv", content, &[], clean);
    }
    let utf16: Vec<_> = plain.encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_eq!(show("t.csv", [&[0xff, 0xfe], &utf16[..]].concat(), &[]), clean);
    assert_eq!(show("t.csv?encoding=utf-16le", &utf16, &[]), clean);
    assert!(show("t.csv", &utf16, &[]).contains("'t.csv?encoding=utf-16le'"));
    assert!(show("t.csv", b"a\ncaf\xe9\n", &[]).contains("line 2, column 4"));
}

#[test]
fn what_is_in_doubt_is_named_with_its_fix() {
    for (name, content, expected) in [
        ("t.csv", "1,a\n2,b\n", "'t.csv?header=none'"),
        ("t.csv?header=none", "1,a\n", "column_1 int64, column_2 text\n[1,\"a\"]"),
        ("t.csv", "Sales,2024\na,b,c\n1,2,3\n", "'t.csv?header=2' if the header is on line 2"),
        ("t.csv?header=2", "Sales,2024\na,b,c\n1,2,3\n", "a int64, b int64, c int64\n[1,2,3]"),
        ("t.csv", "name\nSmith, Jo\nLee, Al\n", "column 2 has values but no name"),
        ("t.csv", "a,b;c\n1,2;3\n", "may be ',' or ';'"),
        ("t.csv", "a,a\n1,2\n", "two columns are called `a`"),
        ("t.csv", "a,b\n1,2\n3\n4,5,6\n", "the row has 1 (to fill it up"),
        ("t.csv?short_rows=pad", "a,b\n1,2\n3\n", "[3,null]"),
        ("t.csv", "a,b\n1,\"2\n", "line 2, column 3: this quote is never closed"),
        ("t.tsv?quote=none", "a\tb\n1\t\"2\n", r#"[1,"\"2"]"#),
        ("t.csv", "a\n1\n\n2\n", "[1]\n[null]\n[2]"),
        ("t.csv", "a,b\n1,01/02/2024\n", "stays text, as \"01/02/2024\" in line 2"),
        ("t.csv?dates=mdy", "a,b\n1,01/02/2024\n", "[1,\"2024-01-02\"]"),
        ("t.csv", "a;b\n1,5;1.234\n", "column `b` stays text"),
        ("t.csv?decimal=comma", "a;b\n1,5;1.234\n", "[1.5,1234]"),
        ("t.csv", "a,b\n1,2\nTotal,2\n", "is text because of \"Total\" in line 3"),
        ("t.csv", "a,b\n,kg\n1,2\n", "is text because of \"kg\" in line 2"),
        ("t.csv?null=NA", "a,b\n1,NA\n2,3\n", "b int64\n[1,null]"),
        ("t.csv?types=text", "a,b\n1,2\n", "a text, b text"),
        ("t.csv?delimeter=;", "", "did you mean `delimiter`?"),
        ("t.csv", "", "t.csv is empty"),
        ("t.json", r#"{"data": [{"a": 1}]}"#, "'t.json?items=data'"),
        ("t.json", r#"[{"a": 1}"#, "cut short"),
        ("t.xml", "<r><h/><i/></r>", "the rows may be `<h>` or `<i>`"),
        ("t.xml", "<r><all><i a='1'/><i a='2'/></all></r>", "'t.xml?items=i'"),
        ("t.parquet", "a,b\n", "not a readable Parquet file"),
    ] {
        check(name, content, &[], expected);
    }
}

#[test]
fn cells_are_read_as_the_types_of_an_existing_table() {
    let [text, price] = [Type::Text(None), Type::Decimal(None)];
    let both = [Type::Date, price.clone()];
    check("t.csv", "a,b\nTRUE,1e5\n", &[text.clone(), text], r#"["TRUE","1e5"]"#);
    check("t.csv", "a,b\n\"\",\"00501\"\n", &both, "[null,501]");
    check("t.csv", "a;b\n1/2/2024;1.234\n13/2/2024;0,5\n", &both, "[\"2024-02-01\",1234]");
    check("t.csv", "a,b\n1/2/2024,1\n", &both, "'t.csv?dates=dmy' or 't.csv?dates=mdy'");
    check("t.csv", "a,b\n,\"1,234\"\n", &both, "'t.csv?decimal=point' or 't.csv?decimal=comma'");
    check("t.jsonl", r#"{"a": "x", "b": "1.50"}"#, &[Type::Json, price], r#"["x",1.50]"#);
}

#[test]
fn rows_that_name_their_columns_may_each_have_others() {
    let expected = "a int64, b text, c json\n[1,\"5\",null]\n[null,null,{\"d\":";
    let lines = "{\"a\": 1, \"b\": \"5\"}\n\n{\"c\": {\"d\": 2}, \"a\": null}\n";
    check("t.jsonl", lines, &[], expected);
    check("t.json", lines, &[], expected);
    check(
        "t.json?items=x/y",
        &format!("{{\"x\": {{\"y\": [{}]}}}}", lines.replace("\n\n", ",")),
        &[],
        expected,
    );
    check(
        "t.xml",
        "<r><i a='1'><b xml:space='preserve'>5</b></i><i><c><d>2</d></c></i></r>",
        &[],
        expected,
    );
    check(
        "t.xml?items=i",
        "<r><h/><i><p c='EUR'>2</p></i></r>",
        &[],
        "p int64, p.c text\n[2,\"EUR\"]",
    );
    check("t.jsonl", "{\"a\": 1, \"a\": 2}\n7\n", &[], "it has `a` twice\nit is not an object");
}

#[test]
fn the_last_row_of_a_large_file_counts_wherever_the_file_is_split() {
    let rows = format!("10001,{}\n", "x".repeat(60)).repeat(20_000);
    let lookalikes = format!("10001,\"{}\"\n", "1.5,x\n".repeat(9_000));
    for (middle, last, ty) in [("", "00501,y\n", "text"), (&*lookalikes, "", "int64")] {
        let shown = show("t.csv", format!("zip,note\n{rows}{middle}{rows}{last}"), &[]);
        assert_eq!(shown.lines().next().unwrap(), format!("zip {ty}, note text"));
    }
}
