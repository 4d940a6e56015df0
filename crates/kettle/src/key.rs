//! Some fields of a row as bytes that sort, and are equal, as the values do in Kettle.

use mig_core::{Result, Value};
use mig_java::Digits;

use crate::{Context, Fields, Format, Kind};

/// A character as `compareToIgnoreCase` sees it.
#[inline]
pub fn fold_case(character: char) -> char {
    if character.is_ascii() {
        return character.to_ascii_lowercase();
    }
    let mut upper = character.to_uppercase();
    let upper = if upper.len() == 1 { upper.next().unwrap_or(character) } else { character };
    upper.to_lowercase().next().unwrap_or(upper)
}

#[derive(Clone)]
struct Part {
    index: usize,
    format: Format,
    /// The type to make the value into first.
    kind: Kind,
}

/// The fields that rows are sorted, grouped or matched by.
#[derive(Clone)]
pub struct Key(Vec<Part>);

impl Context {
    /// The key of these fields. It ignores case and runs downwards where they do.
    pub fn key(
        &self,
        fields: &Fields,
        names: impl IntoIterator<Item = impl AsRef<str>>,
    ) -> Result<Key> {
        let part =
            |index: usize| Part { index, format: self.format(&fields[index]), kind: Kind::None };
        Ok(Key(fields.indexes(names)?.into_iter().map(part).collect()))
    }
}

impl Key {
    /// Where its fields are in a row.
    pub fn indexes(&self) -> impl Iterator<Item = usize> {
        self.0.iter().map(|part| part.index)
    }

    /// The same key, rising and minding case.
    pub fn exact(mut self) -> Self {
        for Part { format, .. } in &mut self.0 {
            (format.field.ignores_case, format.field.descending) = (false, false);
        }
        self
    }

    /// The same key, made comparable with that of another stream.
    pub fn like(mut self, model: &Self) -> Self {
        for (part, Part { format, .. }) in self.0.iter_mut().zip(&model.0) {
            let (own, model) = (&mut part.format.field, &format.field);
            (own.ignores_case, own.descending) = (model.ignores_case, model.descending);
            if !(own.kind.is_numeric() && model.kind.is_numeric()) {
                part.kind = model.kind;
            }
        }
        self
    }

    /// Replaces `out` with a row's key.
    pub fn write(&self, row: &[Value], out: &mut Vec<u8>) -> Result<()> {
        out.clear();
        for Part { index, format, kind } in &self.0 {
            let start = out.len();
            match kind {
                Kind::None => write(format, &row[*index], out)?,
                _ => write(format, &format.converted(&row[*index], *kind)?, out)?,
            }
            if format.field.descending {
                invert(&mut out[start..]);
            }
        }
        Ok(())
    }

    /// A row's key.
    pub fn of(&self, row: &[Value]) -> Result<Vec<u8>> {
        let mut key = Vec::new();
        self.write(row, &mut key).map(|()| key)
    }

    /// A row's key for a message.
    pub fn show(&self, row: &[Value]) -> String {
        self.indexes().map(|index| row[index].brief()).collect::<Vec<_>>().join(", ")
    }
}

impl Format {
    /// The key of one value.
    pub fn key(&self, value: &Value) -> Result<Vec<u8>> {
        let mut key = Vec::new();
        write(self, value, &mut key).map(|()| key)
    }
}

fn invert(bytes: &mut [u8]) {
    bytes.iter_mut().for_each(|byte| *byte = !*byte);
}

fn write(format: &Format, value: &Value, out: &mut Vec<u8>) -> Result<()> {
    match value {
        _ if format.is_null(value) => out.push(0),
        Value::Int(number) => write_number(&Digits::of_int(*number), out),
        Value::Decimal(number) => {
            write_number(&Digits::parse(number.as_str()).expect("it is digits"), out)
        }
        Value::Float(number) => match Digits::of_float(*number) {
            Some(digits) => write_number(&digits, out),
            None => out.push(if *number < 0.0 { 1 } else { 5 + u8::from(number.is_nan()) }),
        },
        Value::Bool(flag) => out.extend([7, u8::from(*flag)]),
        Value::Bytes(bytes) => write_text(&const_hex::encode(bytes), out),
        _ if Kind::of(value) == Kind::Date => {
            let since = format.reading(value)?.duration_since(jiff::civil::DateTime::MIN);
            out.push(8);
            out.extend(&since.as_nanos().to_be_bytes()[6..]);
        }
        _ if format.field.ignores_case => {
            write_text(
                &format.text(value)?.chars().map(fold_case).collect::<mig_core::Text>(),
                out,
            );
        }
        _ => write_text(&format.text(value)?, out),
    }
    Ok(())
}

/// All types of number share one form, so that 2 and 2.0 are one key.
fn write_number(number: &Digits, out: &mut Vec<u8>) {
    if number.digits.is_empty() {
        return out.push(3);
    }
    out.push(if number.negative { 2 } else { 4 });
    let start = out.len();
    out.extend((number.point as u32 ^ 1 << 31).to_be_bytes());
    out.extend_from_slice(number.digits.as_bytes());
    out.push(0);
    if number.negative {
        invert(&mut out[start..]);
    }
}

/// In UTF-16, what starts with 0xEE or 0xEF in UTF-8 comes last. Adding one frees zero for the end.
fn write_text(text: &str, out: &mut Vec<u8>) {
    out.push(9);
    out.extend(text.bytes().map(|byte| byte + if matches!(byte, 0xEE | 0xEF) { 8 } else { 1 }));
    out.push(0);
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn key(write: impl FnOnce(&mut Vec<u8>)) -> Vec<u8> {
        let mut key = Vec::new();
        write(&mut key);
        key
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn numbers_sort_by_value(int in -2000..2000_i64, eighths in -16000..16000) {
            let float = f64::from(eighths) / 8.0;
            let left = key(|out| write_number(&Digits::of_int(int), out));
            let right = key(|out| write_number(&Digits::of_float(float).unwrap(), out));
            prop_assert_eq!(Some(left.cmp(&right)), (int as f64).partial_cmp(&float));
        }

        #[test]
        fn text_sorts_by_utf16_unit(left in "[a\0é\u{ff5e}\u{1f600}]{0,3}", right in "[a\0é\u{ff5e}\u{1f600}]{0,3}") {
            let order = key(|out| write_text(&left, out)).cmp(&key(|out| write_text(&right, out)));
            prop_assert_eq!(order, left.encode_utf16().cmp(right.encode_utf16()));
        }
    }
}
