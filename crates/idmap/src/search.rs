//! Finds messages by their text, and map rows by their destination id.

use mig_core::{Result, Value};
use mig_sql::{Connection, Dialect, TableColumn};

use crate::layout::HASH;
use crate::{IdHash, IdMap, MapRow, Message};

/// Which messages are wanted.
#[derive(Debug, Clone, Default)]
pub struct MessageFilter {
    /// What their text must hold. The case of ASCII letters does not matter.
    pub text: String,
    /// A row whose messages are wanted whatever their text.
    pub or_row: Option<IdHash>,
    /// The number of the only level that is wanted.
    pub level: Option<u8>,
}

impl MessageFilter {
    /// The condition on the table `note`, and its parameters.
    fn condition(&self, dialect: &dyn Dialect) -> (String, Vec<Value>) {
        let level = self.level.map_or("1 = 1".into(), |level| format!("note.level = {level}"));
        if self.text.is_empty() {
            return (level, Vec::new());
        }
        let escape = |text: String, special| text.replace(special, &format!("!{special}"));
        let literal = ['!', '%', '_', '['].into_iter().fold(self.text.clone(), escape);
        let mut parameters = vec![format!("%{literal}%").into()];
        let mut test =
            format!("lower(note.message) LIKE lower({}) ESCAPE '!'", dialect.placeholder(1));
        if let Some(hash) = self.or_row {
            test += &format!(" OR note.{HASH} = {}", dialect.placeholder(2));
            parameters.push(hash.to_text().into());
        }
        (format!("{level} AND ({test})"), parameters)
    }
}

impl IdMap {
    /// The first `limit` wanted messages whose numbers are above `after`.
    pub fn find_messages(
        &self,
        db: &mut dyn Connection,
        filter: &MessageFilter,
        after: i64,
        limit: u64,
    ) -> Result<Vec<Message>> {
        let (condition, parameters) = filter.condition(db.dialect());
        let limit = db.dialect().limit(limit);
        let tail =
            format!("WHERE note.msgid > {after} AND {condition} ORDER BY note.msgid {limit}");
        let mut found = Vec::new();
        self.read_messages(db, &tail, &parameters, |message| {
            found.push(message);
            Ok(())
        })?;
        Ok(found)
    }

    /// The rows whose source id, and then those whose destination id, is `id` with its parts
    /// joined by colons.
    pub fn find_rows(&self, db: &mut dyn Connection, id: &str) -> Result<Vec<MapRow>> {
        let mut found = Vec::new();
        for columns in [self.source_columns(), self.destination_columns()] {
            let Some(key) = key(id, columns) else { continue };
            self.select(db, columns, &key, |row| {
                if !found.contains(&row) {
                    found.push(row);
                }
            })?;
        }
        Ok(found)
    }
}

/// None if the columns could not hold this id.
fn key(id: &str, columns: &[TableColumn]) -> Option<Vec<Value>> {
    let fitted = id.splitn(columns.len(), ':').zip(columns).map(|(part, column)| {
        let mut part = Value::from(part);
        column.ty.fit(&mut part).ok().map(|()| part)
    });
    fitted.collect::<Option<Vec<_>>>().filter(|key| !key.is_empty() && key.len() == columns.len())
}
