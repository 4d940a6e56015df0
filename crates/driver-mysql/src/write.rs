//! Bulk writes, as prepared statements of many rows. `LOAD DATA LOCAL` is no faster, and it cuts
//! values and drops rows with a mere warning.

use std::hash::{DefaultHasher, Hash, Hasher};

use mig_core::{Error, Result, Type, Value};
use mig_sql::{Connection, Table, TableName};
use mysql_async::prelude::Queryable;
use mysql_async::{Params, Statement, Value as Wire};

use crate::connection::MySqlConnection;
use crate::dialect::ENGINE;
use crate::error::{DATABASE_ACCESS_DENIED, VALUE_CHANGED, convert, has_code};
use crate::link::Link;
use crate::value::bind;

/// How large a statement gets, in parameters and in bytes.
///
/// The client sends from each of 128 buffers in turn, and each keeps the size of its largest
/// packet. So a statement costs 128 times its size in memory, and only distance is worth much.
const NEAR: (usize, usize) = (8192, 64 << 10);
const DISTANT: (usize, usize) = (16_384, 256 << 10);

/// What a parameter takes in a packet, other than the bytes of a text.
const PARAMETER_BYTES: usize = 8;

/// From this size on, the client sends each long value by itself, in pieces of this size.
const ONE_PACKET: usize = 1 << 24;

/// Up to this many rows, a statement for each is cheaper than a temporary table.
const FEW_ROWS: usize = 16;
const FEW_DISTANT_ROWS: usize = 4;

pub(crate) fn insert(db: &mut MySqlConnection, into: &Table, values: &[Value]) -> Result<()> {
    let (dialect, width) = (db.dialect(), into.columns.len());
    refuse_null_timestamps(into, values)?;
    let (table, columns) = (dialect.table(&into.name), dialect.list(into.names()));
    let head = format!("{} INSERT INTO {table} ({columns}) VALUES ", signature(into));
    let markers = format!("({}),", vec!["?"; width].join(","));
    let limits = if db.round_trip().is_some() { DISTANT } else { NEAR };
    let mut statements =
        Statements { values, into, limits, packet: db.largest_packet, is_first: true };
    let (mut next, mut prepared) = (statements.next(), None::<Statement>);
    while let Some(parameters) = next.take().transpose()? {
        let statement = match prepared.filter(|it| usize::from(it.num_params()) == parameters.len())
        {
            Some(statement) => statement,
            None => {
                let rows = markers.repeat(parameters.len() / width);
                let sql = head.clone() + rows.trim_end_matches(',');
                db.link.call(async |conn| conn.prep(sql).await).map_err(convert)?
            }
        };
        // The next statement is made ready while the server works on this one.
        let (sent, ()) = db.link.call(async |conn| {
            let prepare = async { next = statements.next() };
            futures_util::future::join(
                conn.exec_drop(&statement, Params::Positional(parameters)),
                prepare,
            )
            .await
        });
        prepared = Some(statement);
        sent.map_err(convert)?;
        refuse_changes(&mut db.link)?;
    }
    Ok(())
}

/// A comment that differs when the columns' types do. MySQL would go on converting a prepared
/// statement's parameters for an earlier table of the same name.
pub(crate) fn signature(table: &Table) -> String {
    let mut hasher = DefaultHasher::new();
    table.columns.iter().for_each(|it| (&it.ty, it.declaration_in(ENGINE)).hash(&mut hasher));
    format!("/* {:x} */", hasher.finish())
}

/// Cuts rows into the parameters of one statement after another.
struct Statements<'a> {
    values: &'a [Value],
    into: &'a Table,
    /// [`NEAR`] or [`DISTANT`].
    limits: (usize, usize),
    /// The server's `max_allowed_packet`.
    packet: usize,
    is_first: bool,
}

impl Iterator for Statements<'_> {
    type Item = Result<Vec<Wire>>;

    fn next(&mut self) -> Option<Self::Item> {
        let width = self.into.columns.len();
        let (most_parameters, most_bytes) = self.limits;
        let candidates = self.values.chunks(width).take((most_parameters / width).max(1));
        let (mut at_most, mut likely) = (0, 0);
        let fitting = candidates.take_while(|row| {
            let size = size(row);
            at_most += size;
            likely += size - size_of_val(*row) + PARAMETER_BYTES * width;
            at_most < self.packet && likely < most_bytes
        });
        let mut rows = fitting.count();
        if rows == 0
            && let Err(error) = check_size(self.values.get(..width)?, self.into, self.packet)
        {
            return Some(Err(error));
        }
        if !(std::mem::take(&mut self.is_first) && rows * width == self.values.len()) {
            // Powers of two, so that few statements need preparing.
            rows = 1 << rows.max(1).ilog2();
        }
        let (taken, rest) = self.values.split_at(rows.max(1) * width);
        self.values = rest;
        Some(Ok(taken.iter().map(bind).collect()))
    }
}

/// No less than the bytes that these values take in a packet.
pub(crate) fn size(values: &[Value]) -> usize {
    values.iter().map(Value::weight).sum()
}

/// The server would close the connection on a packet over its limit.
fn check_size(row: &[Value], table: &Table, packet: usize) -> Result<()> {
    let cells = row.iter().zip(&table.columns).map(|(value, column)| (value.weight(), column));
    let Some((largest, column)) = cells.max_by_key(|(weight, _)| *weight) else { return Ok(()) };
    let is_sent_apart = packet > ONE_PACKET && size(row) - size_of_val(row) > ONE_PACKET;
    if (if is_sent_apart { largest - size_of::<Value>() } else { size(row) }) <= packet {
        return Ok(());
    }
    let message = format!(
        "`{}` makes the row larger than the {packet} bytes that the server takes",
        column.name
    );
    Err(Error::row(message).with_hint("raise its max_allowed_packet"))
}

/// A null in a `timestamp NOT NULL` can become the current time.
pub(crate) fn refuse_null_timestamps(table: &Table, values: &[Value]) -> Result<()> {
    for (index, column) in table.columns.iter().enumerate() {
        let mut cells = values.iter().skip(index).step_by(table.columns.len());
        if column.required && matches!(column.ty, Type::Instant(_)) && cells.any(Value::is_null) {
            return Err(Error::row(format!("`{}` cannot be null", column.name)));
        }
    }
    Ok(())
}

/// Fails if the last statement changed a value to make it fit.
pub(crate) fn refuse_changes(link: &mut Link) -> Result<()> {
    if link.status().get_warnings() == 0 {
        return Ok(());
    }
    let warnings: Vec<(String, u16, String)> =
        link.call(async |conn| conn.query("SHOW WARNINGS").await).map_err(convert)?;
    let change = warnings.into_iter().find(|(_, code, _)| VALUE_CHANGED.contains(code));
    change.map_or(Ok(()), |(.., message)| Err(Error::row(message)))
}

/// Joins the table with a temporary one, whose columns have the same types and collations.
pub(crate) fn update(
    db: &mut MySqlConnection,
    table: &Table,
    keys: usize,
    values: &[Value],
) -> Result<u64> {
    let dialect = db.dialect();
    let stage = Table::new(TableName::from("mig_update"), table.columns.clone());
    let (name, columns) = (dialect.table(&table.name), dialect.list(table.names()));
    let few = if db.round_trip().is_some() { FEW_DISTANT_ROWS } else { FEW_ROWS };
    if values.len() <= few * table.columns.len() {
        return update_each(db, table, keys, values);
    }
    let create = format!("CREATE TEMPORARY TABLE mig_update SELECT {columns} FROM {name} LIMIT 0");
    match db.link.call(async |conn| conn.query_drop(create).await) {
        Err(error) if has_code(&error, DATABASE_ACCESS_DENIED) => {
            return update_each(db, table, keys, values);
        }
        created => created.map_err(convert)?,
    }
    let change = dialect.set_where(table, keys, |name, _| format!("t.{name} = s.{name}"));
    let sql = format!("UPDATE mig_update s JOIN {name} t {change}");
    let matched = insert(db, &stage, values).and_then(|()| db.execute(&sql, &[]));
    let dropped = db.link.run("DROP TEMPORARY TABLE mig_update");
    matched.and_then(|matched| dropped.map(|()| matched))
}

fn update_each(
    db: &mut MySqlConnection,
    table: &Table,
    keys: usize,
    values: &[Value],
) -> Result<u64> {
    let dialect = db.dialect();
    refuse_null_timestamps(table, values)?;
    let change = dialect.set_where(table, keys, |name, _| format!("{name} = ?"));
    let name = dialect.table(&table.name);
    let sql = format!("{} UPDATE {name} {change}", signature(table));
    let mut matched = 0;
    for row in values.chunks(table.columns.len()) {
        check_size(row, table, db.largest_packet)?;
        matched += db.execute(&sql, &[&row[keys..], &row[..keys]].concat())?;
        refuse_changes(&mut db.link)?;
    }
    Ok(matched)
}
