//! The map and message tables, column for column as Drupal has them, except that integer ids
//! always get 64 bits.

use mig_core::{Column, Text, Type};
use mig_sql::{Index, Table, TableColumn, TableName};

pub(crate) const HASH: &str = "source_ids_hash";
pub(crate) const SOURCE_ID: &str = "sourceid";
pub(crate) const DESTINATION_ID: &str = "destid";
/// The columns after the ids, in order.
pub(crate) const DETAILS: [&str; 4] =
    ["source_row_status", "rollback_action", "last_imported", "hash"];

const LONGEST_NAME: usize = 63;
const DIGEST: Type = Type::Text(Some(64));
const SMALL: Type = Type::Int { bits: 16, unsigned: false };

/// The names of a migration's map and message tables. Long ids are cut, so two can collide.
pub fn table_names(prefix: &str, migration: &str) -> [TableName; 2] {
    ["migrate_map_", "migrate_message_"].map(|kind| {
        let name = format!("{prefix}{kind}{}", migration.to_lowercase().replace(':', "__"));
        name[..name.floor_char_boundary(LONGEST_NAME)].into()
    })
}

pub(crate) fn numbered(prefix: &str, count: usize) -> impl Iterator<Item = Text> + Clone {
    (1..=count).map(move |number| format!("{prefix}{number}").into())
}

pub(crate) fn map_table(name: TableName, source: &[Column], destination: &[Column]) -> Table {
    let id_columns = |prefix, columns: &[Column]| -> Vec<_> {
        let typed = numbered(prefix, columns.len()).zip(columns);
        typed.map(|(name, column)| TableColumn::new(name, column.ty.clone())).collect()
    };
    let [status, action, last_imported, content] = DETAILS;
    let mut columns = vec![TableColumn::new(HASH, DIGEST).required()];
    columns.extend(id_columns(SOURCE_ID, source).into_iter().map(TableColumn::required));
    columns.extend(id_columns(DESTINATION_ID, destination));
    columns.extend([
        TableColumn::new(status, SMALL).defaulting_to(0),
        TableColumn::new(action, SMALL).defaulting_to(0),
        TableColumn::new(last_imported, Type::BIGINT).defaulting_to(0),
        TableColumn::new(content, DIGEST),
    ]);
    let indexes = vec![source_index(&name, source.len())];
    Table { indexes, ..Table::new(name, columns).with_primary_key([HASH]) }
}

pub(crate) fn message_table(name: TableName) -> Table {
    let columns = vec![
        TableColumn::new("msgid", Type::BIGINT).identity(),
        TableColumn::new(HASH, DIGEST).required(),
        TableColumn::new("level", SMALL).defaulting_to(1),
        TableColumn::new("message", Type::Text(None)).required(),
    ];
    let indexes = vec![index(&name, HASH, vec![HASH.into()], false)];
    Table { indexes, ..Table::new(name, columns).with_primary_key(["msgid"]) }
}

pub(crate) fn source_index(table: &TableName, parts: usize) -> Index {
    index(table, "source", numbered(SOURCE_ID, parts).collect(), false)
}

/// Stands in for the primary key after a bulk load, since SQLite cannot add one to a table.
pub(crate) fn hash_index(table: &TableName) -> Index {
    index(table, HASH, vec![HASH.into()], true)
}

/// Indexes share one namespace with tables, so one named after its table alone could take the
/// name of another migration's table.
fn index(table: &TableName, purpose: &str, columns: Vec<Text>, unique: bool) -> Index {
    let digest = crate::IdHash::digest(table.name.as_bytes()).to_text();
    Index { name: format!("mig_{}_{purpose}", &digest[..16]).into(), columns, unique }
}
