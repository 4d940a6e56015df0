//! Kettle's files: a lossless document for each, its checking, its lowering to a plan, and the walk
//! through a job with its entries.
//!
//! ```
//! use mig_spec_kettle::{FileKind, KettleFile};
//!
//! let file = KettleFile::parse("a.ktr".as_ref(), "<transformation><x y='1'>&lt;</x></transformation>")?;
//! assert_eq!(file.kind, FileKind::Transformation);
//! assert!(file.to_xml().contains(r#"<x y="1">&lt;</x>"#));
//! # Ok::<(), mig_core::Error>(())
//! ```

mod check;
mod entries;
mod file;
mod graph;
mod home;
mod job;
mod layout;
mod locate;
mod lower;
mod node;
mod scope;
mod session;
mod transformation;
mod xml;

pub use check::Problems;
pub use entries::ENTRIES;
pub use file::{FileKind, KettleFile, Parameter};
pub use session::{Ended, Request, Session};
pub use transformation::{Inputs, Preview};
