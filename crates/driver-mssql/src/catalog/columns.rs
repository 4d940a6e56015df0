use mig_core::{Decimal, Result, Type, Value};
use mig_sql::{ColumnDefault, Connection, Native, Table, TableColumn};

use super::{about, is_set, text};
use crate::dialect::ENGINE;
use crate::types::Declared;

/// An alias stands for its base type, but all CLR types share the base 240.
const COLUMNS: &str = "
    SELECT c.name, TYPE_NAME(CASE c.system_type_id WHEN 240 THEN c.user_type_id ELSE c.system_type_id END),
        c.max_length, c.precision, c.scale, c.collation_name, c.is_nullable, c.is_identity,
        c.is_computed, COLUMNPROPERTY(c.object_id, c.name, 'GeneratedAlwaysType'), d.definition
    FROM sys.columns c LEFT JOIN sys.default_constraints d
        ON d.parent_object_id = c.object_id AND d.parent_column_id = c.column_id
    WHERE c.object_id = OBJECT_ID(@P1) ORDER BY c.column_id";

/// Only this view keeps the case of names on Babelfish.
const NAMES: &str = "
    SELECT COLUMN_NAME FROM INFORMATION_SCHEMA.COLUMNS
    WHERE TABLE_SCHEMA = OBJECT_SCHEMA_NAME(OBJECT_ID(@P1)) AND TABLE_NAME = OBJECT_NAME(OBJECT_ID(@P1))
    ORDER BY ORDINAL_POSITION";

const CLOCKS: [&str; 4] =
    ["getdate()", "sysdatetime()", "sysdatetimeoffset()", "current_timestamp"];

pub(super) fn read(db: &mut dyn Connection, table: &mut Table) -> Result<()> {
    for row in about(db, COLUMNS, &table.name)? {
        let is_row_version = matches!(row[1].as_str(), Some("timestamp" | "rowversion"));
        let generated = is_row_version || is_set(&row[8]) || is_set(&row[9]);
        let typed = column(&row[0], &row[1..6], generated);
        let default = row[10].as_str().and_then(|sql| default(sql, &typed.ty));
        let (required, identity) = (!is_set(&row[6]), is_set(&row[7]));
        table.columns.push(TableColumn { required, identity, generated, default, ..typed });
        let inexact = row[5].as_str().filter(|name| !name.to_uppercase().ends_with("_BIN2"));
        let collation = inexact.map(|name| format!("collation `{name}`"));
        table.extras.extend(collation.filter(|phrase| !table.extras.contains(phrase)));
    }
    if !table.columns.is_empty() {
        let names = about(db, NAMES, &table.name)?;
        let pairs = table.columns.iter_mut().zip(names.iter().map(|row| text(&row[0])));
        let respelled = pairs.filter(|(column, name)| column.name == name.to_lowercase());
        respelled.for_each(|(column, name)| column.name = name);
    }
    Ok(())
}

pub(crate) fn describe_query(db: &mut dyn Connection, sql: &str) -> Result<Vec<TableColumn>> {
    let rows = db.rows("EXEC sp_describe_first_result_set @P1", &[sql.into()])?;
    Ok(rows.iter().map(|row| without_cast(column(&row[2], &row[5..10], true))).collect())
}

/// A cast would make the query a subquery, which can have no `ORDER BY` or `WITH`. So it is kept
/// only for the code pages that tiberius lacks.
fn without_cast(mut column: TableColumn) -> TableColumn {
    let declared = Declared::of(&column);
    let collation = declared.collation.unwrap_or_default().to_uppercase();
    let is_lacking = ["UTF8", "CP437", "CP850"].iter().any(|page| collation.contains(page));
    if !declared.read("").is_empty() && !is_lacking {
        column.native = None;
    }
    column
}

/// `ty` is a type's name, length in bytes, precision, scale and collation.
fn column(name: &Value, ty: &[Value], is_computed: bool) -> TableColumn {
    let base = text(&ty[0]);
    let base = Declared::parse(&base).name;
    let [bytes, precision, scale] = [1, 2, 3].map(|index| ty[index].as_int().unwrap_or(0));
    let mut declaration = match base {
        "varchar" | "nvarchar" | "varbinary" if bytes < 0 => format!("{base}(max)"),
        "char" | "varchar" | "binary" | "varbinary" => format!("{base}({bytes})"),
        "nchar" | "nvarchar" => format!("{base}({})", bytes / 2),
        // What Babelfish says of any computed number.
        "numeric" if is_computed && scale == 38 => {
            return TableColumn::new(text(name), Type::Decimal(None));
        }
        "decimal" | "numeric" => format!("{base}({precision},{scale})"),
        "time" | "datetime2" | "datetimeoffset" => format!("{base}({scale})"),
        // A copy must be able to hold the same bytes.
        "timestamp" | "rowversion" => "binary(8)".into(),
        _ => base.into(),
    };
    if let Some(collation) = ty[4].as_str() {
        declaration += &format!(" COLLATE {collation}");
    }
    let plain = TableColumn::new(text(name), Declared::parse(&declaration).ty());
    TableColumn { native: Some(Native { engine: ENGINE, declaration }), ..plain }
}

fn default(definition: &str, ty: &Type) -> Option<ColumnDefault> {
    let sql = unwrapped(definition);
    let lower = sql.to_lowercase();
    if lower == "null" {
        return None;
    }
    if CLOCKS.contains(&lower.as_str()) {
        return Some(ColumnDefault::Now);
    }
    let fitted = literal(sql, ty).and_then(|mut value| ty.fit(&mut value).ok().map(|()| value));
    Some(fitted.map_or_else(|| ColumnDefault::Other(definition.into()), ColumnDefault::Literal))
}

/// Takes off the parentheses that the server adds, and Babelfish's casts.
fn unwrapped(sql: &str) -> &str {
    let inner = sql.strip_suffix(')').and_then(|sql| match sql.strip_prefix("CAST(") {
        Some(cast) => Some(cast.rsplit_once(" AS ")?.0),
        None => sql.strip_prefix('('),
    });
    inner.map_or(sql, unwrapped)
}

fn literal(sql: &str, ty: &Type) -> Option<Value> {
    let quoted =
        sql.trim_start_matches('N').strip_prefix('\'').and_then(|it| it.strip_suffix('\''));
    let text = quoted.filter(|inner| !inner.replace("''", "").contains('\''));
    match (ty, text) {
        (Type::Bytes(_), _) => {
            const_hex::decode(text.unwrap_or(sql).strip_prefix("0x")?).ok().map(Value::Bytes)
        }
        (_, Some(text)) => Some(text.replace("''", "'").into()),
        _ => Decimal::parse(sql).map(Into::into),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_plain_defaults_are_portable() {
        let value = |value: Value| Some(ColumnDefault::Literal(value));
        let other = |sql: &str| Some(ColumnDefault::Other(sql.into()));
        for (sql, ty, expected) in [
            ("((-1))", Type::BIGINT, value((-1).into())),
            ("((1))", Type::Bool, value(true.into())),
            ("(N'it''s (x)')", Type::Text(None), value("it's (x)".into())),
            ("CAST(('a AS b') AS nvarchar(6))", Type::Text(None), value("a AS b".into())),
            ("(0x01)", Type::Bytes(None), value(Value::Bytes(vec![1]))),
            ("(getdate())", Type::Timestamp(3), Some(ColumnDefault::Now)),
            ("(NULL)", Type::BIGINT, None),
            ("((1)+(2))", Type::BIGINT, other("((1)+(2))")),
            ("('a'+'b')", Type::Text(None), other("('a'+'b')")),
            ("((0))", Type::Timestamp(3), other("((0))")),
        ] {
            assert_eq!(default(sql, &ty), expected, "{sql}");
        }
    }
}
