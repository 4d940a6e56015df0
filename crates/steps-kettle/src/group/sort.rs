use mig_core::Result;
use mig_kettle::options::{FieldName, Unsupported};
use mig_kettle::{Key, Opened, Operator, Out, Row, Site, Step, options};
use mig_spill::RowSorter;

options! {
    pub struct SortField {
        /// Field
        name: FieldName = "name",
        /// Ascending
        ascending: bool = "ascending" new "Y",
        /// Mind case
        minds_case: bool = "case_sensitive" or "Y",
        /// Sort by the locale
        _collator: Unsupported = "collator_enabled",
    }

    pub struct SortRows {
        /// Fields
        fields: Vec<SortField> = "fields/field",
        /// Keep only the first row of each key
        is_unique: bool = "unique_rows",
    }
}

pub struct Sort {
    key: Key,
    bytes: Vec<u8>,
    sorter: RowSorter,
    is_unique: bool,
}

impl Step for SortRows {
    fn open(&self, site: &Site) -> Result<Opened> {
        // As in Kettle, later steps compare these fields the way that they were sorted.
        let mut fields = site.input.clone();
        for sorted in &self.fields {
            let field = &mut fields.0[site.input.index(&sorted.name)?];
            (field.descending, field.ignores_case) = (!sorted.ascending, !sorted.minds_case);
        }
        let key = site.key(&fields, self.fields.iter().map(|it| &it.name))?;
        Opened::new(
            fields,
            Sort {
                key,
                bytes: Vec::new(),
                sorter: RowSorter::default(),
                is_unique: self.is_unique,
            },
        )
    }
}

impl Operator for Sort {
    fn row(&mut self, row: &mut Row, _: &mut Out<'_>) -> Result<()> {
        self.key.write(row, &mut self.bytes)?;
        self.sorter.push(&self.bytes, row)
    }

    fn finish(&mut self, out: &mut Out<'_>) -> Result<()> {
        let mut last = None;
        for sorted in std::mem::take(&mut self.sorter).finish() {
            let (key, row) = sorted?;
            if !(self.is_unique && last.as_ref() == Some(&key)) {
                out.emit(row)?;
            }
            last = Some(key);
        }
        Ok(())
    }
}
