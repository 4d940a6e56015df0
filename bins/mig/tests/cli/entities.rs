//! The plugins that find and make entities, on plain tables.

use mig_testkit::web::{Server, answer};

use crate::Site;

#[test]
fn entities_are_found_and_made_as_if_row_by_row() {
    let site = Site::new();
    let process = "process:
  title: {plugin: make_unique_entity_field, source: title, entity_type: node, field: title, postfix: '-'}
  tag: {plugin: entity_generate, source: tag, entity_type: taxonomy_term, value_key: name, ignore_case: true}
  label: [{plugin: entity_value, source: '@tag', entity_type: taxonomy_term, field_name: name}, {plugin: extract, index: [0, value]}]
  earlier: {plugin: entity_lookup, source: title, entity_type: node, value_key: title, operator: STARTS_WITH}";
    site.csv("pages", "id,title,tag\n1,a,Tea\n2,A,tea\n3,a,Malt\n", process)
        .run("import pages")
        .exits(0);
    assert_eq!(
        site.rows("SELECT title, tag, label, earlier FROM node"),
        "a,1,Tea,- A-1,1,Tea,1 a-2,2,Malt,1"
    );
    site.run("import pages --update").exits(0);
    assert_eq!(site.rows("SELECT title, tag FROM node"), "a,1 A-1,1 a-2,2");
}

#[test]
fn a_required_source_is_read_once_for_all_its_dependants() {
    let site = Site::new();
    let server = Server::new(|_| answer(200, "", r#"[{"id": 1}]"#));
    let source = format!(
        "{{plugin: url, urls: '{}/a', data_fetcher_plugin: http, data_parser_plugin: json, \
         fields: [{{name: id, selector: id}}], ids: {{id: {{type: integer}}}}}}",
        server.url
    );
    site.write("base.yml", format!("id: base\nsource: {source}\ndestination: {{plugin: null}}"))
        .run("import base")
        .exits(0);
    for id in ["a", "b"] {
        site.csv(id, crate::THREE, "migration_dependencies: {required: [base]}");
    }
    site.run("import a,b").exits(0);
    assert_eq!(server.requests().len(), 2);
}
