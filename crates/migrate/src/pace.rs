//! Keeps an import's transactions short, however slow its rows are.

use std::time::Duration;

/// About the longest that a transaction should hold its locks, and so delay a stop.
const LONGEST_TRANSACTION: Duration = Duration::from_secs(2);

/// How many rows to start with when each is a request to a service.
pub(crate) const FEW_ROWS: usize = 32;

/// The most bytes of source rows that are gathered for one transaction on a distant server.
pub(crate) const LARGEST_IMPORT: usize = 3 << 20;
/// The same for the keys of rows to remove, each of which stands for much more work.
pub(crate) const LARGEST_REMOVAL: usize = 512 << 10;

/// How many rows the next transaction can take, once processing `rows` has `taken` this long.
pub(crate) fn rows_in_good_time(rows: u64, taken: Duration, so_far: usize) -> usize {
    let fitting = (LONGEST_TRANSACTION.div_duration_f64(taken) * rows as f64) as usize;
    // A few rows that were quick are mostly the cost of starting, so they never lower the pace.
    fitting.max(if taken > LONGEST_TRANSACTION && rows > 0 { 1 } else { so_far })
}
