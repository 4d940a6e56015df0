//! How the two servers spell things.

use mig_core::{Result, Type, Value};
use mig_sql::{Dialect, Table, TableColumn};

use crate::declaration::Declaration;

pub(crate) const ENGINE: &str = "mysql";

/// The most characters in a `varchar` of four-byte characters.
const LONGEST_VARCHAR: u32 = 16_383;

/// Which server it is. Both go by one engine name, so a declaration may come from the other.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Flavor {
    MySql,
    MariaDb,
}

impl Flavor {
    /// The collation that keeps 'a', 'A', 'á' and 'a ' apart. `utf8mb4_bin` merges the last.
    pub(crate) fn exact_collation(self) -> &'static str {
        match self {
            Self::MySql => "utf8mb4_0900_bin",
            Self::MariaDb => "utf8mb4_nopad_bin",
        }
    }

    /// The column's own declaration if it has one that this server knows, else a new one.
    pub(crate) fn declare(self, column: &TableColumn) -> String {
        let native = column.declaration_in(ENGINE).and_then(|native| self.adopt(native));
        native.unwrap_or_else(|| self.declare_type(column))
    }

    fn adopt(self, native: &str) -> Option<String> {
        let declared = Declaration::new(native);
        let is_unknown = self == Self::MySql && matches!(declared.name, "uuid" | "inet4" | "inet6");
        // The catalog shows a label's characters outside the basic plane as `?`.
        if is_unknown || declared.labels().any(|label| label.contains('?')) {
            return None;
        }
        let foreign: &[&str] = match self {
            Self::MySql => &["nopad", "uca1400", "_w2", "myanmar"],
            Self::MariaDb => &["0900"],
        };
        Some(match declared.collation() {
            Some(name) if foreign.iter().any(|part| name.contains(part)) => {
                native.strip_suffix(name)?.to_owned() + self.exact_collation()
            }
            _ => native.into(),
        })
    }

    fn declare_type(self, column: &TableColumn) -> String {
        let text = |name: &str| format!("{name} COLLATE {}", self.exact_collation());
        match column.ty {
            Type::Bool => "tinyint(1)".into(),
            Type::Int { bits, unsigned } => {
                let name = match bits {
                    0..=8 => "tinyint",
                    9..=16 => "smallint",
                    17..=32 => "int",
                    _ => "bigint",
                };
                format!("{name}{}", if unsigned { " unsigned" } else { "" })
            }
            Type::Float32 => "float".into(),
            Type::Float => "double".into(),
            Type::Decimal(None) => "decimal(65,30)".into(),
            Type::Decimal(Some((precision @ ..=65, scale @ ..=30))) => {
                format!("decimal({},{scale})", precision.max(scale))
            }
            Type::Text(Some(limit @ ..=LONGEST_VARCHAR)) => text(&format!("varchar({limit})")),
            Type::Any | Type::Text(_) | Type::Decimal(_) => text("longtext"),
            Type::Bytes(Some(limit @ ..=LONGEST_VARCHAR)) => format!("varbinary({limit})"),
            Type::Bytes(_) => "longblob".into(),
            Type::Date => "date".into(),
            Type::Time(digits) => format!("time({})", digits.min(6)),
            // `timestamp` ends in 2038, so an instant is kept as its reading in UTC.
            Type::Timestamp(digits) | Type::Instant(digits) => {
                format!("datetime({})", digits.min(6))
            }
            Type::Interval => text("varchar(64)"),
            Type::Uuid => text("char(36)"),
            Type::Json | Type::List(_) if self == Self::MariaDb => "json".into(),
            // What MariaDB means by `json`. MySQL's own type rounds long numbers.
            Type::Json | Type::List(_) => {
                format!("{} CHECK (json_valid({}))", text("longtext"), self.quote(&column.name))
            }
        }
    }
}

impl Dialect for Flavor {
    fn name(&self) -> &'static str {
        ENGINE
    }

    fn most_listed(&self) -> usize {
        4096
    }

    fn quote(&self, name: &str) -> String {
        format!("`{}`", name.replace('`', "``"))
    }

    /// Every session sets its own `sql_mode`, so a backslash always escapes.
    fn literal(&self, value: &Value) -> String {
        match value {
            Value::Null => "NULL".into(),
            Value::Bool(_) | Value::Int(_) | Value::UInt(_) | Value::Decimal(_) => {
                value.to_string()
            }
            Value::Bytes(bytes) => format!("X'{}'", const_hex::encode(bytes)),
            Value::Instant(instant) if let Some(reading) = instant.to_utc() => {
                self.literal(&Value::Timestamp(reading))
            }
            other => format!("'{}'", other.to_string().replace('\\', r"\\").replace('\'', "''")),
        }
    }

    fn column_type(&self, column: &TableColumn, _in_key: bool) -> String {
        let declared = self.declare(column);
        if column.identity {
            declared + " AUTO_INCREMENT"
        } else if !column.required && Declaration::new(&declared).name == "timestamp" {
            // Older servers make a `timestamp` NOT NULL unless told otherwise.
            declared + " NULL"
        } else {
            declared
        }
    }

    fn lay_out(&self, table: &mut Table) -> Vec<String> {
        crate::layout::lay_out(*self, table)
    }

    #[inline]
    fn fit(&self, value: &mut Value, column: &TableColumn) -> Result<()> {
        crate::fit::fit(*self, value, column)
    }

    /// MySQL gives long text a default only as an expression.
    fn default_literal(&self, value: &Value, column: &TableColumn) -> String {
        let is_long = Declaration::new(&self.declare(column)).is_long();
        if is_long { format!("({})", self.literal(value)) } else { self.literal(value) }
    }

    fn now(&self, column: &TableColumn) -> String {
        let declared = self.declare(column);
        let declared = Declaration::new(&declared);
        let digits = declared.size(0).unwrap_or(0);
        match (declared.name, &column.ty) {
            ("datetime", Type::Instant(_)) => format!("(UTC_TIMESTAMP({digits}))"),
            ("datetime" | "timestamp", _) => format!("CURRENT_TIMESTAMP({digits})"),
            ("date", _) => "(CURRENT_DATE)".into(),
            ("time", _) => format!("(CURRENT_TIME({digits}))"),
            _ => "(CURRENT_TIMESTAMP)".into(),
        }
    }

    /// [`Dialect::lay_out`] gives it one.
    fn identity_needs_key(&self) -> bool {
        false
    }

    fn longest_name(&self) -> usize {
        64
    }

    fn has_transactional_ddl(&self) -> bool {
        false
    }

    fn referential_action<'a>(&self, action: &'a str) -> Option<&'a str> {
        Some(action).filter(|action| *action != "SET DEFAULT")
    }
}
