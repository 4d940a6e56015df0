//! Copies in shards.

use mig_testkit::{Ran, Sandbox, built};

use super::{Scratch, solrcp};

#[test]
fn shards_copy_each_document_once_and_finish_waits_for_all() {
    let (from, to, here) = (Scratch::filled(2, 900), Scratch::new(1), solrcp());
    here.run(&format!("{from} {to} --shard 0/3")).exits(2).says("no plan");
    here.run(&format!("plan {from} {to} --shards 3")).exits(0).says("Planned 3 shards");
    let shard = |index| here.spawn(&format!("{from} {to} --shard {index}/3"));
    Ran::from(shard(1)).exits(0).never_says("Copied 900").never_says("Copied 0");
    let finish = format!("finish {from} {to} --shards 3 --verify");
    here.run(&finish).exits(2).says("not done: 0/3, 2/3");
    for child in [0, 1, 2].map(shard) {
        Ran::from(child).exits(0);
    }
    here.run(&finish).exits(0).says("Copied 900 documents").says("0 missing, 0 extra");
    assert!(!here.path().join(".solrcp").exists());

    let (dbcopy, again) = (Sandbox::new(built("dbcopy")), Scratch::new(1));
    dbcopy.run(&format!("plan {from} {again} --shards 2")).exits(0);
    for child in [0, 1].map(|index| dbcopy.spawn(&format!("{from} {again} --shard {index}/2"))) {
        Ran::from(child).exits(0);
    }
    dbcopy.run(&format!("finish {from} {again} --shards 2")).exits(0).says("900 rows copied");
    assert_eq!((again.count("*:*"), dbcopy.path().read_dir().unwrap().count()), (900, 0));
}
