//! `java.util.regex`, on PCRE2, whose syntax is nearly the same.

use std::sync::Arc;

use mig_core::{Error, Result};
use parking_lot::Mutex;
use pcre2::bytes::{CaptureLocations, RegexBuilder};

/// The options of a [`Regex`].
#[derive(Debug, Clone, Copy, Default)]
pub struct Flags {
    /// It must match the whole text, as with Java's `matches`.
    pub whole: bool,
    /// Letter case does not matter.
    pub ignore_case: bool,
    /// `\w`, `\d` and `\b` go by Unicode and not ASCII.
    pub unicode_classes: bool,
}

/// A compiled regular expression.
#[derive(Debug, Clone)]
pub struct Regex {
    compiled: pcre2::bytes::Regex,
    /// Each maps a stack for the JIT, which costs far more than a match.
    spare: Arc<Mutex<Vec<CaptureLocations>>>,
}

impl Regex {
    /// Compiles a pattern in Java's syntax.
    pub fn new(pattern: &str, flags: Flags) -> Result<Self> {
        let invalid =
            |why: String| Error::config(format!("the pattern `{pattern}` cannot be used: {why}"));
        let translated = translate(pattern).map_err(|why| invalid(why.into()))?;
        // `\E` ends an open quote, and the line break a comment in free-spacing mode.
        let close = if translated.starts_with("(?x") { "\\E\n" } else { "\\E" };
        let source =
            if flags.whole { format!("\\A(?:{translated}{close})\\z") } else { translated };
        let mut builder = RegexBuilder::new();
        builder.utf(true).crlf(true).ucp(flags.unicode_classes).caseless(flags.ignore_case);
        builder.jit_if_available(true).max_jit_stack_size(Some(16 << 20));
        let compiled = builder.build(&source).map_err(|error| invalid(error.to_string()))?;
        Ok(Self { compiled, spare: Arc::default() })
    }

    /// Compiles a pattern that must match the whole text.
    pub fn whole(pattern: &str) -> Result<Self> {
        Self::new(pattern, Flags { whole: true, ..Flags::default() })
    }

    /// A pattern that matches just this text.
    pub fn quote(text: &str) -> String {
        pcre2::escape(text)
    }

    /// How many groups it has.
    pub fn group_count(&self) -> usize {
        self.compiled.captures_len() - 1
    }

    /// Whether it matches.
    pub fn is_match(&self, text: &str) -> Result<bool> {
        self.compiled.is_match(text.as_bytes()).map_err(failure)
    }

    /// The groups of the first match, from group 1.
    pub fn groups<'a>(&self, text: &'a str) -> Result<Option<Vec<Option<&'a str>>>> {
        self.with_locations(|found| {
            let whole = self.compiled.captures_read(found, text.as_bytes()).map_err(failure)?;
            let group = |index| found.get(index).and_then(|(start, end)| text.get(start..end));
            Ok(whole.map(|_| (1..found.len()).map(group).collect()))
        })
    }

    fn with_locations<T>(&self, work: impl FnOnce(&mut CaptureLocations) -> T) -> T {
        let spare = || self.spare.lock();
        let mut found = spare().pop().unwrap_or_else(|| self.compiled.capture_locations());
        let result = work(&mut found);
        spare().push(found);
        result
    }

    /// The pieces between its matches.
    pub fn split<'a>(&self, text: &'a str) -> Result<Vec<&'a str>> {
        let (mut pieces, mut done) = (Vec::new(), 0);
        self.each_match(text, |found| {
            let (start, end) = found.get(0).expect("it matched");
            if end > 0 {
                pieces.push(&text[done..start]);
                done = end;
            }
            Ok(())
        })?;
        pieces.push(&text[done..]);
        Ok(pieces)
    }

    /// Replaces every match. In `replacement`, `$1` is a group and `\` takes the next character as it is.
    pub fn replace_all(&self, text: &str, replacement: &str) -> Result<String> {
        let (mut out, mut done) = (String::new(), 0);
        self.each_match(text, |found| {
            let (start, end) = found.get(0).expect("it matched");
            out.push_str(&text[std::mem::replace(&mut done, end)..start]);
            let mut chars = replacement.chars().peekable();
            while let Some(next) = chars.next() {
                match next {
                    '\\' => out.extend(chars.next()),
                    '$' => {
                        let group = self.group_number(&mut chars).ok_or_else(|| {
                            Error::row(format!(
                                "`{replacement}` names a group that the pattern lacks"
                            ))
                        })?;
                        out.extend(found.get(group).and_then(|(start, end)| text.get(start..end)));
                    }
                    _ => out.push(next),
                }
            }
            Ok(())
        })?;
        Ok(out + &text[done..])
    }

    fn group_number(&self, chars: &mut std::iter::Peekable<std::str::Chars<'_>>) -> Option<usize> {
        if chars.next_if_eq(&'{').is_some() {
            let name: String = chars.take_while(|it| *it != '}').collect();
            return self.compiled.capture_names().iter().position(|it| it.as_ref() == Some(&name));
        }
        let mut group = None;
        while let Some(digit) = chars.peek().and_then(|it| it.to_digit(10))
            && let longer = group.unwrap_or(0) * 10 + digit as usize
            && longer <= self.group_count()
        {
            group = Some(longer);
            chars.next();
        }
        group
    }

    /// As in Java, an empty match may directly follow another match.
    fn each_match(
        &self,
        text: &str,
        mut each: impl FnMut(&CaptureLocations) -> Result<()>,
    ) -> Result<()> {
        let mut from = 0;
        self.with_locations(|found| {
            while from <= text.len()
                && let Some(whole) =
                    self.compiled.captures_read_at(found, text.as_bytes(), from).map_err(failure)?
            {
                each(found)?;
                let step = text[whole.end()..].chars().next().map_or(1, char::len_utf8);
                from = whole.end() + if whole.start() == whole.end() { step } else { 0 };
            }
            Ok(())
        })
    }
}

fn failure(error: pcre2::Error) -> Error {
    Error::row(error.to_string())
}

fn translate(pattern: &str) -> Result<String, &'static str> {
    const POSIX: [&str; 13] = [
        "Lower", "Upper", "ASCII", "Alpha", "Digit", "Alnum", "Punct", "Graph", "Print", "Blank",
        "Cntrl", "XDigit", "Space",
    ];
    let (mut out, mut rest, mut in_class) = (String::new(), pattern, false);
    while let Some(next) = rest.chars().next() {
        let mut length = next.len_utf8();
        let property = || rest.get(2..)?.strip_prefix('{')?.split_once('}').map(|it| it.0);
        let spelled = match (next, rest[length..].chars().next()) {
            ('\\', Some('u')) if let Some(hex) = rest.get(2..6) => {
                length = 6;
                Some(format!("\\x{{{hex}}}"))
            }
            ('\\', Some(sign @ ('p' | 'P'))) if let Some(name) = property() => {
                length = name.len() + 4;
                let class =
                    format!("[:{}{}:]", if sign == 'P' { "^" } else { "" }, name.to_lowercase());
                Some(match POSIX.contains(&name) {
                    true if in_class => class,
                    true => format!("[{class}]"),
                    false => format!("\\{sign}{{{}}}", name.strip_prefix("Is").unwrap_or(name)),
                })
            }
            ('\\', Some('Q')) => {
                length = rest.find("\\E").map_or(rest.len(), |end| end + 2);
                None
            }
            ('\\', Some('C' | 'K')) => return Err("Java has no such escape"),
            ('\\', Some(escaped)) => {
                length += escaped.len_utf8();
                None
            }
            ('[', _) | ('&', Some('&')) if in_class => {
                return Err("classes within a class are not supported");
            }
            // Java takes this hyphen as itself, where PCRE2 sees a broken range.
            ('-', _) if in_class && ["\\w", "\\d", "\\s"].iter().any(|it| out.ends_with(it)) => {
                Some("\\-".into())
            }
            ('[' | ']', _) => {
                in_class = next == '[';
                None
            }
            _ => None,
        };
        out.push_str(spelled.as_deref().unwrap_or(&rest[..length]));
        rest = &rest[length..];
    }
    Ok(out)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn replacing_follows_java() {
        for (pattern, replacement, text, expected) in [
            (r"(\w+)-(\d+)", "$2:$10", "ab-12", "12:ab0"),
            (r"(?<x>é)", r"\$${x}", "aé", "a$é"),
            (".*", "x", "abc", "xx"),
            (r"[\p{Alpha}\u00e9]+", "_", "1aé2", "1_2"),
            (r"[\w-.]+", "_", "a-b.c d", "_ _"),
        ] {
            let regex = Regex::new(pattern, Flags::default()).unwrap();
            assert_eq!(regex.replace_all(text, replacement).unwrap(), expected, "{pattern}");
        }
    }

    #[test]
    fn what_pcre_would_read_differently_is_refused() {
        assert!(Regex::whole("[a-z&&[^b]]").is_err());
        assert!(!Regex::whole("a|b").unwrap().is_match("ab").unwrap());
    }
}
