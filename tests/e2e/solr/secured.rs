use mig_testkit::servers::SOLR_SECURED;
use serde_json::json;

use super::{Scratch, solrcp};

#[test]
fn each_side_has_its_own_access_and_a_missing_permission_is_named() {
    let (open, secured, run) = (Scratch::filled(1, 50), Scratch::unborn(&SOLR_SECURED), solrcp());
    let (bare, settings) = secured.url.split_once('?').unwrap();
    let flags = |side: &str, user: &str| {
        let files = settings.split('&').map(|setting| format!("--{side}-{setting} "));
        format!("{} --{side}-login {user}:SolrRocks", files.collect::<String>())
    };
    let [admin, writer, reader] = ["admin", "writer", "reader"].map(|user| flags("target", user));
    run.run(&format!("{open} {secured}")).exits(2).says("401");
    run.run(&format!("{open} {secured} --target-login admin:wrong"))
        .exits(2)
        .says("not accepted")
        .never_says("wrong");
    run.run(&format!("{open} {bare} --create --verify {admin}")).exits(0).never_says("SolrRocks");

    run.run(&format!("{open} {bare} {writer}")).exits(2).says("`schema-read`");
    run.write("schema.json", open.location.ask("schema").json().unwrap().to_string());
    run.run(&format!("{open} {bare} --schema schema.json {reader}"))
        .exits(2)
        .says("`update` is missing");
    run.run(&format!("{open} {bare} --schema schema.json --verify {writer}")).exits(0);
    run.run(&format!("{bare} dump.jsonl.zst --schema schema.json {}", flags("source", "reader")))
        .exits(0);
    run.run(&format!("verify dump.jsonl.zst {open}")).exits(0);

    // Without `/config` the chain cannot be skipped, and it drops empty strings.
    run.write("blank.jsonl", json!({"id": "b", "blank_s": ""}).to_string());
    run.run(&format!("blank.jsonl {bare} --schema schema.json {writer}"))
        .exits(1)
        .says("`blank_s`");
    run.run(&format!("blank.jsonl {bare} --verify {admin}")).exits(0);
}
