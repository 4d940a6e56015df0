//! The entities that a document declares for itself.

use std::borrow::Cow;
use std::collections::HashMap;

use quick_xml::escape::resolve_xml_entity;
use quick_xml::events::BytesRef;

/// How much entities may add to a document, beyond ten times its own size.
const ALLOWANCE: u64 = 1 << 20;
const DEEPEST: usize = 16;

#[derive(Default)]
pub(crate) struct Entities {
    /// The text of each, or none for an external one.
    declared: HashMap<String, Option<String>>,
    /// The length of all the entities that were expanded.
    expanded: u64,
}

impl Entities {
    /// Notes the general entities in the content of a `DOCTYPE`.
    pub fn declare(&mut self, doctype: &str) {
        let mut rest = doctype;
        while let Some(at) = rest.find(['<', '"', '\'']) {
            rest = &rest[at..];
            if let Some((name, value)) = rest.strip_prefix("<!ENTITY").and_then(definition) {
                self.declared.entry(name.into()).or_insert(value.map(String::from));
            }
            rest = match quoted(rest) {
                Some((_, after)) => after,
                None if rest.starts_with("<!--") => rest.split_once("-->").unwrap_or_default().1,
                None => &rest[1..],
            };
        }
    }

    /// The value of an attribute, after `read` bytes of the document.
    pub fn attribute<'a>(&mut self, written: &'a str, read: u64) -> Result<Cow<'a, str>, String> {
        if !written.bytes().any(|byte| matches!(byte, b'&' | b'\t' | b'\n' | b'\r')) {
            return Ok(written.into());
        }
        let mut text = String::new();
        let spaced = written.replace("\r\n", " ").replace(['\t', '\n', '\r'], " ");
        self.expansion(read).text(&spaced, 0, &mut text)?;
        Ok(text.into())
    }

    /// Adds what `&name;` stands for to `out`, after `read` bytes of the document.
    pub fn reference(&mut self, name: &str, read: u64, out: &mut String) -> Result<(), String> {
        self.expansion(read).reference(name, 0, out)
    }

    fn expansion(&mut self, read: u64) -> Expansion<'_> {
        let limit = (ALLOWANCE + read * 10).min(self.expanded + ALLOWANCE);
        Expansion { declared: &self.declared, expanded: &mut self.expanded, limit }
    }
}

struct Expansion<'a> {
    declared: &'a HashMap<String, Option<String>>,
    expanded: &'a mut u64,
    limit: u64,
}

impl Expansion<'_> {
    fn text(&mut self, mut text: &str, depth: usize, out: &mut String) -> Result<(), String> {
        while let Some((before, after)) = text.split_once('&') {
            out.push_str(before);
            let (name, rest) = after.split_once(';').ok_or("an `&` must be written `&amp;`")?;
            self.reference(name, depth, out)?;
            text = rest;
        }
        out.push_str(text);
        Ok(())
    }

    fn reference(&mut self, name: &str, depth: usize, out: &mut String) -> Result<(), String> {
        if let Some(text) = resolve_xml_entity(name) {
            out.push_str(text);
            return Ok(());
        }
        if let Some(character) =
            BytesRef::new(name).resolve_char_ref().map_err(|at| at.to_string())?
        {
            out.push(character);
            return Ok(());
        }
        let fault = match self.declared.get(name) {
            None => "is not declared; XML has only &amp; &lt; &gt; &quot; and &apos;",
            Some(None) => "is external, and external entities are never loaded",
            Some(Some(text)) if text.contains('<') => "holds markup, which is not supported",
            Some(Some(text))
                if depth == DEEPEST || *self.expanded + text.len() as u64 > self.limit =>
            {
                "expands past the limit"
            }
            Some(Some(text)) => {
                *self.expanded += text.len() as u64;
                return self.text(text, depth + 1, out);
            }
        };
        Err(format!("the entity `&{name:.40};` {fault}"))
    }
}

/// The name in an `ENTITY` declaration, and its text unless it is external.
fn definition(text: &str) -> Option<(&str, Option<&str>)> {
    let (name, rest) = text.trim_start().split_once(char::is_whitespace)?;
    Some((name, quoted(rest.trim_start()).map(|(value, _)| value)))
}

/// The quoted text that `text` starts with, and what follows it.
fn quoted(text: &str) -> Option<(&str, &str)> {
    text.strip_prefix(['"', '\''])?.split_once(&text[..1])
}
