//! The functions that a migration can call: a table in each file, by family.

mod arguments;
mod array_sets;
mod arrays;
mod charset;
mod drupal;
mod encode;
mod filter;
mod html;
mod json;
mod math;
mod multibyte;
mod path;
mod preg;
mod printf;
mod search;
mod split;
mod strip_tags;
mod text;
mod time;
mod types;

use std::ops::RangeInclusive;
use std::sync::LazyLock;

use mig_core::{Error, Result, Text, Value};

use crate::Timezone;
use arguments::Args;

const FAMILIES: &[(&str, &[Function])] = &[
    ("Text", text::FUNCTIONS),
    ("Searching and replacing", search::FUNCTIONS),
    ("Splitting and joining", split::FUNCTIONS),
    ("Formatting", printf::FUNCTIONS),
    ("Unicode text", multibyte::FUNCTIONS),
    ("Character sets", charset::FUNCTIONS),
    ("Patterns", preg::FUNCTIONS),
    ("HTML", html::FUNCTIONS),
    ("Encodings and hashes", encode::FUNCTIONS),
    ("JSON and serialized values", json::FUNCTIONS),
    ("Paths and URLs", path::FUNCTIONS),
    ("Numbers", math::FUNCTIONS),
    ("Types", types::FUNCTIONS),
    ("Dates", time::FUNCTIONS),
    ("Arrays", arrays::FUNCTIONS),
    ("Filtering and comparing arrays", array_sets::FUNCTIONS),
    ("Drupal's utilities", drupal::FUNCTIONS),
];

/// As the most arguments of a function: any number.
const MANY: usize = usize::MAX;

type Body = fn(&mut Args<'_>) -> Result<Value>;

/// A function of PHP 8.2, or a static method of Drupal's. None reads files or runs commands.
pub struct Function {
    name: &'static str,
    arity: RangeInclusive<usize>,
    body: Body,
}

const fn def(name: &'static str, arity: RangeInclusive<usize>, body: Body) -> Function {
    Function { name, arity, body }
}

impl Function {
    /// The function called `name` or `Class::method`, in any letter case.
    pub fn find(name: &str) -> Result<&'static Self> {
        fn all() -> impl Iterator<Item = &'static Function> {
            FAMILIES.iter().flat_map(|(_, functions)| *functions)
        }
        static BY_NAME: LazyLock<foldhash::HashMap<Text, &Function>> =
            LazyLock::new(|| all().map(|one| (one.name.to_lowercase().into(), one)).collect());
        let key = Text::from_str_to_lowercase(name.trim_start_matches('\\'));
        BY_NAME.get(&key).copied().ok_or_else(|| {
            Error::config(format!("unknown callable `{name}`"))
                .with_hint(
                    "PHP's own functions are offered, except those that use files or commands",
                )
                .suggest(name, all().map(|one| one.name))
        })
    }

    /// Each family's title, with the names of its functions.
    pub fn families() -> impl Iterator<Item = (&'static str, Vec<&'static str>)> {
        FAMILIES.iter().map(|(title, all)| (*title, all.iter().map(|one| one.name).collect()))
    }

    /// Refuses a number of arguments that the function does not take.
    pub fn check_arity(&self, count: usize) -> Result<()> {
        let wanted = match (*self.arity.start(), *self.arity.end()) {
            _ if self.arity.contains(&count) => return Ok(()),
            (1, 1) => "1 argument".into(),
            (least, MANY) => format!("{least} or more arguments"),
            (least, most) if least == most => format!("{least} arguments"),
            (least, most) => format!("{least} to {most} arguments"),
        };
        Err(Error::row(format!("{}() takes {wanted}, not {count}", self.name)))
    }

    /// Calls it as non-strict PHP would, with `zone` as the default time zone.
    ///
    /// It may leave null in place of an argument. What PHP would throw is a row error.
    pub fn call(&self, arguments: &mut [Value], zone: &Timezone) -> Result<Value> {
        self.check_arity(arguments.len())?;
        if let Some(object) = arguments.iter().find(|one| matches!(one, Value::Opaque(_))) {
            return Err(Error::row(format!("{}() cannot take {object}", self.name)));
        }
        (self.body)(&mut Args { values: arguments, zone }).map_err(|error| {
            error.context(format_args!("{}()", self.name)).with_kind(mig_core::ErrorKind::Row)
        })
    }
}

/// A length or position as a value.
fn size(count: usize) -> Value {
    Value::Int(count as i64)
}

/// PHP's way to say that there is no result.
fn or_false(result: Option<impl Into<Value>>) -> Value {
    result.map_or(Value::Bool(false), Into::into)
}
