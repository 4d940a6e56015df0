//! A migration's message table. A message stays until its row is processed again.

use mig_core::{Level, Result, Type, Value};
use mig_sql::{Connection, Table, TableColumn};

use crate::layout::{self, HASH};
use crate::{IdHash, IdMap};

/// How the message about a second source row with the same id begins.
pub const REPEATED_ID: &str = "Repeated source id";

/// A message to store.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct NewMessage {
    /// The row that it is about, unless that row has no id.
    pub hash: Option<IdHash>,
    /// How much it matters.
    pub level: Level,
    /// What it says.
    pub text: String,
}

/// A stored message, with the ids of its row.
#[derive(Debug, Clone, PartialEq)]
pub struct Message {
    /// Its place among the messages. A later one has a higher number.
    pub number: i64,
    /// The row's hash, unless it has no id.
    pub hash: Option<IdHash>,
    /// The parts of the source id.
    pub source: Vec<Value>,
    /// The parts of the destination id.
    pub destination: Vec<Value>,
    /// How much it matters.
    pub level: Level,
    /// What it says.
    pub text: String,
}

impl IdMap {
    fn message_key(&self) -> Table {
        Table::new(self.messages.clone(), vec![TableColumn::new(HASH, Type::Text(Some(64)))])
    }

    /// Stores messages, in order.
    pub fn add_messages(&self, db: &mut dyn Connection, messages: Vec<NewMessage>) -> Result<()> {
        if messages.is_empty() {
            return Ok(());
        }
        let columns = self.message_columns(db)?;
        let values = messages.into_iter().flat_map(|NewMessage { hash, level, text }| {
            let hash = hash.map(IdHash::to_text).unwrap_or_default();
            // PostgreSQL's text cannot hold NUL, and a message must never be what fails.
            [hash.into(), Value::Int(level as i64), text.replace('\0', "\\0").into()]
        });
        db.insert(columns, &values.collect::<Vec<_>>())
    }

    /// Removes the messages of these rows.
    pub fn clear_messages(
        &self,
        db: &mut dyn Connection,
        hashes: impl Iterator<Item = IdHash>,
    ) -> Result<()> {
        let mut hashes = hashes.peekable();
        let dialect = db.dialect();
        let any = format!(
            "SELECT msgid FROM {} ORDER BY msgid {}",
            dialect.table(&self.messages),
            dialect.limit(1)
        );
        if hashes.peek().is_none() || db.value(&any, &[])?.is_null() {
            return Ok(());
        }
        let keys: Vec<Value> = hashes.map(|hash| hash.to_text().into()).collect();
        db.delete(&self.message_key(), &keys).map(drop)
    }

    /// Removes the messages about source rows that have no map row of their own: those without an
    /// id, and repeats. Each read of the source finds them anew. `only` limits it to some ids.
    pub fn clear_source_messages(
        &self,
        db: &mut dyn Connection,
        only: Option<&[IdHash]>,
    ) -> Result<()> {
        let delete = format!("DELETE FROM {} WHERE", db.dialect().table(&self.messages));
        let Some(hashes) = only else {
            return db.execute(&format!("{delete} {}", about_source()), &[]).map(drop);
        };
        let sql =
            format!("{delete} {HASH} = {} AND {}", db.dialect().placeholder(1), about_source());
        hashes.iter().try_for_each(|hash| db.execute(&sql, &[hash.to_text().into()]).map(drop))
    }

    /// The number of messages, and how many of them are about rows with no map row of their own.
    pub fn count_messages(&self, db: &mut dyn Connection) -> Result<(u64, u64)> {
        if db.columns_of(&self.messages)?.is_none() {
            return Ok((0, 0));
        }
        let table = db.dialect().table(&self.messages);
        let sql =
            format!("SELECT count(*), count(CASE WHEN {} THEN 1 END) FROM {table}", about_source());
        let row = db.rows(&sql, &[])?.concat();
        let count = |index: usize| row[index].as_int().unwrap_or(0) as u64;
        Ok((count(0), count(1)))
    }

    /// Makes the message table if only the map is there. A transaction is open.
    pub fn ensure_messages(&self, db: &mut dyn Connection) -> Result<()> {
        self.message_columns(db).map(drop)
    }

    fn message_columns(&self, db: &mut dyn Connection) -> Result<&Table> {
        if let Some(columns) = self.message_columns.get() {
            return Ok(columns);
        }
        let table = match db.columns_of(&self.messages)? {
            Some(table) => table,
            None => db.ensure_table(&layout::message_table(self.messages.clone()))?,
        };
        let columns = table.project([HASH, "level", "message"])?;
        Ok(self.message_columns.get_or_init(|| columns))
    }

    /// Streams every message, oldest first.
    pub fn each_message(
        &self,
        db: &mut dyn Connection,
        each: impl FnMut(Message) -> Result<()>,
    ) -> Result<()> {
        self.read_messages(db, "ORDER BY note.msgid", &[], each)
    }

    /// Streams the messages that the clauses in `tail` pick from the table `note`.
    pub(crate) fn read_messages(
        &self,
        db: &mut dyn Connection,
        tail: &str,
        parameters: &[Value],
        mut each: impl FnMut(Message) -> Result<()>,
    ) -> Result<()> {
        if db.columns_of(&self.messages)?.is_none() {
            return Ok(());
        }
        let ids = self.source_columns().iter().chain(self.destination_columns());
        let ids: String = ids.map(|column| format!(", map.{}", column.name)).collect();
        let (map, messages) =
            (db.dialect().table(&self.table.name), db.dialect().table(&self.messages));
        let sql = format!(
            "SELECT note.{HASH}, note.level, note.message, note.msgid{ids} FROM {messages} note
             LEFT JOIN {map} map ON map.{HASH} = note.{HASH} {tail}"
        );
        db.query(&sql, parameters, &mut |row| {
            let (source, destination) = row[4..].split_at(self.source_parts);
            let present =
                |parts: &[Value]| parts.iter().filter(|it| !it.is_null()).cloned().collect();
            let level = match row[1].as_int() {
                Some(2) => Level::Warning,
                Some(3) => Level::Notice,
                Some(4) => Level::Informational,
                _ => Level::Error,
            };
            let (source, destination) = (present(source), present(destination));
            each(Message {
                number: row[3].as_int().unwrap_or(0),
                hash: IdHash::parse(&row[0]),
                source,
                destination,
                level,
                text: row[2].to_string(),
            })
        })
    }
}

fn about_source() -> String {
    format!("({HASH} = '' OR message LIKE '{REPEATED_ID}%')")
}
