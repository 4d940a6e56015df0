//! The built programs against real servers. Run them with `cargo xtask e2e`.

mod mongo;
mod mssql;
mod mysql;
mod products;
