//! One `COPY` for many batches, where the server can have no reason to refuse a row.
//!
//! A `COPY` for each batch, under a savepoint, costs the server a third more and leaves it idle
//! between two.

use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use mig_core::{Error, ErrorKind, Result, Value};
use mig_sql::{Table, TableName};

use crate::bulk::{HEADER, TRAILER, copy_statement, write_binary};
use crate::catalog::named;
use crate::client::{Client, convert};
use crate::wire::Wire;

/// A batch is a megabyte and one row more. Larger ones go by themselves, so that fewer copies of
/// them are in memory.
const LARGEST_CHUNK: usize = 4 << 20;
/// The server works on a message only once it has all of it.
const MESSAGE_BYTES: usize = 128 << 10;
/// The server's error, such as a full disk, is heard only when the `COPY` ends.
const MOST_BYTES: usize = 256 << 20;

/// Whether the `$2` columns are all that a table has, and nothing but their sizes and `NOT NULL`
/// judges a row. Up to 250 columns always fit a page, once long values are moved out.
const TAKES_ALL: &str = "SELECT FROM pg_class c
    WHERE oid = to_regclass($1) AND relkind = 'r' AND relnatts = $2::int8 AND relnatts <= 250
      AND NOT (relhasindex OR relhastriggers OR relrowsecurity OR relispartition) AND relchecks = 0
      AND current_setting('server_encoding') = 'UTF8'
      AND NOT EXISTS (SELECT FROM pg_attribute WHERE attrelid = c.oid AND attnum > 0 AND (
        atttypid <> ALL ('{bool, int2, int4, int8, float4, float8, numeric, text, varchar, bpchar,
                           bytea, date, time, timestamp, timestamptz, uuid}'::regtype[]::oid[])
        OR attlen < 0 AND attstorage = 'p'
        OR atttypid = 'numeric'::regtype AND atttypmod > 0 AND (atttypmod - 4) >> 16 < (atttypmod - 4) & 2047))";

/// A client that may be lent to an open `COPY`.
pub(crate) struct Line {
    client: Option<Client>,
    open: Option<Pour>,
    /// The last table that was found to judge its rows.
    picky: Option<TableName>,
}

struct Pour {
    statement: String,
    bytes: usize,
    chunks: SyncSender<Vec<u8>>,
    sender: JoinHandle<(Client, Result<()>)>,
}

impl Line {
    pub(crate) fn new(client: Client) -> Self {
        Self { client: Some(client), open: None, picky: None }
    }

    /// The client, once the server has stored all that was poured.
    pub(crate) fn client(&mut self) -> Result<&mut Client> {
        if let Some(Pour { chunks, sender, .. }) = self.open.take() {
            drop(chunks);
            let (client, stored) = sender.join().map_err(|_| lost())?;
            self.client = Some(client);
            // Which row it was can no longer be told.
            stored.map_err(|it| match it.kind() {
                ErrorKind::Row => it.with_kind(ErrorKind::Fatal),
                _ => it,
            })?;
        }
        self.client.as_mut().ok_or_else(lost)
    }

    pub(crate) fn round_trip(&self) -> Option<Duration> {
        self.client.as_ref()?.round_trip.if_distant()
    }

    /// See [`Connection::pour`](mig_sql::Connection::pour).
    pub(crate) fn pour(&mut self, into: &Table, values: &[Value]) -> Result<bool> {
        let statement = copy_statement(into, true);
        let goes_on = |it: &Pour| it.statement == statement && it.bytes < MOST_BYTES;
        if !self.open.as_ref().is_some_and(goes_on) && !self.takes_all(into)? {
            return Ok(false);
        }
        let Some(chunk) = encode_all(into, values) else { return Ok(false) };
        if let Some(client) = self.client.take() {
            self.open = Some(Pour::start(client, statement));
        }
        let pour = self.open.as_mut().ok_or_else(lost)?;
        pour.bytes += chunk.len();
        match pour.chunks.send(chunk) {
            Ok(()) => Ok(true),
            Err(_) => self.client().and(Err(lost())),
        }
    }

    fn takes_all(&mut self, table: &Table) -> Result<bool> {
        if self.picky.as_ref() == Some(&table.name) {
            return Ok(false);
        }
        let parameters = [named(&table.name), (table.columns.len() as u64).into()];
        let takes_all = self.client()?.call(TAKES_ALL, &parameters, &mut |_| Ok(()))? > 0;
        self.picky = (!takes_all).then(|| table.name.clone());
        Ok(takes_all)
    }
}

impl Pour {
    fn start(mut client: Client, statement: String) -> Self {
        let ((chunks, received), sql) = (sync_channel(1), statement.clone());
        let sender = thread::spawn(move || {
            let stored = send_all(&mut client, &sql, received).map_err(convert);
            (client, stored)
        });
        Self { statement, bytes: 0, chunks, sender }
    }
}

fn send_all(client: &mut Client, sql: &str, chunks: Receiver<Vec<u8>>) -> sqlx::Result<()> {
    client.runtime.block_on(async {
        let mut copy = client.db.copy_in_raw(sql).await?;
        copy.send(HEADER).await?;
        for chunk in chunks {
            for message in chunk.chunks(MESSAGE_BYTES) {
                copy.send(message).await?;
            }
        }
        copy.send(TRAILER).await?;
        copy.finish().await.map(drop)
    })
}

/// None if some value has no binary form, or they are too large.
fn encode_all(into: &Table, values: &[Value]) -> Option<Vec<u8>> {
    let wires: Vec<_> = into.columns.iter().map(Wire::of_column).collect();
    let mut chunk = Vec::with_capacity(size_of_val(values));
    for row in values.chunks(wires.len()) {
        write_binary(row, &wires, &mut chunk).ok().filter(|()| chunk.len() <= LARGEST_CHUNK)?;
    }
    Some(chunk)
}

fn lost() -> Error {
    Error::fatal("the connection was lost during a load")
}
