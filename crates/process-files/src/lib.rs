//! The process plugins that write files: `download`, `file_copy`, `file_blob`, and `file_import`
//! and `image_import`, which also make a file entity.
//!
//! Each stages its content in a task, side by side with those of the rows that follow, and then
//! gives it its name in one step and in row order. Nothing is written outside a stream's folder.
//!
//! ```
//! let mut registry = mig_core::Registry::default();
//! mig_process_files::register(&mut registry);
//! let names: Vec<_> = registry.names::<dyn mig_process::ProcessPlugin>().collect();
//! assert_eq!(names, ["download", "file_blob", "file_copy", "file_import", "image_import"]);
//! ```

mod content;
mod download;
mod file_blob;
mod file_copy;
mod file_import;
mod saver;
mod staging;
mod target;

use std::io;

use mig_core::{Error, ErrorKind, Registry, Value};
use mig_process::Halt;

/// Adds the plugins. All but `file_blob` need the fetcher `http`.
pub fn register(registry: &mut Registry) {
    registry.add("download", download::build);
    registry.add("file_blob", file_blob::build);
    registry.add("file_copy", file_copy::build);
    registry.add("file_import", file_import::build);
    registry.add("image_import", file_import::build);
}

/// The two values of a plugin's `source`, which are `what`.
fn pair(value: Value, what: &str) -> Result<[Value; 2], Halt> {
    let wrong = |found| Halt::expected(&format!("a list of {what}"), &found);
    mig_php::array::into_values(value)
        .map_err(wrong)?
        .try_into()
        .map_err(|all| wrong(Value::List(all)))
}

/// One file's trouble fails its row. A disk that takes no more would fail them all.
fn file_error(error: io::Error) -> Error {
    use io::ErrorKind::{QuotaExceeded, ReadOnlyFilesystem, StorageFull};
    let is_disk = matches!(error.kind(), QuotaExceeded | ReadOnlyFilesystem | StorageFull);
    Error::from(error).with_kind(if is_disk { ErrorKind::Fatal } else { ErrorKind::Row })
}
