//! The JavaScript step.

use std::cell::RefCell;

use mig_core::{Error, ErrorKind, Map, Result, Value};
use mig_kettle::options::{Code, Unsupported};
use mig_kettle::{
    Context, Field, Format, Kind, Opened, Operator, Out, Row, Site, Step, choices, options,
};

use super::Scripts;
use crate::fields::Input;

/// The largest integer that a JavaScript number tells from its neighbours.
const EXACT: u64 = 1 << 53;

choices! {
    pub enum When { EachRow = "0", Start = "1", End = "2", Never = "-1", }
}

options! {
    pub struct Script {
        /// Name
        _name: String = "jsScript_name" new "Script 1",
        /// Runs for each row (0), at the start (1) or at the end (2)
        when: When = "jsScript_type" new "0",
        /// Script
        text: Code = "jsScript_script",
    }

    pub struct Output {
        /// Variable
        name: String = "name",
        /// Field, if named otherwise
        rename: String = "rename",
        /// Type
        kind: Kind = "type" new "String",
        /// Length
        length: i64 = "length" or "-1",
        /// Precision
        precision: i64 = "precision" or "-1",
        /// Replace the field
        replaces: bool = "replace",
    }

    /// The Modified JavaScript Value step.
    pub struct JavaScript {
        /// Compatibility mode
        _compatible: Unsupported = "compatible" new "N",
        /// Scripts
        scripts: Vec<Script> = "jsScripts/jsScript",
        /// Fields
        outputs: Vec<Output> = "fields/field",
    }
}

thread_local! {
    /// A sandbox cannot move between threads, and each step has one thread to itself.
    static SCRIPTS: RefCell<Option<Scripts>> = const { RefCell::new(None) };
}

struct Runner {
    options: JavaScript,
    context: Context,
    /// The fields that the scripts mention.
    given: Vec<Input>,
    /// Where each output goes, and the format of every field of the result.
    places: Vec<usize>,
    formats: Vec<Format>,
    /// The arguments of `prepare`, until the first row has come.
    setup: Option<[Value; 4]>,
    has_ended: bool,
}

impl JavaScript {
    fn script(&self, when: When) -> &str {
        self.scripts.iter().rfind(|it| it.when == when).map_or("", |it| &it.text)
    }
}

fn layout<'a>(fields: impl IntoIterator<Item = (&'a str, Kind)>) -> Value {
    Value::List(
        fields
            .into_iter()
            .map(|(name, kind)| vec![name.into(), kind.to_string().into()].into())
            .collect(),
    )
}

impl Step for JavaScript {
    fn validate(&self) -> Result<()> {
        [When::Start, When::EachRow, When::End]
            .into_iter()
            .try_for_each(|when| super::validate(self.script(when)))
    }

    fn open(&self, site: &Site) -> Result<Opened> {
        let (mut fields, mut places) = (site.input.clone(), Vec::new());
        for output in &self.outputs {
            let field = Field {
                length: output.length,
                precision: output.precision,
                ..Field::new(&output.name, output.kind).renamed(&output.rename)
            };
            if output.replaces {
                let index =
                    site.input.index(&output.name).or_else(|_| site.input.index(&output.rename))?;
                fields.0[index] = field;
                places.push(index);
            } else {
                places.push(fields.len());
                fields.push(field);
            }
        }
        let code: String = self.scripts.iter().map(|it| &*it.text).collect();
        let needs_all = ["row[", "row.", "RowCopy", "this["].iter().any(|it| code.contains(it));
        let is_used = |name: &str| {
            needs_all || code.contains(name) || self.outputs.iter().any(|it| it.name == name)
        };
        let given: Vec<_> =
            Input::every(site).into_iter().filter(|it| is_used(&it.format.field.name)).collect();
        let of_fields =
            |fields: &[Field]| layout(fields.iter().map(|it| (it.name.as_str(), it.kind)));
        let setup = [
            self.script(When::EachRow).into(),
            Value::List(given.iter().map(|it| it.format.field.name.clone().into()).collect()),
            layout(self.outputs.iter().map(|it| (it.name.as_str(), it.kind))),
            vec![of_fields(&site.input), of_fields(&fields)].into(),
        ];
        let (options, context, formats) =
            (self.clone(), site.context.clone(), site.formats(&fields));
        Opened::new(
            fields,
            Runner {
                options,
                context,
                given,
                places,
                formats,
                setup: Some(setup),
                has_ended: false,
            },
        )
    }
}

fn enter(Input { index, format }: &Input, row: &[Value]) -> Result<Value> {
    let value = &row[*index];
    Ok(match Kind::of(value) {
        Kind::Date => Map::from_iter([("millis".into(), format.int(value)?.into())]).into(),
        Kind::Integer | Kind::BigNumber => {
            let is_exact = value.as_int().map_or_else(
                || {
                    mig_java::Digits::parse(&value.to_string())
                        .is_some_and(|it| it.digits.len() <= 15)
                },
                |it| it.unsigned_abs() <= EXACT,
            );
            if !is_exact {
                format.lose("JavaScript holds a number of so many digits only roughly");
            }
            format.float(value)?.into()
        }
        _ => value.clone(),
    })
}

fn leave(value: Value, format: &Format) -> Result<Value> {
    let kind = format.field.kind;
    let (what, text, number) = match &value {
        Value::Int(number) if kind != Kind::Binary => ("number", "", *number as f64),
        Value::Float(number) if kind != Kind::Binary => ("number", "", *number),
        Value::Map(wrapped) => {
            let first =
                wrapped.first().map(|(key, it)| (key.as_str(), it.as_str().unwrap_or_default()));
            let (what, text) = first.unwrap_or_default();
            (what, text, text.parse().unwrap_or(f64::NAN))
        }
        _ => return format.converted(&value, kind),
    };
    match (what, kind) {
        ("unset", _) => {
            format.lose("the script left the variable unset, so the field is null");
            Ok(Value::Null)
        }
        ("number", Kind::Number | Kind::None) => Ok(number.into()),
        _ if !number.is_finite() => Err(format.blame(format_args!("the script gave {text}"))),
        ("millis", _) => format.converted(&format.at_millis(number as i64)?, kind),
        (_, Kind::Integer) if number.abs() > EXACT as f64 => {
            Err(format.blame(format_args!("the script gave {text}, which it may have rounded")))
        }
        (_, Kind::Integer) => {
            if number.fract() != 0.0 {
                format.lose("the script gave a fraction, which was cut off");
            }
            Ok(Value::Int(number as i64))
        }
        _ => format.converted(&number.into(), kind),
    }
}

fn items(value: Value) -> Vec<Value> {
    if let Value::List(items) = value { items } else { Vec::new() }
}

impl Runner {
    fn call(function: &str, arguments: &[&Value]) -> Result<Value> {
        SCRIPTS.with_borrow(|scripts| {
            scripts.as_ref().expect("the first row started it").call(function, arguments)
        })
    }

    fn emit_extra(&self, rows: Value, out: &mut Out<'_>) -> Result<()> {
        items(rows).into_iter().try_for_each(|row| {
            out.emit(
                items(row)
                    .into_iter()
                    .zip(&self.formats)
                    .map(|(value, format)| leave(value, format))
                    .collect::<Result<Row>>()?,
            )
        })
    }

    fn once(&self, when: When, out: &mut Out<'_>) -> Result<()> {
        self.emit_extra(Self::call("once", &[&self.options.script(when).into()])?, out)
            .map_err(not_the_rows_fault)
    }
}

fn not_the_rows_fault(error: Error) -> Error {
    if error.kind() == ErrorKind::Row { error.with_kind(ErrorKind::Fatal) } else { error }
}

impl Operator for Runner {
    fn row(&mut self, row: &mut Row, out: &mut Out<'_>) -> Result<()> {
        if self.has_ended {
            return Ok(());
        }
        let values =
            Value::List(self.given.iter().map(|input| enter(input, row)).collect::<Result<_>>()?);
        if let Some(setup) = self.setup.take() {
            SCRIPTS.set(Some(Scripts::new(&self.context)?));
            Self::call("prepare", &setup.each_ref())
                .and_then(|_| Self::call("show", &[&values]))
                .map_err(not_the_rows_fault)?;
            self.once(When::Start, out).map_err(not_the_rows_fault)?;
        }
        let mut answer = items(Self::call("transform", &[&values])?).into_iter();
        let [status, extra] = [answer.next(), answer.next()].map(Option::unwrap_or_default);
        self.emit_extra(extra, out)?;
        match status.as_int() {
            Some(1) => return Ok(()),
            Some(-2) => return Err(Error::fatal("the script ended the run with an error")),
            Some(-1) => {
                self.has_ended = true;
                self.context.warn(Error::row("the script ends the run early"));
                self.context.run.drain();
                return Ok(());
            }
            _ => row.resize(self.formats.len(), Value::Null),
        }
        for (value, &place) in answer.zip(&self.places) {
            row[place] = leave(value, &self.formats[place])?;
        }
        out.push(row)
    }

    fn finish(&mut self, out: &mut Out<'_>) -> Result<()> {
        if self.setup.is_some() {
            Ok(())
        } else {
            self.once(When::End, out).map_err(not_the_rows_fault)
        }
    }
}
