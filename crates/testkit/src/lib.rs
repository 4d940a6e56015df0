//! What tests and benchmarks share: real servers on loopback, made-up data, and the built programs.
//! It is no part of the product.
//!
//! ```
//! let first = mig_testkit::products(1, 7).next().unwrap();
//! assert_eq!(first.upc.to_string().len(), 12);
//! ```

mod data;
mod distant;
pub mod kettle;
mod program;
pub mod servers;
mod ui;
pub mod web;

pub use data::{PRODUCTS_JSON, Product, products, products_migration, write_products};
pub use distant::{ROUND_TRIP, distant};
pub use program::{Ran, Sandbox, built};
pub use ui::Ui;
