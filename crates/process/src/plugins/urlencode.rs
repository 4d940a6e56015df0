use mig_core::Value;
use mig_php::{Url, raw_url_encode};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::{Halt, ProcessPlugin, Row};

/// Percent-encodes the path, query and fragment of a URL. A value without `://` is left alone.
/// As in Drupal, `%20` becomes `%2520`, and `=` in the query `%3D`.
///
/// ```yaml
/// process:
///   url: {plugin: urlencode, source: url}
/// input: {url: "https://example.org/café 1.jpg"}
/// output: {url: "https://example.org/caf%C3%A9%201.jpg"}
/// ```
#[derive(Deserialize, JsonSchema)]
pub struct UrlEncode {}

/// The ports that Guzzle, which writes the URL for Drupal, leaves out.
#[rustfmt::skip]
const DEFAULT_PORTS: [(&str, u16); 10] = [
    ("http", 80), ("https", 443), ("ftp", 21), ("gopher", 70), ("nntp", 119), ("news", 119),
    ("telnet", 23), ("imap", 143), ("pop", 110), ("ldap", 389),
];

fn write_authority(url: &Url<'_>, scheme: &str, out: &mut String) {
    if let Some(user) = url.user {
        write_login(user, out);
        if let Some(pass) = url.pass {
            out.push(':');
            write_login(pass, out);
        }
        out.push('@');
    }
    let host_start = out.len();
    out.extend(url.host);
    out[host_start..].make_ascii_lowercase();
    if let Some(port) = url.port.filter(|&port| !DEFAULT_PORTS.contains(&(scheme, port))) {
        out.extend([":", &port.to_string()]);
    }
}

/// Encodes only what would break the URL, so that a login that is already encoded stays so.
fn write_login(text: &str, out: &mut String) {
    for byte in text.bytes() {
        raw_url_encode(&[byte], b"%!$&'()*+,;=".contains(&byte).then_some(byte), out);
    }
}

impl ProcessPlugin for UrlEncode {
    fn transform(&self, value: Value, _: &mut Row<'_>) -> Result<Value, Halt> {
        let is_url = |text: &&str| text.find("://").is_some_and(|at| at > 0);
        let Some(text) = value.as_str().filter(is_url) else { return Ok(value) };
        // The value is not shown, as it may hold a password.
        let url = Url::parse(text).ok_or_else(|| Halt::fail("the value is not a valid URL"))?;
        let scheme = url.scheme.unwrap_or_default().to_ascii_lowercase();
        let mut out = String::with_capacity(text.len() + 16);
        out.extend([&*scheme, if scheme.is_empty() { "" } else { ":" }]);
        if url.host.is_some() || scheme == "file" {
            out.push_str("//");
            write_authority(&url, &scheme, &mut out);
        }
        for (mark, part, keep) in
            [("", url.path, Some(b'/')), ("?", url.query, Some(b'&')), ("#", url.fragment, None)]
        {
            if let Some(part) = part.filter(|part| !part.is_empty()) {
                out.push_str(mark);
                raw_url_encode(part.as_bytes(), keep, &mut out);
            }
        }
        Ok(out.into())
    }
}
