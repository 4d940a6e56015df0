//! From PHP's delimiters and flags to what PCRE2 compiles.

use mig_core::{Error, Result};
use pcre2::bytes::{Regex, RegexBuilder};

/// Ten times PHP's `pcre.backtrack_limit`, and 64 MiB where there is no JIT.
const LIMITS: &str = "(*LIMIT_MATCH=10000000)(*LIMIT_HEAP=65536)";
const JIT_STACK_BYTES: usize = 8 << 20;

pub(super) struct Syntax {
    /// The body, with the flags that the `pcre2` crate has no setting for written into it.
    body: String,
    flags: String,
}

impl Syntax {
    pub(super) fn parse(written: &str) -> Result<Self> {
        let (body, flags) = split(written.trim_ascii_start())?;
        if let Some(flag) = flags.chars().find(|&flag| !"imnsuxADJSUX \n\r".contains(flag)) {
            return Err(Error::row(format!("`{flag}` is not a flag")));
        }
        let (verbs, body) = body.split_at(verbs_length(body));
        let mut body = if flags.contains('D') && !flags.contains('m') {
            dollar_end_only(body)?
        } else {
            body.into()
        };
        if flags.contains('A') {
            // The line break ends a comment, and `\E` a quotation.
            body = format!("\\G(?:{body}\\E{})", if flags.contains('x') { "\n" } else { "" });
        }
        let inline: String = flags.matches(['n', 'J', 'U']).collect();
        Ok(Self { body: format!("{verbs}(?{inline}){body}"), flags: flags.into() })
    }

    pub(super) fn has(&self, flag: char) -> bool {
        self.flags.contains(flag)
    }

    pub(super) fn compile(&self, verb: &str) -> Result<Regex> {
        RegexBuilder::new()
            .caseless(self.has('i'))
            .multi_line(self.has('m'))
            .dotall(self.has('s'))
            .extended(self.has('x'))
            .ucp(self.has('u'))
            .jit_if_available(true)
            .max_jit_stack_size(Some(JIT_STACK_BYTES))
            .build(&format!("{LIMITS}{verb}{}", self.body))
            .map_err(|error| explain(&error))
    }
}

/// PCRE2's own words, without an offset that counts what was put before the body.
pub(super) fn explain(error: &pcre2::Error) -> Error {
    Error::row(error.to_string().splitn(3, ": ").last().unwrap_or_default())
}

/// The body and the flags.
fn split(written: &str) -> Result<(&str, &str)> {
    let open = match written.bytes().next() {
        Some(open) if open.is_ascii() && !open.is_ascii_alphanumeric() && open != b'\\' => open,
        _ => return Err(Error::row("it needs delimiters, as in `/.../`")),
    };
    let close = b"([{<".iter().position(|&one| one == open).map_or(open, |at| b")]}>"[at]);
    let mut depth = 1;
    let mut bytes = written.bytes().enumerate().skip(1);
    while let Some((at, byte)) = bytes.next() {
        match byte {
            b'\\' => drop(bytes.next()),
            _ if byte == close && depth == 1 => return Ok((&written[1..at], &written[at + 1..])),
            _ if byte == close => depth -= 1,
            _ if byte == open => depth += 1,
            _ => {}
        }
    }
    Err(Error::row(format!("the closing `{}` is missing", char::from(close))))
}

/// The length of the settings such as `(*UTF8)` that must stay at the start.
fn verbs_length(body: &str) -> usize {
    let is_verb = |part: &&str| {
        let name = part.strip_prefix("(*").and_then(|rest| rest.strip_suffix(')'));
        name.is_some_and(|name| !name.contains(':'))
    };
    body.split_inclusive(')').take_while(is_verb).map(str::len).sum()
}

/// The `D` flag: each `$` that is an anchor becomes `\z`.
fn dollar_end_only(mut body: &str) -> Result<String> {
    if body.contains("(?m") {
        return Err(Error::row("the `D` flag cannot be combined with `(?m)`"));
    }
    let (mut out, mut in_class) = (String::new(), false);
    while let Some(first) = body.chars().next() {
        let through = |end: &str| body.find(end).map_or(body.len(), |at| at + end.len());
        let length = match body.as_bytes() {
            [b'\\', b'Q', ..] => through("\\E"),
            [b'\\', ..] => body.ceil_char_boundary(2),
            [b'[', b':', ..] if in_class && body.contains(":]") => through(":]"),
            [b'[', b']', ..] if !in_class => 2,
            [b'[', b'^', b']', ..] if !in_class => 3,
            _ => first.len_utf8(),
        };
        let (token, rest) = body.split_at(length);
        out.push_str(if token == "$" && !in_class { "\\z" } else { token });
        in_class = first == '[' || in_class && token != "]";
        body = rest;
    }
    Ok(out)
}
