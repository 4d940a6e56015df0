//! Turns each form of location into a list of settings.

use mig_core::{Error, Result};
use percent_encoding::percent_decode_str;

type Pairs = Vec<(String, String)>;

pub(super) fn pairs(text: &str) -> Result<Pairs> {
    let text = text.trim();
    let (scheme, rest) = text.split_once("://").unwrap_or(("", text));
    match scheme.to_lowercase().as_str() {
        "mssql" => url(rest),
        "jdbc:sqlserver" | "jdbc:jtds:sqlserver" | "sqlserver" => jdbc(rest),
        _ => list(text, "{\"'"),
    }
}

/// `user:password@host\instance:port/database?name=value&…`
fn url(text: &str) -> Result<Pairs> {
    let decode = |part: &str| {
        let decoded = percent_decode_str(part).decode_utf8();
        decoded.map(String::from).map_err(|_| Error::config("a % escape in the URL is not UTF-8"))
    };
    // Up to the last `@`, as people paste passwords without escaping them.
    let (login, rest) = text.rsplit_once('@').unwrap_or(("", text));
    let (user, password) = login.split_once(':').unwrap_or((login, ""));
    let (path, query) = rest.split_once('?').unwrap_or((rest, ""));
    let (server, database) = path.split_once('/').unwrap_or((path, ""));
    let fixed =
        [("user", user), ("password", password), ("server", server), ("database", database)];
    let options = query.split('&').filter(|pair| !pair.is_empty());
    let options = options.map(|pair| pair.split_once('=').unwrap_or((pair, "")));
    let given = fixed.into_iter().filter(|(_, value)| !value.is_empty());
    given.chain(options).map(|(name, value)| Ok((decode(name)?, decode(value)?))).collect()
}

/// `host\instance:port/database;name=value;…`, where the database in the path is jTDS's way.
fn jdbc(text: &str) -> Result<Pairs> {
    let (path, settings) = text.split_once(';').unwrap_or((text, ""));
    let (server, database) = path.split_once('/').unwrap_or((path, ""));
    let fixed = [("server", server), ("database", database)];
    let given = fixed.into_iter().filter(|(_, value)| !value.is_empty());
    Ok(given.map(|(name, value)| (name.into(), value.into())).chain(list(settings, "{")?).collect())
}

/// `name=value;…`. A value that begins with one of `quotes` ends at its mate, unless that is doubled.
fn list(mut text: &str, quotes: &str) -> Result<Pairs> {
    let mut pairs = Vec::new();
    loop {
        text = text.trim_start_matches(|it: char| it == ';' || it.is_whitespace());
        if text.is_empty() {
            return Ok(pairs);
        }
        let split = text.split_once('=').filter(|(name, _)| !name.contains(';'));
        let (name, rest) = split.ok_or_else(|| malformed("has a setting without `=`"))?;
        let (value, rest) = match rest.trim_start() {
            rest if rest.starts_with(|first| quotes.contains(first)) => quoted(rest)?,
            rest => {
                let (value, rest) = rest.split_once(';').unwrap_or((rest, ""));
                (value.trim_end().into(), rest)
            }
        };
        pairs.push((name.trim().into(), value));
        text = rest;
    }
}

fn quoted(text: &str) -> Result<(String, &str)> {
    let closer = if text.starts_with('{') { "}" } else { &text[..1] };
    let (mut value, mut rest) = (String::new(), &text[1..]);
    loop {
        let (part, after) =
            rest.split_once(closer).ok_or_else(|| malformed("has an open quote"))?;
        value += part;
        match after.strip_prefix(closer) {
            Some(after) => rest = after,
            None if after.split(';').next().is_some_and(|it| it.trim().is_empty()) => {
                return Ok((value, after));
            }
            None => return Err(malformed("has text after a closing quote")),
        }
        value += closer;
    }
}

fn malformed(why: &str) -> Error {
    Error::config(format!("the connection string {why}"))
        .with_hint("put a value that holds `;` in braces, and double each `}` in it")
}
