//! Reads a column's type as the catalog spells it: `decimal(5,2) unsigned`, `enum('a','b')`.

use std::borrow::Cow;

use mig_core::Type;

/// A declaration, in lower case outside its quotes.
#[derive(Clone, Copy)]
pub(crate) struct Declaration<'a> {
    /// The first word.
    pub name: &'a str,
    rest: &'a str,
}

impl<'a> Declaration<'a> {
    #[inline]
    pub(crate) fn new(text: &'a str) -> Self {
        let (name, rest) =
            text.split_at(text.bytes().take_while(u8::is_ascii_alphanumeric).count());
        Self { name, rest }
    }

    /// The number at `index` in its brackets.
    pub(crate) fn size(self, index: usize) -> Option<u32> {
        let (inside, _) = self.rest.strip_prefix('(')?.split_once(')')?;
        inside.split(',').nth(index)?.trim().parse().ok()
    }

    /// The labels of an `enum` or `set`, in order.
    pub(crate) fn labels(self) -> impl Iterator<Item = Cow<'a, str>> {
        let mut rest = self.rest;
        std::iter::from_fn(move || {
            let (label, after) = unquote(rest.strip_prefix(['(', ','])?)?;
            rest = after;
            Some(label)
        })
    }

    /// The name after `COLLATE`.
    pub(crate) fn collation(self) -> Option<&'a str> {
        self.rest.rsplit_once(" COLLATE ")?.1.split(' ').next()
    }

    /// Whether it is stored apart from its row, so that no key can cover it whole.
    pub(crate) fn is_long(self) -> bool {
        ["text", "blob", "json"].iter().any(|ending| self.name.ends_with(ending))
    }

    /// No less than the bytes that it takes in a key or row, unless it is long.
    pub(crate) fn width(self) -> Option<u32> {
        let character = match self.collation().and_then(|name| name.split('_').next()) {
            Some("ascii" | "latin1") => 1,
            Some("utf8" | "utf8mb3") => 3,
            _ => 4,
        };
        match self.name {
            "char" | "varchar" => Some(self.size(0)?.saturating_mul(character)),
            "binary" | "varbinary" => self.size(0),
            "decimal" => Some(self.size(0).unwrap_or(10) / 2 + 2),
            "uuid" | "inet6" => Some(16),
            _ => (!self.is_long()).then_some(8),
        }
    }

    /// The bytes that a `text` or `blob` type holds.
    pub(crate) fn capacity(self) -> Option<u32> {
        match self.name.strip_suffix("text").or(self.name.strip_suffix("blob"))? {
            "tiny" => Some(255),
            "" => Some(65_535),
            "medium" => Some(16_777_215),
            _ => None,
        }
    }

    pub(crate) fn ty(self) -> Type {
        let integer = |bits| Type::Int { bits, unsigned: self.rest.contains("unsigned") };
        let size = |index| self.size(index).unwrap_or(0);
        let lengths = || self.labels().map(|label| label.chars().count() as u32);
        match self.name {
            // `tinyint(1)` is how a boolean is declared, but it holds -128 to 127 all the same.
            "tinyint" => integer(8),
            "smallint" | "year" => integer(16),
            "mediumint" => integer(24),
            "int" => integer(32),
            "bigint" => integer(64),
            "bit" => bit_type(size(0)),
            "float" => Type::Float32,
            "double" => Type::Float,
            "decimal" => Type::Decimal(Some((size(0) as u16, size(1) as u16))),
            "char" | "varchar" => Type::Text(Some(size(0).max(1))),
            "enum" => Type::Text(Some(lengths().max().unwrap_or(0).max(1))),
            "set" => Type::Text(Some(lengths().map(|length| length + 1).sum())),
            "tinytext" | "text" | "mediumtext" | "longtext" | "inet4" | "inet6" => Type::Text(None),
            "binary" | "varbinary" => Type::Bytes(Some(size(0).max(1))),
            "date" => Type::Date,
            "datetime" => Type::Timestamp(size(0) as u8),
            "timestamp" => Type::Instant(size(0) as u8),
            // It runs from -838 to 838 hours, so it is not a time of day.
            "time" => Type::Interval,
            "uuid" => Type::Uuid,
            "json" => Type::Json,
            // Blobs, and geometries and vectors in their stored form.
            _ => Type::Bytes(None),
        }
    }
}

pub(crate) fn bit_type(bits: u32) -> Type {
    match bits {
        1 => Type::Bool,
        _ => Type::Int { bits: bits.next_power_of_two().clamp(8, 64) as u8, unsigned: true },
    }
}

/// The string literal at the start of `sql`, and what follows it.
pub(crate) fn unquote(sql: &str) -> Option<(Cow<'_, str>, &str)> {
    let mut rest = sql.strip_prefix('\'')?;
    let mut escaped = String::new();
    loop {
        let (plain, special) = rest.split_at(rest.find(['\'', '\\'])?);
        let mut characters = special.chars();
        let character = match (characters.next()?, characters.next()) {
            ('\'', Some('\'')) => '\'',
            ('\'', _) if escaped.is_empty() => return Some((plain.into(), &special[1..])),
            ('\'', _) => return Some(((escaped + plain).into(), &special[1..])),
            (_, Some('0')) => '\0',
            (_, Some('n')) => '\n',
            (_, Some('r')) => '\r',
            (_, Some('Z')) => '\x1a',
            (_, other) => other?,
        };
        escaped.push_str(plain);
        escaped.push(character);
        rest = characters.as_str();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn declarations_have_types() {
        for (text, ty) in [
            ("tinyint(1)", "int8"),
            ("bigint(20) unsigned zerofill", "uint64"),
            ("bit(1)", "boolean"),
            ("bit(33)", "uint64"),
            ("decimal(38,10)", "decimal(38,10)"),
            ("enum('a','it''s, ok)') COLLATE latin1_bin", "text(9)"),
            ("set('x','yy')", "text(5)"),
            ("timestamp(3)", "timestamp(3) with zone"),
            ("point", "bytes"),
        ] {
            assert_eq!(Declaration::new(text).ty().to_string(), ty, "{text}");
        }
    }

    #[test]
    fn labels_lose_their_escapes() {
        let labels: Vec<_> =
            Declaration::new(r"enum('','a''b','c\\d\n',''',''')").labels().collect();
        assert_eq!(labels, ["", "a'b", "c\\d\n", "','"]);
    }
}
