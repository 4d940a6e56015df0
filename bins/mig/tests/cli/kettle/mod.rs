//! `mig run`, on SQLite and files.

mod recorded;
