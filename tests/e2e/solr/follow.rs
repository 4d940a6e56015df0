use std::process::{Child, Command};
use std::time::Duration;

use mig_testkit::Ran;
use mig_testkit::servers::{SOLR_CLOUD, SOLR_STANDALONE};
use serde_json::json;

use super::{Scratch, document, eventually, solrcp};

/// Rewrites, adds and deletes. The shards commit apart and seldom, so old versions show up late.
fn churn(source: &Scratch, keys: u32, steps: u32) {
    let mut random = fastrand::Rng::with_seed(steps.into());
    let shards = mig_driver_solr::Collection::open(&source.location).unwrap().shards;
    for step in 0..steps {
        let mut key = || format!("d{}", random.u32(..keys + 100));
        let tree = json!({"id": key(), "step_i": step, "_childDocuments_": [{"id": format!("c{steps}-{step}")}]});
        source.post("update", json!([{"id": key(), "step_i": step}, if step > steps / 2 { tree } else { document(step) }]));
        source.post("update", json!({"delete": [key(), key()]}));
        if step % 7 == 0 {
            let commit = shards[(step as usize / 21) % shards.len()].leader().ask("update");
            commit
                .params([("softCommit", true), ("commit", true), ("commit_end_point", true)])
                .json()
                .unwrap();
        }
        std::thread::sleep(Duration::from_millis(50));
    }
}

fn drain(follower: Child) -> Ran {
    assert!(
        Command::new("kill").args(["-INT", &follower.id().to_string()]).status().unwrap().success()
    );
    follower.into()
}

#[test]
fn verify_passes_after_following_updates_deletions_late_commits_and_a_crash() {
    let (source, target, run) =
        (Scratch::filled(2, 3000), Scratch::unborn(&SOLR_STANDALONE), solrcp());
    let command = format!("{source} {target} --create --follow");
    let mut follower = run.spawn(&command);
    churn(&source, 3000, 60);
    source.add(json!([{"id": "marker"}]));
    eventually(|| {
        target
            .location
            .ask("get")
            .param("id", "marker")
            .json()
            .is_ok_and(|it| it["doc"].is_object())
    });
    target.add(json!([{"id": "own"}]));
    follower.kill().and_then(|()| follower.wait()).unwrap();

    source.post("update", json!({"delete": {"query": "id:marker OR n_i:[100 TO 199]"}}));
    let follower = run.spawn(&command);
    churn(&source, 3000, 40);
    eventually(|| target.count("id:marker") == 0);
    run.run(&command).exits(2).says("another run");
    source.add(json!([{"id": "last"}]));
    drain(follower).exits(0).says("Resuming with");
    run.run(&format!("verify {source} {target}")).exits(1).says("0 missing, 1 extra, 0 differing");
    run.run(&format!("purge {target} --query id:own --yes")).exits(0);
    run.run(&format!("verify {source} {target}")).exits(0);
}

#[test]
fn a_follower_starts_from_segments_and_cuts_a_large_ledger() {
    let (source, target, run) =
        (Scratch::filled(1, 55_000), Scratch::unborn(&SOLR_CLOUD), solrcp());
    let follower = run.spawn(&format!("{source} {target} --create --follow --verify"));
    eventually(|| super::is_saved(run.path(), "Following"));
    source.post("update", json!({"delete": ["d1", "d9999"]}));
    source.add(json!([{"id": "d2", "n_i": -2}, {"id": "e"}]));
    eventually(|| target.count("id:(d1 d9999)") == 0);
    drain(follower)
        .exits(0)
        .says("Copied by segments")
        .says("Copied 55002 documents")
        .says("2 deleted");
}
