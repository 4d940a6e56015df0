//! Steps that decide where rows go, and when.

pub mod choose;
pub mod executor;
pub mod mapping;
pub mod pass;
