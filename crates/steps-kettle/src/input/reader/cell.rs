//! From the text of a cell to a field's value.

use mig_core::{Result, Value};
use mig_kettle::{Field, FieldSpec, Format, Site, Trim, options};

options! {
    /// A field that is read from text.
    pub struct Column {
        /// Field
        field: FieldSpec = "",
        /// Trim
        trim: Trim = "trim_type",
        /// Repeat the last value if empty
        repeats: bool = "repeat",
    }
}

impl Column {
    pub fn field(&self) -> Field {
        Field { trim: self.trim, ..self.field.field() }
    }

    pub fn cell(&self, site: &Site) -> Cell {
        Cell::new(site, &self.field(), self.repeats)
    }
}

/// Reads one field, row after row.
pub struct Cell {
    pub format: Format,
    /// The last value, if an empty cell repeats it.
    last: Option<Value>,
}

impl Cell {
    pub fn new(site: &Site, field: &Field, repeats: bool) -> Self {
        Self { format: site.format(field), last: repeats.then_some(Value::Null) }
    }

    pub fn is_named(&self, name: &str) -> bool {
        self.format.field.name.trim().to_lowercase() == name.trim().to_lowercase()
    }

    #[inline]
    pub fn read(&mut self, text: &str) -> Result<Value> {
        self.format.read(text).map(|value| self.repeat(value))
    }

    #[inline]
    pub fn repeat(&mut self, value: Value) -> Value {
        match &mut self.last {
            Some(last) if self.format.is_null(&value) => last.clone(),
            Some(last) => {
                last.clone_from(&value);
                value
            }
            None => value,
        }
    }
}
