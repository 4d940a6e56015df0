//! What the binaries share at the terminal: progress, errors that show their line, tables, exit
//! codes, completions and man pages. It knows nothing of what is being migrated.
//!
//! Results go to standard output; progress and errors go to standard error.
//!
//! ```
//! let error = mig_core::Error::config("no such table");
//! assert_eq!(mig_cli::Exit::from(&error), mig_cli::Exit::Refused);
//! ```

mod console;
mod diagnostic;
mod exit;
mod generate;
mod output;

pub use console::Console;
pub use diagnostic::{Severity, render};
pub use exit::Exit;
pub use generate::Generate;
pub use output::{count, print, print_json, print_table, printable};
