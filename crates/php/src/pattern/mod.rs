//! Patterns as the `preg_` functions take them, run by PCRE2.

mod syntax;
mod template;

use std::borrow::Cow;
use std::cell::RefCell;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use mig_core::{Error, Result, Text};
use parking_lot::Mutex;
use pcre2::bytes::{CaptureLocations, Regex};

use syntax::Syntax;
pub use template::Template;

/// A PCRE pattern with delimiters and flags, such as `/^a+/i`. Without `u` it works on bytes.
///
/// A match that backtracks too much is an error, not a hang.
pub struct Pattern {
    written: Text,
    syntax: Syntax,
    regex: Regex,
    /// Finds the match that follows an empty one.
    after_empty: OnceLock<Result<Regex>>,
    /// Making these maps a JIT stack, which costs far more than a match.
    spare: Mutex<Vec<CaptureLocations>>,
}

/// One match of a [`Pattern`].
pub struct Groups<'a> {
    subject: &'a [u8],
    locations: &'a CaptureLocations,
}

impl<'a> Groups<'a> {
    /// The text of a group, if it took part. Group 0 is the whole match.
    pub fn get(&self, group: usize) -> Option<&'a [u8]> {
        self.subject.get(self.range(group)?)
    }

    pub(crate) fn range(&self, group: usize) -> Option<Range<usize>> {
        self.locations.get(group).map(|(start, end)| start..end)
    }

    /// Where the whole match is.
    pub fn whole(&self) -> Range<usize> {
        self.range(0).unwrap_or_default()
    }

    /// How many groups there are up to the last that took part, counting group 0.
    pub(crate) fn count(&self) -> usize {
        (0..self.locations.len()).rfind(|&group| self.range(group).is_some()).unwrap_or(0) + 1
    }
}

impl Pattern {
    /// Compiles a pattern. A bad one is a row error, as patterns may come from data.
    pub fn new(written: &str) -> Result<Self> {
        let compile = || {
            let syntax = Syntax::parse(written)?;
            let (regex, written) = (syntax.compile("")?, written.into());
            Ok(Self {
                written,
                syntax,
                regex,
                after_empty: OnceLock::new(),
                spare: Mutex::default(),
            })
        };
        compile().map_err(|error: Error| error.context(format_args!("the pattern `{written}`")))
    }

    /// Like [`Pattern::new`], remembering the patterns that this thread used lately.
    pub(crate) fn cached(written: &str) -> Result<Arc<Self>> {
        const MOST: usize = 256;
        thread_local! {
            static CACHE: RefCell<foldhash::HashMap<Text, Arc<Pattern>>> = RefCell::default();
        }
        CACHE.with_borrow_mut(|cache| {
            if let Some(pattern) = cache.get(written) {
                return Ok(pattern.clone());
            }
            if cache.len() >= MOST {
                cache.clear();
            }
            let pattern = Arc::new(Self::new(written)?);
            cache.insert(written.into(), pattern.clone());
            Ok(pattern)
        })
    }

    /// Whether it matches anywhere in `subject`.
    pub fn is_match(&self, subject: &[u8]) -> Result<bool> {
        let mut found = false;
        self.each(subject, |_| {
            found = true;
            Ok(false)
        })?;
        Ok(found)
    }

    /// Calls `visit` with each match in turn, for as long as it answers true.
    pub fn each(
        &self,
        subject: &[u8],
        visit: impl FnMut(&Groups<'_>) -> Result<bool>,
    ) -> Result<()> {
        if self.syntax.has('u') && str::from_utf8(subject).is_err() {
            return Err(Error::row("a pattern with the `u` flag needs UTF-8 text"));
        }
        let spare = || self.spare.lock();
        let reused = spare().pop();
        let mut locations = reused.unwrap_or_else(|| self.regex.capture_locations());
        let result = self.scan(subject, &mut locations, visit);
        spare().push(locations);
        result
    }

    fn scan(
        &self,
        subject: &[u8],
        locations: &mut CaptureLocations,
        mut visit: impl FnMut(&Groups<'_>) -> Result<bool>,
    ) -> Result<()> {
        let failed = |error| {
            syntax::explain(&error).context(format_args!("the pattern `{}` gave up", self.written))
        };
        let (mut regex, mut at) = (&self.regex, 0);
        while let Some(found) = regex.captures_read_at(locations, subject, at).map_err(failed)? {
            if !visit(&Groups { subject, locations })? {
                break;
            }
            at = found.end();
            regex = if found.start() < at { &self.regex } else { self.after_empty()? };
        }
        Ok(())
    }

    fn after_empty(&self) -> Result<&Regex> {
        let compiled = self.after_empty.get_or_init(|| self.syntax.compile("(*NOTEMPTY_ATSTART)"));
        compiled.as_ref().map_err(Error::clone)
    }

    /// Replaces up to `most` matches with what `write` appends for each.
    pub fn replace<'a>(
        &self,
        subject: &'a [u8],
        most: usize,
        mut write: impl FnMut(&Groups<'_>, &mut Vec<u8>) -> Result<()>,
    ) -> Result<Cow<'a, [u8]>> {
        let (mut out, mut done, mut count) = (Vec::new(), 0, 0);
        self.each(subject, |groups| {
            if count < most {
                out.reserve(subject.len() - done);
                out.extend_from_slice(subject.get(done..groups.whole().start).unwrap_or_default());
                write(groups, &mut out)?;
                done = groups.whole().end;
                count += 1;
            }
            Ok(count < most)
        })?;
        if count == 0 {
            return Ok(subject.into());
        }
        out.extend_from_slice(&subject[done..]);
        Ok(out.into())
    }
}
