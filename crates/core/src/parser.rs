//! From a stream of bytes to rows.

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::{Emitter, Fetched, Fetcher, PluginKind, Request, Result, Schema, Text, Value};

/// Finds the items in a document, and the fields in each item.
pub trait Parser: Send + Sync {
    /// The columns of every row.
    fn schema(&self) -> Schema;

    /// Whether it can answer [`Page::probes`].
    fn can_probe(&self) -> bool {
        false
    }

    /// Gives each item to `out` in flat memory, and returns what each probe found.
    ///
    /// `Ok` promises that the document was whole and well formed.
    fn parse(&self, page: Page<'_>, out: &mut Emitter<'_>) -> Result<Vec<Probed>>;
}

impl PluginKind for dyn Parser {
    const NAME: &str = "data parser";
}

/// One document for a [`Parser`].
pub struct Page<'a> {
    /// The document.
    pub fetched: Fetched,
    /// Selectors of the values that tell where the next page is.
    pub probes: &'a [String],
    /// What the document answers.
    pub request: &'a Request,
    /// What fetched it, for a document that names others.
    pub fetcher: &'a dyn Fetcher,
}

/// What a selector found beside the items.
#[derive(Debug, Clone, PartialEq)]
pub enum Probed {
    /// A value, which is null if nothing was found.
    Value(Value),
    /// A list or map that holds the items. It is not kept, as it may be of any size.
    Members(u64),
}

/// One entry of the `fields` option of the `url` source.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
pub struct FieldSelector {
    /// The name that the pipeline reads it by.
    pub name: Text,
    /// A description, shown by `fields-source`.
    pub label: Option<Text>,
    /// Where the value is within an item. Without it the field stays unset.
    pub selector: Option<String>,
}

/// The `fields` option as a parser needs it: the selector of each name. The last of a name wins.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(from = "Vec<FieldSelector>")]
pub struct Selectors(pub IndexMap<Text, String>);

impl Selectors {
    /// A column for each field.
    pub fn schema(&self) -> Schema {
        Schema::untyped(self.0.keys().cloned())
    }
}

impl From<Vec<FieldSelector>> for Selectors {
    fn from(fields: Vec<FieldSelector>) -> Self {
        Self(fields.into_iter().filter_map(|field| Some((field.name, field.selector?))).collect())
    }
}
