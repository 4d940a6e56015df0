//! Reads and writes Parquet in bounded memory, with exact values. It knows no paths and no SQL.
//!
//! A list of plain values is a list column. Structs, maps and deeper lists are read as JSON.
//!
//! ```
//! use mig_core::{Column, Reader, Schema, Type, Value};
//! use mig_format_parquet::{ParquetReader, ParquetWriter};
//!
//! let schema = Schema::new(vec![Column::new("price", Type::Decimal(Some((5, 2))))]);
//! let mut writer = ParquetWriter::new(tempfile::tempfile()?, &schema)?;
//! writer.row(&[Value::from("1.5")])?;
//! assert!(writer.row(&[Value::from("1.005")]).is_err());
//! let reader = ParquetReader::open("prices.parquet", writer.finish()?)?;
//! assert_eq!((reader.row_count(), &*reader.schema()), (1, &schema));
//! # Ok::<(), mig_core::Error>(())
//! ```

mod number;
mod read;
mod write;

use mig_core::Error;
use parquet::errors::ParquetError;

pub use read::ParquetReader;
pub use write::ParquetWriter;

/// The key of the footer's entry that names the type of each column that is stored as text because
/// Parquet has no exact type for it.
const TEXT_TYPES: &str = "mig.text_types";

fn failure(error: ParquetError) -> Error {
    match error {
        ParquetError::External(cause) => match cause.downcast::<std::io::Error>() {
            Ok(io) => (*io).into(),
            Err(other) => Error::fatal(other.to_string()),
        },
        ParquetError::General(cause) => Error::fatal(cause),
        other => Error::fatal(other.to_string()),
    }
}
