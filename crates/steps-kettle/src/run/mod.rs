//! Steps that talk to the run around them.

pub mod log;
pub mod results;
pub mod system;
pub mod variables;
