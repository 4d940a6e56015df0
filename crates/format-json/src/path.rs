use mig_core::{Text, Value};

use crate::Key;

/// The keys and indexes that lead to a value, written as `a/b/0`. The default is the whole value.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Path(pub(crate) Vec<Segment>);

/// A step that is a key in an object and, if it is a number, an index in a list.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Segment {
    name: Text,
    index: Option<u64>,
}

impl Path {
    /// Reads a path. Slashes at either end mean nothing, so `/` is the whole value.
    pub fn new(path: &str) -> Self {
        match path.trim_matches('/') {
            "" => Self::default(),
            path => Self::from_keys(path.split('/')),
        }
    }

    /// A path of keys that may themselves be empty or hold slashes.
    pub fn from_keys<'a>(keys: impl IntoIterator<Item = &'a str>) -> Self {
        let segment = |name: &str| {
            let index = name.parse().ok().filter(|index: &u64| index.to_string() == name);
            Segment { name: name.into(), index }
        };
        Self(keys.into_iter().map(segment).collect())
    }
}

impl Segment {
    #[inline]
    pub(crate) fn matches(&self, name: Option<&str>, index: u64) -> bool {
        name.map_or(self.index == Some(index), |name| self.name == name)
    }

    pub(crate) fn matches_key(&self, key: &Key) -> bool {
        match key {
            Key::Name(name) => self.matches(Some(name), 0),
            Key::Index(index) => self.matches(None, *index),
        }
    }

    pub(crate) fn within<'a>(&self, value: &'a Value) -> Option<&'a Value> {
        match value {
            Value::Map(map) => map.get(&self.name),
            Value::List(list) => list.get(usize::try_from(self.index?).ok()?),
            _ => None,
        }
    }
}
