//! The one value type that every source, step and destination exchanges.

mod canonical;
mod decimal;
mod opaque;
mod plain;
mod serde_impl;
mod time;

use std::fmt;
use std::mem::{self, ManuallyDrop};

use jiff::civil::{Date, DateTime, Time};

pub use decimal::Decimal;
pub use opaque::Opaque;
pub use time::{Instant, Interval};

/// Text that stays off the heap up to 24 bytes.
pub type Text = compact_str::CompactString;

/// A map that keeps its keys in insertion order.
pub type Map = indexmap::IndexMap<Text, Value, foldhash::fast::RandomState>;

/// A cell of a row. Every variant is exact: only a float passes through a float.
#[derive(Debug, Clone, Default, PartialEq)]
pub enum Value {
    /// No value.
    #[default]
    Null,
    /// True or false.
    Bool(bool),
    /// A signed integer.
    Int(i64),
    /// An integer above `i64::MAX`. `Value::from(u64)` picks the right variant.
    UInt(u64),
    /// A single-precision float.
    Float32(f32),
    /// A double-precision float.
    Float(f64),
    /// A decimal number of any precision.
    Decimal(Decimal),
    /// Unicode text.
    Text(Text),
    /// Raw bytes.
    Bytes(Vec<u8>),
    /// A calendar day.
    Date(Date),
    /// A time of day.
    Time(Time),
    /// A wall-clock reading, in no zone.
    Timestamp(DateTime),
    /// A moment in time.
    Instant(Instant),
    /// A length of time.
    Interval(Interval),
    /// A UUID, in the order that its text shows.
    Uuid([u8; 16]),
    /// Valid JSON that nothing has looked into.
    Json(Text),
    /// An ordered list.
    List(Vec<Value>),
    /// An ordered map.
    Map(Box<Map>),
    /// An object on its way between two process steps.
    Opaque(Opaque),
}

impl Value {
    /// Whether this is [`Value::Null`].
    #[inline]
    pub fn is_null(&self) -> bool {
        matches!(self, Self::Null)
    }

    /// The text of a [`Value::Text`].
    #[inline]
    pub fn as_str(&self) -> Option<&str> {
        match self {
            Self::Text(text) => Some(text),
            _ => None,
        }
    }

    /// The number in a [`Value::Int`].
    #[inline]
    pub fn as_int(&self) -> Option<i64> {
        match self {
            Self::Int(number) => Some(*number),
            _ => None,
        }
    }

    /// Moves the value out and leaves null.
    #[inline]
    pub fn take(&mut self) -> Self {
        mem::take(self)
    }

    /// Assigns a value where there is usually null.
    ///
    /// A decoder calls this in each of its branches. A value that it returned would be written in
    /// parts and at once copied whole, which stalls the processor for longer than decoding takes.
    #[inline(always)]
    pub fn set(&mut self, value: Self) {
        // With nothing to drop if freeing the old value panics, the new one can stay in registers.
        let value = ManuallyDrop::new(value);
        if !self.is_null() {
            *self = Self::Null;
        }
        mem::forget(mem::replace(self, ManuallyDrop::into_inner(value)));
    }

    /// Roughly the memory that this value holds, for bounding batches.
    #[inline]
    pub fn weight(&self) -> usize {
        size_of::<Self>()
            + match self {
                Self::Text(text) | Self::Json(text) => text.len(),
                Self::Decimal(number) => number.as_str().len(),
                Self::Bytes(bytes) => bytes.len(),
                Self::List(_) | Self::Map(_) => self.nested_weight(),
                Self::Opaque(object) => object.weight(),
                _ => 0,
            }
    }

    fn nested_weight(&self) -> usize {
        match self {
            Self::List(items) => items.iter().map(Self::weight).sum(),
            Self::Map(map) => {
                let entry = |(key, item): (&Text, &Self)| 48 + key.len() + item.weight();
                size_of::<Map>() + map.iter().map(entry).sum::<usize>()
            }
            _ => 0,
        }
    }

    /// The first opaque object in it, at any depth.
    #[inline]
    pub fn find_opaque(&self) -> Option<&Opaque> {
        match self {
            Self::Opaque(object) => Some(object),
            Self::List(items) => items.iter().find_map(Self::find_opaque),
            Self::Map(map) => map.values().find_map(Self::find_opaque),
            _ => None,
        }
    }

    /// A short rendering for a message: text is quoted, and anything long is cut.
    pub fn brief(&self) -> String {
        const LONGEST: usize = 80;
        let mut shown = crate::conceal(self.to_string()).into_owned();
        if let Some((cut, _)) = shown.char_indices().nth(LONGEST) {
            shown.replace_range(cut.., "…");
        }
        match self {
            Self::Null => "null".into(),
            Self::Text(_) => format!("{shown:?}"),
            _ => shown,
        }
    }
}

/// The value as text that reads back to the same value. Null is empty, lists and maps are JSON.
impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Null => Ok(()),
            Self::Bool(flag) => flag.fmt(f),
            Self::Int(number) => number.fmt(f),
            Self::UInt(number) => number.fmt(f),
            Self::Float32(number) => write_float(f, *number),
            Self::Float(number) => write_float(f, *number),
            Self::Decimal(number) => f.write_str(number.as_str()),
            Self::Text(text) | Self::Json(text) => f.write_str(text),
            Self::Bytes(bytes) => write!(f, "\\x{}", const_hex::encode(bytes)),
            Self::Date(date) => date.fmt(f),
            Self::Time(time) => time.fmt(f),
            Self::Timestamp(reading) => write!(f, "{} {}", reading.date(), reading.time()),
            Self::Instant(instant) => instant.fmt(f),
            Self::Interval(interval) => interval.fmt(f),
            Self::Opaque(object) => object.fmt(f),
            Self::Uuid(bytes) => {
                let parts =
                    [0..4, 4..6, 6..8, 8..10, 10..16].map(|at| const_hex::encode(&bytes[at]));
                f.write_str(&parts.join("-"))
            }
            Self::List(_) | Self::Map(_) => {
                f.write_str(&serde_json::to_string(self).map_err(|_| fmt::Error)?)
            }
        }
    }
}

/// The shortest digits that read back exactly, with infinity spelled as databases and JavaScript do.
fn write_float<F>(f: &mut fmt::Formatter<'_>, number: F) -> fmt::Result
where
    F: Copy + Into<f64> + fmt::Display + fmt::LowerExp,
{
    let wide: f64 = number.into();
    if wide.is_infinite() {
        f.write_str(if wide > 0.0 { "Infinity" } else { "-Infinity" })
    } else if wide != 0.0 && !(1e-6..1e21).contains(&wide.abs()) {
        write!(f, "{number:e}")
    } else {
        write!(f, "{number}")
    }
}

macro_rules! value_from {
    ($($from:ty => $variant:ident),* $(,)?) => {$(
        impl From<$from> for Value {
            #[inline]
            fn from(value: $from) -> Self {
                Self::$variant(value.into())
            }
        }
    )*};
}

value_from! {
    bool => Bool, i32 => Int, i64 => Int, f64 => Float, Decimal => Decimal,
    &str => Text, String => Text, Text => Text, Vec<Value> => List, Map => Map,
}

impl From<u64> for Value {
    fn from(number: u64) -> Self {
        i64::try_from(number).map_or(Self::UInt(number), Self::Int)
    }
}

impl<T: Into<Value>> From<Option<T>> for Value {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Null, Into::into)
    }
}
