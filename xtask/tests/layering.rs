//! Holds the crates to the table in `docs/architecture.md`, and to the dependencies that they use.

use std::collections::HashMap;
use std::path::Path;
use std::process::Command;

fn cargo(arguments: &str) -> String {
    let output = Command::new(env!("CARGO")).args(arguments.split(' ')).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

fn metadata() -> serde_json::Value {
    serde_json::from_str(&cargo("metadata --no-deps --format-version 1")).unwrap()
}

/// The row of each crate. After `format-csv`, `-json` stands for `format-json`.
fn rows() -> HashMap<String, usize> {
    let table = include_str!("../../docs/architecture.md")
        .lines()
        .skip_while(|line| !line.starts_with("| crates/"));
    let mut rows = HashMap::new();
    for (row, line) in table.take_while(|line| line.starts_with('|')).enumerate() {
        let names: Vec<_> = line.split('|').nth(1).unwrap().split('`').skip(1).step_by(2).collect();
        for name in &names {
            let family =
                if name.starts_with('-') { names[0].split('-').next().unwrap() } else { "" };
            rows.insert(format!("mig-{family}{name}"), row);
        }
    }
    rows
}

#[test]
fn a_crate_depends_only_on_rows_above_its_own() {
    let metadata = metadata();
    let (rows, text) =
        (rows(), |value: &serde_json::Value| value.as_str().unwrap().replace('\\', "/"));
    let packages = metadata["packages"].as_array().unwrap();
    let crates: Vec<_> =
        packages.iter().filter(|it| text(&it["manifest_path"]).contains("/crates/")).collect();
    assert_eq!(crates.len(), rows.len(), "the table lists each crate");
    for package in crates {
        let name = text(&package["name"]);
        for needed in
            package["dependencies"].as_array().unwrap().iter().filter(|it| it["kind"].is_null())
        {
            let needed = text(&needed["name"]);
            assert!(
                rows.get(&needed).is_none_or(|row| *row < rows[&name]),
                "{name} depends on {needed}"
            );
        }
    }
}

#[test]
fn a_format_or_the_plugins_alone_bring_no_database_or_web_client() {
    let tree = cargo("tree -p mig-format-csv -p mig-process --edges normal --prefix none");
    assert!(tree.contains("mig-core "));
    for heavy in ["mig-sql", "mig-fetch-http", "rusqlite", "rustls", "sqlx", "tokio"] {
        assert!(!tree.lines().any(|line| line.starts_with(heavy)), "{heavy} is in\n{tree}");
    }
}

#[test]
fn every_dependency_is_used() {
    let metadata = metadata();
    for package in metadata["packages"].as_array().unwrap() {
        let folder = Path::new(package["manifest_path"].as_str().unwrap()).parent().unwrap();
        let files = walkdir::WalkDir::new(folder).into_iter().map(|it| it.unwrap().into_path());
        let sources = files.filter(|path| path.extension().is_some_and(|it| it == "rs"));
        let code: String = sources.map(|path| std::fs::read_to_string(path).unwrap()).collect();
        for needed in package["dependencies"].as_array().unwrap() {
            let name = needed["name"].as_str().unwrap().replace("md-5", "md5").replace('-', "_");
            // `mig-app` only passes a feature on to the steps.
            let is_used = code.contains(&format!("{name}::"))
                || (package["name"] == "mig-app" && name == "mig_steps_kettle");
            assert!(is_used, "{} does not use {name}", package["name"]);
        }
    }
}
