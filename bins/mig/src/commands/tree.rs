use mig_app::{Definition, Selection};
use mig_cli::{print, print_json};
use mig_core::Result;
use serde_json::json;

use super::Context;
use crate::listing::Format;

impl Context {
    /// Each migration, with those that depend on it below it.
    pub(super) fn tree(&self, selection: &Selection) -> Result<()> {
        let selected = self.project.select(selection)?;
        if self.format == Format::Json {
            let one = |it: &&Definition| {
                let required: Vec<_> = it.required.iter().map(|(id, _)| id).collect();
                json!({"id": it.id, "required": required, "optional": it.optional})
            };
            return print_json(&selected.iter().map(one).collect::<Vec<_>>());
        }
        let mut tree = Tree { all: self.project.select(&Selection::all())?, shown: Vec::new() };
        for definition in selected {
            if !tree.shown.contains(&definition.id.as_str()) {
                tree.print(definition, "", "")?;
            }
        }
        Ok(())
    }
}

struct Tree<'a> {
    all: Vec<&'a Definition>,
    shown: Vec<&'a str>,
}

impl<'a> Tree<'a> {
    fn print(&mut self, parent: &'a Definition, line: &str, indent: &str) -> Result<()> {
        let depends = |it: &&Definition| {
            it.optional.contains(&parent.id) || it.required.iter().any(|(id, _)| *id == parent.id)
        };
        let children: Vec<_> = self.all.iter().copied().filter(depends).collect();
        if self.shown.contains(&parent.id.as_str()) {
            return print(format_args!(
                "{line}{}{}",
                parent.id,
                if children.is_empty() { "" } else { " (see above)" }
            ));
        }
        self.shown.push(&parent.id);
        print(format_args!("{line}{}", parent.id))?;
        for (index, child) in children.iter().enumerate() {
            let (branch, below) =
                if index + 1 == children.len() { ("└─ ", "   ") } else { ("├─ ", "│  ") };
            self.print(child, &format!("{indent}{branch}"), &format!("{indent}{below}"))?;
        }
        Ok(())
    }
}
