//! The example binary uses what it adds, and the manual shows its code as it is.

use mig_testkit::Sandbox;
use mig_testkit::kettle::ktr;

fn site() -> Sandbox {
    Sandbox::new(env!("CARGO_BIN_EXE_mig-custom"))
}

#[test]
fn a_migration_names_the_plugin() {
    let site = site();
    site.write("people.csv", "name\nAda King\n").write(
        "people.yml",
        "id: people\nsource: {plugin: csv, path: people.csv, ids: [name]}\n\
         process: {title: {plugin: initials, source: name, separator: .}}\n\
         destination: {plugin: 'entity:node'}",
    );
    site.run("preview people --json").exits(0).says(r#"{"title":"A.K"}"#);
}

#[test]
fn a_transformation_names_the_step() {
    let file = ktr("a: rows note 'one two three'\nb: WordCount text_field=note\na > b");
    site().write("a.ktr", file).run("preview a.ktr --step b --json").exits(0).says(r#""words":3"#);
}

#[test]
fn a_connection_names_the_driver() {
    let migration = "id: a\nsource: {plugin: table, table_name: numbers, id_fields: {n: {type: integer}}}\n\
                     process: {title: n}\ndestination: {plugin: 'entity:node'}";
    site()
        .write("a.yml", migration)
        .run("--connection migrate=count:7 import a")
        .exits(0)
        .says("7 created");
}

#[test]
fn the_manual_shows_this_code() {
    let manual = include_str!("../../../architecture.md");
    let sources = [
        include_str!("../src/plugin.rs"),
        include_str!("../src/step.rs"),
        include_str!("../src/driver.rs"),
    ];
    for source in sources {
        assert!(manual.contains(source), "docs/architecture.md lacks:\n{source}");
    }
}
