//! Steps that pick a hop for each row.

use foldhash::HashMap;
use mig_core::Result;
use mig_kettle::options::{FieldName, StepName};
use mig_kettle::{Condition, Field, Kind, Opened, Site, Step, options};

use crate::fields::Input;

options! {
    pub struct FilterRows {
        /// Condition
        condition: Condition = "compare/condition",
        /// Send true rows to
        if_true: StepName = "send_true_to",
        /// Send false rows to
        if_false: StepName = "send_false_to",
    }

    pub struct Case {
        /// Value
        value: String = "value",
        /// Target step
        target: StepName = "target_step",
    }

    pub struct SwitchCase {
        /// Field
        field: FieldName = "fieldname",
        /// Match text that contains the value
        contains: bool = "use_contains",
        /// Type of the values
        kind: Kind = "case_value_type" new "String",
        /// Format
        mask: String = "case_value_format",
        /// Decimal
        decimal: String = "case_value_decimal",
        /// Grouping
        grouping: String = "case_value_group",
        /// Cases
        cases: Vec<Case> = "cases/case",
        /// Default target
        default: StepName = "default_target_step",
    }
}

impl Step for FilterRows {
    fn targets(&self) -> Vec<&str> {
        vec![&self.if_false, &self.if_true]
    }

    fn open(&self, site: &Site) -> Result<Opened> {
        let test = self.condition.compile(&site.input, site)?;
        let chooses = !(self.if_true.is_empty() && self.if_false.is_empty());
        Opened::each(site.input.clone(), move |row, out| match test.holds(row)? {
            holds if chooses => out.emit_to(holds.into(), row.drain(..)).map(drop),
            true => out.push(row),
            false => Ok(()),
        })
    }
}

impl Step for SwitchCase {
    fn targets(&self) -> Vec<&str> {
        self.cases.iter().map(|case| &*case.target).chain([&*self.default]).collect()
    }

    fn open(&self, site: &Site) -> Result<Opened> {
        let input = Input::new(site, &self.field)?;
        let kind = if self.contains {
            Kind::String
        } else {
            self.kind.or(input.format.field.kind).or(Kind::String)
        };
        let field = Field {
            decimal: self.decimal.clone(),
            grouping: self.grouping.clone(),
            ..Field::new(&self.field, kind)
        };
        let format = site.format(&field.masked(&self.mask));
        let mut targets: HashMap<Vec<u8>, Vec<usize>> = HashMap::default();
        for (index, case) in self.cases.iter().enumerate() {
            let known = targets.entry(format.key(&format.read(&case.value)?)?).or_default();
            if known.iter().all(|&earlier| self.cases[earlier].target != case.target) {
                known.push(index);
            }
        }
        let parts: Vec<_> = self
            .cases
            .iter()
            .map(|case| case.value.clone())
            .filter(|it| self.contains && !it.is_empty())
            .collect();
        let (default, losses) = ([self.cases.len()], site.losses.clone());
        Opened::each(site.input.clone(), move |row, out| {
            let mut value = input.format.converted(&row[input.index], kind)?;
            if let Some(part) =
                parts.iter().find(|part| value.as_str().is_some_and(|it| it.contains(*part)))
            {
                value = part.as_str().into();
            }
            for &target in targets.get(&format.key(&value)?).map_or(&default[..], Vec::as_slice) {
                if !out.emit_to(target, row.iter().cloned())? {
                    losses.note("", "a row was dropped, as no hop leads to a step for its case");
                }
            }
            Ok(())
        })
    }
}
