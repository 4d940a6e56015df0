//! The UUID of each entity that was sent, in a table beside the id maps.
//!
//! A row is entered before its request, and gets its entity's id in the transaction that maps it.
//! So an entry without an id is one whose entity may exist although no map knows of it.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use mig_core::{Result, Text, Type, Value};
use mig_sql::{Connection, Index, Table, TableColumn};
use sha2::{Digest, Sha256};

use crate::resource::Handle;

pub(crate) struct Ledger {
    table: Text,
    exists: AtomicBool,
}

pub(crate) struct Entry {
    pub name: Text,
    pub handle: Handle,
    pub id: Option<Text>,
    /// Of the content that was uploaded.
    pub digest: Text,
}

/// A UUID that follows from `parts` alone.
pub(crate) fn name_of(parts: &[&str]) -> Text {
    let mut bytes =
        *Sha256::digest(parts.join("\0")).first_chunk::<16>().expect("a digest is longer");
    // Version 4, which is the only one that some modules take.
    (bytes[6], bytes[8]) = (bytes[6] & 0x0f | 0x40, bytes[8] & 0x3f | 0x80);
    Value::Uuid(bytes).to_string().into()
}

impl Ledger {
    pub(crate) fn new(prefix: &str) -> Self {
        Self { table: format!("{prefix}mig_site_entity").into(), exists: false.into() }
    }

    fn exists(&self, db: &mut dyn Connection) -> Result<bool> {
        let exists =
            self.exists.load(Relaxed) || db.describe(&self.table.as_str().into())?.is_some();
        self.exists.store(exists, Relaxed);
        Ok(exists)
    }

    pub(crate) fn ensure(&self, db: &mut dyn Connection) -> Result<()> {
        let column = |name, length| TableColumn::new(name, Type::Text(Some(length)));
        let names =
            [("name", 36), ("migration", 255), ("entity_type", 32), ("bundle", 32), ("uuid", 128)];
        let columns = names
            .map(|(name, length)| column(name, length).required())
            .into_iter()
            .chain([column("id", 128), column("digest", 64)]);
        let index = |name: &str| Index {
            name: format!("{}_{name}", self.table).into(),
            columns: vec![name.into()],
            unique: false,
        };
        let table = Table::new(&*self.table, columns.collect()).with_primary_key(["name"]);
        db.ensure_table(&Table { indexes: vec![index("id"), index("uuid")], ..table }).map(drop)
    }

    /// Runs `sql`, which has `{}` for the table and `?` for each value.
    fn run(&self, db: &mut dyn Connection, sql: &str, values: &[&str]) -> Result<Vec<Vec<Value>>> {
        if !self.exists(db)? {
            return Ok(Vec::new());
        }
        let dialect = db.dialect();
        let numbered = (1..=values.len()).fold(sql.replace('?', "\0"), |sql, at| {
            sql.replacen('\0', &dialect.placeholder(at), 1)
        });
        let (sql, values) = (
            numbered.replace("{}", &dialect.quote(&self.table)),
            Vec::from_iter(values.iter().map(|&it| it.into())),
        );
        if sql.starts_with("SELECT") {
            db.rows(&sql, &values)
        } else {
            db.execute(&sql, &values).map(|_| Vec::new())
        }
    }

    fn select(
        &self,
        db: &mut dyn Connection,
        condition: &str,
        values: &[&str],
    ) -> Result<Vec<Entry>> {
        let sql = format!(
            "SELECT name, entity_type, bundle, uuid, id, digest FROM {{}} WHERE {condition}"
        );
        let entry = |row: Vec<Value>| {
            let [name, entity_type, bundle, uuid, id, digest] =
                std::array::from_fn(|at| Text::from(row[at].to_string()));
            Entry {
                name,
                handle: Handle { entity_type, bundle, uuid },
                digest,
                id: Some(id).filter(|it| !it.is_empty()),
            }
        };
        Ok(self.run(db, &sql, values)?.into_iter().map(entry).collect())
    }

    pub(crate) fn named(&self, db: &mut dyn Connection, name: &str) -> Result<Option<Entry>> {
        Ok(self.select(db, "name = ?", &[name])?.pop())
    }

    pub(crate) fn with_id(
        &self,
        db: &mut dyn Connection,
        entity_type: &str,
        id: &str,
    ) -> Result<Option<Entry>> {
        Ok(self.select(db, "id = ? AND entity_type = ?", &[id, entity_type])?.pop())
    }

    pub(crate) fn with_uuid(&self, db: &mut dyn Connection, uuid: &str) -> Result<Option<Entry>> {
        Ok(self.select(db, "uuid = ?", &[uuid])?.pop())
    }

    pub(crate) fn unconfirmed(
        &self,
        db: &mut dyn Connection,
        migration: &str,
    ) -> Result<Vec<Entry>> {
        self.select(db, "id IS NULL AND migration = ?", &[migration])
    }

    pub(crate) fn announce(
        &self,
        db: &mut dyn Connection,
        migration: &str,
        name: &str,
        handle: &Handle,
    ) -> Result<()> {
        let sql =
            "INSERT INTO {} (name, migration, entity_type, bundle, uuid) VALUES (?, ?, ?, ?, ?)";
        self.run(db, sql, &[name, migration, &handle.entity_type, &handle.bundle, &handle.uuid])
            .map(drop)
    }

    pub(crate) fn confirm(
        &self,
        db: &mut dyn Connection,
        name: &str,
        handle: &Handle,
        id: &str,
        digest: &str,
    ) -> Result<()> {
        // A site that was restored from an older copy gives the same ids again.
        let stale = "DELETE FROM {} WHERE id = ? AND entity_type = ? AND uuid <> ? AND name <> ?";
        self.run(db, stale, &[id, &handle.entity_type, &handle.uuid, name])?;
        let sql = "UPDATE {} SET bundle = ?, uuid = ?, id = ?, digest = ? WHERE name = ?";
        self.run(db, sql, &[&handle.bundle, &handle.uuid, id, digest, name]).map(drop)
    }

    pub(crate) fn remove(&self, db: &mut dyn Connection, name: &str) -> Result<()> {
        self.run(db, "DELETE FROM {} WHERE name = ?", &[name]).map(drop)
    }
}
