//! A project's own plugins, written in JavaScript: process plugins, sources and prepare-row hooks.
//!
//! ```
//! use mig_process_js::{Scripts, Surroundings};
//!
//! let folder = tempfile::tempdir()?;
//! let script = r#"import { process } from "mig"; process("shout", (text) => text.toUpperCase());"#;
//! std::fs::write(folder.path().join("shout.js"), script)?;
//!
//! let mut registry = mig_core::Registry::default();
//! let scripts = Scripts::load(folder.path(), Surroundings::default(), &registry)?;
//! scripts.expect("there is one").register(&mut registry);
//! assert!(registry.names::<dyn mig_process::ProcessPlugin>().eq(["shout"]));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod dom;
mod folder;
mod instance;
mod prepare;
mod process;
mod query;
mod rows;
mod scripts;
mod services;
mod source;

pub use mig_js::Limits;
pub use scripts::Scripts;
pub use services::Surroundings;
