//! Calls whose answers were recorded from PHP 8.2, and the calls that are refused on purpose.

use mig_core::{Result, Value};
use mig_php::{DateConversion, Function, Timezone, serialize};

fn call(name: &str, arguments: &str) -> Result<Value> {
    let mut arguments: Vec<Value> = serde_json::from_str(arguments).unwrap();
    Function::find(name)?.call(&mut arguments, &Timezone::default())
}

/// A line has a function, its arguments, the default zone and the serialized answer.
#[test]
fn functions_answer_as_php_does() {
    for line in include_str!("functions.jsonl").lines() {
        let (name, mut arguments, zone, answer): (String, Vec<Value>, String, String) =
            serde_json::from_str(line).unwrap();
        let zone = Timezone::parse(&zone).unwrap();
        let result = Function::find(&name).unwrap().call(&mut arguments, &zone).expect(line);
        assert_eq!(String::from_utf8_lossy(&serialize(&result)), answer, "{line}");
    }
}

#[test]
fn functions_of_later_versions_follow_the_manual() {
    for (name, arguments, answer) in [
        ("mb_ucfirst", r#"["élan"]"#, "Élan"),
        ("mb_lcfirst", r#"["ÉLAN"]"#, "éLAN"),
        ("mb_trim", r#"["\u3000a\u00a0"]"#, "a"),
        ("mb_ltrim", r#"["éaé", "é"]"#, "aé"),
        ("mb_rtrim", r#"["éaé", "é"]"#, "éa"),
        ("mb_str_pad", r#"["é", 4, "→←", 2]"#, "→é→←"),
    ] {
        assert_eq!(call(name, arguments).unwrap(), answer.into(), "{name}");
    }
}

#[test]
fn refusals_name_their_cause() {
    let backtracking = format!(r#"["/^(a|a?)+$/", "{}!"]"#, "a".repeat(60));
    for (name, arguments, cause) in [
        ("strtolowr", "[]", "did you mean `strtolower`?"),
        ("file_get_contents", "[]", "unknown callable"),
        ("array_map", r#"["exec", []]"#, "unknown callable `exec`"),
        ("substr", r#"["a"]"#, "takes 2 to 3 arguments, not 1"),
        ("str_repeat", r#"["ab", 9999999999]"#, "larger than 128 MiB"),
        ("str_pad", r#"["a", 9999999999]"#, "larger than 128 MiB"),
        ("sprintf", r#"["%9999999999d", 1]"#, "larger than 128 MiB"),
        ("range", "[0, 9999999999]", "larger than 128 MiB"),
        ("array_fill", "[0, 9999999999, 1]", "larger than 128 MiB"),
        ("array_pad", "[[], -9999999999, 1]", "larger than 128 MiB"),
        ("preg_match", &backtracking, "match limit exceeded"),
        ("preg_match", r#"["/(/", ""]"#, "the pattern `/(/`: missing closing parenthesis"),
        ("strtotime", r#"["March 4"]"#, "has no year"),
        ("strtotime", r#"["2021"]"#, "has no year"),
        ("date", r#"["Y", 1600000000000]"#, "outside the years"),
        ("unserialize", r#"["O:8:\"stdClass\":0:{}"]"#, "holds an object"),
    ] {
        let error = call(name, arguments).expect_err(name).to_string();
        assert!(error.contains(cause), "{error}");
    }
}

#[test]
fn a_conversion_never_makes_up_a_year() {
    let conversion = |from: &str, to: &str, zone| {
        let zones = (Timezone::parse(zone).unwrap(), Timezone::default());
        DateConversion::new((from.into(), zones.0), (to.into(), zones.1))
    };
    assert!(conversion("m/d", "Y-m-d", "UTC").is_err());
    assert!(conversion("m/d", "l", "UTC").is_err());
    assert!(conversion("H:i", "H:i", "Europe/Oslo").is_err());
    assert_eq!(conversion("H:i", "H:i", "+02:00").unwrap().convert("10:00").unwrap(), "08:00");
    assert_eq!(
        conversion("m/d", "j F", "Asia/Tokyo").unwrap().convert("02/29").unwrap(),
        "29 February"
    );
    assert!(conversion("Y-m-d", "Y-m-d H:i", "Asia/Tokyo").unwrap().may_shift_day());
    assert!(!conversion("Y-m-d", "Y-m-d H:i", "America/Lima").unwrap().may_shift_day());
}
