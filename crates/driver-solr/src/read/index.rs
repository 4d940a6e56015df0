//! What a core says of its own index.

use std::collections::BTreeMap;

use mig_core::{Error, Result};
use serde::Deserialize;
use serde::de::IgnoredAny;

use crate::Location;

/// The index that a core's searches see.
#[derive(Debug, Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Index {
    /// Its documents, children included.
    pub num_docs: u64,
    /// The same, with those that were deleted but still take room.
    pub max_doc: u64,
    /// Changes whenever searches see something new.
    pub version: u64,
    /// Whether searches see everything that was written.
    pub current: bool,
    /// Its path and the address of its lock, which tell it from any other under any URL.
    pub directory: String,
    /// The fields that any of those documents has.
    #[serde(skip)]
    pub fields: Vec<String>,
}

#[derive(Deserialize)]
struct Luke {
    index: Index,
    #[serde(default)]
    fields: BTreeMap<String, IgnoredAny>,
}

impl Index {
    /// Asks a core.
    pub fn of(core: &Location) -> Result<Self> {
        let brief = [("numTerms", "0"), ("includeIndexFieldFlags", "false"), ("distrib", "false")];
        let answer = core.ask("admin/luke").params(brief).param("json.nl", "map").json()?;
        let odd = |error| Error::fatal(format!("{core}/admin/luke: {error}"));
        let Luke { index, fields } = Luke::deserialize(answer).map_err(odd)?;
        Ok(Self { fields: fields.into_keys().collect(), ..index })
    }
}
