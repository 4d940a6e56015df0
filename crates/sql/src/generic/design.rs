//! The table that a load makes, and how its rows meet one that exists.

use mig_core::{Error, Result, Text, Type};
use xxhash_rust::xxh3::xxh3_64;

use crate::{Design, Dialect, Load, Mode, Table, TableName};

const ASIDE: &str = "mig_new_";

/// Where a replacement is loaded.
pub(super) fn aside(table: &TableName) -> TableName {
    let name = format!("{ASIDE}{:016x}", xxh3_64(table.name.as_bytes())).into();
    TableName { name, ..table.clone() }
}

pub(super) fn is_aside(name: &str) -> bool {
    name.strip_prefix(ASIDE).is_some_and(|digest| u64::from_str_radix(digest, 16).is_ok())
}

/// The load's table as this engine can make it.
pub(super) fn adapt(dialect: &dyn Dialect, load: &Load) -> Result<Table> {
    let mut table = load.table.clone();
    let key = table.primary_key.clone();
    let mut names = load.table.names().chain([load.table.name.name.as_str()]);
    if let Some(name) = names.find(|name| name.len() > dialect.longest_name()) {
        let most = dialect.longest_name();
        let message =
            format!("the name `{name}` is longer than the {most} bytes that the target keeps");
        return Err(Error::config(message).with_hint("give it another with --select or --into"));
    }
    for column in &mut table.columns {
        let leads_key = key.first() == Some(&column.name)
            && (key.len() == 1 || !dialect.identity_is_primary_key());
        column.identity &=
            matches!(column.ty, Type::Int { .. }) && (leads_key || !dialect.identity_needs_key());
        column.required |= key.contains(&column.name);
    }
    Ok(table)
}

/// The columns of `target` that the load's rows go to.
pub(super) fn receiving(load: &Load, target: &Table) -> Result<Table> {
    let hint = "leave the column out or rename it with --select";
    let receiving = target.project(load.table.names());
    let mut receiving =
        receiving.map_err(|it| if it.hint().is_some() { it } else { it.with_hint(hint) })?;
    for (index, name) in receiving.names().enumerate() {
        if receiving.names().take(index).any(|earlier| earlier == name) {
            let message = format!("two columns would go to `{name}` of `{}`", target.name);
            return Err(Error::config(message).with_hint(hint));
        }
    }
    let may_be_filled =
        load.mode == Mode::Upsert || target.extras.iter().any(|it| it.starts_with("trigger"));
    let unfilled = target.columns.iter().find(|it| {
        let fills_itself = it.default.is_some() || it.identity || it.generated;
        it.required && !fills_itself && !receiving.names().any(|name| name == it.name)
    });
    if let Some(column) = unfilled.filter(|_| !may_be_filled) {
        let message =
            format!("`{}` needs a value for `{}`, and gets none", target.name, column.name);
        return Err(Error::config(message).with_hint("name its source with --select FROM:TO"));
    }
    if load.mode == Mode::Upsert {
        for index in key_indexes(load) {
            let column = &mut receiving.columns[index];
            if column.generated {
                return Err(Error::config(format!(
                    "`{}` is computed, so it cannot be the key",
                    column.name
                )));
            }
            column.required = true;
        }
    }
    Ok(receiving)
}

/// Where the key's columns are in a row.
pub(super) fn key_indexes(load: &Load) -> Vec<usize> {
    let index = |key: &Text| load.table.names().position(|name| name == key);
    load.key.iter().filter_map(index).collect()
}

/// Whether the primary key is built after the rows are in. A key that may repeat must be there
/// from the start, to reject the repeats one by one.
pub(super) fn defers_key(dialect: &dyn Dialect, load: &Load) -> bool {
    let is_resumed_whole = matches!(load.mode, Mode::Create | Mode::Append | Mode::Replace);
    dialect.adds_primary_key_last() && load.key_is_unique && is_resumed_whole
}

pub(super) fn design(
    dialect: &'static dyn Dialect,
    load: &Load,
    existing: Option<Table>,
) -> Result<Design> {
    if let Some(existing) = existing.filter(|_| load.mode != Mode::Replace) {
        return Ok(Design { table: receiving(load, &existing)?, statements: Vec::new() });
    }
    let table = adapt(dialect, load)?;
    let mut statements = vec![dialect.create_table(&table)];
    statements.extend(table.indexes.iter().map(|index| dialect.create_index(&table, index)));
    if !dialect.declares_foreign_keys_inline() {
        let keys = table.foreign_keys.iter();
        statements.extend(keys.map(|key| dialect.add_foreign_key(&table.name, key)));
    }
    Ok(Design { table, statements })
}
