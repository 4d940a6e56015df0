//! Typed options of steps and entries. One declaration gives the struct, its reading from an
//! [`Element`], and the description that a form is made from.
//!
//! Kettle's tags nest and repeat too irregularly for serde, and a form must edit them in place, so
//! each option names its path.

mod macros;
mod texts;

use std::sync::Arc;

use mig_core::{Document, Error, ErrorKind, Place, Result};
use serde::Serialize;

use crate::db::Connection;
use crate::{Element, Variables};
pub use texts::{Charset, Code, FieldName, Password, Pattern, StepName, Var};

/// What kind of value an option holds.
#[derive(Debug, Clone, Serialize)]
#[serde(tag = "kind", content = "of", rename_all = "snake_case")]
pub enum Shape {
    /// A line of text.
    Text,
    /// A whole number, or a variable.
    Number,
    /// Several lines.
    Code,
    /// A secret.
    Password,
    /// The name of an incoming field.
    Field,
    /// The name of another step.
    Step,
    /// The name of a connection.
    Connection,
    /// A condition on a row.
    Condition,
    /// On or off, with the spelling of each.
    Flag([&'static str; 2]),
    /// One of these words. The first is the default.
    Choice(Vec<&'static str>),
    /// Several options.
    Group(Vec<Described>),
    /// Any number of elements of one name.
    List(Box<Self>),
    /// A list whose items are not wrapped: their tags repeat side by side.
    Zipped(Box<Self>),
    /// Something that is refused if it is set.
    Unsupported,
}

/// One option of a [`Shape::Group`].
#[derive(Debug, Clone, Serialize)]
pub struct Described {
    /// Its tag, or tags with `/` between them. Empty for a group that shares its parent's element.
    /// It may start with the path of a flag that turns the option on, and a `?`.
    pub path: &'static str,
    /// What to call it.
    pub label: &'static str,
    /// The text that is taken where a file has none.
    pub default: &'static str,
    /// The text that a new step starts with.
    pub initial: &'static str,
    /// What it holds.
    #[serde(flatten)]
    pub shape: Shape,
}

/// Where one option is read from.
#[derive(Clone, Copy)]
pub struct At<'a> {
    /// The element that `path` starts from.
    pub parent: &'a Element,
    /// See [`Described::path`].
    pub path: &'static str,
    /// What to call it.
    pub label: &'static str,
    /// The text to take if there is none.
    pub default: &'static str,
}

impl<'a> At<'a> {
    /// An element itself.
    pub fn element(parent: &'a Element) -> Self {
        Self { parent, path: "", label: "", default: "" }
    }

    /// The text there, else the default.
    pub fn text(self) -> &'a str {
        Some(self.parent.text_at(self.path)).filter(|it| !it.is_empty()).unwrap_or(self.default)
    }
}

/// What options are read with, and what was found wrong with them.
pub struct Reading<'a> {
    /// The file.
    pub document: Arc<Document>,
    /// What `${NAME}` stands for.
    pub variables: &'a Variables,
    /// Finds a connection by name. A `Config` error is about the file, any other about this machine.
    pub connections: &'a dyn Fn(&str) -> Result<Connection>,
    /// Whether this is only a check, in which variables and connections may be missing yet.
    pub is_tentative: bool,
    /// What prevents a run.
    pub errors: Vec<Error>,
    /// What deserves a look.
    pub warnings: Vec<Error>,
    /// The connections that the options name.
    pub used: Vec<Connection>,
}

impl Reading<'_> {
    /// Reads options from an element.
    pub fn read<T: Setting>(&mut self, element: &Element) -> T {
        T::read(At::element(element), self)
    }

    /// Where an element stands.
    pub fn place(&self, element: &Element) -> Place {
        Place { document: self.document.clone(), span: element.span.clone() }
    }

    /// Notes what is wrong with an option.
    pub fn report(&mut self, at: At<'_>, error: Error) {
        let error = error.at(&self.place(at.parent.find(at.path).unwrap_or(at.parent)));
        let is_excused = self.is_tentative && error.kind() != ErrorKind::Config;
        (if is_excused { &mut self.warnings } else { &mut self.errors }).push(error);
    }

    /// Reads an option with variables in it. One that is empty, or cannot be known yet, is `None`.
    pub fn parse<T>(&mut self, at: At<'_>, parse: impl FnOnce(&str) -> Result<T>) -> Option<T> {
        let text = self.variables.substitute(at.text());
        if text.is_empty() || (self.is_tentative && Variables::first_unknown(&text).is_some()) {
            return None;
        }
        parse(&text).map_err(|error| self.report(at, error.with_kind(ErrorKind::Config))).ok()
    }
}

/// A type that an option can have.
pub trait Setting: Sized {
    /// Reads it. After reporting a problem, any value will do.
    fn read(at: At<'_>, reading: &mut Reading<'_>) -> Self;

    /// What a form shows for it.
    fn shape() -> Shape;
}

fn is_on(text: &str) -> bool {
    ["Y", "T", "yes", "true"].iter().any(|word| word.eq_ignore_ascii_case(text.trim()))
}

impl Setting for bool {
    fn read(at: At<'_>, _: &mut Reading<'_>) -> Self {
        is_on(at.text())
    }

    fn shape() -> Shape {
        Shape::Flag(["Y", "N"])
    }
}

/// A flag that Kettle spells `yes`/`no`, `true`/`false` or `T`/`F`, as `ON` is `y`, `t` or `T`.
#[derive(Debug, Clone, Copy)]
pub struct Spelled<const ON: char>(pub bool);

impl<const ON: char> Setting for Spelled<ON> {
    fn read(at: At<'_>, _: &mut Reading<'_>) -> Self {
        Self(is_on(at.text()))
    }

    fn shape() -> Shape {
        Shape::Flag(match ON {
            'y' => ["yes", "no"],
            't' => ["true", "false"],
            _ => ["T", "F"],
        })
    }
}

/// A whole number, with variables. Zero if there is none.
impl Setting for i64 {
    fn read(at: At<'_>, reading: &mut Reading<'_>) -> Self {
        let invalid =
            |text: &str| Error::config(format!("{}: `{text}` is not a whole number", at.label));
        reading.parse(at, |text| text.trim().parse().map_err(|_| invalid(text))).unwrap_or(0)
    }

    fn shape() -> Shape {
        Shape::Number
    }
}

/// A count, with variables. Zero if there is none, or it is negative.
impl Setting for usize {
    fn read(at: At<'_>, reading: &mut Reading<'_>) -> Self {
        i64::read(at, reading).try_into().unwrap_or(0)
    }

    fn shape() -> Shape {
        Shape::Number
    }
}

/// As a `usize`.
impl Setting for u64 {
    fn read(at: At<'_>, reading: &mut Reading<'_>) -> Self {
        usize::read(at, reading) as Self
    }

    fn shape() -> Shape {
        Shape::Number
    }
}

/// An option that only counts if a flag is on. Its path is `FLAG?PATH`.
#[derive(Debug, Clone)]
pub struct IfGiven<T>(pub Option<T>);

impl<T: Setting> Setting for IfGiven<T> {
    fn read(at: At<'_>, reading: &mut Reading<'_>) -> Self {
        let (flag, path) = at.path.split_once('?').expect("the path names a flag");
        Self(is_on(at.parent.text_at(flag)).then(|| T::read(At { path, ..at }, reading)))
    }

    fn shape() -> Shape {
        T::shape()
    }
}

impl<T: Setting> Setting for Vec<T> {
    fn read(at: At<'_>, reading: &mut Reading<'_>) -> Self {
        at.parent
            .all(at.path)
            .map(|parent| T::read(At { parent, path: "", ..at }, reading))
            .collect()
    }

    fn shape() -> Shape {
        Shape::List(T::shape().into())
    }
}

/// See [`Shape::Zipped`].
#[derive(Debug, Clone)]
pub struct Zipped<T>(pub Vec<T>);

impl<T: Setting> Setting for Zipped<T> {
    fn read(at: At<'_>, reading: &mut Reading<'_>) -> Self {
        let (Shape::Group(options), Some(parent)) = (T::shape(), at.parent.find(at.path)) else {
            return Self(Vec::new());
        };
        let item = |index| {
            let tags = options.iter().filter_map(|option| parent.named(option.path).nth(index));
            let children = tags.cloned().collect();
            reading.read(&Element { children, span: parent.span.clone(), ..Element::default() })
        };
        Self((0..parent.named(options[0].path).count()).map(item).collect())
    }

    fn shape() -> Shape {
        Shape::Zipped(T::shape().into())
    }
}

/// An option that would change the result, and so must not be set.
#[derive(Debug, Clone, Copy)]
pub struct Unsupported;

impl Setting for Unsupported {
    fn read(at: At<'_>, reading: &mut Reading<'_>) -> Self {
        let off = ["", "N", "no", "false", "none", "0", "-1", "Encrypted"];
        let has_items = at.parent.find(at.path).is_some_and(|it| !it.children.is_empty());
        if has_items || !off.iter().any(|word| word.eq_ignore_ascii_case(at.text().trim())) {
            reading
                .report(at, Error::config(format!("the option \"{}\" is not supported", at.label)));
        }
        Self
    }

    fn shape() -> Shape {
        Shape::Unsupported
    }
}

/// The index of the choice whose spellings hold the option's text; the first if there is no text.
#[doc(hidden)]
pub fn choose(at: At<'_>, reading: &mut Reading<'_>, spellings: &[&[&str]]) -> usize {
    let text = at.text().trim();
    let found =
        spellings.iter().position(|words| words.iter().any(|it| it.eq_ignore_ascii_case(text)));
    if found.is_none() && !text.is_empty() {
        reading.report(at, Error::config(format!("{}: `{text}` is not supported", at.label)));
    }
    found.unwrap_or(0)
}
