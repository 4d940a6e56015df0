//! Reads typed options from a [`Config`]. Errors carry a place, and never quote a value, which may
//! be a secret.

use serde::de::value::StrDeserializer;
use serde::de::{DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor};

use super::build::KnownOptions;
use super::{Config, ConfigKind};
use crate::{Error, Result, Text, Value};

pub(super) struct ConfigReader<'a> {
    pub config: &'a Config,
    pub known: &'a mut KnownOptions,
}

impl<'a> ConfigReader<'a> {
    pub(super) fn read<'de, S: DeserializeSeed<'de>>(self, seed: S) -> Result<S::Value> {
        let place = self.config.place();
        seed.deserialize(self).map_err(|error| error.at(place))
    }

    fn scalar(&self, expected: &str) -> Result<&'a Value> {
        match self.config.kind() {
            ConfigKind::Scalar(value) => Ok(value),
            _ => Err(wrong(expected)),
        }
    }
}

fn wrong(expected: &str) -> Error {
    Error::config(format!("expected {expected}"))
}

macro_rules! forward {
    ($target:ident: $($method:ident)*) => {$(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
            self.$target(visitor)
        }
    )*};
}

impl<'de> Deserializer<'de> for ConfigReader<'_> {
    type Error = Error;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        match self.config.kind() {
            ConfigKind::List(_) => self.deserialize_seq(visitor),
            ConfigKind::Map(_) => self.deserialize_map(visitor),
            ConfigKind::Scalar(Value::Null) => visitor.visit_unit(),
            ConfigKind::Scalar(Value::Bool(flag)) => visitor.visit_bool(*flag),
            ConfigKind::Scalar(Value::Int(number)) => visitor.visit_i64(*number),
            ConfigKind::Scalar(Value::UInt(number)) => visitor.visit_u64(*number),
            ConfigKind::Scalar(Value::Float(number)) => visitor.visit_f64(*number),
            ConfigKind::Scalar(_) => self.deserialize_str(visitor),
        }
    }

    fn deserialize_bool<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        // PHP takes the text "false" for true. Nobody means that, so it is refused.
        match self.scalar("true or false")?.to_string().to_lowercase().as_str() {
            "true" | "1" | "yes" | "on" => visitor.visit_bool(true),
            "" | "0" => visitor.visit_bool(false),
            "false" if self.config.as_str().is_none() => visitor.visit_bool(false),
            _ => Err(wrong("true or false, without quotes")),
        }
    }

    fn deserialize_i64<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        let expected = "a whole number";
        visitor.visit_i64(self.scalar(expected)?.to_string().parse().map_err(|_| wrong(expected))?)
    }

    fn deserialize_f64<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        let expected = "a number";
        visitor.visit_f64(self.scalar(expected)?.to_string().parse().map_err(|_| wrong(expected))?)
    }

    fn deserialize_str<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        visitor.visit_str(&self.scalar("text, not a list or a map")?.to_string())
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        if self.config.is_null() { visitor.visit_none() } else { visitor.visit_some(self) }
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        let alone = matches!(self.config.kind(), ConfigKind::Scalar(value) if !value.is_null());
        let items = alone.then_some(self.config).into_iter().chain(self.config.items());
        visitor.visit_seq(Items { items, known: self.known })
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        let entries: Vec<(Text, &Config)> = match self.config.kind() {
            ConfigKind::Scalar(Value::Null) => Vec::new(),
            ConfigKind::Scalar(_) => return Err(wrong("a map")),
            ConfigKind::List(items) => {
                (0..).map(|n: u32| n.to_string().into()).zip(items).collect()
            }
            ConfigKind::Map(map) => map.iter().map(|at| (at.key.clone(), &at.value)).collect(),
        };
        visitor.visit_map(Entries { entries: entries.into_iter(), next: None, known: self.known })
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _name: &'static str,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value> {
        self.known.add(self.config, fields);
        self.deserialize_map(visitor)
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _name: &'static str,
        variants: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value> {
        let name = self.scalar(&format!("one of: {}", variants.join(", ")))?.to_string();
        visitor.visit_enum(StrDeserializer::new(&name))
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        _name: &'static str,
        visitor: V,
    ) -> Result<V::Value> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_ignored_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        visitor.visit_unit()
    }

    forward!(deserialize_i64: deserialize_i8 deserialize_i16 deserialize_i32);
    forward!(deserialize_i64: deserialize_u8 deserialize_u16 deserialize_u32 deserialize_u64);
    forward!(deserialize_f64: deserialize_f32);
    forward!(deserialize_str: deserialize_string deserialize_char deserialize_identifier);
    serde::forward_to_deserialize_any!(bytes byte_buf unit unit_struct tuple tuple_struct);
}

struct Items<'a, I> {
    items: I,
    known: &'a mut KnownOptions,
}

impl<'a, 'de, I: Iterator<Item = &'a Config>> SeqAccess<'de> for Items<'a, I> {
    type Error = Error;

    fn next_element_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>> {
        let item = self.items.next();
        item.map(|config| ConfigReader { config, known: self.known }.read(seed)).transpose()
    }
}

struct Entries<'a> {
    entries: std::vec::IntoIter<(Text, &'a Config)>,
    next: Option<(Text, &'a Config)>,
    known: &'a mut KnownOptions,
}

impl<'de> MapAccess<'de> for Entries<'_> {
    type Error = Error;

    fn next_key_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>> {
        self.next = self.entries.next();
        self.next.as_ref().map(|(key, _)| seed.deserialize(StrDeserializer::new(key))).transpose()
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value> {
        let (key, config) = self.next.take().expect("serde reads a key before its value");
        let read = ConfigReader { config, known: self.known }.read(seed);
        read.map_err(|error| error.context(format_args!("`{key}`")))
    }
}
