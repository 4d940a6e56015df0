//! The source `solr`.

use mig_core::{Build, Column, IdFields, Reader, Result, Source, Type};
use mig_driver_solr::{Access, Extract, Location, Selection};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::read::{Rows, describe};

/// Reads the documents of a Solr collection. Each field that can be read back is a property.
///
/// ```yaml
/// source:
///   plugin: solr
///   url: http://localhost:8983/solr/books
///   query: 'year_i:[2000 TO *]'
/// ```
#[derive(Deserialize, JsonSchema)]
pub(crate) struct Options {
    /// The collection, as `http://HOST:8983/solr/NAME`.
    url: String,
    /// Queries that a document must all match.
    #[serde(default)]
    query: Vec<String>,
    /// The fields that identify a document. By default, the text in `id`.
    ids: Option<IdFields>,
}

struct SolrSource {
    location: Location,
    selection: Selection,
    key: Vec<Column>,
}

/// The collection that the option `url` names.
pub(crate) fn location(url: &str, build: &Build<'_>) -> Result<Location> {
    Location::parse(url, Access::default())
        .map_err(|error| error.at(build.config().place_of("url")))
}

pub(crate) fn build(
    Options { url, query, ids }: Options,
    build: &mut Build<'_>,
) -> Result<Box<dyn Source>> {
    let key =
        ids.map_or_else(|| vec![Column::new("id", Type::Text(Some(255))).required()], |ids| ids.0);
    let selection = Selection { filters: query, ..Selection::default() };
    Ok(Box::new(SolrSource { location: location(&url, build)?, selection, key }))
}

impl Source for SolrSource {
    fn key(&self) -> Vec<Column> {
        self.key.clone()
    }

    fn open(&self) -> Result<Box<dyn Reader>> {
        let extracts = Extract::open_all(&self.location, &self.selection)?;
        let schema = describe(&extracts).schema().into();
        Ok(Box::new(Rows::new(extracts, schema)))
    }

    fn count(&self) -> Result<u64> {
        Extract::open_all(&self.location, &self.selection)?.iter().map(|it| it.count(&[])).sum()
    }
}
