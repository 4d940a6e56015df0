//! MariaDB can run the `INSERT` of one row for a whole array of rows. One short statement then
//! serves for any number, where each length of a long one would have to be prepared.

use std::mem::discriminant;

use mig_core::{Result, Value};
use mig_sql::{Connection, Table};
use mysql_async::prelude::Queryable;
use mysql_async::{Params, Value as Wire};

use crate::connection::MySqlConnection;
use crate::error::convert;
use crate::value::bind;
use crate::write::{refuse_changes, refuse_null_timestamps, signature, size};

/// By [`size`], which is several times what short values take in a packet. The client keeps 128
/// buffers as large as its packets.
const MOST_BYTES: usize = 1 << 20;
const MOST_TEXT_BYTES: usize = 128 << 10;

/// Whether this version runs triggers rightly for an array (MDEV-24411).
pub(crate) fn are_sound(version: (u16, u16, u16)) -> bool {
    matches!(version, (10, 6, 19..) | (10, 11, 9..)) || version >= (11, 4, 3)
}

/// Adds rows, and returns the last ones if they cannot go in arrays.
pub(crate) fn insert<'a>(
    db: &mut MySqlConnection,
    into: &Table,
    mut values: &'a [Value],
) -> Result<&'a [Value]> {
    refuse_null_timestamps(into, values)?;
    let (dialect, width, packet) = (db.dialect(), into.columns.len(), db.largest_packet);
    let (table, columns) = (dialect.table(&into.name), dialect.list(into.names()));
    let markers = vec!["?"; width].join(",");
    let sql = format!("{} INSERT INTO {table} ({columns}) VALUES ({markers})", signature(into));
    let mut next = None;
    while db.takes_arrays != Some(false) {
        // Through a proxy that takes no arrays the client sends row after row, so two are tried first.
        let most =
            if db.takes_arrays.is_some() { values.len() } else { values.len().min(2 * width) };
        let rows = next.take().unwrap_or_else(|| array(&values[..most], width, packet));
        let count = rows.len();
        if count == 0 {
            break;
        }
        values = &values[count * width..];
        // The next array is made ready while the server works on this one.
        let (sent, ()) = db.link.call(async |conn| {
            let prepare = async { next = Some(array(values, width, packet)) };
            futures_util::future::join(
                conn.exec_batch(sql.as_str(), rows.into_iter().map(Params::Positional)),
                prepare,
            )
            .await
        });
        sent.map_err(convert)?;
        if count > 1 {
            db.takes_arrays.get_or_insert(db.link.status().affected_rows() > 1);
        }
        refuse_changes(&mut db.link)?;
    }
    Ok(values)
}

/// The first rows that fit a packet. None if a column's values differ in type, of which the server
/// is told only one.
fn array(values: &[Value], width: usize, packet: usize) -> Vec<Vec<Wire>> {
    let (mut rows, mut types) = (Vec::new(), vec![None; width]);
    let mut bytes = 0;
    for row in values.chunks(width) {
        bytes += size(row);
        let text_bytes = bytes - (rows.len() + 1) * size_of_val(row);
        if bytes >= MOST_BYTES.min(packet) || (text_bytes > MOST_TEXT_BYTES && !rows.is_empty()) {
            break;
        }
        let row: &Vec<_> = rows.push_mut(row.iter().map(bind).collect());
        for (value, ty) in row.iter().zip(&mut types).filter(|(it, _)| !matches!(it, Wire::NULL)) {
            if *ty.get_or_insert(discriminant(value)) != discriminant(value) {
                return Vec::new();
            }
        }
    }
    rows
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_array_has_one_type_in_each_column() {
        let rows = |values: &[Value]| array(values, 1, 1 << 24).len();
        assert_eq!(rows(&[Value::Null, 1.into(), Value::Null, 2.into()]), 4);
        assert_eq!(rows(&[(-1).into(), u64::MAX.into()]), 0);
        assert_eq!(rows(&[1.into(), "1".into()]), 0);
        assert_eq!(rows(&vec![Value::Bytes(vec![0; 50 << 10]); 5]), 2);
    }
}
