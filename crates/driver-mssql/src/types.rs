//! SQL Server's types and ours, and the expressions that carry values between them.

use mig_core::Type;
use mig_sql::TableColumn;

use crate::dialect::ENGINE;

/// Compares by code point, so that keys which differ in case or accents stay apart.
pub(crate) const EXACT_COLLATION: &str = "Latin1_General_100_BIN2";

const MOST_DIGITS: u16 = 38;
const MOST_SECOND_DIGITS: u8 = 7;
/// In a sized string or binary type.
const MOST_BYTES: u32 = 8000;
/// In a primary key.
const MOST_KEY_BYTES: u32 = 900;

/// The parts of a declaration such as `nvarchar(50) COLLATE Latin1_General_CI_AS`.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Declared<'a> {
    /// The type with its size.
    pub sized: &'a str,
    pub name: &'a str,
    pub collation: Option<&'a str>,
}

impl<'a> Declared<'a> {
    pub(crate) fn parse(declaration: &'a str) -> Self {
        let (sized, rest) = declaration.split_once(' ').unwrap_or((declaration, ""));
        let name = sized.split_once('(').map_or(sized, |(name, _)| name);
        Self { sized, name, collation: rest.strip_prefix("COLLATE ") }
    }

    /// A column that was not read from SQL Server has no type here, and its text compares exactly.
    pub(crate) fn of(column: &'a TableColumn) -> Self {
        let collation = matches!(column.ty, Type::Text(_)).then_some(EXACT_COLLATION);
        column.declaration_in(ENGINE).map_or(Self { collation, ..Self::default() }, Self::parse)
    }

    /// Whether it holds only the characters of its collation's code page.
    pub(crate) fn has_code_page(self) -> bool {
        matches!(self.name, "char" | "varchar" | "text")
    }

    fn is_clr(self) -> bool {
        matches!(self.name, "geography" | "geometry" | "hierarchyid")
    }

    pub(crate) fn ty(self) -> Type {
        let size = self.sized[self.name.len()..].trim_matches(['(', ')']);
        let (first, second) = size.split_once(',').unwrap_or((size, "0"));
        let digits = first.parse().unwrap_or(MOST_SECOND_DIGITS);
        match self.name {
            "bit" => Type::Bool,
            "tinyint" => Type::Int { bits: 8, unsigned: true },
            "smallint" => Type::Int { bits: 16, unsigned: false },
            "int" => Type::Int { bits: 32, unsigned: false },
            "bigint" => Type::BIGINT,
            "real" => Type::Float32,
            "float" => Type::Float,
            "decimal" | "numeric" => Type::Decimal(first.parse().ok().zip(second.parse().ok())),
            "money" => Type::Decimal(Some((19, 4))),
            "smallmoney" => Type::Decimal(Some((10, 4))),
            "char" | "varchar" | "nchar" | "nvarchar" => Type::Text(first.parse().ok()),
            "binary" | "varbinary" => Type::Bytes(first.parse().ok()),
            "image" => Type::Bytes(None),
            "date" => Type::Date,
            "time" => Type::Time(digits),
            "smalldatetime" => Type::Timestamp(0),
            "datetime" => Type::Timestamp(3),
            "datetime2" => Type::Timestamp(digits),
            "datetimeoffset" => Type::Instant(digits),
            "uniqueidentifier" => Type::Uuid,
            "json" => Type::Json,
            "sql_variant" => Type::Any,
            _ if self.is_clr() => Type::Bytes(None),
            _ => Type::Text(None),
        }
    }

    /// Turns `carried`, which has the column's [`Carrier`](crate::value::Carrier), into its type.
    ///
    /// Strings are left to the statement, since a `CAST` would cut a long one without an error.
    pub(crate) fn stored(self, carried: &str) -> String {
        let cast = |ty: &str| format!("CAST({carried} AS {ty})");
        match (self.name, self.ty()) {
            ("xml", _) => cast("xml"),
            // It takes no `max` type. `fit` has checked the length.
            ("sql_variant", _) => cast("nvarchar(4000)"),
            _ if self.is_clr() => cast(self.sized),
            // Their own reading of text depends on the session's language.
            ("datetime" | "smalldatetime", _) => {
                format!("CAST({} AS {})", cast("datetime2"), self.name)
            }
            (_, Type::Text(_)) if let Some(collation) = self.collation => {
                format!("{carried} COLLATE {collation}")
            }
            (_, Type::Text(_) | Type::Bytes(_) | Type::Int { .. } | Type::Json) => carried.into(),
            _ => cast(self.sized),
        }
    }

    /// Reads `column` in a type that tiberius decodes exactly: it makes money a double, and knows
    /// only some code pages.
    pub(crate) fn read(self, column: &str) -> String {
        let ty = match (self.name, self.ty()) {
            ("money" | "smallmoney", _) => "decimal(19,4)",
            ("" | "nchar" | "nvarchar", _) => return column.into(),
            (_, Type::Text(Some(..=4000))) => "nvarchar(4000)",
            (_, Type::Text(_) | Type::Json) => "nvarchar(max)",
            _ if self.is_clr() => "varbinary(max)",
            _ => return column.into(),
        };
        format!("CAST({column} AS {ty})")
    }
}

/// The declaration of a new column for `ty`.
pub(crate) fn declare(ty: &Type, in_key: bool) -> String {
    let second_digits = |name, digits: &u8| format!("{name}({})", digits.min(&MOST_SECOND_DIGITS));
    match ty {
        Type::Bool => "bit".into(),
        Type::Int { bits: ..=8, unsigned: true } => "tinyint".into(),
        Type::Int { bits, unsigned } => match bits + u8::from(*unsigned) {
            ..=16 => "smallint",
            17..=32 => "int",
            33..=64 => "bigint",
            _ => "decimal(20,0)",
        }
        .into(),
        Type::Float32 => "real".into(),
        Type::Float => "float".into(),
        Type::Decimal(None) => "decimal(38,18)".into(),
        Type::Decimal(Some((precision, scale))) => match *precision.max(scale) {
            digits @ ..=MOST_DIGITS => format!("decimal({digits},{scale})"),
            // The digits, a sign, a point and a zero before it.
            digits => text(Some(u32::from(digits) + 3), in_key),
        },
        // The size counts UTF-16 units, of which a character may take two.
        Type::Text(limit) => text(limit.map(|characters| characters.saturating_mul(2)), in_key),
        Type::Bytes(limit) => format!("varbinary({})", size(*limit, 1, in_key)),
        Type::Date => "date".into(),
        Type::Time(digits) => second_digits("time", digits),
        Type::Timestamp(digits) => second_digits("datetime2", digits),
        Type::Instant(digits) => second_digits("datetimeoffset", digits),
        Type::Uuid => "uniqueidentifier".into(),
        Type::Interval => text(Some(64), in_key),
        Type::Any | Type::Json | Type::List(_) => text(None, in_key),
    }
}

fn text(units: Option<u32>, in_key: bool) -> String {
    let sized = format!("nvarchar({})", size(units, 2, in_key));
    if in_key { format!("{sized} COLLATE {EXACT_COLLATION}") } else { sized }
}

/// No index can cover a `max` type.
fn size(limit: Option<u32>, bytes_each: u32, in_key: bool) -> String {
    match limit.filter(|limit| *limit <= MOST_BYTES / bytes_each) {
        Some(limit) => limit.max(1).to_string(),
        None if in_key => (MOST_KEY_BYTES / bytes_each).to_string(),
        None => "max".into(),
    }
}
