//! Work that must happen in an order: plans, and actions between them.

/// A piece of a [`Job`]. It builds and runs its plans only when it is reached.
pub struct Entry<'a> {
    /// Earlier entries, by index, that must have succeeded for this one to run.
    pub after: Vec<usize>,
    /// Does the work, reports its own results, and says whether it succeeded.
    pub run: Box<dyn FnOnce() -> bool + Send + 'a>,
}

/// Entries that start in order, as soon as those they come after have succeeded.
pub struct Job<'a> {
    /// The entries.
    pub entries: Vec<Entry<'a>>,
    /// How many may run side by side.
    pub parallel: usize,
    /// Whether entries that do not come after a failed one still run.
    pub keep_going: bool,
}

impl<'a> Job<'a> {
    /// An empty job that runs one entry at a time and ends at the first failure.
    pub fn sequential() -> Self {
        Self { entries: Vec::new(), parallel: 1, keep_going: false }
    }

    /// Adds an entry and returns its index.
    pub fn add(&mut self, after: Vec<usize>, run: impl FnOnce() -> bool + Send + 'a) -> usize {
        assert!(after.iter().all(|&index| index < self.entries.len()));
        self.entries.push(Entry { after, run: Box::new(run) });
        self.entries.len() - 1
    }
}
