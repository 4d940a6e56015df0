//! How a column's type is stored.

use mig_core::{Column, Type};
use parquet::basic::{LogicalType, Repetition, TimeUnit, Type as Physical};
use parquet::errors::Result;
use parquet::schema::types::{Type as Field, TypePtr};

/// The widest decimal that all readers take exactly.
const MOST_DIGITS: u16 = 38;
/// The length of a UUID and of a wide decimal.
pub(super) const FIXED_LENGTH: usize = 16;

pub(super) struct Layout {
    pub column: Column,
    /// How many lists stand around each value.
    pub depth: i16,
    /// The type that each value is fitted to.
    pub stored: Type,
    declared: Type,
}

impl Layout {
    pub fn new(column: &Column) -> Self {
        let (mut declared, mut depth) = (&column.ty, 0);
        while let Type::List(item) = declared {
            (declared, depth) = (item, depth + 1);
        }
        let unit = |digits: u8| if digits <= 6 { 6 } else { 9 };
        let stored = match *declared {
            Type::Decimal(Some((digits @ 1..=MOST_DIGITS, scale))) if scale <= digits => {
                declared.clone()
            }
            Type::Any | Type::Text(_) | Type::Decimal(_) | Type::Interval => Type::Text(None),
            Type::Int { bits, unsigned } => {
                Type::Int { bits: bits.next_power_of_two().max(8), unsigned }
            }
            Type::Time(digits) => Type::Time(unit(digits)),
            Type::Timestamp(digits) => Type::Timestamp(unit(digits)),
            Type::Instant(digits) => Type::Instant(unit(digits)),
            _ => declared.clone(),
        };
        Self { column: column.clone(), depth, stored, declared: declared.clone() }
    }

    /// What the text stands for, if the values are stored as text but are none.
    pub fn text_type(&self) -> Option<&'static str> {
        match (&self.declared, &self.stored) {
            (Type::Decimal(_), Type::Text(_)) => Some("decimal"),
            (Type::Interval, _) => Some("interval"),
            _ => None,
        }
    }

    pub fn physical(&self) -> Physical {
        match self.stored {
            Type::Bool => Physical::BOOLEAN,
            Type::Int { bits: ..=32, .. } | Type::Date | Type::Decimal(Some((..=9, _))) => {
                Physical::INT32
            }
            Type::Int { .. } | Type::Decimal(Some((..=18, _))) => Physical::INT64,
            Type::Time(_) | Type::Timestamp(_) | Type::Instant(_) => Physical::INT64,
            Type::Float32 => Physical::FLOAT,
            Type::Float => Physical::DOUBLE,
            Type::Decimal(_) | Type::Uuid => Physical::FIXED_LEN_BYTE_ARRAY,
            _ => Physical::BYTE_ARRAY,
        }
    }

    fn logical(&self) -> Option<LogicalType> {
        let unit = |digits| if digits == 6 { TimeUnit::MICROS } else { TimeUnit::NANOS };
        Some(match self.stored {
            Type::Int { bits, unsigned } => LogicalType::integer(bits.cast_signed(), !unsigned),
            Type::Decimal(Some((digits, scale))) => {
                LogicalType::decimal(scale.into(), digits.into())
            }
            Type::Text(_) => LogicalType::String,
            Type::Date => LogicalType::Date,
            Type::Time(digits) => LogicalType::time(false, unit(digits)),
            Type::Timestamp(digits) => LogicalType::timestamp(false, unit(digits)),
            Type::Instant(digits) => LogicalType::timestamp(true, unit(digits)),
            Type::Uuid => LogicalType::Uuid,
            Type::Json => LogicalType::Json,
            _ => return None,
        })
    }

    pub fn field(&self) -> Result<TypePtr> {
        let repetition =
            if self.column.nullable { Repetition::OPTIONAL } else { Repetition::REQUIRED };
        self.field_at(&self.column.name, repetition, self.depth)
    }

    fn field_at(&self, name: &str, repetition: Repetition, depth: i16) -> Result<TypePtr> {
        if depth == 0 {
            return self.plain_field(name, repetition);
        }
        let entry = Field::group_type_builder("list")
            .with_repetition(Repetition::REPEATED)
            .with_fields(vec![self.field_at("element", Repetition::OPTIONAL, depth - 1)?]);
        let list = Field::group_type_builder(name)
            .with_repetition(repetition)
            .with_logical_type(Some(LogicalType::List))
            .with_fields(vec![entry.build()?.into()]);
        Ok(list.build()?.into())
    }

    fn plain_field(&self, name: &str, repetition: Repetition) -> Result<TypePtr> {
        let mut field = Field::primitive_type_builder(name, self.physical())
            .with_repetition(repetition)
            .with_logical_type(self.logical());
        if self.physical() == Physical::FIXED_LEN_BYTE_ARRAY {
            field = field.with_length(FIXED_LENGTH as i32);
        }
        if let Type::Decimal(Some((digits, scale))) = self.stored {
            field = field.with_precision(digits.into()).with_scale(scale.into());
        }
        Ok(field.build()?.into())
    }
}
