//! Kettle's rules, which its steps and job entries share: typed fields and their masks, variables,
//! connections, file names, options, and what a step is. It knows no XML syntax and no step.
//!
//! ```
//! let variables = mig_kettle::Variables::default();
//! variables.set("WHO", "Ann");
//! assert_eq!(variables.substitute("${WHO} %%WHO%% ${ELSE}"), "Ann Ann ${ELSE}");
//! ```

pub mod child;
mod condition;
mod context;
mod convert;
pub mod db;
mod element;
mod field;
pub mod files;
mod format;
mod key;
pub mod options;
mod out;
mod password;
mod report;
mod step;
mod variables;

pub use condition::{Condition, Test};
pub use context::{Context, Counter, Host, Launch, Run};
pub use convert::{big, unbig};
pub use element::Element;
pub use field::{Field, FieldSpec, Fields, Kind, Trim};
pub use format::Format;
pub use key::{Key, fold_case};
pub use out::{ErrorHop, Out, Route, Routes, Row, enough, until_enough};
pub use password::{decrypt, encrypt};
pub use report::{Level, Lines, Losses, Meter, Notice, Outcome, ResultFile, ResultRows, State};
pub use step::{Opened, Operator, Script, Site, Step};
pub use variables::{Scope, Variables};
