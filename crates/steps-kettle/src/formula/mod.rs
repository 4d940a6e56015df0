//! The Formula step, in OpenFormula's syntax. Numbers are decimals, and null spreads.

mod functions;
mod parse;

use mig_core::{Result, Value};
use mig_kettle::options::{Code, FieldName};
use mig_kettle::{Field, Fields, Kind, Opened, Site, Step, Variables, options};

use self::functions::Scope;
use self::parse::Expression;

options! {
    pub struct Calculated {
        /// New field
        name: String = "field_name",
        /// Formula
        text: Code = "formula_string",
        /// Type
        kind: Kind = "value_type" new "Number",
        /// Length
        length: i64 = "value_length" or "-1",
        /// Precision
        precision: i64 = "value_precision" or "-1",
        /// Or replace this field
        replaced: FieldName = "replace_field",
    }

    pub struct Formula {
        /// Formulas
        formulas: Vec<Calculated> = "formula",
    }
}

impl Step for Formula {
    fn validate(&self) -> Result<()> {
        let mut known =
            self.formulas.iter().filter(|it| Variables::first_unknown(&it.text).is_none());
        known.try_for_each(|it| Expression::parse(&it.text, &|_| Ok(0)).map(drop))
    }

    fn open(&self, site: &Site) -> Result<Opened> {
        let (mut fields, mut compiled): (Fields, _) = (site.input.clone(), Vec::new());
        for it in self.formulas.iter().filter(|it| !(it.name.is_empty() && it.replaced.is_empty()))
        {
            let expression = Expression::parse(&site.variables.substitute(&it.text), &|name| {
                fields.index(name)
            })?;
            let place = fields.optional(&it.replaced)?;
            match place {
                Some(index) => fields.0[index].kind = it.kind.or(fields[index].kind),
                None => fields.push(Field {
                    length: it.length,
                    precision: it.precision,
                    ..Field::new(&it.name, it.kind)
                }),
            }
            compiled.push((expression, place.unwrap_or(fields.len() - 1)));
        }
        let (formats, context) = (site.formats(&fields), site.context.clone());
        Opened::map(fields, move |row| {
            for (expression, place) in &compiled {
                let format = &formats[*place];
                let result = Scope { row, format, context: &context }.evaluate(expression)?;
                row.resize(row.len().max(place + 1), Value::Null);
                row[*place] = match format.field.kind {
                    Kind::String if !result.is_null() => {
                        Scope { row, format, context: &context }.text(&result)?.into()
                    }
                    Kind::Integer if matches!(result, Value::Float(_)) => format
                        .converted(&format.converted(&result, Kind::BigNumber)?, Kind::Integer)?,
                    kind => format.converted(&result, kind)?,
                };
            }
            Ok(())
        })
    }
}
