//! Steps that work on text.

pub mod edit;
pub mod functions;
pub mod split;
