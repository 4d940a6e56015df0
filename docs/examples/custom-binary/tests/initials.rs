//! The example binary runs a migration that names its plugin.

#[test]
fn the_plugin_is_on_offer() {
    let site = mig_testkit::Sandbox::new(env!("CARGO_BIN_EXE_mig-custom"));
    site.write("people.csv", "name\nAda King\n").write(
        "people.yml",
        "id: people\nsource: {plugin: csv, path: people.csv, ids: [name]}\n\
         process: {title: {plugin: initials, source: name, separator: .}}\n\
         destination: {plugin: 'entity:node'}",
    );
    site.run("preview people --json").exits(0).says(r#"{"title":"A.K"}"#);
}
