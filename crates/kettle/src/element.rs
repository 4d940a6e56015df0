//! The tree that a Kettle file is.

use std::ops::Range;

use serde::{Deserialize, Serialize};

/// A tag with its text or its children. Names match ignoring case, as in Kettle.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Element {
    /// The tag. What is not one has a name that starts with `#`, such as `#comment`.
    pub name: String,
    /// Its attributes, in order.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub attributes: Vec<(String, String)>,
    /// Its text, if it has no children.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub text: String,
    /// Its children, in order.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub children: Vec<Self>,
    /// Where its start tag stands in the file.
    #[serde(skip)]
    pub span: Range<usize>,
}

/// Where an element stands does not count.
impl PartialEq for Element {
    fn eq(&self, other: &Self) -> bool {
        (&self.name, &self.attributes, &self.text, &self.children)
            == (&other.name, &other.attributes, &other.text, &other.children)
    }
}

impl Element {
    /// Its children of this name.
    pub fn named<'a>(&'a self, name: &str) -> impl Iterator<Item = &'a Self> {
        self.children.iter().filter(move |child| child.name.eq_ignore_ascii_case(name))
    }

    /// The first element at a path such as `file/name`. The empty path is the element itself.
    pub fn find(&self, path: &str) -> Option<&Self> {
        let mut names = path.split('/').filter(|name| !name.is_empty());
        names.try_fold(self, |parent, name| parent.named(name).next())
    }

    /// Every element with the last name of a path, under the first with the others.
    pub fn all<'a>(&'a self, path: &str) -> impl Iterator<Item = &'a Self> {
        let (parent, name) = path.rsplit_once('/').unwrap_or(("", path));
        self.find(parent).into_iter().flat_map(move |parent| parent.named(name))
    }

    /// The text at a path. Absent and empty are alike.
    pub fn text_at(&self, path: &str) -> &str {
        self.find(path).map_or("", |found| &found.text)
    }
}
