//! Gathers rows into row groups of bounded size.

mod buffer;
mod layout;

use std::collections::BTreeMap;
use std::io::Write;

use mig_core::{Result, Schema, Value};
use parquet::basic::Compression;
use parquet::file::metadata::KeyValue;
use parquet::file::properties::{EnabledStatistics, WriterProperties};
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::types::Type as Field;

use self::buffer::Buffer;
use self::layout::Layout;
use crate::{TEXT_TYPES, failure};

/// The values of a row group are held in memory, up to about this many bytes.
const GROUP_BYTES: usize = 16 << 20;

/// Writes a Parquet file, compressed with Snappy, which every reader knows.
pub struct ParquetWriter<W: Write + Send> {
    file: SerializedFileWriter<W>,
    buffers: Vec<Buffer>,
    held_rows: usize,
}

impl<W: Write + Send> ParquetWriter<W> {
    /// Starts a file. Intervals, and decimals of no fixed size or over 38 digits, are stored as text.
    pub fn new(out: W, schema: &Schema) -> Result<Self> {
        let layouts: Vec<_> = schema.columns.iter().map(Layout::new).collect();
        let fields =
            layouts.iter().map(Layout::field).collect::<Result<_, _>>().map_err(failure)?;
        let root =
            Field::group_type_builder("schema").with_fields(fields).build().map_err(failure)?;
        let text_types: BTreeMap<_, _> =
            layouts.iter().filter_map(|it| Some((&it.column.name, it.text_type()?))).collect();
        let note = KeyValue::new(TEXT_TYPES.into(), serde_json::json!(text_types).to_string());
        // Indexes of pages would stay in memory until the end.
        let properties = WriterProperties::builder()
            .set_compression(Compression::SNAPPY)
            .set_statistics_enabled(EnabledStatistics::Chunk)
            .set_offset_index_disabled(true)
            .set_key_value_metadata((!text_types.is_empty()).then(|| vec![note]))
            .build();
        let file =
            SerializedFileWriter::new(out, root.into(), properties.into()).map_err(failure)?;
        Ok(Self { file, buffers: layouts.into_iter().map(Buffer::new).collect(), held_rows: 0 })
    }

    /// Adds a row. After a `Row` error nothing of it remains.
    pub fn row(&mut self, values: &[Value]) -> Result<()> {
        let mut pairs = self.buffers.iter_mut().zip(values).enumerate();
        let failed = pairs.find_map(|(at, (buffer, value))| Some((at, buffer.add(value).err()?)));
        if let Some((last, cause)) = failed {
            self.buffers[..=last].iter_mut().for_each(Buffer::undo);
            return Err(cause);
        }
        self.held_rows += 1;
        if self.buffers.iter().map(Buffer::size).sum::<usize>() >= GROUP_BYTES {
            self.write_group().map_err(failure)?;
        }
        Ok(())
    }

    /// Writes the last rows and the footer.
    pub fn finish(mut self) -> Result<W> {
        if self.held_rows > 0 {
            self.write_group().map_err(failure)?;
        }
        self.file.into_inner().map_err(failure)
    }

    fn write_group(&mut self) -> parquet::errors::Result<()> {
        let mut group = self.file.next_row_group()?;
        for buffer in &mut self.buffers {
            let mut column = group.next_column()?.expect("each buffer has a column");
            buffer.drain_into(column.untyped())?;
            column.close()?;
        }
        self.held_rows = 0;
        group.close().map(drop)
    }
}
