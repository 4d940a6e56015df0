//! What the server says of its collections.

use futures_util::TryStreamExt;
use mig_core::Result;
use mongodb::Database;
use mongodb::bson::{Bson, Document, doc};
use serde::Deserialize;

use crate::server::call;

/// A collection or view.
#[derive(Deserialize)]
pub(crate) struct Collection {
    pub name: String,
    /// `collection`, `view` or `timeseries`.
    #[serde(rename = "type")]
    pub kind: String,
    /// What the `create` command was given.
    #[serde(default)]
    pub options: Document,
    #[serde(default)]
    info: Document,
}

impl Collection {
    pub(crate) fn list(db: &Database, filter: Document) -> Result<Vec<Self>> {
        call(async {
            let command = doc! { "listCollections": 1, "filter": filter };
            db.run_cursor_command(command).await?.with_type().try_collect().await
        })
    }

    pub(crate) fn find(db: &Database, name: &str) -> Result<Option<Self>> {
        Ok(Self::list(db, doc! { "name": name })?.pop())
    }

    /// What tells it from a later collection of the same name. It survives a rename.
    pub(crate) fn uuid(&self) -> Bson {
        self.info.get("uuid").cloned().unwrap_or(Bson::Null)
    }

    /// Whether it is an ordinary collection, in which each `_id` comes once.
    pub(crate) fn is_plain(&self) -> bool {
        self.kind == "collection"
    }
}
