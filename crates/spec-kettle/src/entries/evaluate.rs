//! Entries that test a variable, a result row or a script.

use std::cmp::Ordering;

use mig_core::{Error, Map, Result, Value};
use mig_java::Regex;
use mig_kettle::options::{Code, Spelled, Var};
use mig_kettle::{Field, Kind, choices, options};
use mig_steps_kettle::script::{self, Scripts};

use super::{Entry, Turn};

choices! {
    pub enum Subject { Field = "field", Variable = "variable", }
    pub enum Type { Text = "string", Number = "number", Date = "datetime", Flag = "boolean", }
    pub enum TextTest {
        Equal = "equal", Different = "different", Contains = "contains", Lacks = "notcontains",
        Starts = "startswith", StartsNot = "notstatwith", Ends = "endswith", EndsNot = "notendwith",
        Matches = "regexp", Listed = "inlist", Unlisted = "notinlist",
    }
    pub enum OrderTest {
        Equal = "equal", Different = "different", Below = "smaller", AtMost = "smallequal", Above = "greater",
        AtLeast = "greaterequal", Between = "between", Listed = "inlist", Unlisted = "notinlist",
    }
}

options! {
    pub struct SimpleEvaluation {
        /// Look at
        subject: Subject = "valuetype" new "variable",
        /// Variable
        variable: String = "variablename",
        /// Field of the one result row
        field: Var = "fieldname",
        /// Succeed if the variable is set
        needs_only_value: bool = "successwhenvarset",
        /// Type
        kind: Type = "fieldtype" new "string",
        /// Date format
        mask: Var = "mask",
        /// Test for text
        text_test: TextTest = "successcondition" new "equal",
        /// Test for a number or date
        order_test: OrderTest = "successnumbercondition" new "equal",
        /// Wanted flag
        flag: Spelled<'t'> = "successbooleancondition",
        /// Value
        value: Var = "comparevalue",
        /// Least
        least: Var = "minvalue",
        /// Greatest
        greatest: Var = "maxvalue",
    }

    pub struct JavaScript {
        /// Script
        script: Code = "script",
    }
}

impl SimpleEvaluation {
    fn variable(&self, turn: &Turn<'_>) -> Option<String> {
        let bare = self.variable.trim();
        let name = bare
            .strip_prefix("${")
            .and_then(|it| it.strip_suffix('}'))
            .or_else(|| bare.strip_prefix("%%")?.strip_suffix("%%"));
        turn.variables.get(name.unwrap_or(bare))
    }

    fn subject(&self, turn: &Turn<'_>) -> Result<String> {
        match (self.subject, turn.rows()) {
            (Subject::Variable, _) => Ok(turn
                .variables
                .substitute(&self.variable(turn).unwrap_or_else(|| self.variable.clone()))),
            (_, [row]) => turn.text_of(row, &self.field),
            (_, rows) => {
                Err(Error::fatal(format!("it needs one result row, and there are {}", rows.len())))
            }
        }
    }

    fn holds_for_text(&self, text: &str) -> Result<bool> {
        let value = &*self.value;
        Ok(match self.text_test {
            TextTest::Equal | TextTest::Different => {
                (text == value) == (self.text_test == TextTest::Equal)
            }
            TextTest::Contains | TextTest::Lacks => {
                text.contains(value) == (self.text_test == TextTest::Contains)
            }
            TextTest::Starts | TextTest::StartsNot => {
                text.starts_with(value) == (self.text_test == TextTest::Starts)
            }
            TextTest::Ends | TextTest::EndsNot => {
                text.ends_with(value) == (self.text_test == TextTest::Ends)
            }
            TextTest::Matches => Regex::whole(value)?.is_match(text)?,
            TextTest::Listed | TextTest::Unlisted => {
                value.split(',').any(|item| item == text) == (self.text_test == TextTest::Listed)
            }
        })
    }

    fn holds_in_order(&self, order: impl Fn(&str) -> Result<Ordering>) -> Result<bool> {
        let is_listed = || {
            self.value
                .split(',')
                .map(&order)
                .collect::<Result<Vec<_>>>()
                .map(|all| all.contains(&Ordering::Equal))
        };
        Ok(match self.order_test {
            OrderTest::Equal => order(&self.value)?.is_eq(),
            OrderTest::Different => order(&self.value)?.is_ne(),
            OrderTest::Below => order(&self.value)?.is_lt(),
            OrderTest::AtMost => order(&self.value)?.is_le(),
            OrderTest::Above => order(&self.value)?.is_gt(),
            OrderTest::AtLeast => order(&self.value)?.is_ge(),
            OrderTest::Between => order(&self.least)?.is_ge() && order(&self.greatest)?.is_le(),
            OrderTest::Listed => is_listed()?,
            OrderTest::Unlisted => !is_listed()?,
        })
    }
}

impl Entry for SimpleEvaluation {
    fn run(&self, turn: &Turn<'_>) -> Result<bool> {
        if self.subject == Subject::Variable && self.needs_only_value {
            return Ok(self.variable(turn).is_some());
        }
        let (text, kind) = (
            self.subject(turn)?,
            [Kind::String, Kind::BigNumber, Kind::Date, Kind::Boolean][self.kind as usize],
        );
        let name = if self.subject == Subject::Variable { &self.variable } else { &self.field.0 };
        let format = turn.format(&Field::new(name, kind).masked(if kind == Kind::Date {
            &self.mask
        } else {
            ""
        }));
        let read = |text: &str| {
            Some(format.read(text.trim())?)
                .filter(|it| !it.is_null())
                .ok_or_else(|| format.blame("a value to compare is empty"))
        };
        match self.kind {
            Type::Text => self.holds_for_text(&text),
            Type::Flag => Ok((format.read(text.trim())? == true.into()) == self.flag.0),
            Type::Number | Type::Date => {
                self.holds_in_order(|other| format.compare(&read(&text)?, &format, &read(other)?))
            }
        }
    }
}

impl Entry for JavaScript {
    fn validate(&self) -> Result<()> {
        script::validate(&self.script)
    }

    fn run(&self, turn: &Turn<'_>) -> Result<bool> {
        let (previous, lines) = (&turn.run.previous, turn.run.previous.lines);
        let names =
            || previous.rows.iter().flat_map(|it| it.fields.iter()).map(|field| field.name.clone());
        let row = |row| {
            Ok(names().zip(turn.texts(row)?.into_iter().map(Value::from)).collect::<Map>().into())
        };
        let facts: [(&str, Value); 12] = [
            ("errors", previous.errors.into()),
            ("result", (!previous.failed).into()),
            ("exit_status", previous.exit_status.into()),
            ("lines_read", lines.read.into()),
            ("lines_written", lines.written.into()),
            ("lines_input", lines.input.into()),
            ("lines_output", lines.output.into()),
            ("lines_updated", lines.updated.into()),
            ("lines_rejected", lines.rejected.into()),
            ("files_retrieved", 0.into()),
            ("is_windows", cfg!(windows).into()),
            ("rows", Value::List(turn.rows().iter().map(row).collect::<Result<_>>()?)),
        ];
        let facts: Map = facts.into_iter().map(|(name, value)| (name.into(), value)).collect();
        Ok(Scripts::new(turn)?
            .call("evaluate", &[&self.script.0.as_str().into(), &facts.into()])?
            == true.into())
    }
}
