//! Steps that work on the fields of one row at a time.

pub mod arithmetic;
pub mod calculator;
pub mod constants;
pub mod dates;
pub mod random;
pub mod replace;
pub mod select;
pub mod sequence;
pub mod validator;

use std::borrow::Cow;

use mig_core::{Result, Value};
use mig_kettle::options::FieldName;
use mig_kettle::{Format, Site, options};

options! {
    /// An item of a list of fields.
    pub struct Named {
        /// Field
        name: FieldName = "name",
    }
}

impl AsRef<str> for Named {
    fn as_ref(&self) -> &str {
        &self.name
    }
}

/// An incoming field.
#[derive(Clone)]
pub struct Input {
    pub index: usize,
    pub format: Format,
}

impl Input {
    pub fn at(site: &Site, index: usize) -> Self {
        Self { index, format: site.format(&site.input[index]) }
    }

    pub fn new(site: &Site, name: &str) -> Result<Self> {
        Ok(Self::at(site, site.input.index(name)?))
    }

    /// Nothing if no name is given.
    pub fn optional(site: &Site, name: &str) -> Result<Option<Self>> {
        Ok(site.input.optional(name)?.map(|index| Self::at(site, index)))
    }

    pub fn all(site: &Site, names: impl IntoIterator<Item = impl AsRef<str>>) -> Result<Vec<Self>> {
        names.into_iter().map(|name| Self::new(site, name.as_ref())).collect()
    }

    pub fn every(site: &Site) -> Vec<Self> {
        (0..site.input.len()).map(|index| Self::at(site, index)).collect()
    }

    pub fn text<'a>(&self, row: &'a [Value]) -> Result<Cow<'a, str>> {
        self.format.text(&row[self.index])
    }

    pub fn is_null(&self, row: &[Value]) -> bool {
        self.format.is_null(&row[self.index])
    }
}
