//! Compares a table in two stores by its values, with no help from either's collation.

use mig_core::{Ending, Reader, Result, Tally, Type, Value};
use mig_engine::{Comparison, Difference, Event, Mismatch, Report, Side};
use mig_sql::{Endpoint, Scan, Table, TableColumn};

use crate::Copier;
use crate::plan::Task;
use crate::prepare::Fitter;

/// The outcome of comparing one table.
#[derive(Debug, Clone, Default)]
pub struct Verified {
    /// Its name in the target.
    pub table: String,
    /// How many rows the source has.
    pub source_rows: u64,
    /// How many the target has.
    pub target_rows: u64,
    /// Rows that only the source has.
    pub missing: u64,
    /// Rows that only the target has, unless the copy was meant to leave them.
    pub extra: u64,
    /// Rows whose values differ.
    pub changed: u64,
    /// The first of those rows.
    pub differences: Vec<Difference>,
}

impl Verified {
    /// Whether no row differs.
    pub fn is_equal(&self) -> bool {
        self.missing + self.extra + self.changed == 0
    }
}

struct TableSide<'a> {
    store: &'a dyn Endpoint,
    scan: Scan,
    /// The columns whose values must be converted, each with the type to compare it in.
    conversions: Vec<(usize, Type)>,
    /// For the source, what the copy does to zero dates.
    fitter: Option<Fitter>,
}

impl Side for TableSide<'_> {
    fn open(&self) -> Result<Box<dyn Reader>> {
        self.store.read(&self.scan)
    }

    fn normalise(&self, values: &mut [Value]) {
        self.fitter.iter().for_each(|fitter| fitter.null_zero_dates(values));
        for (index, ty) in &self.conversions {
            let value = &mut values[*index];
            let is_number =
                matches!(ty, Type::Int { .. } | Type::Decimal(_) | Type::Float | Type::Float32);
            if !(is_number && value.as_str().is_some_and(has_leading_zero)) {
                // Conversion is exact. A value that fails it stays as it is, and so differs.
                let _ = ty.fit(value);
            }
        }
    }
}

/// `00501` is a code, which the number 501 does not keep.
fn has_leading_zero(text: &str) -> bool {
    matches!(text.as_bytes(), [b'0' | b'+', b'0'..=b'9', ..])
}

/// The type in which two columns are compared: the source's, unless that says little, and with no
/// limit that could hide a difference.
fn compared_type(source: &Type, target: &Type) -> Type {
    match (source, target) {
        (Type::Float, Type::Float32) => Type::Float32,
        (Type::Text(_), Type::Text(_) | Type::Any) | (Type::Any, Type::Text(_)) => Type::Text(None),
        (Type::Any, Type::Any) => Type::Any,
        (Type::Text(_) | Type::Any, other) => compared_type(other, other),
        (Type::Int { bits: 64, unsigned: true }, _) => source.clone(),
        (Type::Int { .. }, _) => Type::BIGINT,
        (Type::Decimal(_), _) => Type::Decimal(None),
        (Type::Bytes(_), _) => Type::Bytes(None),
        (Type::Time(_), _) => Type::Time(9),
        (Type::Timestamp(_), _) => Type::Timestamp(9),
        (Type::Instant(_), _) => Type::Instant(9),
        (Type::List(item), _) => Type::List(compared_type(item, item).into()),
        _ => source.clone(),
    }
}

impl Copier {
    /// With `keeps_others`, rows that only the target has are no difference.
    pub(crate) fn verify_table(&self, task: &Task, keeps_others: bool) -> Result<Verified> {
        let target = self.compared_columns(task)?;
        let pairs = task.scan.table.columns.iter().zip(&target.columns);
        let conversions: Vec<_> =
            pairs.map(|(from, to)| compared_type(&from.ty, &to.ty)).enumerate().collect();
        let fitter = Some(Fitter::new(self, task, &target.columns));
        let source = TableSide {
            store: self.source.as_ref(),
            scan: task.scan.clone(),
            conversions: conversions.clone(),
            fitter,
        };
        let scan = Scan { table: target, ..Scan::default() };
        let target = TableSide { store: self.target.as_ref(), scan, conversions, fitter: None };
        let (name, columns, key) =
            (format!("{} (verify)", task.name), task.column_names(), task.key_indexes());
        let comparison = Comparison {
            name: &name,
            columns: &columns,
            key: &key,
            source: &source,
            target: &target,
        };
        let mut verified = Verified { table: task.name.clone(), ..Verified::default() };
        let started = std::time::Instant::now();
        self.engine.emit(Event::Started { plan: &name });
        let rows = self.engine.compare(&comparison, &mut |difference| {
            *match difference.kind {
                Mismatch::Extra if keeps_others => return Ok(()),
                Mismatch::Extra => &mut verified.extra,
                Mismatch::Missing => &mut verified.missing,
                Mismatch::Changed(_) => &mut verified.changed,
            } += 1;
            if verified.differences.len() < self.options.shown_differences {
                verified.differences.push(difference);
            }
            Ok(())
        });
        let ending = if rows.is_ok() { Ending::Complete } else { Ending::Failed };
        let (tally, error, elapsed) = (Tally::default(), rows.clone().err(), started.elapsed());
        self.engine.emit(Event::Finished(&Report { plan: name, tally, ending, error, elapsed }));
        [verified.source_rows, verified.target_rows] = rows?;
        Ok(verified)
    }

    fn compared_columns(&self, task: &Task) -> Result<Table> {
        let (name, wanted) = (&task.load.table.name, &task.load.table);
        let mut described = self.target.untyped_table(name)?;
        for column in described.iter_mut().flat_map(|table| &mut table.columns) {
            column.ty = wanted.column(&column.name).map_or(Type::Any, |it| it.ty.clone());
        }
        let described = described.map_or_else(|| self.target.require(name), Ok)?;
        let is_foreign_json = |name: &str| {
            self.source.engine() != self.target.engine()
                && wanted.column(name).is_some_and(|it| it.ty == Type::Json)
        };
        let column = |name| match described.require(name) {
            // A store of documents knows nothing of a field that is always null.
            Err(_) if self.target.dialect().is_none() => Ok(TableColumn::new(name, Type::Any)),
            // It learned the field's type from the values, and so cannot tell that they were JSON.
            Ok(found)
                if self.target.dialect().is_none()
                    && found.native.is_some()
                    && is_foreign_json(name) =>
            {
                Ok(TableColumn::new(name, Type::Json))
            }
            found => found.cloned(),
        };
        let columns = task.load.table.names().map(column).collect::<Result<_>>()?;
        Ok(Table::new(described.name.clone(), columns))
    }
}
