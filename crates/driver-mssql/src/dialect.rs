use mig_core::{Result, Type, Value};
use mig_sql::{Dialect, TableColumn};

use crate::types::{Declared, declare};
use crate::{fit, value};

pub(crate) const ENGINE: &str = "mssql";

pub(crate) const DIALECT: &dyn Dialect = &TransactSql;

struct TransactSql;

impl Dialect for TransactSql {
    fn name(&self) -> &'static str {
        ENGINE
    }

    fn quote(&self, name: &str) -> String {
        format!("[{}]", name.replace(']', "]]"))
    }

    fn placeholder(&self, number: usize) -> String {
        format!("@P{number}")
    }

    fn literal(&self, value: &Value) -> String {
        match value {
            Value::Null => "NULL".into(),
            Value::Bool(flag) => u8::from(*flag).to_string(),
            Value::Int(_) | Value::UInt(_) | Value::Decimal(_) => value.to_string(),
            Value::Float32(number) => format!("{number:e}"),
            Value::Float(number) => format!("{number:e}"),
            Value::Bytes(bytes) => format!("0x{}", const_hex::encode(bytes)),
            other => {
                // A backslash at the end of a line would vanish together with the line break.
                let text = value::text(other).replace('\'', "''");
                format!("N'{}'", text.replace("\\\n", "\\' + N'\n").replace("\\\r", "\\' + N'\r"))
            }
        }
    }

    fn column_type(&self, column: &TableColumn, in_key: bool) -> String {
        let declared = column.declaration_in(ENGINE).map(String::from);
        let ty = declared.unwrap_or_else(|| declare(&column.ty, in_key));
        // Without `NULL`, a setting of the session or database decides.
        match (column.identity, column.required) {
            (true, _) => ty + " IDENTITY(1,1)",
            (false, false) => ty + " NULL",
            (false, true) => ty,
        }
    }

    #[inline]
    fn fit(&self, value: &mut Value, column: &TableColumn) -> Result<()> {
        fit::fit(value, column)
    }

    fn limit(&self, rows: u64) -> String {
        format!("OFFSET 0 ROWS FETCH NEXT {rows} ROWS ONLY")
    }

    fn read_column(&self, column: &TableColumn) -> String {
        Declared::of(column).read(&self.quote(&column.name))
    }

    fn now(&self, column: &TableColumn) -> String {
        match column.ty {
            Type::Instant(_) => "SYSDATETIMEOFFSET()",
            _ => "SYSDATETIME()",
        }
        .into()
    }

    fn longest_name(&self) -> usize {
        128
    }

    fn has_schemas(&self) -> bool {
        true
    }

    fn identity_needs_key(&self) -> bool {
        false
    }

    fn takes_nulls_for_equal(&self) -> bool {
        true
    }

    fn referential_action<'a>(&self, action: &'a str) -> Option<&'a str> {
        Some(if action == "RESTRICT" { "NO ACTION" } else { action })
    }
}
