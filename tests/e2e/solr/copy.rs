use std::fs;

use mig_testkit::servers::{SOLR_CLOUD, SOLR_STANDALONE};
use serde_json::json;

use super::proxy::unreliable;
use super::{Scratch, document, eventually, is_saved, solrcp};

#[test]
fn create_makes_a_collection_or_a_core_that_takes_the_segments_or_the_documents() {
    let (source, run) = (Scratch::filled(2, 300), solrcp());
    source.post("schema", json!({"add-field": {"name": "zip", "type": "string"}}));
    source.add(json!([{"id": "tree", "zip": "00742", "_childDocuments_": [{"id": "leaf"}]}]));
    let [twin, back] = [(); 2].map(|()| Scratch::unborn(&SOLR_CLOUD));
    let core = Scratch::unborn(&SOLR_STANDALONE);
    run.run(&format!("{source} {twin} --create --verify"))
        .exits(0)
        .says("Copied by segments")
        .says("Copied 301");
    run.run(&format!("{source} {core} --create --verify"))
        .exits(0)
        .says("the shards or routers differ");
    run.run(&format!("{core} {back} --create --verify --query -n_i:5")).exits(0).says("Copied 300");
    for copy in [&twin, &core, &back] {
        assert_eq!((copy.count("zip:00742"), copy.count("_root_:tree")), (1, 2));
    }
    run.run(&format!("{source} {twin} --via segments")).exits(2).says("not empty");
    run.run(&format!("purge {twin} --query zip:00742")).exits(2).says("delete 2 documents");
    run.run(&format!("purge {twin} --query zip:00742 --yes")).exits(0);
    twin.add(json!([{"id": "d7", "n_i": 8, "name_t": "Name 7"}, {"id": "own"}]));
    let compared = run.run(&format!("verify {source} {twin}")).exits(1);
    compared
        .says(r#"missing id="tree""#)
        .says(r#"extra id="own""#)
        .says(r#"differs id="d7" in n_i"#);
    assert_eq!(run.path().read_dir().unwrap().count(), 0);
}

#[test]
fn a_processor_that_the_owner_added_is_never_skipped() {
    let (source, target) = (Scratch::filled(1, 20), Scratch::new(1));
    let class = "solr.DefaultValueUpdateProcessorFactory";
    let stamp = json!({"name": "stamp", "class": class, "fieldName": "by_s", "value": "owner"});
    target.post("config", json!({"add-updateprocessor": stamp}));
    target.post("config/params", json!({"set": {"_UPDATE": {"processor": "stamp"}}}));
    solrcp().run(&format!("{source} {target}")).exits(0).says("must pass DefaultValueUpdate");
    assert_eq!(target.count("by_s:owner"), 20);
}

#[test]
fn a_killed_copy_or_dump_goes_on_unless_the_target_was_emptied() {
    let (source, target, run) = (Scratch::filled(2, 2000), Scratch::new(1), solrcp());
    let interrupt = |to: &str| {
        let mut child = run.spawn(&format!("{source} {to} --max-rate 100"));
        eventually(|| is_saved(run.path(), "/shard1"));
        child.kill().and_then(|()| child.wait()).unwrap();
    };
    interrupt(&target.url);
    run.run(&format!("purge {target} --yes")).exits(0);
    run.run(&format!("{source} {target} --verify")).exits(0).says("Starting over");
    for to in [&target.url, "dump.jsonl.gz"] {
        interrupt(to);
        run.run(&format!("{source} {to} --verify"))
            .exits(0)
            .says("Resuming after")
            .says("Copied 2000");
    }
    run.run(&format!("dump.jsonl.gz {target}")).exits(0).says("Copied 2000");
}

#[test]
fn overload_and_broken_answers_neither_lose_nor_repeat_a_document() {
    let (source, target, run) = (Scratch::filled(1, 4000), Scratch::new(2), solrcp());
    let tokens = "--source-token letmein --target-token letmein";
    run.run(&format!("{} dump.jsonl {tokens}", unreliable(&source))).exits(0);
    assert_eq!(fs::read_to_string(run.path().join("dump.jsonl")).unwrap().lines().count(), 4000);
    run.run(&format!("dump.jsonl {} {tokens}", unreliable(&target))).exits(0).never_says("letmein");
    run.run(&format!("verify {source} {target}")).exits(0);

    let dump = fs::read_to_string(run.path().join("dump.jsonl")).unwrap();
    run.write("dump.jsonl", dump.split_inclusive('\n').take(10).collect::<String>());
    run.run(&format!("dump.jsonl {target}")).exits(2).says("cut off: it holds 10 of 4000");
}

#[test]
fn a_bad_document_fails_alone_and_of_two_with_one_key_the_later_wins() {
    let (target, run) = (Scratch::new(2), solrcp());
    let mut lines: Vec<_> = (0..3000).map(document).collect();
    lines[700]["n_i"] = json!([1, 2]);
    lines[900]["n_i"] = json!(3_000_000_000_u64);
    lines.push(json!({"id": "d1", "n_i": -1}));
    run.write("in.jsonl", lines.iter().map(|line| format!("{line}\n")).collect::<String>());
    run.run(&format!("in.jsonl {target} --rejects bad.jsonl"))
        .exits(1)
        .says("line 701")
        .says("2 rejected");
    let rejects = fs::read_to_string(run.path().join("bad.jsonl")).unwrap();
    assert!(rejects.contains("multiple values") && rejects.contains("out of range"), "{rejects}");
    assert_eq!((target.count("*:*"), target.count("n_i:\"-1\"")), (2998, 1));

    run.write("odd.json", r#"[{"id": "x", "zip": "00742", "old": 1}]"#);
    run.run(&format!("odd.json {target}")).exits(2).says("`old`, `zip`");
    run.run(&format!("odd.json {target} --exclude zip --rename old:new_i --verify")).exits(0);
}
