//! Many rows in one statement: `COPY` both ways, and lists of keys.

use mig_core::{Error, ErrorKind, Result, Value};
use mig_sql::{Dialect, EachRow, Table, TableColumn};

use crate::client::{Client, convert, drain};
use crate::dialect::{PostgresDialect, cast_name, read_wire};
use crate::wire::{Fields, Wire, as_text, encode, is_binary, write_copy_text};

const DIALECT: &dyn Dialect = &PostgresDialect;
pub(crate) const HEADER: &[u8] = b"PGCOPY\n\xff\r\n\0\0\0\0\0\0\0\0\0";
pub(crate) const TRAILER: &[u8] = b"\xff\xff";

/// Small enough that the server starts at once, and large enough that sending costs little.
const CHUNK_BYTES: usize = 64 << 10;

pub(crate) fn copy_out(
    client: &mut Client,
    sql: &str,
    columns: &[TableColumn],
    each: EachRow<'_>,
) -> Result<()> {
    let wires: Vec<_> = columns.iter().map(read_wire).collect();
    let copy = format!("COPY ({sql}\n) TO STDOUT (FORMAT binary)");
    let (mut values, mut header) = (vec![Value::Null; wires.len()], HEADER.len());
    let copied = client.runtime.block_on(client.db.copy_out_raw(&copy)).map_err(convert).and_then(
        |stream| {
            // The server sends one message for each row.
            drain(
                &client.runtime,
                stream,
                |message| message.len(),
                |message| {
                    let mut fields =
                        Fields(message.get(std::mem::take(&mut header)..).unwrap_or_default());
                    match i16::from_be_bytes(fields.array()?) {
                        -1 => return Ok(()),
                        count if count as usize == wires.len() => {}
                        _ => return Err(Error::fatal("its columns have changed")),
                    }
                    for (value, wire) in values.iter_mut().zip(&wires) {
                        fields.read(*wire, value)?;
                    }
                    each(&mut values)
                },
            )
        },
    );
    // A query that meets bad data ends there, so no row can fail alone.
    copied
        .map_err(|it| if it.kind() == ErrorKind::Row { it.with_kind(ErrorKind::Fatal) } else { it })
}

pub(crate) fn copy_statement(into: &Table, binary: bool) -> String {
    let (table, columns) = (DIALECT.table(&into.name), DIALECT.list(into.names()));
    format!("COPY {table} ({columns}) FROM STDIN{}", if binary { " (FORMAT binary)" } else { "" })
}

pub(crate) fn write_binary(row: &[Value], wires: &[Wire], out: &mut Vec<u8>) -> Result<()> {
    out.extend((row.len() as i16).to_be_bytes());
    row.iter().zip(wires).try_for_each(|(value, wire)| encode(*wire, value, out))
}

/// Returns how many rows were stored. They go in binary unless some value has only a text form.
pub(crate) fn copy_in(client: &mut Client, into: &Table, values: &[Value]) -> Result<u64> {
    if values.is_empty() {
        return Ok(0);
    }
    let wires: Vec<_> = into.columns.iter().map(Wire::of_column).collect();
    let binary = wires
        .iter()
        .enumerate()
        .all(|(index, wire)| is_binary(*wire, values[index..].iter().step_by(wires.len())));
    let sql = copy_statement(into, binary);
    let write_row = |row: &[Value], out: &mut Vec<u8>| {
        if binary {
            return write_binary(row, &wires, out);
        }
        write_copy_text(row, out);
        Ok(())
    };
    client.runtime.block_on(async {
        let mut copy = client.db.copy_in_raw(&sql).await.map_err(convert)?;
        let mut chunk = Vec::with_capacity(2 * CHUNK_BYTES);
        chunk.extend(if binary { HEADER } else { &[] });
        for row in values.chunks(wires.len()) {
            if let Err(error) = write_row(row, &mut chunk) {
                copy.abort(error.message()).await.map_err(convert)?;
                return Err(error);
            }
            if chunk.len() >= CHUNK_BYTES {
                copy.send(chunk.as_slice()).await.map_err(convert)?;
                chunk.clear();
            }
        }
        chunk.extend(if binary { TRAILER } else { &[] });
        copy.send(chunk.as_slice()).await.map_err(convert)?;
        copy.finish().await.map_err(convert)
    })
}

/// The rows as a relation `staged` whose columns are `c1`, `c2`, …, and its parameters.
///
/// Behind a subquery the planner cannot count the rows. It then goes by the key's index, where it
/// might otherwise read the whole table for every batch.
fn staged(table: &Table, values: &[Value]) -> (String, Vec<Value>) {
    let numbers = 1..=table.columns.len();
    let join =
        |part: &dyn Fn(usize) -> String| numbers.clone().map(part).collect::<Vec<_>>().join(", ");
    let casts = join(&|at| format!("c{at}::{} AS c{at}", cast_name(&table.columns[at - 1])));
    let (lists, names) = (join(&|at| format!("(SELECT ${at})")), join(&|at| format!("c{at}")));
    let list = |at: usize| {
        Value::List(values[at - 1..].iter().step_by(table.columns.len()).map(as_text).collect())
    };
    (
        format!("(SELECT {casts} FROM unnest({lists}) u ({names})) staged"),
        numbers.map(list).collect(),
    )
}

pub(crate) fn update(
    client: &mut Client,
    table: &Table,
    keys: usize,
    values: &[Value],
) -> Result<u64> {
    if values.is_empty() {
        return Ok(0);
    }
    let (staged, lists) = staged(table, values);
    let term = |(name, at)| format!("{} = staged.c{at}", DIALECT.quote(name));
    let terms: Vec<_> = table.names().zip(1..).map(term).collect();
    let (condition, settings) = (terms[..keys].join(" AND t."), terms[keys..].join(", "));
    let sql = format!(
        "UPDATE {} t SET {settings} FROM {staged} WHERE t.{condition}",
        DIALECT.table(&table.name)
    );
    client.call_with_lists(&sql, lists, &mut |_| Ok(()))
}

/// Runs `head FROM table WHERE` its key is one of these, then `tail`. Returns how many rows matched.
pub(crate) fn by_key(
    client: &mut Client,
    [head, tail]: [&str; 2],
    key: &Table,
    values: &[Value],
    each: EachRow<'_>,
) -> Result<u64> {
    if values.is_empty() {
        return Ok(0);
    }
    let (staged, lists) = staged(key, values);
    let (table, columns) = (DIALECT.table(&key.name), DIALECT.list(key.names()));
    let sql = format!("{head} FROM {table} WHERE ({columns}) IN (SELECT * FROM {staged}){tail}");
    client.call_with_lists(&sql, lists, each)
}
