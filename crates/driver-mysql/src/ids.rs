//! Reserves ids in a table that others may be writing to.

use mig_core::{Error, Result};
use mig_sql::{Connection, Table};

use crate::connection::MySqlConnection;

/// Inserts placeholders and takes them back, which leaves the table's counter past their ids.
/// `max(id) + 1` would collide with another writer, so it is only for a table without a counter
/// or one whose checks refuse every placeholder.
pub(crate) fn reserve(
    db: &mut MySqlConnection,
    key: &Table,
    count: usize,
    above: i64,
) -> Result<Vec<i64>> {
    let (table, column) = (db.dialect().table(&key.name), db.dialect().list(key.names()));
    let mut counted = None;
    if key.columns[0].identity {
        db.link.run(
            "SAVEPOINT mig_ids; SET @mig_checks = @@foreign_key_checks, foreign_key_checks = 0",
        )?;
        let inserted = placeholders(
            db,
            &format!("INSERT IGNORE INTO {table} ({column}) VALUES"),
            count,
            above,
        );
        let restored = db.link.run(
            "SET foreign_key_checks = @mig_checks; ROLLBACK TO mig_ids; RELEASE SAVEPOINT mig_ids",
        );
        counted = inserted.and_then(|first| restored.map(|()| first))?;
    }
    let (first, step) = match counted.filter(|&first| first > above) {
        Some(first) => {
            (Some(first), db.link.value("SELECT @@auto_increment_increment", &[])?.as_int())
        }
        None => {
            let highest =
                db.link.value(&format!("SELECT max({column}) FROM {table} FOR UPDATE"), &[])?;
            (highest.as_int().unwrap_or(0).max(above).checked_add(1), None)
        }
    };
    let ids = (0..count as i64).map(|index| first?.checked_add(index * step.unwrap_or(1)));
    ids.collect::<Option<_>>()
        .ok_or_else(|| Error::fatal(format!("`{}` has run out of ids", key.name)))
}

/// The first of the ids that one statement of `count` rows takes, all of which it takes at once.
fn placeholders(
    db: &mut MySqlConnection,
    insert: &str,
    count: usize,
    above: i64,
) -> Result<Option<i64>> {
    if above > 0 {
        db.link.run(&format!("{insert} ({above})"))?;
    }
    db.link.run(&format!("{insert} {}", vec!["(NULL)"; count].join(",")))?;
    Ok(db.link.status().last_insert_id().and_then(|id| id.try_into().ok()))
}
