//! From Transact-SQL to SQLite.
//!
//! A statement first becomes its tokens with one space between them, and with the content of names
//! and strings percent-encoded, so that a pattern cannot be misled by them.

use std::cell::RefCell;
use std::collections::HashMap;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use regex_lite::{Captures, Regex};

use crate::{Outcome, refuse, types};

/// Joins a schema other than `dbo` and a table into one name.
pub(crate) const SCHEMA_MARK: &str = "::";

const MOST_ROWS: usize = 1000;
const LONGEST_NAME: usize = 128;

const TOKEN: &str = r"--[^\n]*|N?'(?:[^']|'')*'|\[(?:[^\]]|\]\])*\]|\d+\.\d*(?:e-?\d+)?|\d+e-?\d+|[\w@#]+|<>|<=|>=|!=|\S";

/// What SQLite would take and SQL Server would not, or would take differently.
const FOREIGN: &str =
    r"[|?`\x22]|\b(?:LIMIT|TRUE|FALSE|RETURNING|CONFLICT|USING|NULLS|ROWID|GLOB)\b";

/// The words that may stand before a parenthesis in a query.
const CALLS: &str = "AND|AS|CAST|COALESCE|COL_NAME|COLUMNPROPERTY|CONCAT|COUNT|EXISTS|FROM|IN|JOIN|LOWER|\
    MAX|MIN|NOT|NULLIF|OBJECT_ID|OBJECT_NAME|OBJECT_SCHEMA_NAME|ON|OR|SELECT|SUM|TRY_CAST|TYPE_NAME|\
    UPPER|USER_NAME|VALUES|WHEN|WHERE|DB_NAME|SCHEMA_NAME|WITH|CHECK";

const REWRITES: [(&str, &str); 12] = [
    (r" WITH \( (?:(?:TABLOCKX|HOLDLOCK|UPDLOCK)(?: ,)? )+\)", ""),
    (r"(ORDER BY .*) OFFSET 0 ROWS FETCH NEXT (\d+) ROWS ONLY", "$1 LIMIT $2"),
    (r"^SELECT TOP (\d+) (.*)", "SELECT $2 LIMIT $1"),
    (r"^DELETE t FROM", "DELETE FROM"),
    (r"(SET|,) t \. (\S+) =", "$1 $2 ="),
    (r"^UPDATE t SET (.*) FROM (\S+) AS t JOIN (.*) ON", "UPDATE $2 AS t SET $1 FROM $3 WHERE"),
    (r"\b(TRY_)?CAST \(", "${1}convert ("),
    (r"COLLATE \w+_BIN2\b", "COLLATE exact"),
    (r"COLLATE \w+_CI_AS\b", "COLLATE folded"),
    (r"\bSCHEMA_NAME \( \)", "'dbo'"),
    (r"\bDB_NAME \( \)", "( SELECT name FROM `sys::databases` )"),
    (r"@@SERVERNAME|@@VERSION", "'stand-in'"),
];

pub(crate) fn pattern(source: &str) -> Regex {
    thread_local!(static COMPILED: RefCell<HashMap<String, Regex>> = RefCell::default());
    let compile = || Regex::new(&format!("(?i){source}")).expect("the pattern is valid");
    COMPILED.with_borrow_mut(|known| known.entry(source.into()).or_insert_with(compile).clone())
}

/// The groups of `source` if it matches the whole of `text`. One that took no part is empty.
pub(crate) fn parts<'a, const N: usize>(text: &'a str, source: &str) -> Option<[&'a str; N]> {
    let found = pattern(&format!("^(?:{source})$")).captures(text)?;
    Some(std::array::from_fn(|index| found.get(index + 1).map_or("", |part| part.as_str())))
}

pub(crate) fn hide(text: &str) -> String {
    const HIDDEN: &AsciiSet = &NON_ALPHANUMERIC.remove(b'_');
    utf8_percent_encode(text, HIDDEN).to_string()
}

pub(crate) fn reveal(text: &str) -> String {
    percent_decode_str(text).decode_utf8_lossy().into()
}

/// The name that a token stands for.
pub(crate) fn name(token: &str) -> String {
    reveal(token.trim_matches('`')).replace("``", "`")
}

pub(crate) fn quoted(name: &str) -> String {
    format!("`{}`", hide(&name.replace('`', "``")))
}

/// SQLite's name for the table that Transact-SQL calls `text`.
pub(crate) fn table_id(text: &str) -> Outcome<String> {
    Ok(name(statements(&format!("TABLE {text}"))?.concat().trim_start_matches("TABLE ")))
}

/// The statements of a batch, as spaced tokens in which each table's name is one token.
pub(crate) fn statements(batch: &str) -> Outcome<Vec<String>> {
    let mut tokens = Vec::new();
    for found in pattern(TOKEN).find_iter(batch).filter(|it| !it.as_str().starts_with("--")) {
        tokens.push(token(found.as_str())?);
    }
    let qualified = pattern(
        r"\b(FROM|JOIN|INTO|TABLE|UPDATE|REFERENCES|IDENTITY_INSERT|STATISTICS|INDEX \S+ ON) (\S+) \. (\S+)",
    );
    let joined = |found: &Captures<'_>| match name(&found[2]).as_str() {
        "dbo" => format!("{} {}", &found[1], &found[3]),
        schema => {
            format!("{} {}", &found[1], quoted(&[schema, &name(&found[3])].join(SCHEMA_MARK)))
        }
    };
    let each = tokens.split(|token| token == ";").filter(|tokens| !tokens.is_empty());
    Ok(each.map(|tokens| qualified.replace_all(&tokens.join(" "), joined).into()).collect())
}

fn token(text: &str) -> Outcome<String> {
    Ok(match text.as_bytes() {
        [b'\'', .., b'\''] => format!("'{}'", hide(&text[1..text.len() - 1])),
        [b'N', b'\'', ..] => token(&text[1..])?,
        [b'[', .., b']'] if text.encode_utf16().count() > LONGEST_NAME + 2 => {
            return refuse(103, format!("The identifier {text} is too long."));
        }
        [b'[', .., b']'] => quoted(&text[1..text.len() - 1].replace("]]", "]")),
        [b'#', ..] => quoted(text),
        [b'0', b'x', ..] => format!("x'{}'", &text[2..]),
        // SQLite would make it a double.
        [b'0'..=b'9', ..] if text.parse::<i64>().is_err() && !text.contains('e') => {
            format!("'{text}'")
        }
        b"%" => hide(text),
        _ if parts::<0>(text, FOREIGN).is_some() => return unknown(text),
        _ => text.into(),
    })
}

pub(crate) fn unknown<T>(text: &str) -> Outcome<T> {
    refuse(102, format!("The stand-in does not know this syntax: {}", reveal(text)))
}

/// A query, a change of rows or an expression, for SQLite.
pub(crate) fn to_sqlite(statement: &str) -> Outcome<String> {
    let cast_type = pattern(&format!(r" AS ((?:{})(?: \( [^()]* \))?) \)", types::NAMES));
    let mut sql = cast_type.replace_all(statement, " , '$1' )").into_owned();
    for call in pattern(r"(INTO |AS |')?\b(\w+) \(").captures_iter(&sql) {
        if call.get(1).is_none() && parts::<0>(&call[2], CALLS).is_none() {
            return unknown(&call[2]);
        }
    }
    if sql.matches(") , (").count() >= MOST_ROWS {
        return refuse(10738, "The number of row value expressions exceeds the maximum of 1000.");
    }
    for (source, replacement) in REWRITES {
        sql = pattern(source).replace_all(&sql, replacement).into();
    }
    let named_values = |found: &Captures<'_>| {
        let names =
            (1..).zip(found[3].split(" , ")).map(|(at, name)| format!("column{at} AS {name}"));
        format!(
            "( SELECT {} FROM {} ) AS {}",
            names.collect::<Vec<_>>().join(" , "),
            &found[1],
            &found[2]
        )
    };
    let sql = pattern(r"(\( VALUES .* \)) AS (\w+) \( ([^()]*) \)").replace(&sql, named_values);
    Ok(reveal(&pattern(r"([(,]|DEFAULT) - '").replace_all(&sql, "$1 '-")))
}
