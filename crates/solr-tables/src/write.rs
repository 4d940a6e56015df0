//! Rows as documents.

use std::collections::BTreeSet;
use std::sync::Arc;

use itertools::Itertools;
use mig_core::{Error, Result, Text, Value};
use mig_driver_solr::{Addressed, Changes, Kind, Shaped, Shaper, Target, is_internal, json};

use crate::CHILDREN;

/// Whether a column needs a field that the target does not have.
pub(crate) fn is_lacking(target: &Target, name: &str) -> bool {
    name != CHILDREN && name != mig_driver_solr::ROUTE && !is_internal(name) && target.lacks(name)
}

/// Makes documents of rows that have the same columns.
pub(crate) struct Composer {
    pub target: Arc<Target>,
    shaper: Shaper,
    /// Each column's name, the same as JSON, and its field's kind.
    columns: Vec<(Text, String, Kind)>,
}

impl Composer {
    pub fn new(target: Arc<Target>, names: impl IntoIterator<Item = Text>) -> Self {
        let column = |name: Text| {
            let kind = target.schema.field(&name).map_or(Kind::Other, |field| field.kind);
            (name.clone(), json::string(&name), kind)
        };
        let columns = names.into_iter().map(column).collect();
        Self { shaper: target.shaper(Changes::default()), columns, target }
    }

    /// A null stays in the document, so that an update can empty its field.
    pub fn compose(&mut self, values: impl IntoIterator<Item = Value>) -> Result<Shaped> {
        let mut document = String::from("{");
        for ((name, quoted, kind), value) in self.columns.iter().zip(values) {
            let written = match value {
                Value::Null if name == CHILDREN => continue,
                children if name == CHILDREN => {
                    let mut children = children;
                    mig_core::Type::Json.fit(&mut children)?;
                    let children = children.to_string();
                    json::members(children.trim())
                        .for_each(|(label, it)| json::push_member(&mut document, label, it));
                    continue;
                }
                Value::List(items) if *kind != Kind::Vector => {
                    let items: Result<Vec<_>> =
                        items.into_iter().map(|item| kind.write(item)).collect();
                    items.map(|items| format!("[{}]", items.join(",")))
                }
                one => kind.write(one),
            };
            let written = written.map_err(|error| error.context(format_args!("`{name}`")))?;
            json::push_member(&mut document, quoted, &written);
        }
        self.shaper.shape(&(document + "}"))
    }
}

pub(crate) fn key(document: &Shaped) -> &str {
    document.key.as_deref().expect("a document without a key is refused")
}

/// Adds documents. Those whose keys are in `merged` keep the fields that they do not name.
pub(crate) fn send(
    target: &Target,
    documents: &mut [Shaped],
    merged: &BTreeSet<String>,
) -> Result<()> {
    for shaped in documents.iter_mut().filter(|it| merged.contains(key(it))) {
        let mut update = String::from("{");
        for (name, value) in json::members(&shaped.document) {
            let is_key = json::text(name) == target.key;
            json::push_member(
                &mut update,
                name,
                &if is_key { value.into() } else { format!("{{\"set\":{value}}}") },
            );
        }
        shaped.document = update + "}";
    }
    // With nothing to set, Solr would take an update for a whole document.
    let has_news =
        |it: &&Shaped| !merged.contains(key(it)) || json::members(&it.document).count() > 1;
    let address = |it| {
        Ok::<_, Error>(Addressed {
            shard: target.shard_for(it)?,
            document: &it.document,
            key: key(it),
        })
    };
    let addressed: Vec<_> = documents.iter().filter(has_news).map(address).try_collect()?;
    target.add(&addressed)
}
