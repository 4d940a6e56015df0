//! The part of each selected node that a replacement works on.

use mig_core::{Build, Result, Value};
use mig_process::Halt;
use mig_xpath::Node;
use schemars::JsonSchema;
use serde::Deserialize;

use super::Selection;

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Mode {
    /// One attribute's value.
    Attribute,
    /// The element's name.
    Element,
    /// All its text, which then takes the place of its children.
    Text,
}

#[derive(Deserialize, JsonSchema)]
pub struct AttributeOptions {
    /// The attribute's name.
    name: String,
}

pub struct Subjects {
    selection: Selection,
    mode: Mode,
    attribute: String,
}

impl Subjects {
    pub fn new(
        build: &Build<'_>,
        xpath: &str,
        mode: Mode,
        attribute: Option<AttributeOptions>,
    ) -> Result<Self> {
        let attribute = attribute.map(|options| options.name).unwrap_or_default();
        if matches!(mode, Mode::Attribute) && attribute.is_empty() {
            return Err(build.invalid("mode", "this mode needs `attribute_options` with a `name`"));
        }
        Ok(Self { selection: Selection::new(build, "xpath", xpath, None)?, mode, attribute })
    }

    /// Puts what `replace` gives, if anything, in place of each subject in the document `value`.
    pub fn rewrite(
        &self,
        value: Value,
        mut replace: impl FnMut(&str) -> Result<Option<String>, Halt>,
    ) -> Result<Value, Halt> {
        let (mut document, nodes) = self.selection.open(&value)?;
        for id in nodes {
            let subject = match self.mode {
                Mode::Attribute => {
                    document.attribute(id, &self.attribute).map(|it| it.text().into())
                }
                Mode::Element => Some(document.node(id).name().into()),
                Mode::Text => Some(document.node(id).string_value()),
            };
            let Some(subject) = subject.filter(|subject: &String| !subject.is_empty()) else {
                continue;
            };
            let Some(new) = replace(&subject)? else { continue };
            match self.mode {
                Mode::Attribute => document.set_attribute(id, &self.attribute, &new)?,
                Mode::Element => document.rename(id, &new)?,
                Mode::Text => document.set_text(id, &new)?,
            }
        }
        Ok(value.clone())
    }
}
