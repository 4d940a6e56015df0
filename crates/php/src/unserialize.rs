//! Reads PHP's `serialize()` format.

use mig_core::{Error, Map, Result, Text, Value};

use crate::array::{from_map, to_key};
use crate::from_bytes;

const MAX_DEPTH: usize = 128;

/// PHP's `unserialize()`, for scalars and arrays. A string that is not UTF-8 becomes bytes.
pub fn unserialize(input: &[u8]) -> Result<Value> {
    read_whole(input, false)
}

/// As [`unserialize`], but an object becomes the map of its properties, whatever their visibility.
/// A reference to an earlier value, which may form a cycle, becomes null.
pub fn unserialize_objects(input: &[u8]) -> Result<Value> {
    read_whole(input, true)
}

fn read_whole(input: &[u8], takes_objects: bool) -> Result<Value> {
    let mut reader = Reader { rest: input, takes_objects, unsupported: false };
    reader.value(0).filter(|_| reader.rest.is_empty()).ok_or_else(|| {
        let offset = input.len() - reader.rest.len();
        Error::row(format!("the serialized PHP value cannot be read at byte {offset}"))
    })
}

/// As the PHP function answers: false for damaged input, and whatever follows the value is ignored.
pub(crate) fn unserialize_or_false(input: &[u8]) -> Result<Value> {
    let mut reader = Reader { rest: input, takes_objects: false, unsupported: false };
    match reader.value(0) {
        None if reader.unsupported => Err(Error::row(format!(
            "the value holds an object, a reference or more than {MAX_DEPTH} levels of arrays"
        ))),
        value => Ok(value.unwrap_or(Value::Bool(false))),
    }
}

struct Reader<'a> {
    rest: &'a [u8],
    takes_objects: bool,
    /// Whether it stopped at something that PHP can read.
    unsupported: bool,
}

impl<'a> Reader<'a> {
    fn value(&mut self, depth: usize) -> Option<Value> {
        Some(match self.take(2)? {
            b"N;" => Value::Null,
            b"b:" => Value::Bool(self.number::<u8>(b';')? != 0),
            b"i:" => Value::Int(self.number(b';')?),
            b"d:" => Value::Float(self.number(b';')?),
            b"s:" => from_bytes(self.quoted(b"\";")?),
            b"a:" if depth < MAX_DEPTH => from_map(self.entries(depth)?),
            b"O:" if self.takes_objects && depth < MAX_DEPTH => {
                self.quoted(b"\":")?;
                // The name of a property that is not public follows its scope and a NUL.
                let bare =
                    |(name, value): (Text, _)| Some((name.rsplit('\0').next()?.into(), value));
                self.entries(depth)?.into_iter().map(bare).collect::<Option<Map>>()?.into()
            }
            b"r:" | b"R:" if self.takes_objects => self.number::<u32>(b';').map(|_| Value::Null)?,
            tag => {
                self.unsupported = matches!(tag, [b'a' | b'C' | b'E' | b'O' | b'R' | b'r', b':']);
                return None;
            }
        })
    }

    fn quoted(&mut self, end: &[u8]) -> Option<&'a [u8]> {
        let length = self.number(b':')?;
        self.expect(b"\"")?;
        let bytes = self.take(length)?;
        self.expect(end).map(|()| bytes)
    }

    fn entries(&mut self, depth: usize) -> Option<Map> {
        let length: usize = self.number(b':')?;
        self.expect(b"{")?;
        let mut map = Map::default();
        for _ in 0..length {
            let key = to_key(&self.value(MAX_DEPTH)?).ok()?;
            map.insert(key, self.value(depth + 1)?);
        }
        self.expect(b"}").map(|()| map)
    }

    fn take(&mut self, length: usize) -> Option<&'a [u8]> {
        self.rest.split_off(..length)
    }

    fn expect(&mut self, bytes: &[u8]) -> Option<()> {
        self.rest = self.rest.strip_prefix(bytes)?;
        Some(())
    }

    fn number<N: std::str::FromStr>(&mut self, end: u8) -> Option<N> {
        let length = self.rest.iter().position(|&byte| byte == end)?;
        str::from_utf8(&self.take(length + 1)?[..length]).ok()?.parse().ok()
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::serialize;

    fn php_value() -> impl Strategy<Value = Value> {
        let scalar = prop_oneof![
            Just(Value::Null),
            any::<bool>().prop_map(Value::from),
            any::<i64>().prop_map(Value::from),
            any::<f64>().prop_map(Value::from),
            any::<String>().prop_map(Value::from),
        ];
        scalar.prop_recursive(3, 20, 4, |inner| {
            prop::collection::vec(("[0-2a]{1,2}", inner), 0..4).prop_map(|entries| {
                from_map(entries.into_iter().map(|(key, item)| (key.into(), item)).collect())
            })
        })
    }

    #[test]
    fn objects_are_read_only_when_asked_for() {
        let stored = b"O:1:\"A\":3:{s:1:\"a\";i:1;s:4:\"\0*\0b\";r:1;s:4:\"\0A\0c\";b:1;}";
        assert_eq!(
            unserialize_objects(stored).unwrap().to_string(),
            r#"{"a":1,"b":null,"c":true}"#
        );
        assert!(unserialize(stored).is_err());
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn values_survive_a_round_trip_and_cut_ones_are_refused(value in php_value(), cut: usize) {
            let bytes = serialize(&value);
            prop_assert_eq!(unserialize(&bytes).unwrap(), value);
            prop_assert!(unserialize(&bytes[..cut % bytes.len()]).is_err());
        }
    }
}
