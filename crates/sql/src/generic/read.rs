//! Scans, and the snapshot that they may share.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use mig_core::{Emitter, Origin, Reader, Result, Schema, Type, Value};
use parking_lot::Mutex;

use super::Store;
use super::pool::Pool;
use crate::{Connection, Dialect, KeyRange, Scan, Snapshot, TableName};

/// An open snapshot.
pub(super) struct Frozen {
    /// The token to join it by, and the connection that must stay open for that.
    shared: Option<(String, Mutex<Box<dyn Connection>>)>,
    /// Connections that are in it.
    idle: Mutex<Vec<Box<dyn Connection>>>,
    /// Whether some read had to do without it.
    missed: AtomicBool,
}

impl Frozen {
    pub(super) fn begin(pool: &Pool, tables: &[TableName]) -> Result<Option<Self>> {
        let mut db = pool.take()?;
        if !db.begin_snapshot(tables)? {
            pool.give(db);
            return Ok(None);
        }
        let (shared, idle) = match db.share_snapshot()? {
            Some(token) => (Some((token, db.into())), Vec::new()),
            None => (None, vec![db]),
        };
        Ok(Some(Self { shared, idle: idle.into(), missed: false.into() }))
    }

    pub(super) fn reach(&self) -> Snapshot {
        if self.shared.is_some() { Snapshot::Shared } else { Snapshot::OneAtATime }
    }

    pub(super) fn was_missed(&self) -> bool {
        self.missed.load(Ordering::Relaxed)
    }

    fn take(&self, pool: &Pool) -> Result<Option<Box<dyn Connection>>> {
        if let Some(db) = self.idle.lock().pop() {
            return Ok(Some(db));
        }
        let Some((token, _)) = &self.shared else {
            self.missed.store(true, Ordering::Relaxed);
            return Ok(None);
        };
        let mut db = pool.take()?;
        db.join_snapshot(token).map(|()| Some(db))
    }
}

struct SqlReader {
    store: Arc<Store>,
    scan: Scan,
    db: Box<dyn Connection>,
    /// The snapshot that the connection is in.
    frozen: Option<Arc<Frozen>>,
}

pub(super) fn open(store: &Arc<Store>, scan: &Scan) -> Result<Box<dyn Reader>> {
    let frozen = store.frozen.lock().clone();
    let (db, frozen) = match frozen.as_ref().map(|it| it.take(&store.pool)).transpose()?.flatten() {
        Some(db) => (db, frozen),
        None => (store.pool.take()?, None),
    };
    Ok(Box::new(SqlReader { store: store.clone(), scan: scan.clone(), db, frozen }))
}

impl Reader for SqlReader {
    fn schema(&self) -> Arc<Schema> {
        self.scan.table.schema().into()
    }

    fn read(self: Box<Self>, out: &mut Emitter<'_>) -> Result<()> {
        let Self { store, scan, mut db, frozen } = *self;
        let name = match scan.query {
            Some(_) => "the query".into(),
            None => format!("`{}`", scan.table.name),
        };
        let sql = statement(&mut *db, &scan)?;
        out.start(Origin { name: name.clone(), unit: "row" })?;
        let mut number = scan.rows_before;
        let each = &mut |row: &mut [Value]| {
            number += 1;
            out.row(number, row.iter_mut().map(Value::take))
        };
        let scanned = match scan.detached {
            true => db.scan_detached(&sql, &scan.table.columns, each),
            false => db.scan(&sql, &scan.table.columns, each),
        };
        scanned.map_err(|error| error.context(format_args!("cannot read {name}")))?;
        match frozen {
            Some(frozen) => frozen.idle.lock().push(db),
            None => store.pool.give(db),
        }
        Ok(())
    }
}

/// A query that can stand inside another.
pub(super) fn bare(query: &str) -> &str {
    query.trim_end_matches(|last: char| last == ';' || last.is_whitespace())
}

fn statement(db: &mut dyn Connection, scan: &Scan) -> Result<String> {
    let (dialect, table) = (db.dialect(), &scan.table);
    let (columns, conditions) = (dialect.select_list(&table.columns), conditions(dialect, scan));
    let from = match scan.query.as_deref().map(bare) {
        // Not every query can be a subquery, so one is left alone where it can be.
        Some(query)
            if conditions.is_empty()
                && columns == dialect.list(db.describe_query(query)?.iter().map(|it| &it.name)) =>
        {
            return Ok(query.into());
        }
        // The line breaks end any comment.
        Some(query) => format!("({query}\n) q"),
        None => dialect.table(&table.name),
    };
    let mut sql = format!("SELECT {columns} FROM {from}");
    if !conditions.is_empty() {
        sql = format!("{sql} WHERE {}", conditions.join(" AND "));
    }
    if let Some(range) = &scan.range {
        let limit = scan.limit.map(|rows| dialect.limit(rows)).unwrap_or_default();
        sql = format!("{sql} ORDER BY {} {limit}", dialect.quote(&range.column));
    }
    Ok(sql)
}

fn conditions(dialect: &dyn Dialect, scan: &Scan) -> Vec<String> {
    let mut conditions: Vec<_> = scan.filter.iter().map(|it| format!("({it}\n)")).collect();
    if let Some(KeyRange { column, after, through }) = &scan.range {
        let column = dialect.quote(column);
        conditions.extend(after.map(|key| format!("{column} > {key}")));
        conditions.extend(through.map(|key| format!("{column} <= {key}")));
    }
    if let Some((name, mark)) = &scan.since
        && let Some(column) = scan.table.column(name)
        && let Some(mark) = comparable(dialect, &column.ty, mark)
    {
        let (quoted, mark) = (dialect.quote(name), dialect.literal(&mark));
        let or_null = if column.required { String::new() } else { format!(" OR {quoted} IS NULL") };
        conditions.push(format!("({quoted} >= {mark}{or_null})"));
    }
    conditions
}

/// The mark in a spelling that every engine reads alike, if the engine orders the column as we do.
fn comparable(dialect: &dyn Dialect, ty: &Type, mark: &Value) -> Option<Value> {
    let keeps_dates_as_text = dialect.row_locator().is_some();
    match (ty, mark) {
        (Type::Int { .. }, Value::Int(_)) => Some(mark.clone()),
        (Type::Date | Type::Timestamp(_) | Type::Instant(_), Value::Timestamp(reading))
            if !keeps_dates_as_text =>
        {
            let whole = reading.with().subsec_nanosecond(0).build().ok()?;
            Some(
                if *ty == Type::Date { whole.date().to_string() } else { whole.to_string() }.into(),
            )
        }
        _ => None,
    }
}
