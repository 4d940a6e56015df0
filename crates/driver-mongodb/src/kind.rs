//! The kinds of value that a field holds, and the column type that covers them.

use mig_core::Type;
use mig_sql::{Native, TableColumn};
use mongodb::bson::RawBsonRef;
use mongodb::bson::spec::BinarySubtype;

use crate::ENGINE;
use crate::decode::instant;

/// A set of kinds. Null is none.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Kinds(u16);

/// As `$type` spells them, in the order of their bits.
const NAMES: [&str; 13] = [
    "int", "long", "double", "decimal", "string", "objectId", "bool", "date", "binData", "uuid",
    "object", "hugeLong", "absent",
];

impl Kinds {
    pub(crate) const INT: Self = Self(1);
    const LONG: Self = Self(1 << 1);
    const DOUBLE: Self = Self(1 << 2);
    pub(crate) const DECIMAL: Self = Self(1 << 3);
    const STRING: Self = Self(1 << 4);
    pub(crate) const OBJECT_ID: Self = Self(1 << 5);
    const BOOL: Self = Self(1 << 6);
    const DATE: Self = Self(1 << 7);
    const BYTES: Self = Self(1 << 8);
    const UUID: Self = Self(1 << 9);
    /// A document, an array, or anything else that only JSON can show.
    pub(crate) const OBJECT: Self = Self(1 << 10);
    /// A long that a double cannot hold.
    const HUGE: Self = Self(1 << 11);
    /// A null in the column stands for a field that is not there.
    pub(crate) const ABSENT: Self = Self(1 << 12);

    #[inline]
    pub(crate) fn of(value: RawBsonRef<'_>) -> Self {
        match value {
            RawBsonRef::Null => Self(0),
            RawBsonRef::Int32(_) => Self::INT,
            RawBsonRef::Int64(number) if number.unsigned_abs() > 1 << 53 => {
                Self::LONG.and(Self::HUGE)
            }
            RawBsonRef::Int64(_) => Self::LONG,
            RawBsonRef::Double(_) => Self::DOUBLE,
            RawBsonRef::Decimal128(_) => Self::DECIMAL,
            RawBsonRef::String(_) => Self::STRING,
            RawBsonRef::ObjectId(_) => Self::OBJECT_ID,
            RawBsonRef::Boolean(_) => Self::BOOL,
            RawBsonRef::DateTime(date) if instant(date).is_some() => Self::DATE,
            RawBsonRef::Binary(it) if it.subtype == BinarySubtype::Generic => Self::BYTES,
            RawBsonRef::Binary(it) if it.subtype == BinarySubtype::Uuid && it.bytes.len() == 16 => {
                Self::UUID
            }
            _ => Self::OBJECT,
        }
    }

    #[inline]
    pub(crate) const fn and(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    #[inline]
    pub(crate) fn contains(self, other: Self) -> bool {
        self.0 & other.0 == other.0
    }

    /// Just the kinds that BSON has a type for.
    #[inline]
    pub(crate) fn stored(self) -> Self {
        Self(self.0 & !(Self::HUGE.0 | Self::ABSENT.0))
    }

    /// The narrowest type that holds them all. Scalars that share none keep their own types.
    pub(crate) fn ty(self) -> Type {
        let integers = Self::INT.and(Self::LONG);
        match self.stored() {
            Self(0) => Type::Any,
            Self::INT => Type::Int { bits: 32, unsigned: false },
            Self::STRING => Type::Text(None),
            Self::OBJECT_ID => Type::Text(Some(24)),
            Self::BOOL => Type::Bool,
            Self::DATE => Type::Instant(3),
            Self::BYTES => Type::Bytes(None),
            Self::UUID => Type::Uuid,
            all if all.contains(Self::OBJECT) => Type::Json,
            all if integers.contains(all) => Type::BIGINT,
            all if integers.and(Self::DECIMAL).contains(all) => Type::Decimal(None),
            all if integers.and(Self::DOUBLE).contains(all) && !self.contains(Self::HUGE) => {
                Type::Float
            }
            // Bytes have no place in text.
            all if all.contains(Self::BYTES) => Type::Json,
            _ => Type::Any,
        }
    }

    /// A column of these kinds, declared as `int|long|absent`.
    pub(crate) fn column(self, name: &str) -> TableColumn {
        let names = (0..).zip(NAMES).filter(|(bit, _)| self.contains(Self(1 << bit)));
        let declaration = names.map(|(_, name)| name).collect::<Vec<_>>().join("|");
        TableColumn {
            native: Some(Native { engine: ENGINE, declaration }),
            ..TableColumn::new(name, self.ty())
        }
    }

    /// The kinds that a column is declared to have, or the word that is none.
    pub(crate) fn declared(column: &TableColumn) -> Result<Self, &str> {
        let mut words = column.declaration_in(ENGINE).unwrap_or_default().split_terminator('|');
        words.try_fold(Self(0), |kinds, word| {
            let bit = NAMES.iter().position(|name| name.eq_ignore_ascii_case(word)).ok_or(word)?;
            Ok(kinds.and(Self(1 << bit)))
        })
    }

    /// The names that a user may declare.
    pub(crate) fn names() -> String {
        NAMES[..11].join(", ")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn mixed_kinds_get_a_type_that_holds_them_all() {
        use RawBsonRef::{Double, Int32, Int64, MinKey, Null, String};
        for (values, ty) in [
            (&[Int32(1), Null][..], "int32"),
            (&[Int32(1), Int64(i64::MIN)], "int64"),
            (&[Int64(1), Double(0.5)], "float64"),
            (&[Int64((1 << 53) + 1), Double(0.5)], "any"),
            (&[Int32(1), String("many")], "any"),
            (&[Int32(1), MinKey], "json"),
        ] {
            let kinds = values.iter().fold(Kinds::ABSENT, |kinds, it| kinds.and(Kinds::of(*it)));
            assert_eq!(kinds.ty().to_string(), ty);
            assert_eq!(Kinds::declared(&kinds.column("c")), Ok(kinds));
        }
    }
}
