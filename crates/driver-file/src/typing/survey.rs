//! The passes that look at rows before any is copied.

use mig_core::{Error, Result, Text, Type, Value};

use super::evidence::Evidence;
use super::spelling::{Mark, Readings, Spelling, Undecided, Votes};
use crate::grid::{Cell, Form, Grid, Visitor};
use crate::location::Location;

/// Learns something about one column.
trait Observer: Clone + Send {
    fn is_done(&self) -> bool;

    fn add(&mut self, cell: Cell<'_>);

    /// Whether it waits for the number of the current row.
    fn is_unplaced(&self) -> bool {
        false
    }

    /// Is told the number of the row that has ended, if the rows are numbered rightly.
    fn place(&mut self, _number: u64) {}

    fn merge(&mut self, later: Self);
}

struct Pass<O> {
    columns: Vec<O>,
    /// What a column starts as that no row had before.
    blank: O,
    is_numbered: bool,
    is_faulty: bool,
    /// The columns that wait for the number of the current row.
    unplaced: Vec<usize>,
}

impl<O: Observer> Visitor for Pass<O> {
    fn wants(&self, column: usize) -> bool {
        !self.columns.get(column).unwrap_or(&self.blank).is_done()
    }

    fn fault(&mut self, _: Error) {
        self.is_faulty = true;
    }

    fn cell(&mut self, column: usize, cell: Cell<'_>) {
        if column >= self.columns.len() {
            self.columns.resize(column + 1, self.blank.clone());
        }
        let observer = &mut self.columns[column];
        if !self.is_faulty && (!observer.is_done() || cell.form == Form::Document) {
            observer.add(cell);
            if self.is_numbered && observer.is_unplaced() {
                self.unplaced.push(column);
            }
        }
    }

    fn end(&mut self, number: u64) -> Result<()> {
        self.is_faulty = false;
        self.unplaced.drain(..).for_each(|column| self.columns[column].place(number));
        Ok(())
    }
}

/// Shows every cell to the observer of its column, on several threads where the file allows.
fn observe<O: Observer + Sync>(grid: &dyn Grid, columns: &[O], blank: &O) -> Result<Vec<O>> {
    let walk = |grid: &dyn Grid, is_numbered| {
        let (columns, blank) = (columns.to_vec(), blank.clone());
        let mut pass = Pass { columns, blank, is_numbered, is_faulty: false, unplaced: Vec::new() };
        grid.walk(&mut pass)?;
        pass.columns.resize(grid.names().unwrap_or_default().len(), pass.blank);
        Ok(pass.columns)
    };
    let pieces = grid.pieces();
    let found: Option<Vec<_>> = std::thread::scope(|scope| {
        let walks = pieces
            .iter()
            .enumerate()
            .map(|(at, piece)| scope.spawn(move || walk(&**piece, at == 0)));
        walks.collect::<Vec<_>>().into_iter().map(|walk| walk.join().ok()?.ok()).collect()
    });
    let merged = found.into_iter().flatten().reduce(|mut all, later| {
        all.iter_mut().zip(later).for_each(|(column, later)| column.merge(later));
        all
    });
    merged.map_or_else(|| walk(grid, true), Ok)
}

/// The votes of a column, or none if it is not asked.
impl Observer for Option<Votes> {
    fn is_done(&self) -> bool {
        self.is_none()
    }

    fn add(&mut self, cell: Cell<'_>) {
        self.iter_mut().for_each(|votes| votes.add(cell.text));
    }

    fn merge(&mut self, later: Self) {
        self.iter_mut().zip(later).for_each(|(votes, later)| votes.merge(later));
    }
}

/// Learns from every row how the `asked` columns spell numbers and dates.
pub(crate) fn study(grid: &dyn Grid, asked: &[bool], given: Spelling) -> Result<Vec<Spelling>> {
    let columns: Vec<_> = asked.iter().map(|asked| asked.then(Votes::default)).collect();
    let votes = observe(grid, &columns, &None)?;
    let has_commas = votes.iter().flatten().any(|votes| votes.comma);
    Ok(votes
        .iter()
        .map(|votes| votes.map_or(given, |votes| votes.decide(given, has_commas)))
        .collect())
}

/// The cell that made a column text.
#[derive(Clone)]
struct Misfit {
    text: Text,
    number: Option<u64>,
    /// Whether it may be a number or a date in another spelling.
    is_suspect: bool,
    undecided: Option<Undecided>,
    /// Whether other cells would have had a type.
    is_exception: bool,
}

#[derive(Clone, Default)]
struct Typist {
    evidence: Evidence,
    /// None where only plain spellings count.
    spelling: Option<Spelling>,
    is_skipped: bool,
    /// The first cell made the column text. The next tells whether it is an exception, such as a unit.
    wants_next: bool,
    misfit: Option<Misfit>,
    /// The first cell that had to be spelled another way, and that way.
    respelled: Option<(Text, Text)>,
}

impl Typist {
    fn is_suspect(&self) -> bool {
        self.misfit.as_ref().is_some_and(|misfit| misfit.is_suspect)
    }

    #[cold]
    fn give_up(&mut self, cell: Cell<'_>, undecided: Option<Undecided>, is_exception: bool) {
        let is_suspect = cell.form == Form::Bare && Readings::of(cell.text).is_some();
        let text = Value::from(cell.text).brief().into();
        self.wants_next = self.misfit.is_none() && !is_exception;
        self.misfit.get_or_insert(Misfit {
            text,
            number: None,
            is_suspect,
            undecided,
            is_exception,
        });
    }
}

impl Observer for Typist {
    #[inline]
    fn is_done(&self) -> bool {
        self.is_skipped || self.evidence.is_text() && !self.wants_next
    }

    #[inline]
    fn add(&mut self, cell: Cell<'_>) {
        if let Some(misfit) = self.misfit.as_mut().filter(|_| self.wants_next) {
            let mut next = Evidence::default();
            next.add(cell);
            misfit.is_exception = next.ty() != Type::Text(None);
        }
        let (was_known, mut undecided) = (self.evidence.is_known(), None);
        match self.spelling.filter(|_| cell.form == Form::Bare).map(|it| it.respell(cell.text)) {
            Some(Ok(Some(plain))) => {
                self.evidence.add(Cell { text: &plain, ..cell });
                if self.respelled.is_none() && plain != cell.text {
                    self.respelled = Some((cell.text.into(), plain));
                }
            }
            Some(Err(options)) => {
                undecided = Some(options);
                self.evidence.add(Cell { form: Form::Text, ..cell });
            }
            _ => self.evidence.add(cell),
        }
        if self.evidence.is_text() {
            self.give_up(cell, undecided, was_known);
        }
    }

    fn is_unplaced(&self) -> bool {
        self.misfit.as_ref().is_some_and(|misfit| misfit.number.is_none())
    }

    fn place(&mut self, number: u64) {
        self.misfit.iter_mut().for_each(|misfit| misfit.number = misfit.number.or(Some(number)));
    }

    fn merge(&mut self, later: Self) {
        let is_exception = self.evidence.is_known();
        self.evidence.merge(&later.evidence);
        self.misfit = self.misfit.take().or(later
            .misfit
            .map(|it| Misfit { is_exception: is_exception || it.is_exception, ..it }));
        self.respelled = self.respelled.take().or(later.respelled);
    }
}

/// For each column of a file, a type that holds every one of its cells.
#[derive(Clone)]
pub(crate) struct Survey {
    pub evidence: Vec<Evidence>,
    pub spellings: Vec<Spelling>,
    pub remarks: Vec<String>,
}

impl Survey {
    /// Takes one pass, and two more if a column may hold numbers or dates in another spelling.
    pub fn of(grid: &dyn Grid, location: &Location) -> Result<Self> {
        let given = location.options.spelling;
        let mut typists = observe(grid, &[], &Typist::default())?;
        let mut spellings = vec![given; typists.len()];

        if typists.iter().any(Typist::is_suspect) || given.mark == Mark::Comma {
            // Beside decimal commas, even a plain `1.234` is in doubt.
            let is_asked = |it: &Typist| {
                it.is_suspect() || !it.evidence.is_text() && it.evidence.has_fractions()
            };
            let asked: Vec<_> = typists.iter().map(is_asked).collect();
            spellings = study(grid, &asked, given)?;
            let again = |(&asked, &spelling): (&bool, _)| Typist {
                spelling: Some(spelling),
                is_skipped: !asked,
                ..Typist::default()
            };
            let columns: Vec<_> = asked.iter().zip(&spellings).map(again).collect();
            let respelled =
                observe(grid, &columns, &Typist { is_skipped: true, ..Typist::default() })?;
            for (typist, respelled) in
                typists.iter_mut().zip(respelled).filter(|(_, it)| !it.is_skipped)
            {
                typist.adopt(respelled, grid.suggests_decimal_commas(), given);
            }
        }
        Ok(Self::new(&typists, spellings, grid, location))
    }

    /// The survey of a large file's first rows, unless they leave a type or a spelling open.
    /// It is that of the whole file if its evidence [covers](Evidence::covers) every later cell.
    pub fn guess(grid: &dyn Grid, location: &Location) -> Option<Self> {
        let given = location.options.spelling;
        let typists = observe(&*grid.head()?, &[], &Typist::default()).ok()?;
        let is_settled = |it: &Typist| {
            if it.is_done() { !it.is_suspect() } else { it.evidence.ty() != Type::Text(None) }
        };
        (given.mark != Mark::Comma && typists.iter().all(is_settled))
            .then(|| Self::new(&typists, vec![given; typists.len()], grid, location))
    }

    fn new(
        typists: &[Typist],
        spellings: Vec<Spelling>,
        grid: &dyn Grid,
        location: &Location,
    ) -> Self {
        let names = grid.names().unwrap_or_default();
        let remarks = names.iter().zip(typists).filter_map(|(name, typist)| {
            Some(format!("{}: column `{name}` {}", location.name(), typist.remark(grid, location)?))
        });
        let evidence = typists.iter().map(|typist| typist.evidence.clone()).collect();
        Self { evidence, spellings, remarks: remarks.collect() }
    }

    pub fn types(&self) -> impl Iterator<Item = Type> {
        self.evidence.iter().map(Evidence::ty)
    }
}

impl Typist {
    /// Takes the outcome of reading with a spelling, unless the cells may as well be lists or codes,
    /// as `3,4` and `555 123` may.
    fn adopt(&mut self, respelled: Self, suggests_commas: bool, given: Spelling) {
        let is_number =
            matches!(respelled.evidence.ty(), Type::Int { .. } | Type::Decimal(_) | Type::Float);
        let is_only_padded =
            respelled.respelled.as_ref().is_none_or(|(text, plain)| text.trim() == plain);
        let has_commas = respelled.spelling.is_some_and(|it| it.mark != Mark::Point);
        let is_likely = respelled.evidence.has_fractions() && (suggests_commas || !has_commas);
        if !is_number || is_only_padded || is_likely || given.mark != Mark::Unknown {
            *self = respelled;
        } else if let Some(misfit) = &mut self.misfit {
            misfit.undecided = Some(Undecided(["decimal=point", "decimal=comma"]));
        }
    }

    fn remark(&self, grid: &dyn Grid, location: &Location) -> Option<String> {
        if !self.evidence.is_text() {
            let (text, plain) = self.respelled.as_ref()?;
            return Some(format!("is read so that {text:?} means {plain}"));
        }
        let Misfit { text, number, undecided, is_exception, .. } = self.misfit.as_ref()?;
        let place = number.map(|it| format!(" in {} {it}", grid.origin().unit)).unwrap_or_default();
        match undecided {
            Some(undecided) => {
                Some(format!("stays text, as {text}{place} {}", undecided.advice(location)))
            }
            None => is_exception.then(|| format!("is text because of {text}{place}")),
        }
    }
}

impl Undecided {
    /// Completes a sentence about a cell.
    pub fn advice(self, location: &Location) -> String {
        let [one, other] = self.0.map(|option| location.with(option));
        format!("can be read in several ways; to choose, name the file as {one} or {other}")
    }
}
