//! JSON as PHP writes it, and `serialize()`.

use std::fmt::Write;

use mig_core::{Error, Result, Value};

use super::{Function, def, or_false};
use crate::coerce::float_text;
use crate::unserialize::unserialize_or_false;
use crate::{Number, array, from_bytes, is_string, numeric, serialize, to_text};

pub(super) const FUNCTIONS: &[Function] = &[
    def("json_encode", 1..=3, |a| encode(a.get(0), a.int(1)?)),
    def("json_decode", 1..=4, |a| decode(&a.bytes(0)?, a.int(3)?)),
    def("serialize", 1..=1, |a| Ok(from_bytes(serialize(a.get(0))))),
    def("unserialize", 1..=2, |a| unserialize_or_false(&a.bytes(0)?)),
];

const HEX_TAG: i64 = 1;
const HEX_AMP: i64 = 2;
const HEX_APOS: i64 = 4;
const HEX_QUOT: i64 = 8;
pub(super) const HEX_ALL: i64 = HEX_TAG | HEX_AMP | HEX_APOS | HEX_QUOT;
const FORCE_OBJECT: i64 = 16;
const NUMERIC_CHECK: i64 = 32;
const UNESCAPED_SLASHES: i64 = 64;
const PRETTY_PRINT: i64 = 128;
const UNESCAPED_UNICODE: i64 = 256;
const PRESERVE_ZERO_FRACTION: i64 = 1024;
const UNESCAPED_LINE_TERMINATORS: i64 = 2048;
const THROW_ON_ERROR: i64 = 1 << 22;

/// Objects always become arrays. What is not JSON is null, as in PHP.
pub(super) fn decode(text: &[u8], flags: i64) -> Result<Value> {
    serde_json::from_slice(text).or_else(|error| {
        let cause = error.to_string();
        // PHP reads deeper nesting and larger numbers, so null would lose a good value.
        let is_our_limit = ["recursion", "number out"].iter().any(|start| cause.starts_with(start));
        if is_our_limit || flags & THROW_ON_ERROR != 0 {
            Err(Error::row(cause))
        } else {
            Ok(Value::Null)
        }
    })
}

pub(super) fn encode(value: &Value, flags: i64) -> Result<Value> {
    let mut writer = Writer { out: String::with_capacity(64), flags };
    match writer.value(value, 0) {
        None if writer.has(THROW_ON_ERROR) => Err(Error::row("JSON cannot hold this value")),
        written => Ok(or_false(written.map(|()| writer.out))),
    }
}

struct Writer {
    out: String,
    flags: i64,
}

impl Writer {
    fn has(&self, flag: i64) -> bool {
        self.flags & flag != 0
    }

    fn value(&mut self, value: &Value, depth: usize) -> Option<()> {
        match value {
            Value::Null => self.out.push_str("null"),
            Value::List(_) | Value::Map(_) => self.array(value, depth)?,
            Value::Float(number) => self.float(*number)?,
            _ if !is_string(value) => write!(self.out, "{value}").ok()?,
            _ => match self.has(NUMERIC_CHECK).then(|| numeric(value)).flatten() {
                Some(Number::Float(number)) if number.is_finite() => self.float(number)?,
                Some(Number::Int(number)) => write!(self.out, "{number}").ok()?,
                _ => self.string(&to_text(value).ok()?)?,
            },
        }
        Some(())
    }

    fn float(&mut self, number: f64) -> Option<()> {
        let text = float_text(number, None).to_lowercase();
        let add_fraction = self.has(PRESERVE_ZERO_FRACTION) && !text.contains('.');
        self.out.extend([&*text, if add_fraction { ".0" } else { "" }]);
        number.is_finite().then_some(())
    }

    fn array(&mut self, items: &Value, depth: usize) -> Option<()> {
        let is_list = array::is_list(items) && !self.has(FORCE_OBJECT);
        self.out.push(if is_list { '[' } else { '{' });
        for (index, (key, item)) in array::entries(items).enumerate() {
            self.out.extend((index > 0).then_some(','));
            self.new_line(depth + 1);
            if !is_list {
                self.string(&key)?;
                self.out.push_str(if self.has(PRETTY_PRINT) { ": " } else { ":" });
            }
            self.value(item, depth + 1)?;
        }
        if array::len(items) > 0 {
            self.new_line(depth);
        }
        self.out.push(if is_list { ']' } else { '}' });
        Some(())
    }

    fn new_line(&mut self, depth: usize) {
        if self.has(PRETTY_PRINT) {
            self.out.push('\n');
            self.out.extend(std::iter::repeat_n("    ", depth));
        }
    }

    fn string(&mut self, text: &str) -> Option<()> {
        self.out.push('"');
        for character in text.chars() {
            match character {
                '<' | '>' if self.has(HEX_TAG) => self.hex(character)?,
                '&' if self.has(HEX_AMP) => self.hex(character)?,
                '\'' if self.has(HEX_APOS) => self.hex(character)?,
                '"' if self.has(HEX_QUOT) => self.hex(character)?,
                '/' if self.has(UNESCAPED_SLASHES) => self.out.push('/'),
                '"' | '\\' | '/' => self.out.extend(['\\', character]),
                ' '..='\x7f' => self.out.push(character),
                '\x08' => self.out.push_str("\\b"),
                '\x0c' => self.out.push_str("\\f"),
                '\t' | '\n' | '\r' => self.out.extend(character.escape_default()),
                '\u{2028}' | '\u{2029}' if !self.has(UNESCAPED_LINE_TERMINATORS) => {
                    self.units(character)?
                }
                '\u{80}'.. if self.has(UNESCAPED_UNICODE) => self.out.push(character),
                _ => self.units(character)?,
            }
        }
        self.out.push('"');
        Some(())
    }

    fn hex(&mut self, character: char) -> Option<()> {
        write!(self.out, "\\u{:04X}", character as u32).ok()
    }

    fn units(&mut self, character: char) -> Option<()> {
        let mut buffer = [0; 2];
        let mut units = character.encode_utf16(&mut buffer).iter();
        units.try_for_each(|unit| write!(self.out, "\\u{unit:04x}").ok())
    }
}
