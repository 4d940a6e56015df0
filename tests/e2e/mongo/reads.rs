use mig_core::Value;
use mig_sql::{Load, Scan, Table, is_outgrown};
use mongodb::bson::oid::ObjectId;
use mongodb::bson::{Bson, DateTime, Decimal128, Document, Timestamp, doc};

use super::Scratch;

fn mixed() -> Vec<Document> {
    let id = ObjectId::from_bytes([0xab; 12]);
    let price: Decimal128 = "0.10".parse().unwrap();
    let nested =
        doc! { "at": DateTime::from_millis(1), "list": [5_i64, 1.0, price, id, Bson::Null] };
    vec![
        doc! { "_id": 1, "n": 1, "size": 5, "owner": id, "price": price, "note": Bson::Null, "doc": nested },
        doc! { "_id": 2, "n": 2_i64, "size": "many", "note": "a\0b", "doc": Timestamp { time: 1, increment: 2 } },
    ]
}

fn show(rows: Vec<Vec<Value>>) -> Vec<String> {
    rows.iter().map(|row| row.iter().map(Value::to_string).collect::<Vec<_>>().join("|")).collect()
}

#[test]
fn fields_become_exact_columns() {
    let scratch = Scratch::new("fields");
    scratch.insert("t", mixed());
    let scan = scratch.scan("t");
    let types: Vec<_> = scan.table.columns.iter().map(|it| it.ty.to_string()).collect();
    assert_eq!(types, ["int32", "int64", "any", "text(24)", "decimal", "text", "json"]);
    let id = "ab".repeat(12);
    let nested = format!(
        r#"{{"at":{{"$date":"1970-01-01T00:00:00.001Z"}},"list":[5,1.0,0.10,{{"$oid":"{id}"}},null]}}"#
    );
    let second = "2|2|many|||a\0b|{\"$timestamp\":{\"t\":1,\"i\":2}}".into();
    assert_eq!(show(scratch.read(&scan).unwrap()), [format!("1|1|5|{id}|0.10||{nested}"), second]);
}

#[test]
fn between_two_collections_every_type_null_and_absence_is_kept() {
    let scratch = Scratch::new("verbatim");
    scratch.insert("t", mixed());
    let scan = Scan { for_same_engine: true, ..scratch.scan("t") };
    let table = Table { name: "u".into(), ..scan.table.clone() };
    scratch.load(&Load { table, ..Load::default() }, scratch.read(&scan).unwrap());
    assert_eq!(scratch.documents("u"), mixed());
}

#[test]
fn a_late_field_or_type_outgrows_a_guess() {
    let scratch = Scratch::new("late");
    for (name, last, columns) in
        [("field", doc! { "coupon": "late" }, 3), ("type", doc! { "n": 0.5 }, 2)]
    {
        scratch.insert(name, (0..12_000).map(|n| doc! { "n": n }).chain([last]));
        let table = scratch.endpoint.guess(&name.into()).unwrap().unwrap();
        assert!(is_outgrown(
            &scratch.read(&Scan { table, guessed: true, ..Scan::default() }).unwrap_err()
        ));
        let scan = scratch.scan(name);
        assert_eq!(
            (scan.table.columns.len(), scratch.read(&scan).unwrap().len()),
            (columns, 12_001)
        );
        scratch.insert(name, [doc! { "later": true }]);
        assert!(scratch.read(&scan).unwrap_err().message().contains("`later`"));
    }
}

#[test]
fn conditions_and_queries_are_json() {
    let scratch = Scratch::new("queries");
    scratch.insert(
        "t",
        (1..=4).map(|n| doc! { "_id": n, "at": DateTime::from_millis(i64::from(n) * 86_400_000) }),
    );
    let mut scan = scratch.scan("t");
    scan.table = scan.table.project(["_id"]).unwrap();
    scan.filter = Some(r#"{"at": {"$lt": {"$date": "1970-01-05"}}}"#.into());
    scan.since = Some(("_id".into(), 2.into()));
    assert_eq!(show(scratch.read(&scan).unwrap()), ["2", "3"]);
    let query = r#"{"aggregate": "t", "pipeline": [{"$count": "n"}]}"#;
    let table = scratch.endpoint.describe_query(query).unwrap();
    assert_eq!(
        show(scratch.read(&Scan { table, query: Some(query.into()), ..Scan::default() }).unwrap()),
        ["4"]
    );
    for query in
        ["SELECT 1", r#"{"drop": "t"}"#, r#"{"aggregate": "t", "pipeline": [{"$out": "u"}]}"#]
    {
        assert!(scratch.endpoint.describe_query(query).is_err(), "{query}");
    }
    assert_eq!(scratch.names(doc! { "listCollections": 1 }), "t");
}
