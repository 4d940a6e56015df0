//! The built programs against real servers. Run them with `cargo xtask e2e`.

mod commands;
mod dbcopy;
mod drupal;
mod drupal7;
mod file_plugins;
mod interrupt;
mod kettle;
mod manual;
mod mongo;
mod mssql;
mod mysql;
mod products;
mod scripts;
mod solr;
mod ui;
