//! Whatever they are given, functions, patterns and dates answer or fail, and never panic.

use mig_core::Value;
use mig_php::{
    DateConversion, Function, Matching, Replacer, Timezone, array, serialize, transliterate,
    unserialize,
};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

const DATE_WORDS: &str = "2021 9999 0 31 12 4 99999999999999 - / . : @ + , T W Z am pm Mar Thu \
    next last first day of week weekdays month years ago noon Europe/Oslo GMT é";
const PATTERN_WORDS: &str =
    r"a é . * + ? ( ) (?= (?<= [ ] [: :] ^ $ | \ \K \b \Q \E \C \1 {2} (*UTF)";
const TEXT_WORDS: &str =
    r#"a B é 中 ß 1 0 -1 % %5$s %*d %.9e < > <? & &# ; / // : @ . , " ' \ trim"#;
const SERIALIZED_WORDS: &str = r#"0 1 -1 4294967296 18446744073709551615 : ; " { } a:9:{ a:1:{i:0; s:2:" d:1e999; N; R:1; O:1:"A":0:{} é"#;
const ZONES: [&str; 4] = ["UTC", "America/New_York", "Pacific/Apia", "-03:30"];

fn made_of(words: &'static str) -> impl Strategy<Value = String> {
    let words: Vec<_> = words.split(' ').chain([" ", " ", "\n"]).collect();
    vec(select(words), 0..9).prop_map(|words| words.concat())
}

fn value() -> impl Strategy<Value = Value> {
    let scalar = prop_oneof![
        1 => select(vec![Value::Null, true.into(), false.into(), Value::UInt(u64::MAX)]),
        4 => (-4..6_i64).prop_map(Value::from),
        2 => select(vec![i64::MIN, i64::MAX, 1 << 40, 258, 273, 274]).prop_map(Value::from),
        1 => select(vec![f64::NAN, f64::INFINITY, -0.0, 1e300, 1e-300, 2.5]).prop_map(Value::from),
        6 => made_of(TEXT_WORDS).prop_map(Value::from),
        1 => vec(any::<u8>(), 0..5).prop_map(Value::Bytes),
    ];
    scalar.prop_recursive(2, 8, 3, |inner| {
        vec(("[0-2a]", inner), 0..4).prop_map(|entries| {
            array::from_map(entries.into_iter().map(|(key, item)| (key.into(), item)).collect())
        })
    })
}

fn zone() -> impl Strategy<Value = Timezone> {
    select(&ZONES[..]).prop_map(|name| Timezone::parse(name).unwrap())
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn damaged_serialized_text_is_read_or_refused(
        value in value(),
        edits in vec((any::<usize>(), select(SERIALIZED_WORDS.split(' ').collect::<Vec<_>>())), 1..4),
    ) {
        for start in 0..40 {
            let mut bytes = serialize(&value);
            for (at, word) in &edits {
                let at = at.wrapping_add(start) % bytes.len();
                bytes.splice(at..=at, word.bytes());
            }
            if let Ok(read) = unserialize(&bytes) {
                prop_assert!(unserialize(&serialize(&read)).is_ok());
            }
        }
    }

    #[test]
    fn a_function_fails_only_its_row(arguments in vec(value(), 6), zone in zone()) {
        for name in Function::families().flat_map(|(_, names)| names) {
            let function = Function::find(name).unwrap();
            for count in (0..=6).filter(|&count| function.check_arity(count).is_ok()) {
                if let Err(error) = function.call(&mut arguments[..count].to_vec(), &zone) {
                    prop_assert_eq!(error.kind(), mig_core::ErrorKind::Row, "{}", name);
                }
            }
        }
    }

    #[test]
    fn replacing_each_match_with_itself_changes_nothing(
        body in made_of(PATTERN_WORDS), flags in "[imsxuADU]{0,3}", subject in "[aé \n]{0,6}",
    ) {
        let pattern = Value::from(format!("/{body}/{flags}"));
        if let Ok(replacer) = Replacer::new(&pattern, &"$0".into(), Matching::Regex)
            && let Ok(result) = replacer.replace_text(&subject)
        {
            prop_assert_eq!(&result, &subject);
        }
    }

    #[test]
    fn strtotime_gives_a_time_or_false(text in made_of(DATE_WORDS), base: i32, zone in zone()) {
        let answer = Function::find("strtotime").unwrap().call(&mut [text.into(), base.into()], &zone);
        prop_assert!(matches!(answer, Ok(Value::Int(_) | Value::Bool(false)) | Err(_)));
    }

    #[test]
    fn a_date_that_converts_to_unix_time_is_a_number(
        format in r"[YyXmMdzDSHgaisuvUeP!|+*?# \\:-]{0,6}", text in made_of(DATE_WORDS), zone in zone(),
    ) {
        if let Ok(mut conversion) = DateConversion::new((format.into(), zone.clone()), ("U".into(), zone)) {
            conversion.validate = false;
            prop_assert!(conversion.convert(&text).iter().all(|unix| unix.parse::<i64>().is_ok()));
        }
    }

    #[test]
    fn a_time_survives_being_written_and_read(unix in 0..250_000_000_000_i64, zone in zone()) {
        let unix = unix.max(100_000_000).to_string();
        for format in [r"Y-m-d\TH:i:sP", "D, d M Y g:i:s a O", "Y z His P"] {
            let sides = || [("U".into(), zone.clone()), (format.into(), zone.clone())];
            let ([from, to], [back_to, back_from]) = (sides(), sides());
            let written = DateConversion::new(from, to).unwrap().convert(&unix).unwrap();
            let read = DateConversion::new(back_from, back_to).unwrap().convert(&written).unwrap();
            prop_assert_eq!(&read, &unix);
        }
    }
}

#[test]
fn every_character_transliterates_to_ascii() {
    assert!(transliterate(&('\0'..='\u{20000}').collect::<String>(), "?").is_ascii());
}
