//! What the new site has already.

use std::collections::BTreeMap;

use mig_core::{Error, Map, Result, Text};
use mig_php::{array, to_int};
use mig_source_drupal7::{Query, unpack};
use mig_sql::Connection;

use crate::draft::Draft;
use crate::tree::Tree;

/// The content that keeps its ids: its table in both sites, its id, and the last id to ignore.
const KEPT_IDS: [(&str, &str, i64); 6] = [
    ("node", "nid", 0),
    ("node_revision", "vid", 0),
    ("taxonomy_term_data", "tid", 0),
    ("comment", "cid", 0),
    ("file_managed", "fid", 0),
    ("users", "uid", 1),
];

/// The site that the content goes into. By default, it has no configuration and no content.
#[derive(Debug, Default)]
pub struct NewSite {
    pub(crate) config: BTreeMap<Text, Map>,
    /// The lowest id in each table of [`KEPT_IDS`] that has any.
    lowest_ids: BTreeMap<&'static str, i64>,
}

impl NewSite {
    /// Reads the Drupal site whose tables have this prefix.
    pub fn read(db: &mut dyn Connection, prefix: &str) -> Result<Self> {
        let (mut site, dialect) = (Self::default(), db.dialect());
        let quoted = |name: &str| dialect.quote(&format!("{prefix}{name}"));
        let sql = format!("SELECT name, data FROM {} WHERE collection = ''", quoted("config"));
        db.query(&sql, &[], &mut |row| {
            site.config.insert(row[0].to_string().into(), array::into_map(unpack(&row[1])));
            Ok(())
        })?;
        for (table, id, ignored) in KEPT_IDS {
            if db.describe(&format!("{prefix}{table}").as_str().into())?.is_some() {
                let sql = format!("SELECT min({id}) FROM {} WHERE {id} > {ignored}", quoted(table));
                let lowest = Some(db.value(&sql, &[])?).filter(|it| !it.is_null());
                site.lowest_ids.extend(lowest.map(|it| (table, to_int(&it))));
            }
        }
        Ok(site)
    }

    pub(crate) fn default_language(&self) -> Text {
        self.config.get("system.site").map_or("en".into(), |it| it.text("default_langcode"))
    }

    pub(crate) fn has_module(&self, name: &str) -> bool {
        let modules = self.config.get("core.extension").map(|it| it.at("module"));
        modules.is_some_and(|modules| modules.child(name).is_some())
    }
}

impl Draft {
    /// The old content would be written over what has the same ids in the new site.
    pub(crate) fn refuse_taken_ids(&mut self) -> Result<()> {
        for (table, id, _) in KEPT_IDS {
            let Some(lowest) = self.new.lowest_ids.get(table).copied() else { continue };
            let clashing = Query::new(table, "t").filter(&format!("t.{id} >= {lowest}"));
            if self.old.has_table(table) && self.old.count(&clashing)? > 0 {
                return Err(Error::config(format!(
                    "the old content keeps its ids, but the new site's `{table}` already has the {id} {lowest}"
                ))
                .with_hint("use a site without content, or roll back an earlier import"));
            }
        }
        Ok(())
    }
}
