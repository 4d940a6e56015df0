//! PHP's rules, each written once: coercion and comparison, arrays, `serialize`, the functions that
//! a migration can call, date formats, PCRE patterns and transliteration. It knows nothing of
//! migrations, and reads no files but the system's time zones.
//!
//! ```
//! use mig_core::Value;
//! use mig_php::{Function, Timezone};
//!
//! assert!(mig_php::is_empty(&Value::from("0")));
//! assert_eq!(mig_php::to_text(&Value::Float(0.1 + 0.2))?, "0.3");
//! assert_eq!(mig_php::serialize(&Value::from("é")), "s:2:\"é\";".as_bytes());
//!
//! let strtotime = Function::find("strtotime")?;
//! let time = strtotime.call(&mut ["2 January 1970".into()], &Timezone::default())?;
//! assert_eq!(time, Value::Int(86400));
//! # Ok::<(), mig_core::Error>(())
//! ```

pub mod array;
mod coerce;
mod compare;
mod date;
mod functions;
mod limit;
mod number;
mod pattern;
mod query;
mod replace;
mod serialize;
pub mod string;
mod transliterate;
mod unserialize;
mod url;

pub use coerce::{from_bytes, is_empty, is_string, to_bytes, to_text, type_name};
pub use compare::{compare, equal, identical};
pub use date::{DateConversion, Timezone};
pub use functions::Function;
pub use number::{Number, numeric, to_float, to_int};
pub use pattern::{Groups, Pattern, Template};
pub use query::parse_query;
pub use replace::{Matching, Replacer};
pub use serialize::{serialize, serialize_into, serialize_texts};
pub use transliterate::transliterate;
pub use unserialize::{unserialize, unserialize_objects};
pub use url::{Url, raw_url_encode};
