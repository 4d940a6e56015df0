//! Looks at a few rows of a migration: their messages, their map entries, and their way through
//! the pipeline.

use std::sync::mpsc;

use mig_core::{Error, Result};
use mig_idmap::{IdMap, MapRow, Message, MessageFilter};
use mig_migrate::{PreviewOptions, PreviewRow, preview_plan};
use mig_sql::Connection;
use serde::Deserialize;

use crate::{IdList, Project};

/// A page of messages.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default)]
pub struct MessageQuery {
    /// Part of their text, or the source id of their row. Empty for all.
    pub search: String,
    /// The only level that is wanted, by Drupal's number.
    pub level: Option<u8>,
    /// The number of the last message on the page before.
    pub after: i64,
    /// How many at most.
    pub limit: u64,
}

fn one_id(id: &str) -> IdList {
    IdList { ids: vec![id.into()], delimiter: ":".into() }
}

impl Project {
    /// A page of a migration's messages, oldest first. A late page costs no more than the first.
    pub fn search_messages(&self, id: &str, query: &MessageQuery) -> Result<Vec<Message>> {
        self.with_map(id, |map, db| {
            let hashes = one_id(&query.search).hashes(map.source_columns().len());
            let or_row = hashes.unwrap_or_default().pop();
            let filter = MessageFilter { text: query.search.clone(), or_row, level: query.level };
            map.find_messages(db, &filter, query.after, query.limit)
        })
    }

    /// The map rows that have `row` as their source id or their destination id.
    pub fn look_up(&self, id: &str, row: &str) -> Result<Vec<MapRow>> {
        self.with_map(id, |map, db| map.find_rows(db, row))
    }

    fn with_map<T>(
        &self,
        id: &str,
        read: impl FnOnce(&IdMap, &mut dyn Connection) -> Result<Vec<T>>,
    ) -> Result<Vec<T>> {
        let id = &self.definition(id)?.id;
        let Some(mut db) = self.database.connect_if_exists()? else { return Ok(Vec::new()) };
        IdMap::open(&mut *db, &self.prefix, id)?.map_or(Ok(Vec::new()), |map| read(&map, &mut *db))
    }

    /// Previews the row with the source id `row`, or else the first `limit`, with the value after
    /// each step.
    pub fn trace(
        &self,
        id: &str,
        row: Option<&str>,
        limit: u64,
    ) -> Result<Vec<PreviewRow>, Vec<Error>> {
        let migration = self.runnable(self.definition(id).map_err(|error| vec![error])?)?;
        let (sender, rows) = mpsc::channel();
        let run = || {
            let only =
                row.map(|row| one_id(row).hashes(migration.source.key().len())).transpose()?;
            let limit = Some(if only.is_some() { 1 } else { limit });
            let options = PreviewOptions { limit, only, traces: true };
            let show = Box::new(move |row| sender.send(row).map_err(|_| Error::stopped()));
            let plan = preview_plan(
                migration,
                self.library.clone(),
                self.maps(),
                options,
                self.warn(),
                show,
            );
            self.engine.run(plan)?.error.map_or(Ok(()), Err)
        };
        run().map(|()| rows.try_iter().collect()).map_err(|error| vec![error])
    }
}
