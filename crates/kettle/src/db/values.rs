//! Values between a stream and a database, as JDBC and the server would convert them.

use std::cmp::Ordering;

use jiff::civil::DateTime;
use jiff::tz::TimeZone;
use mig_core::{Decimal, Instant, Result, Type, Value};
use mig_java::Digits;
use mig_sql::{Dialect, TableColumn};

use super::{Link, ZeroDates};
use crate::{Context, Field, Format, Kind};

/// Gives the values of one column their Kettle type.
#[derive(Clone)]
pub struct Fetcher {
    /// The field that the column is.
    pub format: Format,
    /// Whether a value can come in any other form than the field's.
    pub is_needed: bool,
    is_mysql: bool,
    zero_dates: ZeroDates,
}

fn field_of(column: &TableColumn) -> Field {
    let (kind, length, precision) = match column.ty {
        Type::Any => (Kind::None, -1, -1),
        Type::Bool => (Kind::Boolean, -1, -1),
        Type::Int { bits: 64, unsigned: true } | Type::Decimal(None) => (Kind::BigNumber, -1, -1),
        Type::Int { .. } => (Kind::Integer, -1, 0),
        Type::Float32 | Type::Float => (Kind::Number, -1, -1),
        Type::Decimal(Some((digits, scale))) => {
            let kind = match (digits, scale) {
                (..=18, 0) => Kind::Integer,
                (..=15, _) => Kind::Number,
                _ => Kind::BigNumber,
            };
            (kind, -1, scale.into())
        }
        Type::Text(length) => (Kind::String, length.map_or(-1, Into::into), -1),
        Type::Bytes(_) => (Kind::Binary, -1, -1),
        Type::Date | Type::Time(_) => (Kind::Date, -1, -1),
        Type::Timestamp(_) | Type::Instant(_) => (Kind::Timestamp, -1, -1),
        Type::Interval | Type::Uuid | Type::Json | Type::List(_) => (Kind::String, -1, -1),
    };
    Field { length, precision, ..Field::new(&column.name, kind) }
}

impl Fetcher {
    /// For a column that `link` reads.
    pub fn new(context: &Context, link: &Link, column: &TableColumn) -> Self {
        let (field, engine) = (field_of(column), link.dialect.name());
        let is_needed = match column.ty {
            _ if link.dialect.has_one_writer() => field.kind != Kind::None,
            Type::Date | Type::Timestamp(_) | Type::Instant(_) => engine == "mysql",
            Type::Decimal(_)
            | Type::Float32
            | Type::Any
            | Type::Int { bits: 64, unsigned: true } => true,
            _ => false,
        };
        Self {
            format: context.format(&field),
            is_needed,
            is_mysql: engine == "mysql",
            zero_dates: link.connection.zero_dates,
        }
    }

    /// Converts a value that was read.
    #[inline]
    pub fn adopt(&self, value: &mut Value) -> Result<()> {
        let kind = self.format.field.kind;
        match (&*value, kind) {
            (Value::Float32(_), _) => {
                *value = value.to_string().parse().map_or(Value::Null, Value::Float)
            }
            (Value::UInt(_), _) => Type::Decimal(None).fit(value)?,
            // The session is in the server's zone, so this is what its clock showed.
            (Value::Instant(instant), _) if self.is_mysql => {
                *value = Value::Timestamp(instant.local)
            }
            (Value::Text(text), Kind::Date | Kind::Timestamp) if self.is_mysql => {
                *value = self.zero_date(text)?
            }
            // SQLite holds whatever it was given. What does not fit stays as it is.
            (Value::Text(_), Kind::Date | Kind::Timestamp) => {
                drop(Type::Timestamp(9).fit(value).or_else(|_| Type::Time(9).fit(value)))
            }
            (Value::Text(_), Kind::BigNumber) | (Value::Float(_), Kind::BigNumber) => {
                drop(Type::Decimal(None).fit(value))
            }
            (Value::Decimal(_), Kind::Integer) => Type::BIGINT.fit(value)?,
            (Value::Text(_) | Value::Float(_), _) => {}
            _ => self.format.convert(value, kind)?,
        }
        Ok(())
    }

    fn zero_date(&self, text: &str) -> Result<Value> {
        match self.zero_dates {
            ZeroDates::Null if text.starts_with("0000-00-00") => Ok(Value::Null),
            ZeroDates::Round if text.starts_with("0000-00-00") => {
                Ok(Value::Date(jiff::civil::date(1, 1, 1)))
            }
            _ => Err(self
                .format
                .blame(format_args!("{text} is not a date"))
                .with_hint("give the connection the option zeroDateTimeBehavior=convertToNull")),
        }
    }
}

/// Gives the values of one field the form that a column, or a parameter, takes.
#[derive(Clone)]
pub struct Binder {
    /// Where the field is in a row.
    pub index: usize,
    /// The column; of the type `Any` for a parameter.
    pub column: TableColumn,
    format: Format,
    dialect: &'static dyn Dialect,
    binds_booleans: bool,
    /// The zone that the server takes an instant's reading to be in.
    zone: TimeZone,
}

impl Binder {
    /// For the field at `index`, and a column that `link` writes.
    pub fn new(
        context: &Context,
        link: &Link,
        index: usize,
        field: &Field,
        column: &TableColumn,
    ) -> Self {
        let zone =
            if link.dialect.name() == "mysql" { TimeZone::UTC } else { context.zone().clone() };
        let (format, dialect) = (context.format(field), link.dialect);
        Self {
            index,
            column: column.clone(),
            format,
            dialect,
            binds_booleans: link.connection.binds_booleans,
            zone,
        }
    }

    /// For the field at `index` as a parameter of a user's SQL.
    pub fn parameter(context: &Context, link: &Link, index: usize, field: &Field) -> Self {
        Self::new(context, link, index, field, &TableColumn::new(field.name.clone(), Type::Any))
    }

    /// The type of its field.
    pub fn kind(&self) -> Kind {
        self.format.field.kind
    }

    /// A row's value as a parameter, whose type is up to the server.
    pub fn loose(&self, row: &[Value]) -> Result<Value> {
        let mut value = row[self.index].clone();
        self.prepare(&mut value).map(|()| value)
    }

    /// A row's value as the column stores it.
    pub fn stored(&self, row: &[Value]) -> Result<Value> {
        let mut value = row[self.index].clone();
        self.store(&mut value).map(|()| value)
    }

    #[inline]
    fn prepare(&self, value: &mut Value) -> Result<()> {
        let ty = &self.column.ty;
        match value {
            Value::Text(text)
                if text.is_empty() && self.format.is_null(&Value::Text(Default::default())) =>
            {
                *value = Value::Null;
            }
            Value::Bool(flag) if !self.binds_booleans && matches!(ty, Type::Text(_)) => {
                *value = ["N", "Y"][usize::from(*flag)].into()
            }
            Value::Instant(_)
                if matches!(ty, Type::Instant(_)) && self.dialect.name() != "mysql" => {}
            Value::Instant(_) | Value::Timestamp(_) | Value::Date(_)
                if matches!(ty, Type::Instant(_)) =>
            {
                let local = self.format.reading(value)?;
                let offset =
                    self.zone.to_zoned_datetime(local).map_or(0, |it| it.offset().seconds());
                *value = Value::Instant(Instant { local, offset });
            }
            Value::Instant(_) => *value = Value::Timestamp(self.format.reading(value)?),
            _ => {}
        }
        Ok(())
    }

    /// Converts a value for the column. What the server would round is rounded, and counted.
    #[inline]
    pub fn store(&self, value: &mut Value) -> Result<()> {
        if matches!(value, Value::Text(text) if text.is_empty() && self.format.is_null(value)) {
            self.format.lose("an empty string was stored as null");
        }
        self.prepare(value)?;
        self.dialect.fit(value, &self.column).or_else(|error| {
            let blame =
                |error: mig_core::Error| error.context(format_args!("`{}`", self.column.name));
            *value = self.rounded(value).ok_or_else(|| blame(error))?;
            self.format.lose("a value was rounded to fit its column");
            self.dialect.fit(value, &self.column).map_err(blame)
        })
    }

    #[cold]
    fn rounded(&self, value: &Value) -> Option<Value> {
        let round = |scale: u16| {
            let digits =
                Digits::parse(value.to_string().trim())?.round(scale.into(), |_| Ordering::Greater);
            Decimal::parse(&digits.to_scientific()).map(Value::Decimal)
        };
        let cut = |reading: DateTime, digits: u8| {
            let step = 10_i32.pow(9 - u32::from(digits.min(9)));
            reading.with().subsec_nanosecond(reading.subsec_nanosecond() / step * step).build().ok()
        };
        let reading = || self.format.reading(value).ok().filter(|_| Kind::of(value) == Kind::Date);
        match (&self.column.ty, value) {
            (Type::Int { .. }, Value::Float(_) | Value::Decimal(_)) => round(0),
            (Type::Decimal(Some((_, scale))), _) => round(*scale),
            (Type::Float, _) => value.to_string().trim().parse().ok().map(Value::Float),
            (Type::Float32, _) => value.to_string().trim().parse().ok().map(Value::Float32),
            (Type::Date, _) => Some(Value::Date(reading()?.date())),
            (Type::Time(digits), _) => Some(Value::Time(cut(reading()?, *digits)?.time())),
            (Type::Timestamp(digits), _) => {
                // SQL Server's `datetime` counts in three-hundredths of a second.
                let is_coarse =
                    self.column.declaration_in("mssql").is_some_and(|it| it == "datetime");
                Some(Value::Timestamp(cut(reading()?, if is_coarse { 2 } else { *digits })?))
            }
            (Type::Instant(digits), Value::Instant(it)) => {
                Some(Value::Instant(Instant { local: cut(it.local, *digits)?, ..*it }))
            }
            _ => None,
        }
    }
}
