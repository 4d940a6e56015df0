//! Configuration as a tree that remembers where each part was written.

mod build;
mod de;
mod ids;

use std::sync::Arc;

pub use build::Build;
pub use ids::IdFields;

use crate::{Map, Place, Text, Value};

/// A scalar, list or map from a configuration file. Cloning shares it.
#[derive(Debug, Clone)]
pub struct Config(Arc<(ConfigKind, Place)>);

/// What a [`Config`] holds.
#[derive(Debug, Clone)]
pub enum ConfigKind {
    /// Null, a boolean, a number or text.
    Scalar(Value),
    /// A list.
    List(Vec<Config>),
    /// A map, in the order written, with no key repeated.
    Map(Vec<ConfigEntry>),
}

/// One key of a configuration map.
#[derive(Debug, Clone)]
pub struct ConfigEntry {
    /// The key. A number is kept as its digits.
    pub key: Text,
    /// Where the key is written.
    pub place: Place,
    /// Its value.
    pub value: Config,
}

impl Config {
    /// A node written at `place`.
    pub fn new(kind: ConfigKind, place: Place) -> Self {
        Self(Arc::new((kind, place)))
    }

    /// Configuration made in code, with every part at `place`.
    pub fn from_value(value: Value, place: &Place) -> Self {
        let convert = |value| Self::from_value(value, place);
        let entry = |(key, value)| ConfigEntry { key, place: place.clone(), value: convert(value) };
        let kind = match value {
            Value::List(items) => ConfigKind::List(items.into_iter().map(convert).collect()),
            Value::Map(map) => ConfigKind::Map(map.into_iter().map(entry).collect()),
            scalar => ConfigKind::Scalar(scalar),
        };
        Self::new(kind, place.clone())
    }

    /// What it holds.
    pub fn kind(&self) -> &ConfigKind {
        &self.0.0
    }

    /// Where it is written.
    pub fn place(&self) -> &Place {
        &self.0.1
    }

    /// Whether it is null.
    pub fn is_null(&self) -> bool {
        matches!(self.kind(), ConfigKind::Scalar(Value::Null))
    }

    /// The text, if it is text.
    pub fn as_str(&self) -> Option<&str> {
        match self.kind() {
            ConfigKind::Scalar(value) => value.as_str(),
            _ => None,
        }
    }

    /// The entries of a map; none for anything else.
    pub fn entries(&self) -> &[ConfigEntry] {
        match self.kind() {
            ConfigKind::Map(entries) => entries,
            _ => &[],
        }
    }

    /// The items of a list or the values of a map; none for a scalar.
    pub fn items(&self) -> impl Iterator<Item = &Self> {
        let listed = match self.kind() {
            ConfigKind::List(items) => items.as_slice(),
            _ => &[],
        };
        listed.iter().chain(self.entries().iter().map(|entry| &entry.value))
    }

    /// The value under `key`, unless it is absent or null.
    pub fn get(&self, key: &str) -> Option<&Self> {
        let entry = self.entries().iter().find(|entry| entry.key == key)?;
        (!entry.value.is_null()).then_some(&entry.value)
    }

    /// Where the value under `key` is written, else where this node is.
    pub fn place_of(&self, key: &str) -> &Place {
        self.get(key).unwrap_or(self).place()
    }

    /// The plain data, without places.
    pub fn to_value(&self) -> Value {
        match self.kind() {
            ConfigKind::Scalar(value) => value.clone(),
            ConfigKind::List(items) => Value::List(items.iter().map(Self::to_value).collect()),
            ConfigKind::Map(entries) => {
                let pair = |entry: &ConfigEntry| (entry.key.clone(), entry.value.to_value());
                entries.iter().map(pair).collect::<Map>().into()
            }
        }
    }
}

/// The known name that `wrong` most likely meant, if any is near enough.
pub fn nearest<'a>(wrong: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let wrong = wrong.to_lowercase();
    let scored = known.into_iter().map(|name| (strsim::jaro(&wrong, &name.to_lowercase()), name));
    let (score, name) = scored.max_by(|a, b| a.0.total_cmp(&b.0))?;
    (score > 0.75).then_some(name)
}
