//! A file that declares no types, as a table.

use std::sync::{Arc, OnceLock};

use mig_core::{Emitter, Error, ErrorKind, Meter, Reader, Result, Schema, Text, Type, Value};
use mig_sql::{Scan, TableColumn, outgrown};

use crate::grid::{Cell, Grid, Visitor};
use crate::location::{Location, Stamp};
use crate::typing::{Evidence, Spelling, Survey, decode, study};

/// One state of a file, and what has been learned about it.
pub(crate) struct Untyped {
    location: Location,
    pub stamp: Stamp,
    grid: Box<dyn Grid>,
    survey: OnceLock<Result<Survey>>,
    guess: OnceLock<Option<Survey>>,
}

impl Untyped {
    pub fn new(location: Location, stamp: Stamp, grid: Box<dyn Grid>) -> Self {
        Self { location, stamp, grid, survey: OnceLock::new(), guess: OnceLock::new() }
    }

    fn survey(&self) -> Result<&Survey> {
        let survey = self.survey.get_or_init(|| Survey::of(&*self.grid, &self.location));
        survey.as_ref().map_err(Error::clone)
    }

    fn names(&self) -> Result<Vec<Text>> {
        self.grid
            .names()
            .map_or_else(|| self.survey().map(|_| self.grid.names().unwrap_or_default()), Ok)
    }

    /// The columns, all of one type.
    pub fn columns_of(&self, ty: &Type) -> Result<Vec<TableColumn>> {
        Ok(self.names()?.into_iter().map(|name| TableColumn::new(name, ty.clone())).collect())
    }

    /// The columns, each with a type that holds all its cells.
    pub fn columns(&self) -> Result<Vec<TableColumn>> {
        if self.location.options.is_all_text {
            return self.columns_of(&Type::Text(None));
        }
        self.surveyed_columns(self.survey()?)
    }

    /// The columns as the first rows of a large file suggest them.
    pub fn guessed_columns(&self) -> Result<Option<Vec<TableColumn>>> {
        let guess = || match self.location.options.is_all_text {
            true => None,
            false => Survey::guess(&*self.grid, &self.location),
        };
        self.guess.get_or_init(guess).as_ref().map(|it| self.surveyed_columns(it)).transpose()
    }

    fn surveyed_columns(&self, survey: &Survey) -> Result<Vec<TableColumn>> {
        let typed = self.names()?.into_iter().zip(survey.types());
        Ok(typed.map(|(name, ty)| TableColumn::new(name, ty)).collect())
    }

    fn guess(&self) -> Option<&Survey> {
        self.guess.get()?.as_ref()
    }

    pub fn remarks(&self) -> Vec<String> {
        let survey = self.survey.get().and_then(|survey| survey.as_ref().ok()).or(self.guess());
        self.grid
            .remark()
            .into_iter()
            .chain(survey.into_iter().flat_map(|it| it.remarks.clone()))
            .collect()
    }

    /// Reads the columns of a scan, as the types that it gives them.
    pub fn reader(self: Arc<Self>, scan: &Scan) -> Result<Box<dyn Reader>> {
        let table = &scan.table;
        let known = Schema { loose_names: true, ..Schema::untyped(self.names()?) };
        let mut slots = vec![Vec::new(); known.columns.len()];
        for (slot, name) in table.names().enumerate() {
            let missing =
                || Error::config(format!("{} has no column `{name}`", self.location.name()));
            match known.index_of(name) {
                Some(column) => slots[column].push(slot),
                // A list with no rows names no columns.
                None if known.columns.is_empty() => {}
                None => return Err(missing().suggest(name, known.names())),
            }
        }
        let schema = Arc::new(Schema { loose_names: true, ..table.schema() });
        // A file that has changed since has no guess.
        let guess = scan.guessed.then(|| self.guess().cloned().ok_or_else(outgrown)).transpose()?;
        Ok(Box::new(Rows { file: self, schema, slots, guess }))
    }
}

struct Rows {
    file: Arc<Untyped>,
    schema: Arc<Schema>,
    /// For each column of the file, its places in a row.
    slots: Vec<Vec<usize>>,
    /// What the types come from, if that is only the first rows.
    guess: Option<Survey>,
}

impl Rows {
    /// The survey knows the spellings of the columns that it gave a type. Others need a pass.
    fn spellings(&self) -> Result<Vec<Spelling>> {
        let is_spelled = |&slot: &usize| {
            use Type::{Date, Decimal, Float, Float32, Instant, Int, Timestamp};
            let ty = &self.schema.columns[slot].ty;
            matches!(
                ty,
                Int { .. } | Decimal(_) | Float | Float32 | Date | Timestamp(_) | Instant(_)
            )
        };
        let asked: Vec<_> = self.slots.iter().map(|slots| slots.iter().any(is_spelled)).collect();
        let is_known = |(&asked, ty): (&bool, Type)| !asked || ty != Type::Text(None);
        match self.file.survey.get() {
            Some(Ok(survey)) if asked.iter().zip(survey.types()).all(is_known) => {
                Ok(survey.spellings.clone())
            }
            _ => study(&*self.file.grid, &asked, self.file.location.options.spelling),
        }
    }
}

impl Reader for Rows {
    fn schema(&self) -> Arc<Schema> {
        self.schema.clone()
    }

    fn read(self: Box<Self>, out: &mut Emitter<'_>) -> Result<()> {
        let Untyped { location, stamp, grid, .. } = &*self.file;
        out.start(grid.origin())?;
        let row = vec![Value::Null; self.schema.columns.len()];
        let (evidence, spellings) =
            self.guess.clone().map(|it| (it.evidence, Ok(it.spellings))).unzip();
        let mut decoder =
            Decoder { rows: &self, out, row, fault: None, spellings, evidence, is_outgrown: false };
        grid.walk(&mut decoder).map_err(|error| match error.kind() {
            // The survey then refuses a broken file, as it would have before any row was written.
            ErrorKind::Fatal | ErrorKind::Config if self.guess.is_some() => outgrown(),
            _ => error,
        })?;
        if location.stamp() != Some(*stamp) {
            return Err(Error::fatal(format!("{} changed while it was read", location.name())));
        }
        Ok(())
    }
}

struct Decoder<'a, 'b> {
    rows: &'a Rows,
    out: &'a mut Emitter<'b>,
    row: Vec<Value>,
    fault: Option<Error>,
    /// Learned when the first cell needs them.
    spellings: Option<Result<Vec<Spelling>>>,
    /// For each column, where its type is a guess.
    evidence: Option<Vec<Evidence>>,
    is_outgrown: bool,
}

impl Visitor for Decoder<'_, '_> {
    fn start(&mut self, meter: Meter) {
        self.out.estimate_with(move || meter.share());
    }

    fn wants(&self, column: usize) -> bool {
        self.rows.slots.get(column).is_some_and(|slots| !slots.is_empty())
    }

    fn fault(&mut self, cause: Error) {
        self.fault.get_or_insert(cause);
    }

    fn cell(&mut self, column: usize, cell: Cell<'_>) {
        let (rows, is_sound) = (self.rows, self.fault.is_none());
        for &slot in rows.slots.get(column).into_iter().flatten() {
            let wanted = &rows.schema.columns[slot];
            let spelling = || match self.spellings.get_or_insert_with(|| rows.spellings()) {
                Ok(spellings) => spellings[column],
                Err(_) => Spelling::default(),
            };
            if let Err(undecided) = decode(cell, &wanted.ty, spelling, &mut self.row[slot]) {
                let advice = undecided.advice(&rows.file.location);
                self.fault(Error::row(format!(
                    "column `{}`: {:?} {advice}",
                    wanted.name, cell.text
                )));
                self.row[slot] = cell.text.into();
            }
            if let Some(evidence) = self.evidence.as_mut().filter(|_| is_sound) {
                self.is_outgrown |= !evidence[column].covers(cell, &self.row[slot]);
            }
        }
    }

    fn end(&mut self, number: u64) -> Result<()> {
        let values = self.row.iter_mut().map(Value::take);
        match (&self.spellings, self.fault.take()) {
            _ if self.is_outgrown => Err(outgrown()),
            (Some(Err(error)), _) => Err(error.clone()),
            (_, Some(cause)) => self.out.bad_row(number, values, cause),
            (_, None) => self.out.row(number, values),
        }
    }
}
