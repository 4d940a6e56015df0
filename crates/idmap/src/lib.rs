//! What a migration remembers between runs: its id map, its messages and its run state, on any SQL
//! connection and laid out as Drupal lays them out. It knows nothing of sources or pipelines.
//!
//! ```
//! use mig_core::Value;
//!
//! let hash = mig_idmap::IdHash::of(&[Value::Int(11111)])?;
//! assert!(hash.to_text().starts_with("34db277ed1f039fa"));
//! # Ok::<(), mig_core::Error>(())
//! ```

mod bulk;
mod claim;
mod guide;
mod hash;
mod id_set;
mod layout;
mod map;
mod messages;
mod prefix;
mod search;
mod state;

pub use bulk::{BulkLoad, Readers};
pub use claim::{Claim, record_destination};
pub use guide::Guide;
pub use hash::{IdHash, id_text};
pub use id_set::IdSet;
pub use layout::table_names;
pub use map::{Counts, IdMap, MapEntry, MapRow, RowStatus};
pub use messages::{Message, NewMessage, REPEATED_ID};
pub use prefix::{MapHome, site_prefix};
pub use search::MessageFilter;
pub use state::{Activity, FORMAT_VERSION, State};
