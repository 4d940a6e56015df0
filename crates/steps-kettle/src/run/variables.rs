//! Variables to fields, and back.

use mig_core::{Error, Result, Value};
use mig_kettle::options::{FieldName, Var};
use mig_kettle::{
    Context, Field, FieldSpec, Opened, Operator, Out, Row, Scope, Site, Step, Trim, options,
};

use crate::fields::{Input, constants};

options! {
    pub struct Got {
        /// Field
        field: FieldSpec = "",
        /// Text with variables
        text: Var = "variable",
        /// Trim
        trim: Trim = "trim_type",
    }

    pub struct GetVariable {
        /// Fields
        fields: Vec<Got> = "fields/field",
    }

    pub struct Assignment {
        /// Field
        field: FieldName = "field_name",
        /// Variable
        name: String = "variable_name",
        /// Valid in
        scope: Scope = "variable_type" new "ROOT_JOB",
        /// Default
        default: Var = "default_value",
    }

    pub struct SetVariable {
        /// Variables
        assignments: Vec<Assignment> = "fields/field",
        /// Apply the fields' formats
        is_formatted: bool = "use_formatting" new "Y",
    }
}

impl Step for GetVariable {
    fn open(&self, site: &Site) -> Result<Opened> {
        let fields: Vec<_> =
            self.fields.iter().map(|it| Field { trim: it.trim, ..it.field.field() }).collect();
        let values = site
            .formats(&fields)
            .into_iter()
            .zip(&self.fields)
            .map(|(format, it)| format.read(&it.text));
        Ok(constants::append(site, fields, values.collect::<Result<_>>()?)?.starting_itself())
    }
}

struct Setter {
    options: SetVariable,
    context: Context,
    inputs: Vec<Input>,
    is_done: bool,
}

impl Step for SetVariable {
    fn open(&self, site: &Site) -> Result<Opened> {
        let inputs = Input::all(site, self.assignments.iter().map(|it| &it.field))?;
        Opened::new(
            site.input.clone(),
            Setter { options: self.clone(), context: site.context.clone(), inputs, is_done: false },
        )
    }
}

impl Operator for Setter {
    fn row(&mut self, row: &mut Row, out: &mut Out<'_>) -> Result<()> {
        if std::mem::replace(&mut self.is_done, true) {
            return Err(Error::fatal("it got a second row, but can take only one"));
        }
        for (assignment, input) in self.options.assignments.iter().zip(&self.inputs) {
            let text = match &row[input.index] {
                Value::Int(number) if !self.options.is_formatted => number.to_string().into(),
                Value::Float(number) if !self.options.is_formatted => {
                    mig_java::double_to_string(*number).into()
                }
                _ => input.text(row)?,
            };
            let text = if text.is_empty() { &*assignment.default } else { &text };
            self.context.variables.set_in(assignment.scope, &assignment.name, text);
        }
        out.push(row)
    }

    fn finish(&mut self, _: &mut Out<'_>) -> Result<()> {
        for assignment in
            self.options.assignments.iter().filter(|it| !self.is_done && !it.default.is_empty())
        {
            self.context.variables.set_in(assignment.scope, &assignment.name, &assignment.default);
        }
        Ok(())
    }
}
