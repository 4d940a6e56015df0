//! The columns that are read, and those of the table that they would make.

use mig_core::{Error, Result, Type};
use mig_sql::{ColumnDefault, Native, Table, TableColumn, TableName};
use wildmatch::WildMatch;

use crate::names::Naming;
use crate::plan::Task;
use crate::{Options, TypeOverride};

/// The chosen columns as the source has them, and under their new names.
pub(crate) fn select(
    options: &Options,
    naming: &Naming<'_>,
    from: &Table,
    into: TableName,
) -> Result<(Table, Table)> {
    let mut picked = Table {
        primary_key: from.primary_key.clone(),
        ..Table::new(from.name.clone(), from.columns.clone())
    };
    if !options.select.is_empty() {
        picked.columns = from.project(options.select.iter().map(|(name, _)| name))?.columns;
    }
    let mut table = Table::new(into, picked.columns.clone());
    for (index, column) in table.columns.iter_mut().enumerate() {
        let given = options.select.get(index).and_then(|(_, name)| name.as_deref());
        column.name = given.map_or_else(|| naming.fold(&column.name), Into::into);
    }
    if let Some((_, name)) =
        table.names().enumerate().find(|(at, name)| table.names().take(*at).any(|it| it == *name))
    {
        let error =
            Error::config(format!("two columns of `{}` would be called `{name}`", table.name));
        return Err(error.with_hint("give one another name"));
    }
    if table.columns.is_empty() {
        return Err(Error::config(format!("`{}` has no columns", from.name)));
    }
    Ok((picked, table))
}

/// Applies the options to a new table's columns, and drops what only the source understands.
/// Returns a phrase for each thing dropped.
pub(crate) fn make_portable(
    options: &Options,
    naming: &Naming<'_>,
    engine: &'static str,
    picked: &Table,
    table: &mut Table,
) -> Vec<String> {
    let mut dropped = Vec::new();
    for (index, column) in table.columns.iter_mut().enumerate() {
        let names =
            [(&picked.name, picked.columns[index].name.as_str()), (&table.name, &column.name)];
        if let Some(TypeOverride { declaration, .. }) =
            options.types.iter().rfind(|it| applies(it, naming, names))
        {
            column.ty = common_type(declaration).unwrap_or(column.ty.clone());
            column.native = Some(Native { engine, declaration: declaration.clone() });
        }
        column.required &= !(options.null_zero_dates && is_dated(&column.ty));
        if std::mem::take(&mut column.generated) {
            dropped.push(format!("the expression that computes `{}`", column.name));
        }
        if !settle_default(column) {
            dropped.push(format!("default of `{}`", column.name));
        }
    }
    dropped
}

pub(crate) fn is_dated(ty: &Type) -> bool {
    matches!(ty, Type::Date | Type::Timestamp(_) | Type::Instant(_))
}

/// Says whether the column keeps its default, if it has one.
fn settle_default(column: &mut TableColumn) -> bool {
    let is_portable = match &mut column.default {
        Some(ColumnDefault::Literal(value)) => column.ty.fit(value).is_ok(),
        Some(ColumnDefault::Other(_)) => false,
        Some(ColumnDefault::Now) | None => true,
    };
    column.default.take_if(|_| !is_portable).is_none()
}

fn applies(rule: &TypeOverride, naming: &Naming<'_>, names: [(&TableName, &str); 2]) -> bool {
    let (tables, columns) = rule.pattern.rsplit_once('.').unwrap_or(("*", &rule.pattern));
    names.iter().any(|(table, _)| naming.matches(tables, table))
        && names.iter().any(|(_, column)| WildMatch::new(columns).matches(column))
}

/// An option that matches nothing was surely mistyped.
pub(crate) fn refuse_unused(options: &Options, naming: &Naming<'_>, tasks: &[Task]) -> Result<()> {
    let is_used = |rule: &TypeOverride, Task { scan, load, .. }: &Task| {
        let mut pairs = scan.table.names().zip(load.table.names());
        pairs.any(|(old, new)| {
            applies(rule, naming, [(&scan.table.name, old), (&load.table.name, new)])
        })
    };
    if let Some(rule) =
        options.types.iter().find(|rule| !tasks.iter().any(|task| is_used(rule, task)))
    {
        return Err(Error::config(format!("--type `{}` matches no column", rule.pattern)));
    }
    match options
        .schemas
        .iter()
        .find(|(from, _)| !tasks.iter().any(|it| naming.is_in(&it.from.name, from)))
    {
        Some((from, _)) => Err(Error::config(format!("--schema: no table to copy is in `{from}`"))),
        None => Ok(()),
    }
}

/// What a declaration means in most engines. A SQL target has the last word, once its table is made.
fn common_type(declaration: &str) -> Option<Type> {
    let lower = declaration.to_lowercase();
    let (name, size) = lower.trim_end_matches(')').split_once('(').unwrap_or((&lower, ""));
    let mut numbers = size.split(',').map(|number| number.trim().parse::<u16>().ok());
    let (first, second) = (numbers.next().flatten(), numbers.next().flatten());
    let digits = first.map_or(6, |digits| digits.min(9) as u8);
    let int = |bits| Type::Int { bits, unsigned: false };
    Some(match name.trim() {
        "bool" | "boolean" => Type::Bool,
        "smallint" | "int16" => int(16),
        "int" | "integer" | "int32" => int(32),
        "bigint" | "int64" => int(64),
        "real" | "float32" => Type::Float32,
        "float" | "double" | "double precision" | "float64" => Type::Float,
        "decimal" | "numeric" => {
            Type::Decimal(first.map(|precision| (precision, second.unwrap_or(0))))
        }
        "text" | "varchar" | "nvarchar" | "char" | "string" => Type::Text(first.map(u32::from)),
        "bytes" | "bytea" | "blob" | "varbinary" => Type::Bytes(first.map(u32::from)),
        "date" => Type::Date,
        "time" => Type::Time(digits),
        "timestamp" | "datetime" | "datetime2" => Type::Timestamp(digits),
        "timestamptz" | "datetimeoffset" => Type::Instant(digits),
        "interval" => Type::Interval,
        "uuid" => Type::Uuid,
        "json" | "jsonb" => Type::Json,
        _ => return None,
    })
}
