use mig_core::{Build, Map, Result, Value};
use mig_php::{Pattern, Url, array, to_bytes, to_text, unserialize};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::{Halt, ProcessPlugin, Row};

/// Turns an item of a Drupal 7 link field, with `url`, `title` and serialized `attributes`, into one
/// with `uri`, `options` and `title`.
///
/// ```yaml
/// process:
///   links: {plugin: field_link, source: links}
/// input: {links: [{url: example.org/a, title: A, attributes: "a:0:{}"}]}
/// output: {links: [{uri: "http://example.org/a", options: {attributes: []}, title: A}]}
/// ```
#[derive(Deserialize, JsonSchema)]
pub struct Options {
    /// What goes before an outside address that has no scheme; `http://` by default.
    uri_scheme: Option<String>,
}

struct FieldLink {
    scheme: String,
    outside_address: Pattern,
}

/// A host name with a dot, or any with a login or a port, and then perhaps a path. A name with
/// none of these is the start of a path on the site.
const OUTSIDE_ADDRESS: &str = r"~^ (?=[^/?\#]*[.:@]) ([^\s/?\#@]+@)?
    ( [a-z0-9¿-ÿŒœŸ][-\w\[\]]* (\.([-\w\[\]]+\.)*[a-z][-a-z0-9]{1,62})? | \d{1,3}(\.\d{1,3}){3} )
    (:\d{1,5})? (/[^\s?\#]*)? ([?\#].*)? $~iux";

pub fn build(options: Options, _: &mut Build<'_>) -> Result<Box<dyn ProcessPlugin>> {
    let scheme = options.uri_scheme.unwrap_or_else(|| "http://".into());
    Ok(Box::new(FieldLink { scheme, outside_address: Pattern::new(OUTSIDE_ADDRESS)? }))
}

impl FieldLink {
    fn uri(&self, url: &str) -> Result<String> {
        let prefixed = |prefix: &str, rest: &str| [prefix, rest.trim_start_matches('/')].concat();
        Ok(match url {
            "" | "0" | "<nolink>" | "<none>" => "route:<nolink>".into(),
            _ if Url::parse(url).is_some_and(|parts| parts.scheme.is_some()) => url.into(),
            _ if url.starts_with("//") || self.outside_address.is_match(url.as_bytes())? => {
                prefixed(&self.scheme, url)
            }
            _ => prefixed("internal:/", url.strip_prefix("<front>").unwrap_or(url)),
        })
    }
}

/// Drupal 7 sometimes serialized them twice. What cannot be read is none, as in Drupal.
fn attributes(stored: &Value) -> Value {
    let unpack = |value: &Value| unserialize(&to_bytes(value).ok()?).ok();
    let mut layers = std::iter::successors(Some(stored.clone()), unpack).take(3);
    layers.find(array::is_array).unwrap_or(Value::List(Vec::new()))
}

impl ProcessPlugin for FieldLink {
    fn transform(&self, value: Value, _: &mut Row<'_>) -> Result<Value, Halt> {
        super::check_array(&value)?;
        let part = |key| array::get(&value, key).unwrap_or(&Value::Null);
        let options = Map::from_iter([("attributes".into(), attributes(part("attributes")))]);
        let link = [
            ("uri".into(), self.uri(&to_text(part("url"))?)?.into()),
            ("options".into(), options.into()),
            ("title".into(), part("title").clone()),
        ];
        Ok(Map::from_iter(link).into())
    }
}
