//! PHP's rules for values, each written once: what is empty, how things become text and compare,
//! how arrays behave, and the `serialize` format. It knows nothing of Drupal.
//!
//! ```
//! use mig_core::Value;
//!
//! assert!(mig_php::is_empty(&Value::from("0")));
//! assert_eq!(mig_php::to_text(&Value::Float(0.1 + 0.2))?, "0.3");
//! assert_eq!(mig_php::serialize(&Value::from("é")), "s:2:\"é\";".as_bytes());
//! # Ok::<(), mig_core::Error>(())
//! ```

pub mod array;
mod coerce;
mod compare;
mod serialize;
mod timezone;
mod unserialize;

pub use coerce::{is_empty, to_text, type_name};
pub use compare::{Number, compare, numeric};
pub use serialize::{serialize, serialize_into, serialize_texts};
pub use timezone::Timezone;
pub use unserialize::unserialize;
