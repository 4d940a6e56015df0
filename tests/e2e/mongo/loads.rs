use mig_core::{ErrorKind, Type, Value};
use mig_sql::{Closing, Index, Load, Mode, Table, TableColumn};
use mongodb::bson::doc;

use super::Scratch;

fn request(mode: Mode) -> Load {
    let columns = vec![
        TableColumn::new("id", Type::BIGINT).required(),
        TableColumn::new("v", Type::Text(None)),
    ];
    let table = Table::new("t", columns).with_primary_key(["id"]);
    Load { table, mode, key: vec!["id".into()], fingerprint: "f".repeat(32), ..Load::default() }
}

/// Rows from `1=a 2=-`, with `-` for null.
fn rows(text: &str) -> Vec<Vec<Value>> {
    let row = |(id, v): (&str, &str)| vec![id.into(), Some(v).filter(|v| *v != "-").into()];
    text.split(' ').filter_map(|it| it.split_once('=')).map(row).collect()
}

#[test]
fn a_new_collection_keeps_its_keys_and_a_bad_row_fails_alone() {
    let scratch = Scratch::new("create");
    let mut load = request(Mode::Create);
    load.table.indexes.push(Index { name: "by_v".into(), columns: vec!["v".into()], unique: true });
    let written =
        scratch.load(&load, rows(&format!("1=a 2=- 3=- 1=again 4={}", "x".repeat(16 << 20))));
    let causes: Vec<_> = written.failures.iter().map(|it| it.error.message()).collect();
    assert!(causes[0].contains("duplicate key") && causes[1].contains("`v`"), "{causes:?}");
    assert_eq!((written.tally.created, scratch.field("t", "_id")), (3, "1 2 3".into()));
    assert_eq!(scratch.scan("t").table.indexes, load.table.indexes);
    assert_eq!(scratch.endpoint.load(&load).err().unwrap().kind(), ErrorKind::Config);
    assert_eq!(scratch.names(doc! { "listCollections": 1 }), "t");
}

#[test]
fn rows_written_after_the_checkpoint_come_once() {
    let scratch = Scratch::new("resume");
    for (mode, has_key) in [Mode::Create, Mode::Append, Mode::Truncate, Mode::Upsert]
        .into_iter()
        .flat_map(|it| [(it, true), (it, false)])
    {
        scratch.run(doc! { "dropDatabase": 1 });
        let mut load = request(mode);
        load.table.primary_key.truncate(has_key.into());
        let mut loader = scratch.endpoint.load(&load).unwrap();
        scratch.write(&mut *loader, rows("1=a"));
        loader.commit("one").unwrap();
        scratch.write(&mut *loader, rows("2=b 3=c"));
        drop(loader);
        assert_eq!(scratch.endpoint.load(&load).unwrap().saved(), Some("one"));
        assert_eq!(scratch.load(&load, rows("2=b 3=c 4=d")).tally.failed, 0);
        assert_eq!(scratch.field("t", "id"), "1 2 3 4", "{mode:?} {has_key}");
    }
}

#[test]
fn a_checkpoint_is_not_trusted_once_its_rows_are_gone() {
    let scratch = Scratch::new("stale");
    let mut loader = scratch.endpoint.load(&request(Mode::Create)).unwrap();
    scratch.write(&mut *loader, rows("1=a"));
    loader.commit("one").and_then(|()| loader.finish(Closing::Suspend)).unwrap();
    scratch.run(doc! { "delete": "t", "deletes": [{ "q": {}, "limit": 0 }] });
    assert_eq!(scratch.endpoint.load(&request(Mode::Create)).unwrap().saved(), None);
}

#[test]
fn truncate_keeps_the_definition_and_the_old_rows_until_the_end() {
    let scratch = Scratch::new("truncate");
    scratch.run(doc! { "create": "t", "validator": { "v": { "$ne": "bad" } } });
    scratch.run(doc! { "createIndexes": "t", "indexes": [{ "key": { "v": -1 }, "name": "down" }] });
    scratch.insert("t", [doc! { "v": "old" }]);
    let mut loader = scratch.endpoint.load(&request(Mode::Truncate)).unwrap();
    assert_eq!(scratch.write(&mut *loader, rows("1=a 2=bad")).tally.failed, 1);
    loader.commit("{}").and_then(|()| loader.finish(Closing::Discard)).unwrap();
    assert_eq!(
        (scratch.field("t", "v"), scratch.names(doc! { "listCollections": 1 })),
        (r#""old""#.into(), "t".into())
    );
    scratch.load(&request(Mode::Truncate), rows("1=a"));
    assert_eq!(scratch.field("t", "v"), r#""a""#);
    assert!(
        scratch
            .endpoint
            .load(&request(Mode::Replace))
            .err()
            .unwrap()
            .message()
            .contains("validator")
    );
    scratch.run(doc! { "collMod": "t", "validator": {} });
    scratch.load(&request(Mode::Replace), rows("7=bad"));
    assert_eq!(
        (scratch.field("t", "_id"), scratch.names(doc! { "listIndexes": "t" })),
        ("7".into(), "_id_ down".into())
    );
}

#[test]
fn upsert_counts_each_outcome_and_keeps_other_fields() {
    let scratch = Scratch::new("upsert");
    let old = [(1, "same"), (2, "old"), (3, "twin"), (3, "twin")];
    scratch.insert(
        "t",
        (10..).zip(old).map(|(n, (id, v))| doc! { "_id": n, "id": id, "v": v, "extra": n }),
    );
    let tally =
        scratch.load(&request(Mode::Upsert), rows("1=same 2=new 3=which 4=first 4=last")).tally;
    assert_eq!((tally.created, tally.updated, tally.unchanged, tally.failed), (1, 2, 1, 1));
    assert_eq!(scratch.field("t", "v"), r#""same" "new" "twin" "twin" "last""#);
    assert_eq!(scratch.field("t", "extra"), "10 11 12 13 -");
    let mut loader = scratch.endpoint.load(&request(Mode::Upsert)).unwrap();
    assert_eq!(loader.holds(&[2.into(), 9.into(), 2.into()]).unwrap(), [true, false, true]);
    assert_eq!(loader.delete(&[3.into(), 9.into()]).unwrap(), 2);
}

#[test]
fn a_live_run_keeps_others_out_and_a_replaced_one_is_fenced() {
    let scratch = Scratch::new("lease");
    let mut first = scratch.endpoint.load(&request(Mode::Append)).unwrap();
    assert!(
        scratch
            .endpoint
            .load(&request(Mode::Append))
            .err()
            .unwrap()
            .message()
            .contains("another run")
    );
    // A holder that has died: its lease is not renewed, and runs out in a moment.
    let dead = doc! { "$set": { "holder": "dead", "expires": { "$add": ["$$NOW", 600] } } };
    scratch.run(doc! { "update": "mig_load", "updates": [{ "q": {}, "u": [dead] }] });
    let _second = scratch.endpoint.load(&request(Mode::Append)).unwrap();
    assert!(first.commit("{}").unwrap_err().message().contains("taken over"));
}

#[test]
fn a_commit_that_is_noted_elsewhere_waits_for_the_journal() {
    let scratch = Scratch::new("journal");
    let load = Load { fingerprint: String::new(), ..request(Mode::Upsert) };
    let mut loader = scratch.endpoint.load(&load).unwrap();
    let has_waited = || scratch.documents("mig_load")[0].contains_key("synced");
    assert!(!has_waited());
    loader.commit("{}").unwrap();
    assert!(has_waited());
}
