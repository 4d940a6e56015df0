//! The two ends of a mapping, whose steps run as part of their parent.

use mig_core::{Error, Result, Value};
use mig_kettle::child::{Inlining, Reference};
use mig_kettle::{FieldSpec, Opened, Site, Step, options};

use super::pass::Pass;
use crate::fields::select::with_the_rest;

options! {
    pub struct Mapping {
        /// Transformation
        child: Reference = "",
        /// Mappings
        inlining: Inlining = "mappings",
    }

    pub struct MappingInput {
        /// Required fields
        fields: Vec<FieldSpec> = "fields/field",
        /// Put the others after them, by name
        sorts_the_rest: bool = "fields/select_unspecified",
    }
}

impl Step for Mapping {
    fn child(&self) -> Option<(&Reference, Option<&Inlining>)> {
        Some((&self.child, Some(&self.inlining)))
    }

    fn open(&self, _: &Site) -> Result<Opened> {
        Err(Error::fatal("its transformation was not found"))
    }
}

impl Step for MappingInput {
    fn open(&self, site: &Site) -> Result<Opened> {
        if !site.has_input {
            return Opened::new(self.fields.iter().map(FieldSpec::field).collect(), Pass);
        }
        let required = site.input.indexes(self.fields.iter().map(|field| &field.name))?;
        if !self.sorts_the_rest {
            return Opened::new(site.input.clone(), Pass);
        }
        let order = with_the_rest(required, &site.input);
        let fields = order.iter().map(|&index| site.input[index].clone()).collect();
        Opened::each(fields, move |row, out| {
            out.emit(order.iter().map(|&index| Value::clone(&row[index])))
        })
    }
}

/// Renames fields on their way into or out of a mapping.
#[derive(Default)]
pub struct Renames {
    /// Old and new names. The old ones must be there.
    pub required: Vec<(String, String)>,
    /// Those that apply if the field is still there.
    pub optional: Vec<(String, String)>,
}

impl Step for Renames {
    fn open(&self, site: &Site) -> Result<Opened> {
        let mut fields = site.input.clone();
        for (old, new) in self.required.iter().filter(|_| site.has_input) {
            fields.0[site.input.index(old)?].name = new.into();
        }
        for (old, new) in &self.optional {
            if let Some(index) = fields.position(old) {
                fields.0[index].name = new.into();
            }
        }
        Opened::new(fields, Pass)
    }
}
