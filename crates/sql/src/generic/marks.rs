//! The table `mig_mark`: how far each table was brought up to date.

use std::sync::OnceLock;

use mig_core::{Result, Type};

use super::checkpoint::guarded;
use crate::{Connection, Table, TableColumn};

pub(super) const TABLE: &str = "mig_mark";

/// Set once the table is known to be there. No run drops it.
#[derive(Default)]
pub(super) struct Marks(OnceLock<()>);

impl Marks {
    pub(super) fn get(&self, db: &mut dyn Connection, name: &str) -> Result<Option<String>> {
        if self.0.get().is_none() && db.place(&TABLE.into())?.is_none() {
            return Ok(None);
        }
        self.0.get_or_init(|| ());
        let sql = format!("SELECT mark FROM {TABLE} WHERE name = {}", db.dialect().placeholder(1));
        Ok(db.rows(&sql, &[name.into()])?.first().map(|row| row[0].to_string()))
    }

    pub(super) fn set(&self, db: &mut dyn Connection, name: &str, text: &str) -> Result<()> {
        if self.0.get().is_none() {
            let columns = vec![
                TableColumn::new("name", Type::Text(Some(32))).required(),
                TableColumn::new("mark", Type::Text(None)).required(),
            ];
            let wanted = Table::new(TABLE, columns).with_primary_key(["name"]);
            guarded(db, |db| db.ensure_table(&wanted))?;
            self.0.get_or_init(|| ());
        }
        let ([first, second], row) =
            ([1, 2].map(|at| db.dialect().placeholder(at)), [text.into(), name.into()]);
        let update = format!("UPDATE {TABLE} SET mark = {first} WHERE name = {second}");
        if db.execute(&update, &row)? == 0 {
            let insert = format!("INSERT INTO {TABLE} (mark, name) VALUES ({first}, {second})");
            db.execute(&insert, &row)?;
        }
        Ok(())
    }
}
