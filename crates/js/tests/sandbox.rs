//! What scripts can and cannot do.

use std::time::Duration;

use mig_core::{Decimal, Document, Error, ErrorKind, Opaque, Result, Value};
use mig_js::{Limits, Sandbox};

fn run(body: &str, argument: &Value) -> Result<Value> {
    let text = format!("export function run(value) {{\n{body}\n}}");
    let read = move |name: &str| Ok(Document { path: name.into(), text: text.clone() }.into());
    let limits = Limits { time: Duration::from_secs(2), memory: 8 << 20 };
    let mut host = |name: &str, _| match name {
        "fatal" => Err(Error::fatal("the disk is full")),
        "document" => Ok(Value::Opaque(Opaque::new("a document", 1 << 20, ()))),
        _ => Err(Error::row("no such thing")),
    };
    Sandbox::new("a.js", read, limits)?.call("run", &[argument], &mut host)
}

#[test]
fn values_come_back_as_they_went() {
    let nested = r#"{"b": [1, 0.1, null, true], "__proto__": {"a": "中🙂\u0000"}}"#;
    for value in [
        Value::Int(i64::MIN),
        Value::Int(9_007_199_254_740_993),
        Value::UInt(u64::MAX),
        Value::Float(1e18),
        Value::Bytes(vec![0, 255]),
        Value::Opaque(Opaque::new("a document", 1, ())),
        serde_json::from_str(nested).unwrap(),
    ] {
        assert_eq!(run("return value", &value).unwrap(), value);
    }
    let price = Decimal::parse("0.12345678901234567890").unwrap();
    assert_eq!(run("return value", &price.clone().into()).unwrap(), price.as_str().into());
    assert_eq!(
        run("return 2n ** 70n", &Value::Null).unwrap().to_string(),
        "1180591620717411303424"
    );
}

#[test]
fn faults_name_their_cause() {
    for (body, expected) in [
        ("value.x.y", "a.js:2:"),
        ("let = = 1", "a.js:2:"),
        ("\ncallHost('other')", "a.js:3:"),
        ("throw 'plain'", "plain"),
        ("for (;;) try { for (;;); } catch {}", "time limit"),
        ("/(a+)+$/.test('a'.repeat(99) + 'b')", "time limit"),
        ("const all = []; for (;;) all.push(new ArrayBuffer(1e6))", "memory limit"),
        ("const all = []; for (;;) all.push(callHost('document'))", "memory limit"),
        ("return run(value) + 1", "stack"),
        ("return Number('9007199254740993')", "rounded"),
        ("const a = []; a.push(a); return a", "holds itself"),
        ("return new Array(4e9)", "too large"),
        ("return new Map([[1, 2]])", "a Map"),
        ("return Promise.resolve(1)", "promise"),
        ("return '🙂'.slice(1)", "half"),
        ("return [require, fetch]", "not defined"),
    ] {
        let error = run(body, &Value::Null).unwrap_err();
        assert!(error.to_string().contains(expected), "{body}: {error}");
        assert_eq!(error.kind(), ErrorKind::Row);
    }
}

#[test]
fn a_script_cannot_catch_what_ends_the_run() {
    let error = run("try { callHost('fatal') } catch { return 1 }", &Value::Null).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Fatal);
}
