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
    let counted = key.columns[0]
        .identity
        .then(|| unchecked(db, |db| placeholders(db, &insert, count, above)));
    let (first, step) = match counted.transpose()?.flatten().filter(|&first| first > above) {
        Some(first) => {
            (Some(first), db.link.value("SELECT @@auto_increment_increment", &[])?.as_int())
        }
        None => {
            let highest =
                db.link.value(&format!("SELECT max({column}) FROM {table} FOR UPDATE"), &[])?;
            let counter =
                catalog::fact(db, &key.name, "auto_increment")?.filter(|_| key.columns[0].identity);
            let next = highest.as_int().unwrap_or(0).max(above).checked_add(1);
            (next.map(|next| next.max(counter.and_then(|it| it.as_int()).unwrap_or(1))), None)
        }
    };
    let ids = (0..count as i64).map(|index| first?.checked_add(index * step.unwrap_or(1)));
    ids.collect::<Option<_>>()
        .ok_or_else(|| Error::fatal(format!("`{}` has run out of ids", key.name)))
}

/// Runs `work` with as few constraints as the server allows, and undoes it.
fn unchecked<T>(
    db: &mut MySqlConnection,
    work: impl FnOnce(&mut MySqlConnection) -> Result<T>,
) -> Result<T> {
    let checks = |on: u8| match db.flavor {
        Flavor::MariaDb => format!(", check_constraint_checks = {on}"),
        Flavor::MySql => String::new(),
    };
    let (off, on) = (checks(0), checks(1));
    db.link.run(&format!(
        "SAVEPOINT mig_ids; SET @mig_keys = @@foreign_key_checks, foreign_key_checks = 0{off}"
    ))?;
    let done = work(db);
    let undo = format!(
        "SET foreign_key_checks = @mig_keys{on}; ROLLBACK TO mig_ids; RELEASE SAVEPOINT mig_ids"
    );
    let undone = db.link.run(&undo);
    done.and_then(|done| undone.map(|()| done))
}

/// The first of the ids that one statement of `count` rows takes, all of which it takes at once.
fn placeholders(
    db: &mut MySqlConnection,
    insert: &str,
    count: usize,
    above: i64,
) -> Result<Option<i64>> {
    if above > 0 {
        db.link.run(&format!("{insert} ({above}); ROLLBACK TO mig_ids"))?;
    }
    // A placeholder costs a sixth of what a whole node does. Taken in strides, the ids between are ours too.
    let strides =
        count >= MANY && db.link.value("SELECT @@auto_increment_increment", &[])? == 1.into();
    let rows = if strides { (count - 1).div_ceil(STRIDE) + 1 } else { count };
    let stride = |step: usize| format!("SET auto_increment_increment = {step}");
    strides.then(|| db.link.run(&stride(STRIDE))).transpose()?;
    let inserted = db.link.run(&format!("{insert} {}", vec!["(NULL)"; rows].join(",")));
    let first = db.link.status().last_insert_id().and_then(|id| id.try_into().ok());
    strides.then(|| db.link.run(&stride(1))).transpose()?;
    inserted.map(|()| first)
}
