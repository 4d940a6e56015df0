//! Unpacks gzipped pages, which the parquet crate would do to any size, whatever their headers say.

use std::io::Read;
use std::sync::Arc;

use bytes::Bytes;
use flate2::bufread::MultiGzDecoder;
use parquet::basic::Compression;
use parquet::column::page::{Page, PageMetadata, PageReader};
use parquet::errors::{ParquetError, Result};
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::file::serialized_reader::SerializedPageReader;

use super::bounded::{Bounded, LARGEST_PAGE, too_large};

pub(super) struct GzippedPages(SerializedPageReader<Bounded>);

impl GzippedPages {
    pub fn new(file: Bounded, column: &ColumnChunkMetaData, rows: i64) -> Result<Self> {
        let as_stored = column.clone().into_builder().set_compression(Compression::UNCOMPRESSED);
        SerializedPageReader::new(Arc::new(file), &as_stored.build()?, rows.try_into()?, None)
            .map(Self)
    }
}

impl PageReader for GzippedPages {
    fn get_next_page(&mut self) -> Result<Option<Page>> {
        let mut page = self.0.get_next_page()?;
        match &mut page {
            Some(Page::DataPage { buf, .. } | Page::DictionaryPage { buf, .. }) => unpack(buf, 0)?,
            Some(Page::DataPageV2 {
                buf,
                def_levels_byte_len: definitions,
                rep_levels_byte_len: repetitions,
                is_compressed: true,
                ..
            }) => unpack(buf, *definitions as usize + *repetitions as usize)?,
            _ => {}
        }
        Ok(page)
    }

    fn peek_next_page(&mut self) -> Result<Option<PageMetadata>> {
        self.0.peek_next_page()
    }

    fn skip_next_page(&mut self) -> Result<()> {
        self.0.skip_next_page()
    }
}

impl Iterator for GzippedPages {
    type Item = Result<Page>;

    fn next(&mut self) -> Option<Result<Page>> {
        self.get_next_page().transpose()
    }
}

/// The first `plain` bytes are not packed. A page of nulls may have no others.
fn unpack(page: &mut Bytes, plain: usize) -> Result<()> {
    if page.len() > plain {
        let mut unpacked = page[..plain].to_vec();
        MultiGzDecoder::new(&page[plain..]).take(LARGEST_PAGE + 1).read_to_end(&mut unpacked)?;
        if unpacked.len() as u64 > LARGEST_PAGE {
            return Err(ParquetError::General(too_large("a page", LARGEST_PAGE)));
        }
        *page = unpacked.into();
    }
    Ok(())
}
