//! URLs as PHP reads and encodes them, which is not as browsers do.

use std::borrow::Cow;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode, percent_encode};

const RAW: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');
const FORM: &AsciiSet = &RAW.add(b'~').remove(b' ');

/// Appends PHP's `rawurlencode()`, leaving the ASCII character `keep` as it is.
pub fn raw_url_encode(text: &[u8], keep: Option<u8>, out: &mut String) {
    for (index, part) in text.split(|&byte| Some(byte) == keep).enumerate() {
        out.extend(keep.filter(|_| index > 0).map(char::from));
        out.extend(percent_encode(part, RAW));
    }
}

/// Appends PHP's `urlencode()`.
pub(crate) fn form_encode(text: &[u8], out: &mut String) {
    let characters = percent_encode(text, FORM).flat_map(str::chars);
    out.extend(characters.map(|one| if one == ' ' { '+' } else { one }));
}

/// PHP's `urldecode()`.
pub(crate) fn form_decode(text: &[u8]) -> Vec<u8> {
    let spaced: Vec<u8> = text.iter().map(|&byte| if byte == b'+' { b' ' } else { byte }).collect();
    Cow::from(percent_decode(&spaced)).into_owned()
}

/// The parts that `parse_url()` finds. Nothing is decoded.
#[derive(Debug, Default, Clone, Copy, PartialEq, Eq)]
#[expect(missing_docs, reason = "the parts of a URL")]
pub struct Url<'a> {
    pub scheme: Option<&'a str>,
    pub host: Option<&'a str>,
    pub port: Option<u16>,
    pub user: Option<&'a str>,
    pub pass: Option<&'a str>,
    pub path: Option<&'a str>,
    pub query: Option<&'a str>,
    pub fragment: Option<&'a str>,
}

impl<'a> Url<'a> {
    /// PHP's `parse_url()`, with `None` for what it calls seriously malformed.
    pub fn parse(text: &'a str) -> Option<Self> {
        let url = Self::default();
        let relative = || match text.strip_prefix("//") {
            Some(rest) => url.with_authority(rest),
            None => Some(url.with_path(text)),
        };
        let Some((scheme, rest)) = text.split_once(':') else { return relative() };
        let digits = rest.bytes().take_while(u8::is_ascii_digit).count();
        let has_port =
            (1..6).contains(&digits) && matches!(rest.as_bytes().get(digits), None | Some(b'/'));
        if has_port && !scheme.contains(['?', '#']) {
            let url = Self { port: Some(rest[..digits].parse().ok()?), ..url };
            return url.with_authority(text.strip_prefix("//").unwrap_or(text));
        }
        let is_scheme_byte = |byte: u8| byte.is_ascii_alphanumeric() || b"+-.".contains(&byte);
        if scheme.is_empty() || !scheme.bytes().all(is_scheme_byte) {
            return if text == ":" { None } else { relative() };
        }
        let url = Self { scheme: Some(scheme), ..url };
        match rest.strip_prefix("//") {
            Some(path) if path.starts_with('/') && scheme.eq_ignore_ascii_case("file") => {
                let has_drive = path.as_bytes().get(2) == Some(&b':');
                Some(url.with_path(&path[usize::from(has_drive)..]))
            }
            Some(rest) => url.with_authority(rest),
            None if rest.is_empty() => Some(url),
            None => Some(url.with_path(rest)),
        }
    }

    fn with_authority(mut self, text: &'a str) -> Option<Self> {
        let (mut host, rest) = text.split_at(text.find(['/', '?', '#']).unwrap_or(text.len()));
        if let Some((login, after)) = host.rsplit_once('@') {
            let (user, pass) = cut(login, ':');
            (self.user, self.pass, host) = (Some(user), pass, after);
        }
        if !(host.starts_with('[') && host.ends_with(']'))
            && let Some((name, port)) = host.rsplit_once(':')
        {
            host = name;
            if self.port.is_none() && !port.is_empty() {
                let digits = port.bytes().take_while(u8::is_ascii_digit).count();
                self.port = Some(port[..digits].parse().ok().filter(|_| port.len() <= 5)?);
            }
        }
        self.host = Some(host);
        (!host.is_empty()).then(|| if rest.is_empty() { self } else { self.with_path(rest) })
    }

    fn with_path(self, text: &'a str) -> Self {
        let (rest, fragment) = cut(text, '#');
        let (path, query) = cut(rest, '?');
        Self {
            path: (!path.is_empty() || text.is_empty()).then_some(path),
            query,
            fragment,
            ..self
        }
    }
}

fn cut(text: &str, at: char) -> (&str, Option<&str>) {
    text.split_once(at).map_or((text, None), |(before, after)| (before, Some(after)))
}
