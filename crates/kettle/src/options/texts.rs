//! Options that are text.

use mig_core::Result;
use mig_java::Regex;
use mig_text::{Encoding, UTF_8};

use super::{At, Reading, Setting, Shape};

/// Text as it is written.
impl Setting for String {
    fn read(at: At<'_>, _: &mut Reading<'_>) -> Self {
        at.text().into()
    }

    fn shape() -> Shape {
        Shape::Text
    }
}

macro_rules! texts {
    ($(#[doc = $doc:literal] $name:ident, $shape:ident, $read:expr;)*) => {$(
        #[doc = $doc]
        #[derive(Clone, Default, PartialEq, Eq)]
        pub struct $name(pub String);

        impl std::ops::Deref for $name {
            type Target = str;

            fn deref(&self) -> &str {
                &self.0
            }
        }

        impl AsRef<str> for $name {
            fn as_ref(&self) -> &str {
                &self.0
            }
        }

        impl Setting for $name {
            fn read(at: At<'_>, reading: &mut Reading<'_>) -> Self {
                Self($read(at, reading))
            }

            fn shape() -> Shape {
                Shape::$shape
            }
        }
    )*};
}

texts! {
    /// Text with its variables replaced.
    Var, Text, substituted;
    /// The name of an incoming field.
    FieldName, Field, String::read;
    /// The name of another step.
    StepName, Step, String::read;
    /// A script or a query, as it is written.
    Code, Code, String::read;
    /// A password in the clear, whether it was that, obfuscated or a variable.
    Password, Password, revealed;
}

fn substituted(at: At<'_>, reading: &mut Reading<'_>) -> String {
    reading.variables.substitute(at.text())
}

fn revealed(at: At<'_>, reading: &mut Reading<'_>) -> String {
    let variables = reading.variables;
    // Spoon obfuscates a variable's name, and the variable may hold an obfuscated password.
    let stored = crate::decrypt(at.text(), variables);
    let password = stored.and_then(|it| crate::decrypt(&variables.substitute(&it), variables));
    password.map_err(|error| reading.report(at, error)).unwrap_or_default()
}

/// A regular expression that must match a whole text, if one is given.
#[derive(Clone, Default)]
pub struct Pattern(pub Option<Regex>);

impl Pattern {
    /// Whether it matches, or `otherwise` if there is no pattern.
    pub fn matches_or(&self, text: &str, otherwise: bool) -> Result<bool> {
        self.0.as_ref().map_or(Ok(otherwise), |regex| regex.is_match(text))
    }
}

impl Setting for Pattern {
    fn read(at: At<'_>, reading: &mut Reading<'_>) -> Self {
        Self(reading.parse(at, Regex::whole))
    }

    fn shape() -> Shape {
        Shape::Text
    }
}

/// An encoding; UTF-8 if none is named.
#[derive(Clone, Copy)]
pub struct Charset(pub &'static Encoding);

impl Setting for Charset {
    fn read(at: At<'_>, reading: &mut Reading<'_>) -> Self {
        Self(reading.parse(at, mig_text::encoding).unwrap_or(UTF_8))
    }

    fn shape() -> Shape {
        Shape::Text
    }
}
