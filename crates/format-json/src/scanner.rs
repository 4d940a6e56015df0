//! JSON's grammar, over text that may end in the middle of a value.
//!
//! serde_json cannot resume such text, and passes long numbers through a float.

use std::borrow::Cow;

use mig_core::{Map, Text, Value};
use serde::de::{DeserializeOwned, IgnoredAny};

use crate::number;

/// How many lists and objects may be nested.
pub const DEEPEST: usize = 256;

/// What a JSON value is, as far as its first character tells.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// An object.
    Object,
    /// An array.
    List,
    /// Null.
    Null,
    /// A string, number or boolean.
    Scalar,
}

impl Kind {
    /// Whether it has members.
    pub fn is_container(self) -> bool {
        matches!(self, Self::Object | Self::List)
    }
}

/// Why scanning stopped, at [`Scanner::at`].
pub(crate) enum Stop {
    /// More text is needed.
    Short,
    Expected(&'static str),
    TooDeep,
}

pub(crate) type Scan<T> = Result<T, Stop>;

pub(crate) struct Scanner<'a> {
    pub text: &'a str,
    pub at: usize,
    /// How many containers are open.
    pub depth: usize,
    /// Whether the document ends with `text`.
    pub is_last: bool,
}

impl<'a> Scanner<'a> {
    #[inline]
    fn byte(&self) -> Option<u8> {
        self.text.as_bytes().get(self.at).copied()
    }

    /// Moves to the next character that is not white space, and returns its first byte.
    #[inline]
    pub fn token(&mut self) -> Scan<u8> {
        loop {
            match self.byte().ok_or(Stop::Short)? {
                b' ' | b'\n' | b'\r' | b'\t' => self.at += 1,
                other => return Ok(other),
            }
        }
    }

    #[inline]
    fn expect(&mut self, wanted: u8, name: &'static str) -> Scan<()> {
        if self.token()? != wanted {
            return Err(Stop::Expected(name));
        }
        self.at += 1;
        Ok(())
    }

    #[inline]
    pub fn kind(&mut self) -> Scan<Kind> {
        Ok(match self.token()? {
            b'{' => Kind::Object,
            b'[' => Kind::List,
            b'n' => Kind::Null,
            _ => Kind::Scalar,
        })
    }

    /// Passes the bracket that `kind` found.
    #[inline]
    pub fn enter(&mut self) -> Scan<()> {
        if self.depth == DEEPEST {
            return Err(Stop::TooDeep);
        }
        self.depth += 1;
        self.at += 1;
        Ok(())
    }

    /// Moves to the member after `passed` others, or leaves the container and returns false.
    #[inline]
    pub fn has_member(&mut self, container: Kind, passed: u64) -> Scan<bool> {
        let (close, name) =
            if container == Kind::Object { (b'}', "`,` or `}`") } else { (b']', "`,` or `]`") };
        if self.token()? == close {
            self.depth -= 1;
            self.at += 1;
            return Ok(false);
        }
        if passed > 0 {
            self.expect(b',', name)?;
        }
        Ok(true)
    }

    /// Reads a key and its colon.
    #[inline]
    pub fn key(&mut self) -> Scan<Cow<'a, str>> {
        if self.token()? != b'"' {
            return Err(Stop::Expected("a key in double quotes"));
        }
        let key = match self.string()? {
            (quoted, false) => Cow::Borrowed(&quoted[1..quoted.len() - 1]),
            (quoted, true) => Cow::Owned(self.unescape(quoted)?),
        };
        self.expect(b':', "`:`")?;
        Ok(key)
    }

    /// Calls `member` at each value of the container that `kind` found, with its key or index.
    #[inline]
    pub fn members(
        &mut self,
        container: Kind,
        mut member: impl FnMut(&mut Self, Option<&str>, u64) -> Scan<()>,
    ) -> Scan<()> {
        self.enter()?;
        let mut index = 0;
        while self.has_member(container, index)? {
            let key = if container == Kind::Object { Some(self.key()?) } else { None };
            member(self, key.as_deref(), index)?;
            index += 1;
        }
        Ok(())
    }

    /// Passes a string. Returns it with its quotes, and whether it has escapes to check.
    #[inline]
    fn string(&mut self) -> Scan<(&'a str, bool)> {
        let start = self.at;
        let mut has_escapes = false;
        self.at += 1;
        loop {
            self.at += plain_length(self.text.as_bytes().get(self.at..).ok_or(Stop::Short)?);
            match self.byte().ok_or(Stop::Short)? {
                b'"' => break,
                b'\\' => self.at += 2,
                _ => return Err(Stop::Expected("a closing quote or an escape")),
            }
            has_escapes = true;
        }
        self.at += 1;
        Ok((&self.text[start..self.at], has_escapes))
    }

    fn unescape<T: DeserializeOwned>(&mut self, quoted: &str) -> Scan<T> {
        serde_json::from_str(quoted).map_err(|error| {
            self.at = self.at - quoted.len() + error.column().saturating_sub(1);
            Stop::Expected("a valid escape")
        })
    }

    fn word(&mut self, word: &str, value: Value) -> Scan<Value> {
        let rest = &self.text[self.at..];
        if !rest.starts_with(word) {
            return Err(if word.starts_with(rest) {
                Stop::Short
            } else {
                Stop::Expected("a value")
            });
        }
        self.at += word.len();
        Ok(value)
    }

    fn accept(&mut self, any_of: &[u8]) -> bool {
        let found = self.byte().is_some_and(|byte| any_of.contains(&byte));
        self.at += usize::from(found);
        found
    }

    fn digits(&mut self) -> Scan<()> {
        let rest = &self.text.as_bytes()[self.at..];
        let count = rest.iter().take_while(|byte| byte.is_ascii_digit()).count();
        self.at += count;
        match count {
            0 if rest.is_empty() => Err(Stop::Short),
            0 => Err(Stop::Expected("a digit")),
            _ => Ok(()),
        }
    }

    /// Passes a number. Returns it, and whether it is written as an integer.
    fn number(&mut self) -> Scan<(&'a str, bool)> {
        let start = self.at;
        self.accept(b"-");
        if !self.accept(b"0") {
            self.digits()?;
        }
        let whole_end = self.at;
        if self.accept(b".") {
            self.digits()?;
        }
        if self.accept(b"eE") {
            self.accept(b"+-");
            self.digits()?;
        }
        if self.byte().is_none() && !self.is_last {
            return Err(Stop::Short);
        }
        Ok((&self.text[start..self.at], self.at == whole_end))
    }

    #[inline]
    pub fn value(&mut self) -> Scan<Value> {
        if self.token()? != b'"' {
            return self.unquoted_value();
        }
        Ok(Value::Text(match self.string()? {
            (quoted, false) => Text::new(&quoted[1..quoted.len() - 1]),
            (quoted, true) => self.unescape(quoted)?,
        }))
    }

    fn unquoted_value(&mut self) -> Scan<Value> {
        match self.token()? {
            b'{' => {
                let mut map = Map::default();
                self.members(Kind::Object, |scanner, key, _| {
                    map.insert(key.unwrap_or_default().into(), scanner.value()?);
                    Ok(())
                })?;
                Ok(map.into())
            }
            b'[' => {
                let mut list = Vec::new();
                self.members(Kind::List, |scanner, _, _| scanner.value().map(|v| list.push(v)))?;
                Ok(list.into())
            }
            b'-' | b'0'..=b'9' => {
                let (text, is_integer) = self.number()?;
                number::exact(text, is_integer).ok_or(Stop::Expected("a smaller exponent"))
            }
            b't' => self.word("true", Value::Bool(true)),
            b'f' => self.word("false", Value::Bool(false)),
            _ => self.word("null", Value::Null),
        }
    }

    /// Checks a value without building it.
    pub fn skip(&mut self) -> Scan<()> {
        match self.token()? {
            b'"' => match self.string()? {
                (quoted, true) => self.unescape::<IgnoredAny>(quoted).map(drop),
                _ => Ok(()),
            },
            b'{' => self.members(Kind::Object, |scanner, _, _| scanner.skip()),
            b'[' => self.members(Kind::List, |scanner, _, _| scanner.skip()),
            b'-' | b'0'..=b'9' => self.number().map(drop),
            _ => self.unquoted_value().map(drop),
        }
    }
}

/// How many bytes come before the first quote, backslash or control character.
#[inline]
fn plain_length(bytes: &[u8]) -> usize {
    const ONES: u64 = u64::MAX / 255;
    // Sets the high bit of the first byte that is below `limit`, and perhaps of later ones.
    let below = |word: u64, limit: u64| word.wrapping_sub(ONES * limit) & !word & (ONES << 7);
    let (words, rest) = bytes.as_chunks::<8>();
    for (index, word) in words.iter().enumerate() {
        let word = u64::from_le_bytes(*word);
        let equal = |byte: u8| below(word ^ (ONES * u64::from(byte)), 1);
        let found = below(word, 0x20) | equal(b'"') | equal(b'\\');
        if found != 0 {
            return index * 8 + found.trailing_zeros() as usize / 8;
        }
    }
    let is_plain = |byte: &&u8| !matches!(byte, b'"' | b'\\' | ..0x20);
    words.len() * 8 + rest.iter().take_while(is_plain).count()
}
