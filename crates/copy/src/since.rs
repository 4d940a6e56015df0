//! Catching up: only the rows whose column has passed the mark that an earlier run stored.

use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};

use jiff::SignedDuration;
use jiff::civil::{DateTime, date};
use mig_core::{Batch, Error, ErrorKind, Result, Text, Type, Value};
use mig_sql::{Mode, Scan};

use crate::Copier;
use crate::plan::Task;

const EPOCH: DateTime = date(1970, 1, 1).at(0, 0, 0, 0);
const NOTHING: i64 = i64::MIN;

/// The clocks furthest east are this many seconds ahead of UTC.
const FURTHEST_ZONE: i64 = 14 * 3600;

/// Marks are whole numbers: a number's own value, or a time's seconds since 1970.
#[derive(Clone)]
pub(crate) struct Since {
    /// What the target stores the mark under.
    name: String,
    column: usize,
    source_column: (Text, Type),
    /// Rows below this were copied before.
    floor: Option<i64>,
    stored: Option<i64>,
    highest: Arc<AtomicI64>,
    now: i64,
}

impl Since {
    /// Where `--since` is among a task's columns. In a copy of all tables, some may lack it.
    pub(crate) fn column(copier: &Copier, task: &Task) -> Result<Option<usize>> {
        let Some(name) = &copier.options.since else { return Ok(None) };
        let column = match task.scan.table.require(name) {
            Err(_) if copier.options.is_all() => return Ok(None),
            Err(error) if task.from.column(name).is_some() => {
                return Err(error.with_hint("add it to --select"));
            }
            other => other?,
        };
        if matches!(
            column.ty,
            Type::Bool | Type::Time(_) | Type::Interval | Type::Uuid | Type::Json | Type::List(_)
        ) {
            return Err(Error::config(format!(
                "--since needs a date, a time or a number, and `{name}` is {}",
                column.ty
            )));
        }
        Ok(task.scan.table.names().position(|it| it == column.name))
    }

    pub(crate) fn open(copier: &Copier, task: &Task) -> Result<Option<Self>> {
        let Some(column) = Self::column(copier, task)? else { return Ok(None) };
        let source = &task.scan.table.columns[column];
        let name = copier.fingerprint(
            &task.from.name,
            &task.load.table.name,
            &format!("since {}", source.name),
        );
        let stored = copier.target.mark(&name)?.and_then(|text| text.parse::<i64>().ok());
        let (source_column, now) =
            ((source.name.clone(), source.ty.clone()), jiff::Timestamp::now().as_second());
        let mut since = Self {
            name,
            column,
            source_column,
            floor: None,
            stored,
            highest: Arc::new(NOTHING.into()),
            now,
        };
        if task.load.mode != Mode::Upsert {
            return Ok(Some(since));
        }
        match stored {
            Some(mark) if since.target_reaches(copier, task, mark)? => {
                since.floor = Some(mark.saturating_sub(copier.options.overlap.into()));
                since.highest.store(mark, Ordering::Relaxed);
            }
            _ => copier.warn(format!(
                "{}: no mark holds for `{}` yet, so every row is read",
                task.name, source.name
            )),
        }
        Ok(Some(since))
    }

    /// A mark is believed only while the target has a row that reaches it.
    fn target_reaches(&self, copier: &Copier, task: &Task, mark: i64) -> Result<bool> {
        let Some(table) = copier.target.describe(&task.load.table.name)? else { return Ok(false) };
        let Ok(table) = table.project([&task.load.table.columns[self.column].name]) else {
            return Ok(false);
        };
        let since =
            bound(&table.columns[0].ty, mark).map(|value| (table.columns[0].name.clone(), value));
        let reader = copier.target.read(&Scan { table, since, ..Scan::default() })?;
        let mut found = false;
        let read = copier.engine.read_all(reader, false, |batch| {
            found = batch
                .rows()
                .values()
                .iter()
                .any(|value| self.level(value).is_some_and(|(it, _)| it >= mark));
            if found { Err(Error::stopped()) } else { Ok(()) }
        });
        match read {
            Err(error) if !(found && error.kind() == ErrorKind::Stopped) => Err(error),
            _ => Ok(found),
        }
    }

    /// What the source may leave out.
    pub(crate) fn condition(&self) -> Option<(Text, Value)> {
        let (name, ty) = &self.source_column;
        Some((name.clone(), bound(ty, self.floor?)?))
    }

    /// A value as a mark, and whether it is a time that has not come yet anywhere.
    fn level(&self, value: &Value) -> Option<(i64, bool)> {
        let time = |reading: DateTime, slack: i64| {
            let seconds = reading.duration_since(EPOCH).as_secs();
            Some((seconds, seconds > self.now + slack))
        };
        match value {
            Value::Null => None,
            Value::Int(number) => Some((*number, false)),
            Value::Instant(instant) => time(instant.to_utc()?, 60),
            Value::Timestamp(reading) => time(*reading, FURTHEST_ZONE),
            Value::Date(day) => time((*day).into(), FURTHEST_ZONE),
            // A row version.
            Value::Bytes(bytes) => {
                Some((i64::from_be_bytes(bytes.as_slice().try_into().ok()?), false))
            }
            other => {
                let mut reading = other.clone();
                match Type::Timestamp(9).fit(&mut reading) {
                    Ok(()) if other.to_string().contains('-') => self.level(&reading),
                    _ => Some((other.to_string().split('.').next()?.trim().parse().ok()?, false)),
                }
            }
        }
    }

    /// Drops the rows that were copied before, and notes the highest mark. A row with no mark is
    /// always copied. One dated in the future is too, but would hide every change until then, so
    /// it does not count.
    pub(crate) fn sift(&self, batch: Batch) -> Batch {
        batch.filter(|_, values| {
            let Some((level, is_future)) = self.level(&values[self.column]) else { return true };
            if !is_future {
                self.highest.fetch_max(level, Ordering::Relaxed);
            }
            self.floor.is_none_or(|floor| level >= floor)
        })
    }

    pub(crate) fn store(&self, copier: &Copier) -> Result<()> {
        match self.highest.load(Ordering::Relaxed) {
            mark if mark == NOTHING || Some(mark) == self.stored => Ok(()),
            mark => copier.target.set_mark(&self.name, &mark.to_string()),
        }
    }
}

/// A mark as a value that a store can compare a column with.
fn bound(ty: &Type, mark: i64) -> Option<Value> {
    match ty {
        Type::Int { .. } => Some(mark.into()),
        Type::Date | Type::Timestamp(_) | Type::Instant(_) => {
            EPOCH.checked_add(SignedDuration::from_secs(mark)).ok().map(Value::Timestamp)
        }
        _ => None,
    }
}
