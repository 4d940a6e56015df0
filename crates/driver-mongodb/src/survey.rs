//! Finds the columns of documents.

use indexmap::IndexMap;
use mig_core::{Error, Result, Text};
use mig_sql::TableColumn;
use mongodb::bson::RawDocument;

use crate::kind::Kinds;

/// More than any SQL table takes. Beyond it, the field names are data.
const MOST_FIELDS: usize = 4096;

/// Something for each field name, in the order first met.
#[derive(Clone, Default)]
pub(crate) struct Fields<T>(pub IndexMap<Text, T, foldhash::fast::RandomState>);

impl<T> Fields<T> {
    /// Documents mostly list their fields in one order, so the one at `expected` is tried first.
    #[inline]
    pub(crate) fn find(&self, name: &str, expected: usize) -> Option<usize> {
        match self.0.get_index(expected) {
            Some((known, _)) if known == name => Some(expected),
            _ => self.0.get_index_of(name),
        }
    }
}

/// The kinds of value in each field.
pub(crate) type Survey = Fields<Kinds>;

impl Survey {
    /// What cannot be read is passed over here, and fails its row when that is read.
    pub(crate) fn note(&mut self, document: &RawDocument) -> Result<()> {
        let mut expected = 0;
        for element in document.iter_elements().map_while(Result::ok) {
            let name = element.key().as_str();
            let index = self.find(name, expected);
            let index = index.unwrap_or_else(|| self.0.insert_full(name.into(), Kinds::ABSENT).0);
            self.0[index] = self.0[index].and(element.value().map(Kinds::of).unwrap_or_default());
            expected = index + 1;
        }
        if self.0.len() > MOST_FIELDS {
            return Err(Error::config(format!(
                "the documents have more than {MOST_FIELDS} different fields"
            ))
            .with_hint("pick some with --query and a $project stage"));
        }
        Ok(())
    }

    /// With no documents, there is just an `_id`.
    pub(crate) fn columns(&self) -> Vec<TableColumn> {
        if self.0.is_empty() {
            return vec![Kinds::OBJECT_ID.and(Kinds::ABSENT).column("_id")];
        }
        self.0.iter().map(|(name, kinds)| kinds.column(name)).collect()
    }
}
