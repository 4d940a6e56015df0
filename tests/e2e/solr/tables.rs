use mig_testkit::{Sandbox, built};
use serde_json::json;

use super::Scratch;

#[test]
fn mig_imports_from_and_into_solr_and_rolls_back_only_its_own_documents() {
    let (source, target, site) =
        (Scratch::filled(2, 200), Scratch::new(1), Sandbox::new(built("mig")));
    source.add(json!([{"id": "bad", "many_is": [1, 2]}]));
    target.add(json!([{"id": "d7", "kept_s": "yes"}, {"id": "own"}]));
    let process = "{id: id, title_t: name_t, n_l: n_i, one_i: many_is}";
    let sides = format!(
        "source: {{plugin: solr, url: '{source}'}}\ndestination: {{plugin: solr, url: '{target}'}}"
    );
    site.write("docs.yml", format!("id: docs\nprocess: {process}\n{sides}\n"));
    site.run("import docs").exits(1).says("199 created, 1 updated, 1 failed");
    assert_eq!((target.count("title_t:name"), target.count("kept_s:yes AND n_l:7")), (200, 1));
    site.run("import docs --update").exits(1).says("0 created, 200 updated");
    site.run("rollback docs").exits(0);
    assert_eq!((target.count("*:*"), target.count("id:(d7 own)")), (2, 2));

    let has_arrived = || target.count("*:*") > 2;
    source.post("update", json!({"delete": "bad"}));
    source.add(json!([]));
    crate::interrupt::kill_at_insert(&site, "migrate_map_docs", "import docs", has_arrived);
    site.run("rollback docs").exits(0);
    assert_eq!((target.count("*:*"), target.count("id:(d7 own)")), (2, 2));
    let is_note = |it: std::fs::DirEntry| it.file_name().to_string_lossy().starts_with(".mig-solr");
    assert!(!site.path().read_dir().unwrap().flatten().any(is_note));
}

#[test]
fn dbcopy_indexes_a_table_in_one_command_and_reads_it_back() {
    let (index, run) =
        (Scratch::unborn(&mig_testkit::servers::SOLR_CLOUD), Sandbox::new(built("dbcopy")));
    run.write("shops.csv", "nr,zip,name\n1,00742,Ann's\n2,01000,\n");
    run.run("shops.csv sqlite://a.db --table shops --key nr").exits(0);
    run.run(&format!("sqlite://a.db {index} --table shops --key nr --verify")).exits(0);
    assert_eq!(index.count("id:1 AND zip:00742"), 1);
    run.run(&format!("sqlite://a.db {index} --table shops --key nr"))
        .exits(2)
        .says("holds documents already");
    run.write("news.csv", "nr,name\n2,Bo's\n3,Cy's\n");
    run.run(&format!("news.csv {index} --mode upsert --key nr")).exits(0);
    run.run(&format!("{index} out.csv --select nr,zip,name --where nr:2")).exits(0);
    let read = std::fs::read_to_string(run.path().join("out.csv")).unwrap();
    assert_eq!(read.lines().collect::<Vec<_>>(), ["nr,zip,name", r#"2,"01000",Bo's"#]);
}
