//! Steps through a stream of JSON.

use mig_core::{Error, Fetched, Result, Text, Value};
use mig_text::{UTF_8, Window};

use crate::scanner::{Scan, Scanner, Stop};
use crate::{DEEPEST, Kind, Picker};

/// A cursor in a stream of JSON. It stands before a value, which one call to `value`, `raw`,
/// `pick`, `skip` or `enter` takes. Only the first three hold the whole value in memory.
///
/// For JSON Lines, take values until [`JsonReader::is_at_end`].
pub struct JsonReader {
    window: Window,
    depth: usize,
}

/// A list or object that a [`JsonReader`] has entered.
#[derive(Debug)]
pub struct Members {
    container: Kind,
    passed: u64,
}

impl Members {
    /// How many members were reached so far.
    pub fn count(&self) -> u64 {
        self.passed
    }
}

/// What a member is known by in its container.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Key {
    /// Its key in an object.
    Name(Text),
    /// Its place in a list, from 0.
    Index(u64),
}

impl JsonReader {
    /// A cursor at the start of a stream.
    pub fn new(fetched: Fetched) -> Self {
        Self { window: Window::new(fetched, UTF_8), depth: 0 }
    }

    /// A fatal error about the place where the cursor stands.
    pub fn error(&self, cause: impl std::fmt::Display) -> Error {
        self.window.error(0, cause)
    }

    /// The line on which the cursor stands, from 1.
    pub fn line(&mut self) -> u64 {
        self.window.line()
    }

    /// Runs `step` on the window. Returns its result and length, or none if the window is too short.
    #[inline]
    fn attempt<T>(
        &mut self,
        step: impl FnOnce(&mut Scanner<'_>) -> Scan<T>,
    ) -> Result<Option<(T, usize)>> {
        let (text, is_last) = (self.window.text(), self.window.is_last());
        let mut scanner = Scanner { text, at: 0, depth: self.depth, is_last };
        match step(&mut scanner) {
            Ok(result) => {
                self.depth = scanner.depth;
                Ok(Some((result, scanner.at)))
            }
            Err(Stop::Short) if !is_last => Ok(None),
            Err(stop) => Err(self.explain(stop, scanner.at)),
        }
    }

    #[cold]
    fn explain(&self, stop: Stop, at: usize) -> Error {
        let found = self.window.text().get(at..).and_then(|rest| rest.chars().next());
        let cause = match (stop, found) {
            (Stop::Short, _) => "the JSON is cut short".into(),
            (Stop::TooDeep, _) => format!("the JSON is nested more than {DEEPEST} levels deep"),
            (_, Some('<')) if self.depth == 0 => "this is HTML or XML, not JSON".into(),
            (Stop::Expected(what), Some(found)) => {
                format!("invalid JSON: expected {what}, found {found:?}")
            }
            (Stop::Expected(what), None) => format!("invalid JSON: expected {what}"),
        };
        self.window.error(at, cause)
    }

    /// Runs `step`, again on a larger window for as long as that is too short.
    #[inline]
    fn look<T>(&mut self, mut step: impl FnMut(&mut Scanner<'_>) -> Scan<T>) -> Result<(T, usize)> {
        loop {
            if let Some(done) = self.attempt(&mut step)? {
                return Ok(done);
            }
            self.window.grow()?;
        }
    }

    #[inline]
    fn take<T>(&mut self, step: impl FnMut(&mut Scanner<'_>) -> Scan<T>) -> Result<T> {
        let (result, length) = self.look(step)?;
        self.window.consume(length);
        Ok(result)
    }

    /// Passes white space, and tells whether the stream ends there.
    pub fn is_at_end(&mut self) -> Result<bool> {
        loop {
            let text = self.window.text();
            let rest = text.trim_start_matches([' ', '\n', '\r', '\t']).len();
            self.window.consume(text.len() - rest);
            if rest > 0 || !self.window.grow()? {
                return Ok(rest == 0);
            }
        }
    }

    /// What the next value is.
    #[inline]
    pub fn kind(&mut self) -> Result<Kind> {
        self.take(|scanner| scanner.kind())
    }

    /// Takes the next value. Of two members with one key, the last wins.
    pub fn value(&mut self) -> Result<Value> {
        self.take(|scanner| scanner.value())
    }

    /// The next value, which is left to be taken.
    pub fn peek(&mut self) -> Result<Value> {
        Ok(self.look(|scanner| scanner.value())?.0)
    }

    /// Takes the next value as it is written.
    pub fn raw(&mut self) -> Result<&str> {
        self.kind()?;
        let ((), length) = self.look(|scanner| scanner.skip())?;
        Ok(self.window.take(length))
    }

    /// Takes the next value, putting its chosen parts in `row`. Returns whether it had any.
    #[inline]
    pub fn pick(&mut self, picker: &Picker, row: &mut [Value]) -> Result<bool> {
        self.take(|scanner| picker.pick(scanner, row))
    }

    /// Checks and passes the next value, however large it is.
    pub fn skip(&mut self) -> Result<()> {
        if let Some(((), length)) = self.attempt(|scanner| scanner.skip())? {
            self.window.consume(length);
        } else if self.kind()?.is_container() {
            let mut members = self.enter()?;
            while self.next(&mut members)?.is_some() {
                self.skip()?;
            }
        } else {
            self.take(|scanner| scanner.skip())?;
        }
        Ok(())
    }

    /// Goes into the next value, which must be a list or an object.
    pub fn enter(&mut self) -> Result<Members> {
        self.take(|scanner| match scanner.kind()? {
            container if container.is_container() => {
                scanner.enter().map(|()| Members { container, passed: 0 })
            }
            _ => Err(Stop::Expected("a list or an object")),
        })
    }

    /// Moves to the next member of the innermost container, or leaves it and returns none.
    #[inline]
    pub fn next(&mut self, members: &mut Members) -> Result<Option<Key>> {
        let Members { container, passed } = *members;
        let key = self.take(|scanner| {
            Ok(match scanner.has_member(container, passed)? {
                false => None,
                true if container == Kind::List => Some(Key::Index(passed)),
                true => Some(Key::Name(scanner.key()?.into())),
            })
        })?;
        members.passed += u64::from(key.is_some());
        Ok(key)
    }
}
