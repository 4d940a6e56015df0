//! What sorts, groups, joins and imports keep their rows and ids in. Each store holds a few megabytes in memory and
//! the rest in temporary files, which vanish with the process. Keys are bytes, so it knows no
//! collation.
//!
//! ```
//! use mig_core::Value;
//!
//! let mut sorter = mig_spill::RowSorter::default();
//! sorter.push(b"b", &[Value::Int(1)])?;
//! sorter.push(b"a", &[Value::Int(2)])?;
//! assert_eq!(sorter.finish().next().unwrap()?.1, [Value::Int(2)]);
//! # Ok::<(), mig_core::Error>(())
//! ```

mod codec;
mod digests;
mod map;
mod queue;
mod sort;

use mig_core::Error;

pub use digests::DigestMap;
pub use map::RowMap;
pub use queue::RowQueue;
pub use sort::RowSorter;

fn failure(error: impl std::fmt::Display) -> Error {
    Error::fatal(format!("cannot keep rows in a temporary file: {error}"))
        .with_hint(format!("make room in {}", std::env::temp_dir().display()))
}
