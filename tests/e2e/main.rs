//! The built programs against real servers. Run them with `cargo xtask e2e`.

mod mongo;
mod mysql;
mod products;
