//! Builds the tree from the parser's events.

use std::collections::HashMap;
use std::sync::Arc;

use indexmap::IndexMap;
use mig_core::{Config, ConfigEntry, ConfigKind, Document, Place, Result, Text, Value};
use saphyr_parser::{Event, ScalarStyle, Span, Tag};

use super::{invalid, scalar, unmask};

const MAX_DEPTH: usize = 64;
/// The most that aliases may add, in bytes, once they are written out.
const MAX_ALIASED: usize = 32 << 20;
const NODE_BYTES: usize = 64;

/// A finished node, and how big it is with its aliases written out.
#[derive(Clone)]
struct Built {
    config: Config,
    bytes: usize,
    depth: usize,
}

/// A list or map whose end has not come yet. A map's items are its keys and values in turn.
struct Open {
    is_map: bool,
    anchor: usize,
    place: Place,
    items: Vec<Built>,
}

pub(super) struct Tree {
    document: Arc<Document>,
    /// The byte offset of each character, which is what the parser counts. Empty for ASCII.
    offsets: Vec<usize>,
    open: Vec<Open>,
    anchors: HashMap<usize, Built>,
    aliased: usize,
    root: Option<Config>,
}

impl Tree {
    pub(super) fn new(document: Arc<Document>) -> Self {
        let text = if document.text.is_ascii() { "" } else { &document.text };
        let offsets = text.char_indices().map(|(offset, _)| offset).collect();
        Self {
            document,
            offsets,
            open: Vec::new(),
            anchors: HashMap::new(),
            aliased: 0,
            root: None,
        }
    }

    pub(super) fn byte_offset(&self, character: usize) -> usize {
        let end = self.document.text.len();
        if self.offsets.is_empty() {
            character.min(end)
        } else {
            *self.offsets.get(character).unwrap_or(&end)
        }
    }

    pub(super) fn add(&mut self, event: Event<'_>, span: Span) -> Result<()> {
        let span = self.byte_offset(span.start.index())..self.byte_offset(span.end.index());
        let place = Place { document: self.document.clone(), span };
        let is_map = matches!(event, Event::MappingStart(..));
        match event {
            Event::Scalar(text, style, anchor, tag) => {
                let value =
                    typed(&unmask(&text), style, tag.as_deref()).map_err(|it| it.at(&place))?;
                let config = Config::new(ConfigKind::Scalar(value), place);
                self.attach(Built { config, bytes: NODE_BYTES + text.len(), depth: 0 }, anchor)
            }
            Event::SequenceStart(anchor, _) | Event::MappingStart(anchor, _) => {
                self.check_depth(1, &place)?;
                self.open.push(Open { is_map, anchor, place, items: Vec::new() });
                Ok(())
            }
            Event::SequenceEnd | Event::MappingEnd => self.close(),
            Event::Alias(anchor) => {
                let built = self.anchors.get(&anchor).cloned();
                let built =
                    built.ok_or_else(|| invalid("an alias is inside its own anchor").at(&place))?;
                self.check_depth(built.depth, &place)?;
                self.aliased += built.bytes;
                if self.aliased > MAX_ALIASED {
                    return Err(invalid(&format!(
                        "aliases add more than {} MB",
                        MAX_ALIASED >> 20
                    ))
                    .at(&place));
                }
                self.attach(built, 0)
            }
            _ => Ok(()),
        }
    }

    fn check_depth(&self, more: usize, place: &Place) -> Result<()> {
        if self.open.len() + more > MAX_DEPTH {
            return Err(invalid(&format!("it is nested more than {MAX_DEPTH} deep")).at(place));
        }
        Ok(())
    }

    fn close(&mut self) -> Result<()> {
        let Some(Open { is_map, anchor, place, items }) = self.open.pop() else { return Ok(()) };
        let bytes = NODE_BYTES + items.iter().map(|item| item.bytes).sum::<usize>();
        let depth = 1 + items.iter().map(|item| item.depth).max().unwrap_or(0);
        let items: Vec<_> = items.into_iter().map(|item| item.config).collect();
        let kind = if is_map { ConfigKind::Map(entries(&items)?) } else { ConfigKind::List(items) };
        self.attach(Built { config: Config::new(kind, place), bytes, depth }, anchor)
    }

    fn attach(&mut self, built: Built, anchor: usize) -> Result<()> {
        if anchor > 0 {
            self.anchors.insert(anchor, built.clone());
        }
        match (self.open.last_mut(), &self.root) {
            (Some(parent), _) => parent.items.push(built),
            (None, None) => self.root = Some(built.config),
            (None, Some(_)) if built.config.is_null() => {}
            (None, Some(_)) => {
                return Err(invalid("a file holds one document").at(built.config.place()));
            }
        }
        Ok(())
    }

    pub(super) fn finish(self) -> Config {
        let place = Place { document: self.document, span: 0..0 };
        self.root.unwrap_or_else(|| Config::from_value(Value::Null, &place))
    }
}

fn typed(text: &str, style: ScalarStyle, tag: Option<&Tag>) -> Result<Value> {
    let Some(tag) = tag else {
        return Ok(if style == ScalarStyle::Plain { scalar::plain(text) } else { text.into() });
    };
    match (tag.is_yaml_core_schema(), tag.suffix.as_str()) {
        (true, "str") | (false, "" | "!") => Ok(text.into()),
        (true, "float") if let Ok(number) = text.parse() => Ok(Value::Float(number)),
        (true, "int" | "bool" | "null") => Ok(scalar::plain(text)),
        _ => Err(invalid(&format!("the tag `{}` is not supported here", tag.suffix))),
    }
}

/// A map's entries from its keys and values in turn. Its own keys win over those that `<<` brings.
fn entries(items: &[Config]) -> Result<Vec<ConfigEntry>> {
    let mut entries: IndexMap<Text, (ConfigEntry, bool)> = IndexMap::new();
    for [key, value] in items.as_chunks().0 {
        let text = match key.kind() {
            ConfigKind::Scalar(key @ (Value::Text(_) | Value::Int(_))) => {
                Text::from(key.to_string())
            }
            _ => {
                return Err(invalid("a key must be text or a whole number")
                    .with_hint("put it in quotes")
                    .at(key.place()));
            }
        };
        if text == "<<" {
            let listed =
                value.items().filter(|_| value.entries().is_empty()).flat_map(Config::entries);
            for entry in value.entries().iter().chain(listed) {
                entries.entry(entry.key.clone()).or_insert((entry.clone(), false));
            }
            continue;
        }
        let entry =
            ConfigEntry { key: text.clone(), place: key.place().clone(), value: value.clone() };
        if let Some((_, true)) = entries.insert(text.clone(), (entry, true)) {
            return Err(invalid(&format!("the key `{text}` is repeated")).at(key.place()));
        }
    }
    Ok(entries.into_values().map(|(entry, _)| entry).collect())
}
