//! `filter_var()`. Migrations write its constants as numbers.

use std::net::{Ipv4Addr, Ipv6Addr};

use mig_core::{Result, Value};

use super::Args;
use crate::{Url, array, from_bytes, numeric, to_float, to_int};

const VALIDATE_INT: i64 = 257;
const VALIDATE_BOOL: i64 = 258;
const VALIDATE_FLOAT: i64 = 259;
const VALIDATE_REGEXP: i64 = 272;
const VALIDATE_URL: i64 = 273;
const VALIDATE_EMAIL: i64 = 274;
const VALIDATE_IP: i64 = 275;
const UNSAFE_RAW: i64 = 516;
const SANITIZE_EMAIL: i64 = 517;
const SANITIZE_URL: i64 = 518;
const SANITIZE_NUMBER_INT: i64 = 519;
const SANITIZE_NUMBER_FLOAT: i64 = 520;

const ALLOW_FRACTION: i64 = 1 << 12;
const ALLOW_THOUSAND: i64 = 1 << 13;
const ALLOW_SCIENTIFIC: i64 = 1 << 14;
const PATH_REQUIRED: i64 = 1 << 18;
const QUERY_REQUIRED: i64 = 1 << 19;
const IPV4: i64 = 1 << 20;
const IPV6: i64 = 1 << 21;
const NULL_ON_FAILURE: i64 = 1 << 27;

/// What the local part of an address may hold besides letters, digits and dots.
const EMAIL_MARKS: &[u8] = b"!#$%&'*+-=?^_`{|}~";

pub(super) fn filter_var(a: &mut Args<'_>) -> Result<Value> {
    let (filter, settings) = (a.int_or(1, UNSAFE_RAW)?, a.get(2));
    let flags = if array::is_array(settings) {
        array::get(settings, "flags").map_or(0, to_int)
    } else {
        a.int(2)?
    };
    let option = |name| array::get(array::get(settings, "options")?, name);
    let known_flags = match filter {
        VALIDATE_FLOAT => ALLOW_THOUSAND,
        SANITIZE_NUMBER_FLOAT => ALLOW_FRACTION | ALLOW_THOUSAND | ALLOW_SCIENTIFIC,
        VALIDATE_URL => PATH_REQUIRED | QUERY_REQUIRED,
        VALIDATE_IP => IPV4 | IPV6,
        _ => 0,
    };
    if flags & !(known_flags | NULL_ON_FAILURE) != 0
        || option("decimal").or(option("thousand")).is_some()
    {
        return Err(a.wrong(2, "flags and options that are offered for this filter"));
    }
    let in_range = |number: &Value| {
        option("min_range").is_none_or(|least| to_float(number) >= to_float(least))
            && option("max_range").is_none_or(|most| to_float(number) <= to_float(most))
    };
    let result = match filter {
        _ if array::is_array(a.get(0)) => None,
        VALIDATE_INT => integer(a.text(0)?.trim_ascii()).filter(in_range),
        VALIDATE_FLOAT => float(a.text(0)?.trim_ascii(), flags).filter(in_range),
        VALIDATE_BOOL => boolean(a.text(0)?.trim_ascii()),
        VALIDATE_REGEXP => {
            let pattern = option("regexp").and_then(Value::as_str);
            let pattern = pattern.ok_or_else(|| a.wrong(2, "options with a `regexp`"))?;
            let text = a.bytes(0)?;
            crate::Pattern::cached(pattern)?.is_match(&text)?.then(|| from_bytes(text))
        }
        _ => filter_text(a, filter, flags)?,
    };
    let failure = if flags & NULL_ON_FAILURE == 0 { Value::Bool(false) } else { Value::Null };
    Ok(result.or_else(|| option("default").cloned()).unwrap_or(failure))
}

fn filter_text(a: &Args<'_>, filter: i64, flags: i64) -> Result<Option<Value>> {
    let bytes = a.bytes(0)?;
    let valid = |test: fn(&str, i64) -> bool| {
        str::from_utf8(&bytes).ok().filter(|text| test(text, flags)).map(Value::from)
    };
    let keep = |wanted: &dyn Fn(u8) -> bool| {
        Some(from_bytes(bytes.iter().copied().filter(|&byte| wanted(byte)).collect::<Vec<_>>()))
    };
    Ok(match filter {
        VALIDATE_URL => valid(is_url),
        VALIDATE_EMAIL => valid(is_email),
        VALIDATE_IP => valid(is_ip),
        UNSAFE_RAW => keep(&|_| true),
        SANITIZE_URL => keep(&|byte| byte.is_ascii_graphic()),
        SANITIZE_EMAIL => keep(&|byte| is_word_or(byte, EMAIL_MARKS) || b"@.[]".contains(&byte)),
        SANITIZE_NUMBER_INT | SANITIZE_NUMBER_FLOAT => keep(&|byte| match byte {
            b'.' => flags & ALLOW_FRACTION != 0,
            b',' => flags & ALLOW_THOUSAND != 0,
            b'e' | b'E' => flags & ALLOW_SCIENTIFIC != 0,
            _ => matches!(byte, b'0'..=b'9' | b'+' | b'-'),
        }),
        _ => return Err(a.wrong(1, "one of the filters 257 to 259, 272 to 275 and 516 to 520")),
    })
}

fn is_word_or(byte: u8, marks: &[u8]) -> bool {
    byte.is_ascii_alphanumeric() || marks.contains(&byte)
}

fn integer(text: &str) -> Option<Value> {
    let digits = text.trim_start_matches(['+', '-']);
    text.parse().ok().filter(|_| digits == "0" || !digits.starts_with('0')).map(Value::Int)
}

fn float(text: &str, flags: i64) -> Option<Value> {
    let whole = text.split(['.', 'e', 'E']).next()?.trim_start_matches(['+', '-']);
    let mut groups = whole.split(',').map(str::len);
    let is_grouped = flags & ALLOW_THOUSAND != 0
        && groups.next().is_some_and(|first| (1..=3).contains(&first))
        && groups.all(|length| length == 3);
    let commas = if is_grouped { whole.matches(',').count() } else { 0 };
    let number = numeric(&text.replacen(',', "", commas).into())?.to_float();
    number.is_finite().then_some(number.into())
}

fn boolean(text: &str) -> Option<Value> {
    match text.to_ascii_lowercase().as_str() {
        "1" | "true" | "on" | "yes" => Some(true.into()),
        "0" | "false" | "off" | "no" | "" => Some(false.into()),
        _ => None,
    }
}

fn is_ip(text: &str, flags: i64) -> bool {
    let allows = |version| flags & (IPV4 | IPV6) == 0 || flags & version != 0;
    allows(IPV4) && text.parse::<Ipv4Addr>().is_ok()
        || allows(IPV6) && text.parse::<Ipv6Addr>().is_ok()
}

fn bracketed(text: &str) -> Option<&str> {
    text.strip_prefix('[')?.strip_suffix(']')
}

fn is_host_name(name: &str) -> bool {
    let is_label = |label: &str| {
        (1..=63).contains(&label.len())
            && label.bytes().all(|byte| is_word_or(byte, b"-"))
            && label.trim_matches('-') == label
    };
    name.len() <= 253 && name.split('.').all(is_label)
}

fn is_url(text: &str, flags: i64) -> bool {
    let Some(url @ Url { scheme: Some(scheme), .. }) = Url::parse(text) else { return false };
    let is_web = scheme.eq_ignore_ascii_case("http") || scheme.eq_ignore_ascii_case("https");
    let has_good_host = match url.host {
        Some(host) if is_web => bracketed(host).map_or_else(
            || is_host_name(host.strip_suffix('.').unwrap_or(host)),
            |ip| is_ip(ip, IPV6),
        ),
        Some(_) => true,
        None => matches!(scheme, "mailto" | "news" | "file"),
    };
    let mut login = url.user.into_iter().chain(url.pass).flat_map(str::bytes);
    has_good_host
        && text.bytes().all(|byte| byte.is_ascii_graphic())
        && login.all(|byte| is_word_or(byte, b"-._~!$&'()*+,;=:%"))
        && (flags & PATH_REQUIRED == 0 || url.path.is_some())
        && (flags & QUERY_REQUIRED == 0 || url.query.is_some())
}

fn is_email(text: &str, _flags: i64) -> bool {
    let Some((local, domain)) = text.rsplit_once('@') else { return false };
    let is_atom = |atom: &str| {
        !atom.is_empty() && atom.bytes().all(|byte| is_word_or(byte, EMAIL_MARKS) || byte == b'/')
    };
    let is_quoted = |inner: &str| inner.bytes().all(|byte| byte.is_ascii_graphic() && byte != b'"');
    let quoted = local.strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
    let has_good_domain = match bracketed(domain) {
        Some(ip) => ip.strip_prefix("IPv6:").map_or_else(|| is_ip(ip, IPV4), |ip| is_ip(ip, IPV6)),
        None => {
            let top = domain.rsplit_once('.').map_or("", |(_, top)| top);
            is_host_name(domain) && top.starts_with(|first: char| first.is_ascii_alphabetic())
        }
    };
    has_good_domain
        && text.len() <= 254
        && local.len() <= 64
        && quoted.map_or_else(|| local.split('.').all(is_atom), is_quoted)
}
