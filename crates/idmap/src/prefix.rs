//! Where a Drupal site's tables are within a database.

use mig_core::{Error, Result, Text};
use mig_sql::{Connection, Database};

/// The database that holds the id maps, and how the names of their tables begin.
#[derive(Clone)]
pub struct MapHome {
    /// The database.
    pub database: Database,
    /// The table prefix of the Drupal site that it holds; usually empty.
    pub prefix: Text,
}

/// The table prefix of the Drupal site in a database, if there is one. Of several, one must be `given`.
pub fn site_prefix(db: &mut dyn Connection, given: Option<&str>) -> Result<Option<Text>> {
    let tables = db.list()?.tables;
    let names: Vec<_> =
        tables.iter().filter(|it| it.schema.is_none()).map(|it| it.name.as_str()).collect();
    let prefixes = names.iter().filter_map(|name| name.strip_suffix("key_value"));
    let mut sites = Vec::new();
    for prefix in prefixes.filter(|it| names.contains(&format!("{it}config").as_str())) {
        // Other programs have tables of these names too.
        let config = db.columns_of(&format!("{prefix}config").as_str().into())?;
        if config.is_some_and(|it| it.column("collection").and(it.column("data")).is_some()) {
            sites.push(prefix);
        }
    }
    let listed = || sites.iter().map(|it| format!("'{it}'")).collect::<Vec<_>>().join(", ");
    match (given, sites.as_slice()) {
        (None, []) => Ok(None),
        (None, [only]) => Ok(Some((*only).into())),
        (None, _) => Err(Error::config(format!(
            "the database holds several Drupal sites, with the table prefixes {}",
            listed()
        ))
        .with_hint("choose one with --db-prefix")),
        (Some(prefix), _) if sites.contains(&prefix) => Ok(Some(prefix.into())),
        (Some(prefix), _) => Err(Error::config(format!(
            "the database holds no Drupal site with the table prefix '{prefix}'"
        ))),
    }
}
