//! Kettle's steps. Each is a struct of options and what it does with rows. It knows no XML syntax,
//! and nothing of hops or jobs.
//!
//! ```
//! let select = mig_steps_kettle::STEPS.iter().find(|step| step.id == "SelectValues").unwrap();
//! assert_eq!(select.title, "Select values");
//! ```

mod catalog;
mod db;
mod fields;
mod flow;
mod formula;
mod group;
mod http;
mod input;
mod join;
#[cfg(feature = "mongodb")]
mod mongodb;
mod output;
mod run;
pub mod script;
mod text;

pub use catalog::{OwnSteps, Plugin, STEPS, steps};
pub use flow::mapping::Renames;
pub use input::properties::read_properties;
pub use output::naming::stamp;
