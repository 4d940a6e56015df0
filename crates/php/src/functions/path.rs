//! Paths and URLs as text. Only `/` separates folders, on every system.

use std::borrow::Cow;

use mig_core::{Map, Result, Value};
use percent_encoding::percent_decode;

use super::{Args, Function, def};
use crate::query::QueryWriter;
use crate::url::{form_decode, form_encode};
use crate::{Url, array, from_bytes, raw_url_encode};

pub(super) const FUNCTIONS: &[Function] = &[
    def("basename", 1..=2, basename),
    def("dirname", 1..=2, dirname),
    def("pathinfo", 1..=2, pathinfo),
    def("parse_url", 1..=2, parse_url),
    def("urlencode", 1..=1, |a| encoded(a, form_encode)),
    def("rawurlencode", 1..=1, |a| encoded(a, raw_encode)),
    def("urldecode", 1..=1, |a| Ok(from_bytes(form_decode(&a.bytes(0)?)))),
    def("rawurldecode", 1..=1, |a| Ok(from_bytes(Cow::from(percent_decode(&a.bytes(0)?))))),
    def("http_build_query", 1..=4, http_build_query),
];

fn without_end_slashes(path: &[u8]) -> &[u8] {
    &path[..path.iter().rposition(|&byte| byte != b'/').map_or(0, |last| last + 1)]
}

fn last_name(path: &[u8]) -> &[u8] {
    without_end_slashes(path).rsplit(|&byte| byte == b'/').next().unwrap_or_default()
}

fn parent(path: &[u8]) -> &[u8] {
    let whole = without_end_slashes(path);
    match without_end_slashes(&whole[..whole.len() - last_name(whole).len()]) {
        [] if path.is_empty() => b"",
        [] if path[0] == b'/' => b"/",
        [] => b".",
        folder => folder,
    }
}

fn basename(a: &mut Args<'_>) -> Result<Value> {
    let path = a.bytes(0)?;
    let name = last_name(&path);
    Ok(from_bytes(name.strip_suffix(&*a.bytes(1)?).filter(|stem| !stem.is_empty()).unwrap_or(name)))
}

fn dirname(a: &mut Args<'_>) -> Result<Value> {
    let path = a.bytes(0)?;
    Ok(from_bytes((0..a.at_least(1, 1)?.min(path.len())).fold(&*path, |path, _| parent(path))))
}

fn pathinfo(a: &mut Args<'_>) -> Result<Value> {
    const ALL: i64 = 15;
    let (path, wanted) = (a.bytes(0)?, a.int_or(1, ALL)?);
    let name = last_name(&path);
    let dot = memchr::memrchr(b'.', name);
    let parts = [
        (1, "dirname", Some(parent(&path)).filter(|folder| !folder.is_empty())),
        (2, "basename", Some(name)),
        (4, "extension", dot.map(|dot| &name[dot + 1..])),
        (8, "filename", Some(&name[..dot.unwrap_or(name.len())])),
    ];
    let asked = parts.into_iter().filter(|(flag, ..)| wanted & flag != 0);
    let mut found = asked.filter_map(|(_, key, part)| Some((key.into(), from_bytes(part?))));
    Ok(match wanted {
        ALL => found.collect::<Map>().into(),
        _ => found.next().map_or("".into(), |(_, part)| part),
    })
}

fn parse_url(a: &mut Args<'_>) -> Result<Value> {
    let (text, wanted) = (a.text(0)?, a.int_or(1, -1)?);
    let Some(url) = Url::parse(&text) else { return Ok(false.into()) };
    let part = |part: Option<&str>| match part {
        Some(part) if part.bytes().any(|byte| byte.is_ascii_control()) => {
            part.replace(|one: char| one.is_ascii_control(), "_").into()
        }
        other => Value::from(other),
    };
    let mut parts = [
        ("scheme", part(url.scheme)),
        ("host", part(url.host)),
        ("port", url.port.map(i64::from).into()),
        ("user", part(url.user)),
        ("pass", part(url.pass)),
        ("path", part(url.path)),
        ("query", part(url.query)),
        ("fragment", part(url.fragment)),
    ]
    .into_iter();
    match usize::try_from(wanted) {
        Ok(index) => Ok(parts.nth(index).ok_or_else(|| a.wrong(1, "from -1 to 7"))?.1),
        Err(_) => {
            let found = parts.filter(|(_, part)| !part.is_null());
            Ok(array::from_map(found.map(|(key, part)| (key.into(), part)).collect()))
        }
    }
}

pub(super) fn encoded(a: &Args<'_>, encode: fn(&[u8], &mut String)) -> Result<Value> {
    let text = a.bytes(0)?;
    let mut out = String::with_capacity(text.len() + 16);
    encode(&text, &mut out);
    Ok(out.into())
}

fn raw_encode(text: &[u8], out: &mut String) {
    raw_url_encode(text, None, out);
}

fn http_build_query(a: &mut Args<'_>) -> Result<Value> {
    const RFC3986: i64 = 2;
    let (numeric_prefix, separator) = (&*a.text(1)?, &*a.text_or(2, "&")?);
    let encode = if a.int(3)? == RFC3986 { raw_encode } else { form_encode };
    let mut query = String::new();
    QueryWriter { numeric_prefix, separator, encode }.write(a.array(0)?, None, &mut query)?;
    Ok(query.into())
}
