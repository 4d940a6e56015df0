//! Reserves ids in a table that others may be writing to.

use mig_core::{Error, Result};
use mig_sql::{Connection, Table};

use crate::catalog;
use crate::connection::MySqlConnection;
use crate::dialect::Flavor;

/// From this many ids on they are taken in strides, which leaves a gap of up to two strides after them.
const MANY: usize = 1024;
const STRIDE: usize = 16;

/// Inserts placeholders and takes them back, which leaves the table's counter past their ids.
/// Counting on from the highest id can collide with another writer, so that is only for a table
/// without a counter, or one whose checks refuse every placeholder.
pub(crate) fn reserve(
    db: &mut MySqlConnection,
    key: &Table,
    count: usize,
    above: i64,
) -> Result<Vec<i64>> {
    let (table, column) = (db.dialect().table(&key.name), db.dialect().list(key.names()));
    let insert = format!("INSERT IGNORE INTO {table} ({column}) VALUES");
    let counted = key.columns[0].identity.then(|| placeholders(db, &insert, count, above));
    let (first, step) = match counted.transpose()?.flatten().filter(|&first| first > above) {
        Some(first) => (Some(first), db.id_step),
        None => {
            let highest =
                db.link.value(&format!("SELECT max({column}) FROM {table} FOR UPDATE"), &[])?;
            let counter =
                catalog::fact(db, &key.name, "auto_increment")?.filter(|_| key.columns[0].identity);
            let next = highest.as_int().unwrap_or(0).max(above).checked_add(1);
            (next.map(|next| next.max(counter.and_then(|it| it.as_int()).unwrap_or(1))), 1)
        }
    };
    let ids = (0..count as i64).map(|index| first?.checked_add(index * step));
    ids.collect::<Option<_>>()
        .ok_or_else(|| Error::fatal(format!("`{}` has run out of ids", key.name)))
}

/// The first of the ids that one statement of `count` rows takes, all of which it takes at once.
/// It runs with as few constraints as the server allows, and is undone.
fn placeholders(
    db: &mut MySqlConnection,
    insert: &str,
    count: usize,
    above: i64,
) -> Result<Option<i64>> {
    let (mut set, mut reset) = (
        "@mig_keys = @@foreign_key_checks, foreign_key_checks = 0".to_owned(),
        "foreign_key_checks = @mig_keys".to_owned(),
    );
    if db.flavor == Flavor::MariaDb {
        set += ", check_constraint_checks = 0";
        reset += ", check_constraint_checks = 1";
    }
    if above > 0 {
        set += &format!("; {insert} ({above}); ROLLBACK TO mig_ids");
    }
    let mut rows = count;
    // A placeholder costs a sixth of what a whole node does. Taken in strides, the ids between are ours too.
    if count >= MANY && db.id_step == 1 {
        rows = (count - 1).div_ceil(STRIDE) + 1;
        set += &format!("; SET auto_increment_increment = {STRIDE}");
        reset += ", auto_increment_increment = 1";
    }
    let rows = vec!["(NULL)"; rows].join(",");
    let inserted = db.link.run(&format!("SAVEPOINT mig_ids; SET {set}; {insert} {rows}"));
    let first = db.link.status().last_insert_id().and_then(|id| id.try_into().ok());
    let undone =
        db.link.run(&format!("SET {reset}; ROLLBACK TO mig_ids; RELEASE SAVEPOINT mig_ids"));
    inserted.and(undone).map(|()| first)
}
