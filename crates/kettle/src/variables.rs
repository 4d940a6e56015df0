//! Variables, their scopes, and their replacement in text.

use std::collections::BTreeMap;
use std::sync::Arc;

use parking_lot::Mutex;

/// How often a value may name another variable. It ends one that names itself.
const DEEPEST: usize = 16;
/// Values that each name the next several times would grow without bound.
const LONGEST: usize = 64 << 20;

crate::choices! {
    /// How far up a variable is set. A level is a job or a transformation.
    pub enum Scope {
        Everywhere = "JVM",
        Current = "CURRENT_JOB",
        Parent = "PARENT_JOB",
        GrandParent = "GP_JOB" | "GRAND_PARENT_JOB",
        Root = "ROOT_JOB",
    }
}

/// The variables of one job or transformation.
#[derive(Default)]
pub struct Variables {
    values: Mutex<BTreeMap<String, String>>,
    parent: Option<Arc<Self>>,
    /// Whether it is a mapping, which is part of the level above.
    is_inline: bool,
}

impl Variables {
    /// A level below this one, which starts with a copy of its values.
    pub fn child(self: &Arc<Self>) -> Self {
        Self { values: self.all().into(), parent: Some(self.clone()), is_inline: false }
    }

    /// Those of a mapping, which start with this level's values or else the topmost's.
    pub fn inline(self: &Arc<Self>, inherits: bool) -> Self {
        let source = self.levels().last().filter(|_| !inherits).unwrap_or(self);
        Self { values: source.all().into(), parent: Some(self.clone()), is_inline: true }
    }

    fn levels(&self) -> impl Iterator<Item = &Self> {
        std::iter::successors(Some(self), |level| level.parent.as_deref())
    }

    /// How many levels lie above it.
    pub fn depth(&self) -> usize {
        self.levels().count() - 1
    }

    /// Every name and value.
    pub fn all(&self) -> BTreeMap<String, String> {
        self.values.lock().clone()
    }

    /// A variable's value.
    pub fn get(&self, name: &str) -> Option<String> {
        self.values.lock().get(name).cloned()
    }

    /// Sets a variable at this level.
    pub fn set(&self, name: &str, value: &str) {
        self.values.lock().insert(name.into(), value.into());
    }

    /// Sets a variable here and up to where `scope` reaches.
    pub fn set_in(&self, scope: Scope, name: &str, value: &str) {
        let levels = match scope {
            Scope::Current => 1,
            Scope::Parent => 2,
            Scope::GrandParent => 3,
            Scope::Root | Scope::Everywhere => usize::MAX,
        };
        let mappings = self.levels().take_while(|level| level.is_inline).count();
        self.levels()
            .take(levels.saturating_add(mappings))
            .for_each(|level| level.set(name, value));
    }

    /// Replaces `%%NAME%%`, `${NAME}` and `$[41,42]`. An unknown variable stays as it is written.
    pub fn substitute(&self, text: &str) -> String {
        if !text.contains(['$', '%']) {
            return text.into();
        }
        let values = self.values.lock();
        let named = expand(&values, text, 0, &mut LONGEST.clone());
        replace(&named, "$[", "]", |hex| {
            let character = |code: &str| char::from_u32(u32::from_str_radix(code.trim(), 16).ok()?);
            hex.split(',').map(character).collect()
        })
    }

    /// The first `${NAME}` in a text.
    pub fn first_unknown(text: &str) -> Option<&str> {
        let start = text.find("${")?;
        Some(&text[start..=start + text[start..].find('}')?])
    }
}

fn expand(values: &BTreeMap<String, String>, text: &str, depth: usize, room: &mut usize) -> String {
    let mut value_of = |name: &str| {
        let value = values.get(name).filter(|_| depth < DEEPEST)?;
        *room = room.checked_sub(value.len() + 64)?;
        Some(expand(values, value, depth + 1, room))
    };
    replace(&replace(text, "%%", "%%", &mut value_of), "${", "}", &mut value_of)
}

fn replace(
    text: &str,
    open: &str,
    close: &str,
    mut value_of: impl FnMut(&str) -> Option<String>,
) -> String {
    let (mut out, mut rest) = (String::new(), text);
    while let Some((before, after)) = rest.split_once(open)
        && let Some((name, after)) = after.split_once(close)
    {
        out.push_str(before);
        out.push_str(&value_of(name).unwrap_or_else(|| [open, name, close].concat()));
        rest = after;
    }
    out + rest
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_are_substituted_and_names_are_not() {
        let variables = Variables::default();
        for (name, value) in [("A", "${B}!"), ("B", "b"), ("N", "B"), ("LOOP", "${LOOP}")] {
            variables.set(name, value);
        }
        assert_eq!(
            variables.substitute("${A} ${${N}} $[41,42] $[x] ${LOOP}"),
            "b! ${${N}} AB $[x] ${LOOP}"
        );
    }
}
