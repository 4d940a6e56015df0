//! The names and types of a row's columns.

use std::fmt;

use crate::{Map, Text, Value};

/// What a column can hold. Every store maps its own types to and from these.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub enum Type {
    /// Any value: the source declares no type.
    #[default]
    Any,
    /// True or false.
    Bool,
    /// An integer.
    Int {
        /// The width, up to 64.
        bits: u8,
        /// Whether it has no sign.
        unsigned: bool,
    },
    /// A single-precision float.
    Float32,
    /// A double-precision float.
    Float,
    /// A decimal number, with its precision and scale where they are fixed.
    Decimal(Option<(u16, u16)>),
    /// Text, with its limit in characters.
    Text(Option<u32>),
    /// Bytes, with their limit.
    Bytes(Option<u32>),
    /// A calendar day.
    Date,
    /// A time of day, with the digits kept after the second.
    Time(u8),
    /// A wall-clock reading, with the digits kept after the second.
    Timestamp(u8),
    /// A moment in time, with the digits kept after the second.
    Instant(u8),
    /// A length of time.
    Interval,
    /// A UUID.
    Uuid,
    /// A JSON document.
    Json,
    /// A list, perhaps nested, of one type.
    List(Box<Type>),
}

impl Type {
    /// A signed 64-bit integer.
    pub const BIGINT: Self = Self::Int { bits: 64, unsigned: false };
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Any => f.write_str("any"),
            Self::Bool => f.write_str("boolean"),
            Self::Int { bits, unsigned: false } => write!(f, "int{bits}"),
            Self::Int { bits, unsigned: true } => write!(f, "uint{bits}"),
            Self::Float32 => f.write_str("float32"),
            Self::Float => f.write_str("float64"),
            Self::Decimal(None) => f.write_str("decimal"),
            Self::Decimal(Some((precision, scale))) => write!(f, "decimal({precision},{scale})"),
            Self::Text(None) => f.write_str("text"),
            Self::Text(Some(limit)) => write!(f, "text({limit})"),
            Self::Bytes(None) => f.write_str("bytes"),
            Self::Bytes(Some(limit)) => write!(f, "bytes({limit})"),
            Self::Date => f.write_str("date"),
            Self::Time(digits) => write!(f, "time({digits})"),
            Self::Timestamp(digits) => write!(f, "timestamp({digits})"),
            Self::Instant(digits) => write!(f, "timestamp({digits}) with zone"),
            Self::Interval => f.write_str("interval"),
            Self::Uuid => f.write_str("uuid"),
            Self::Json => f.write_str("json"),
            Self::List(item) => write!(f, "list of {item}"),
        }
    }
}

/// One column of a [`Schema`].
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Column {
    /// The name, exactly as the source spells it.
    pub name: Text,
    /// What it holds.
    pub ty: Type,
    /// Whether it may be null.
    pub nullable: bool,
}

impl Column {
    /// A column that may be null.
    pub fn new(name: impl Into<Text>, ty: Type) -> Self {
        Self { name: name.into(), ty, nullable: true }
    }

    /// The same column, never null.
    pub fn required(self) -> Self {
        Self { nullable: false, ..self }
    }
}

/// The columns that all rows of a stream share, in row order.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Schema {
    /// The columns.
    pub columns: Vec<Column>,
    /// People typed the names, as in a spreadsheet's header, so case and outer spaces may be off.
    pub loose_names: bool,
}

impl Schema {
    /// The column, in a source that cannot know all its fields beforehand, with a map of the rest.
    pub const REST: &str = "mig:rest";
    /// The column that tells, unless it is null, why the source wants its row skipped.
    pub const SKIP: &str = "mig:skip";

    /// A schema whose names must match exactly.
    pub fn new(columns: Vec<Column>) -> Self {
        Self { columns, loose_names: false }
    }

    /// Columns of [`Type::Any`].
    pub fn untyped<N: Into<Text>>(names: impl IntoIterator<Item = N>) -> Self {
        Self::new(names.into_iter().map(|name| Column::new(name, Type::Any)).collect())
    }

    /// The column names, in order.
    pub fn names(&self) -> impl Iterator<Item = &str> + Clone {
        self.columns.iter().map(|column| column.name.as_str())
    }

    /// The fields of a row by name, with those in [`Schema::REST`].
    pub fn to_map(&self, values: &[Value]) -> Map {
        let mut fields = Map::default();
        for (name, value) in self.names().zip(values) {
            match (name, value) {
                (Self::REST, Value::Map(rest)) => fields.extend(Map::clone(rest)),
                (Self::REST | Self::SKIP, _) => {}
                _ => drop(fields.insert(name.into(), value.clone())),
            }
        }
        fields
    }

    /// The column called `name`; with loose names, else the only one that differs just in case
    /// and outer spaces.
    pub fn index_of(&self, name: &str) -> Option<usize> {
        let exact = self.names().position(|candidate| candidate == name);
        if exact.is_some() || !self.loose_names {
            return exact;
        }
        let fold = |text: &str| text.trim().to_lowercase();
        let wanted = fold(name);
        let mut alike = self.names().enumerate().filter(|(_, other)| fold(other) == wanted);
        let (index, _) = alike.next()?;
        alike.next().is_none().then_some(index)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn loose_names_match_only_when_unambiguous() {
        let exact = Schema::untyped([" Title ", "ID", "Id"]);
        let loose = Schema { loose_names: true, ..exact.clone() };
        assert_eq!(exact.index_of("title"), None);
        assert_eq!(loose.index_of("title"), Some(0));
        assert_eq!(loose.index_of("Id"), Some(2));
        assert_eq!(loose.index_of("id"), None);
    }
}
