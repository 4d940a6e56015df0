//! The reader against serde_json, on input that arrives a few bytes at a time.

use std::io::{Cursor, Read};

use mig_core::{Fetched, Probed, Result, Value};
use mig_format_json::{DEEPEST, Items, JsonReader, Path, Picker, read_items};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::json;

fn reader(text: impl AsRef<[u8]>) -> JsonReader {
    let empty: Box<dyn Read + Send> = Box::new(std::io::empty());
    let pieces = text.as_ref().chunks(3).map(|piece| Cursor::new(piece.to_vec()));
    let body = pieces.fold(empty, |body, piece| Box::new(body.chain(piece)));
    JsonReader::new(Fetched::local("f", body))
}

fn items(text: &str, items: Items, probes: &[Path]) -> Result<(String, Vec<Probed>)> {
    let mut values = Vec::new();
    let keep = |item: &mut JsonReader| item.value().map(|value| values.push(value));
    let found = read_items(reader(text), &items, probes, keep)?;
    Ok((Value::List(values).to_string(), found.probes))
}

fn under(path: &str) -> Items {
    Items::Under(Path::new(path))
}

#[test]
fn numbers_arrive_exactly() {
    let decimal = |text| Value::Decimal(mig_core::Decimal::parse(text).unwrap());
    for (text, value) in [
        ("-9223372036854775808", Value::Int(i64::MIN)),
        ("18446744073709551615", Value::UInt(u64::MAX)),
        ("18446744073709551616", decimal("18446744073709551616")),
        ("1.50", Value::Float(1.5)),
        ("0.30000000000000004", Value::Float(0.1 + 0.2)),
        ("1E3", Value::Float(1000.0)),
        ("0.12345678901234567891", decimal("0.12345678901234567891")),
        ("1e400", decimal("1e400")),
        ("1e-400", decimal("1e-400")),
    ] {
        assert_eq!(reader(text).value().unwrap(), value);
    }
}

#[test]
fn faults_in_skipped_parts_are_found_and_placed() {
    let deep = "[".repeat(DEEPEST + 1);
    for (text, cause) in [
        ("{\"x\": [1,\n 02]}", "line 2, column 3: invalid JSON: expected `,` or `]`, found '2'"),
        (r#"{"x": "é\q"}"#, "line 1, column 10: invalid JSON: expected a valid escape"),
        (r#"{"x": [1,]}"#, "expected a value, found ']'"),
        (r#"{"a": [{}], "x": tru"#, "cut short"),
        (r#"{"a": [], "a": []}"#, "a second time"),
        ("{} {}", "column 4: more text follows"),
        ("<html>", "HTML"),
        (" ", "empty"),
        (&deep, "nested more than"),
    ] {
        let error = items(text, under("a"), &[]).unwrap_err();
        assert!(error.message().contains(cause), "{text}: {error}");
    }
}

#[test]
fn items_and_probes_are_found_in_one_pass() {
    let text = r#"{"m": {"n": ["u"]}, "a": [{"id": 1}, 5, null, {"id": 2}], "z": 9}"#;
    let probes = ["m/n", "a", "a/3/id", "z", "no"].map(Path::new);
    let (found, probed) = items(text, under("/a/"), &probes).unwrap();
    assert_eq!(found, r#"[{"id":1},{"id":2}]"#);
    let list = Value::List(vec!["u".into()]);
    let [list, id, last, none] = [list, 2.into(), 9.into(), Value::Null].map(Probed::Value);
    assert_eq!(probed, [list, Probed::Members(4), id, last, none]);
    assert_eq!(items(text, Items::AtDepth(1), &[]).unwrap().0, r#"[["u"],{"id":1},{"id":2}]"#);
}

#[test]
fn a_picker_shares_values_and_lets_the_last_key_win() {
    let picker = Picker::new(["a/b", "l", "l/1", "a/c", "l/01"].map(Path::new), "".into());
    let mut row = vec![Value::Null; picker.width()];
    let text = r#"{"a": {"b": 1}, "l": [7, 8], "\u0061": {"c": 2}}"#;
    assert!(reader(text).pick(&picker, &mut row).unwrap());
    assert_eq!(Value::List(row).to_string(), r#"["",[7,8],8,2,""]"#);
}

fn any_json() -> impl Strategy<Value = serde_json::Value> {
    let leaf = prop_oneof![
        any::<Option<bool>>().prop_map(|flag| json!(flag)),
        any::<i64>().prop_map(|number| json!(number)),
        (-1e9..1e9).prop_map(|number: f64| json!(number)),
        "[a\"\\\\\n\u{1}é🙂 ]{0,20}".prop_map(|text| json!(text)),
    ];
    leaf.prop_recursive(3, 12, 4, |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..4).prop_map(|list| json!(list)),
            prop::collection::btree_map("[a\"é]{0,2}", inner, 0..4).prop_map(|map| json!(map)),
        ]
    })
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn values_equal_those_of_serde_json(json in any_json()) {
        let text = format!("{json:#}");
        prop_assert_eq!(reader(&text).value().unwrap(), serde_json::from_str::<Value>(&text).unwrap());
    }

    #[test]
    fn damage_is_judged_as_serde_json_judges_it(json in any_json(), at: usize, byte in 0..128u8) {
        let mut bytes = json.to_string().into_bytes();
        let at = at % bytes.len();
        bytes[at] = byte;
        let is_valid = str::from_utf8(&bytes)
            .is_ok_and(|text| serde_json::from_str::<serde::de::IgnoredAny>(text).is_ok());
        prop_assert_eq!(read_items(reader(&bytes), &under("no"), &[], |_| Ok(())).is_ok(), is_valid);
    }
}
