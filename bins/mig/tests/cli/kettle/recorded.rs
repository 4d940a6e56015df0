//! The cases in `tests/kettle`, whose expected results were recorded from Pan and Kitchen.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use calamine::Reader;
use mig_testkit::Ran;
use quick_xml::events::Event;
use rusqlite::types::Value as Stored;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::Site;

#[derive(Default, Deserialize)]
#[serde(default)]
struct Case {
    entry: String,
    exit_code: i32,
    params: BTreeMap<String, String>,
    /// The script that builds each database.
    connections: BTreeMap<String, String>,
    /// How a file is compared, if not by its bytes.
    compare: BTreeMap<String, String>,
    ignore: Vec<String>,
    output_contains: Vec<String>,
}

#[test]
fn gives_what_kettle_gave() {
    let cases = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/kettle");
    let folders: Vec<_> = cases.read_dir().unwrap().map(|entry| entry.unwrap().path()).collect();
    assert!(folders.len() >= 74);
    let fails = |folder: &&PathBuf| std::panic::catch_unwind(|| check(folder)).is_err();
    assert_eq!(folders.iter().filter(fails).collect::<Vec<_>>(), [] as [&PathBuf; 0]);
}

fn check(folder: &Path) {
    let case: Case = serde_json::from_slice(&fs::read(folder.join("case.json")).unwrap()).unwrap();
    let site = Site::new();
    for (name, path) in files(folder).iter().filter(|(name, _)| !name.starts_with("expected")) {
        site.write(name, fs::read(path).unwrap());
    }
    fs::create_dir_all(site.path().join("out")).unwrap();
    let database = |name: &str| site.path().join(format!("{name}.db"));
    let mut command = site.command(&["run", &case.entry, "--timezone", "UTC"]);
    command
        .env("KETTLE_HOME", site.path())
        .args(case.params.iter().map(|(name, value)| format!("--param={name}={value}")));
    for (name, script) in &case.connections {
        let script = fs::read_to_string(folder.join(script)).unwrap();
        rusqlite::Connection::open(database(name)).unwrap().execute_batch(&script).unwrap();
        command.arg(format!("--connection={name}=sqlite://{}", database(name).display()));
    }
    let ran = Ran::from(command.spawn().unwrap()).exits(case.exit_code);
    case.output_contains.iter().fold(ran, |ran, text| ran.says(text));

    assert_eq!(case.outputs(site.path()), case.outputs(&folder.join("expected")));
    for (name, path) in files(&folder.join("expected/tables")) {
        let (connection, table) = name.trim_end_matches(".jsonl").split_once('.').unwrap();
        let lines = fs::read_to_string(path).unwrap();
        let expected =
            lines.lines().map(|line| serde_json::from_str::<Value>(line).unwrap().to_string());
        assert_eq!(
            sorted(rows(&database(connection), table)),
            sorted(expected.collect()),
            "{name}"
        );
    }
}

fn files(folder: &Path) -> BTreeMap<String, PathBuf> {
    let all = walkdir::WalkDir::new(folder).into_iter().flatten().map(walkdir::DirEntry::into_path);
    let name =
        |path: &Path| path.strip_prefix(folder).unwrap().to_string_lossy().replace('\\', "/");
    all.filter(|path| path.is_file()).map(|path| (name(&path), path)).collect()
}

/// The first line stays first.
fn sorted(mut lines: Vec<String>) -> Vec<String> {
    lines[1..].sort();
    lines
}

impl Case {
    fn outputs(&self, root: &Path) -> BTreeMap<String, Value> {
        let is_ignored = |name: &str| {
            let matches = |(start, end)| name.starts_with(start) && name.ends_with(end);
            self.ignore
                .iter()
                .any(|pattern| pattern.split_once('*').map_or(pattern == name, matches))
        };
        let all = files(root)
            .into_iter()
            .filter(|(name, _)| name.starts_with("out/") && !is_ignored(name));
        all.map(|(name, path)| {
            (name.clone(), content(&path, self.compare.get(&name).map_or("bytes", |it| it)))
        })
        .collect()
    }
}

fn content(path: &Path, mode: &str) -> Value {
    let bytes = fs::read(path).unwrap();
    match mode {
        "bytes" => bytes.escape_ascii().to_string().into(),
        "any-order" => {
            sorted(str::from_utf8(&bytes).unwrap().lines().map(Into::into).collect()).into()
        }
        "json" => serde_json::from_slice(&bytes).unwrap(),
        "xml" => {
            let mut reader = quick_xml::Reader::from_str(str::from_utf8(&bytes).unwrap());
            reader.config_mut().trim_text(true);
            reader.config_mut().expand_empty_elements = true;
            let events = std::iter::repeat_with(|| reader.read_event().unwrap())
                .take_while(|it| *it != Event::Eof);
            events.filter(|it| !matches!(it, Event::Decl(_))).map(|it| format!("{it:?}")).collect()
        }
        "xlsx" => {
            let sheets = calamine::open_workbook_auto(path).unwrap().worksheets();
            let cells = |sheet: &calamine::Range<_>| {
                sheet.used_cells().map(|cell| format!("{cell:?}")).collect::<Value>()
            };
            sheets.iter().map(|(name, sheet)| json!([name, sheet.start(), cells(sheet)])).collect()
        }
        _ => panic!("there is no comparison {mode}"),
    }
}

/// The column names and then each row, as JSON.
fn rows(database: &Path, table: &str) -> Vec<String> {
    let db = rusqlite::Connection::open(database).unwrap();
    let mut statement = db.prepare("SELECT name, upper(type) IN ('DATE', 'DATETIME', 'TIMESTAMP') FROM pragma_table_info(?)").unwrap();
    let columns: Vec<(String, bool)> =
        statement.query_map([table], |row| row.try_into()).unwrap().map(Result::unwrap).collect();
    let read = |(name, is_date): &(String, bool)| {
        if *is_date {
            format!("strftime('%Y-%m-%d %H:%M:%f', \"{name}\")")
        } else {
            format!("\"{name}\"")
        }
    };
    let list: Vec<_> = columns.iter().map(read).collect();
    let mut statement =
        db.prepare(&format!("SELECT {} FROM \"{table}\"", list.join(", "))).unwrap();
    let value = |stored| match stored {
        Stored::Null => Value::Null,
        Stored::Integer(number) => json!(number),
        Stored::Real(number) => json!(number),
        Stored::Text(text) => json!(text),
        Stored::Blob(bytes) => json!(bytes),
    };
    let row = |row: &rusqlite::Row<'_>| {
        Ok((0..list.len()).map(|at| value(row.get_unwrap(at))).collect::<Value>())
    };
    let names = columns.iter().map(|it| it.0.as_str()).collect::<Value>();
    [names]
        .into_iter()
        .chain(statement.query_map([], row).unwrap().map(Result::unwrap))
        .map(|it| it.to_string())
        .collect()
}
