//! Commands that only look: preview, verify, messages and source fields.

use mig_core::{Error, Field, Result};
use mig_engine::Report;
use mig_idmap::{IdMap, Message};
use mig_migrate::{Discrepancy, PreviewOptions, PreviewRow, preview_plan, verify_plan};

use crate::{IdList, Project};

impl Project {
    /// Processes the first `limit` rows, or all, and hands each to `show`. It writes nothing.
    pub fn preview(
        &self,
        id: &str,
        limit: Option<u64>,
        show: impl FnMut(PreviewRow) -> Result<()> + Send + 'static,
    ) -> Result<Report, Vec<Error>> {
        let migration = self.runnable(self.definition(id).map_err(|error| vec![error])?)?;
        let (others, maps) = (self.library.clone(), self.maps());
        let options = PreviewOptions { limit, ..PreviewOptions::default() };
        let plan = preview_plan(migration, others, maps, options, self.warn(), Box::new(show));
        self.engine.run(plan).map_err(|error| vec![error])
    }

    /// Compares a migration's source, id map and destination, and hands `show` each row that is
    /// not as an import would leave it. It writes nothing.
    pub fn verify(
        &self,
        id: &str,
        show: impl FnMut(Discrepancy) -> Result<()> + Send + 'static,
    ) -> Result<Report, Vec<Error>> {
        let migration = self.runnable(self.definition(id).map_err(|error| vec![error])?)?;
        let plan = verify_plan(migration, self.maps(), self.warn(), Box::new(show));
        self.engine.run(plan).map_err(|error| vec![error])
    }

    /// Streams a migration's messages, oldest first.
    pub fn messages(
        &self,
        id: &str,
        idlist: Option<&IdList>,
        mut each: impl FnMut(Message) -> Result<()>,
    ) -> Result<()> {
        let id = &self.definition(id)?.id;
        let Some(mut db) = self.database.connect_if_exists()? else { return Ok(()) };
        let Some(map) = IdMap::open(&mut *db, &self.prefix, id)? else { return Ok(()) };
        let only = idlist.map(|list| list.hashes(map.source_columns().len())).transpose()?;
        map.each_message(&mut *db, |message| match (&only, message.hash) {
            (Some(only), hash) if hash.is_none_or(|hash| only.binary_search(&hash).is_err()) => {
                Ok(())
            }
            _ => each(message),
        })
    }

    /// The fields of a migration's source.
    pub fn source_fields(&self, id: &str) -> Result<Vec<Field>> {
        self.lowered(self.definition(id)?).source.clone()?.fields()
    }
}
