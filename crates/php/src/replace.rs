//! `str_replace()`, `str_ireplace()` and `preg_replace()`.

use std::borrow::Cow;
use std::sync::Arc;

use mig_core::{Error, Result, Value};

use crate::string::find;
use crate::{Pattern, Template, array, from_bytes, limit, to_bytes, to_text};

/// How a [`Replacer`] reads what it searches for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Matching {
    /// As it is written.
    Exact,
    /// As it is written, but for the case of ASCII letters.
    IgnoreCase,
    /// As a PCRE pattern with delimiters.
    Regex,
}

impl Matching {
    /// What migrate_plus makes of its two options: a pattern has only its own `i` flag.
    pub fn from_options(regex: bool, case_insensitive: bool) -> Self {
        match (regex, case_insensitive) {
            (true, _) => Self::Regex,
            (false, true) => Self::IgnoreCase,
            (false, false) => Self::Exact,
        }
    }
}

/// Searches and their replacements, applied in turn.
///
/// ```
/// use mig_php::{Matching, Replacer};
///
/// let swap = Replacer::new(&r"/(\w+) (\w+)/".into(), &"$2, $1".into(), Matching::Regex)?;
/// assert_eq!(swap.replace_text("Ada King")?, "King, Ada");
/// # Ok::<(), mig_core::Error>(())
/// ```
pub struct Replacer {
    rules: Vec<Rule>,
    /// The most replacements that each pattern makes.
    pub(crate) limit: usize,
}

enum Rule {
    Literal { search: Vec<u8>, replacement: Vec<u8>, ignore_case: bool },
    Regex(Arc<Pattern>, Template),
}

impl Replacer {
    /// `search` and `replace` are each text or a list. A list that runs out replaces with nothing.
    pub fn new(search: &Value, replace: &Value, matching: Matching) -> Result<Self> {
        if array::is_array(replace) && !array::is_array(search) {
            return Err(Error::row("the replacement can be a list only if the search is one"));
        }
        let alone = (!array::is_array(search)).then_some(search);
        let mut listed = array::values(replace);
        let rule = |search| {
            let replace = if array::is_array(replace) { listed.next() } else { Some(replace) };
            Rule::new(search, &to_bytes(replace.unwrap_or(&Value::Null))?, matching)
        };
        let rules = array::values(search).chain(alone).map(rule).collect::<Result<_>>()?;
        Ok(Self { rules, limit: usize::MAX })
    }

    /// Replaces in a value as text, or in each element of an array, whose keys are kept.
    pub fn replace(&self, mut subject: Value) -> Result<Value> {
        let apply = |item: &mut Value| -> Result<()> {
            let replaced = match self.replace_bytes(&to_bytes(item)?)? {
                Cow::Borrowed(_) if item.as_str().is_some() => return Ok(()),
                replaced => from_bytes(replaced),
            };
            *item = replaced;
            Ok(())
        };
        if array::is_array(&subject) {
            array::values_mut(&mut subject).try_for_each(apply)?;
        } else {
            apply(&mut subject)?;
        }
        Ok(subject)
    }

    /// Replaces in text. It is an error if a pattern without `u` cuts a character in two.
    pub fn replace_text<'a>(&self, subject: &'a str) -> Result<Cow<'a, str>> {
        match self.replace_bytes(subject.as_bytes())? {
            Cow::Borrowed(_) => Ok(subject.into()),
            Cow::Owned(bytes) => String::from_utf8(bytes).map(Cow::Owned).map_err(|_| {
                Error::row("the replacement cut a character in two")
                    .with_hint("add the `u` flag to the pattern")
            }),
        }
    }

    fn replace_bytes<'a>(&self, subject: &'a [u8]) -> Result<Cow<'a, [u8]>> {
        let mut subject = Cow::Borrowed(subject);
        for rule in &self.rules {
            if let Cow::Owned(changed) = rule.apply(&subject, self.limit)? {
                subject = changed.into();
            }
        }
        Ok(subject)
    }
}

impl Rule {
    fn new(search: &Value, replacement: &[u8], matching: Matching) -> Result<Self> {
        if matching == Matching::Regex {
            return Ok(Self::Regex(
                Pattern::cached(&to_text(search)?)?,
                Template::new(replacement),
            ));
        }
        let ignore_case = matching == Matching::IgnoreCase;
        let mut search = to_bytes(search)?.into_owned();
        if ignore_case {
            search.make_ascii_lowercase();
        }
        Ok(Self::Literal { search, replacement: replacement.into(), ignore_case })
    }

    fn apply<'a>(&self, subject: &'a [u8], most: usize) -> Result<Cow<'a, [u8]>> {
        let (search, replacement, haystack): (_, _, Cow<'_, [u8]>) = match self {
            Self::Regex(pattern, template) => {
                return pattern.replace(subject, most, |groups, out| template.expand(groups, out));
            }
            Self::Literal { search, .. } if search.is_empty() => return Ok(subject.into()),
            Self::Literal { search, replacement, ignore_case: false } => {
                (search, replacement, subject.into())
            }
            Self::Literal { search, replacement, ignore_case: true } => {
                (search, replacement, subject.to_ascii_lowercase().into())
            }
        };
        let (mut out, mut done) = (Vec::new(), 0);
        while let Some(distance) = find(&haystack[done..], search) {
            out.reserve(subject.len() - done);
            out.extend_from_slice(&subject[done..done + distance]);
            limit::append(&mut out, replacement)?;
            done += distance + search.len();
        }
        if done == 0 {
            return Ok(subject.into());
        }
        out.extend_from_slice(&subject[done..]);
        Ok(out.into())
    }
}
