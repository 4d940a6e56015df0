//! From cells of text to typed values, without changing any.

mod decode;
mod evidence;
mod plain;
mod spelling;
mod survey;

pub(crate) use decode::decode;
pub(crate) use evidence::Evidence;
pub(crate) use plain::is_number_or_date;
pub(crate) use spelling::{Dates, Mark, Spelling};
pub(crate) use survey::{Survey, study};
