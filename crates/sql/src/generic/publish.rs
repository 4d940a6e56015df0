//! The end of a load. Each step looks first, since a run that was killed here does them again.

use mig_core::{Error, Result};

use super::loader::Target;
use super::{Store, references};
use crate::{Connection, Mode, Table, TableName};

pub(super) fn publish(db: &mut dyn Connection, target: &Target) -> Result<()> {
    let Target { load, wanted, receiving, .. } = target;
    db.advance_identity(receiving)?;
    if load.mode == Mode::Truncate && load.companions.is_empty() {
        db.validate_references(&receiving.name)?;
    }
    if !target.made {
        return Ok(());
    }
    let loaded = target.made_now.clone().map_or_else(|| db.require_table(&receiving.name), Ok)?;
    let dialect = db.dialect();
    if loaded.primary_key.is_empty() && !wanted.primary_key.is_empty() {
        let (table, key) = (dialect.table(&loaded.name), dialect.list(&wanted.primary_key));
        db.run_script(&format!("ALTER TABLE {table} ADD PRIMARY KEY ({key})"))
            .map_err(|error| Error::fatal(format!("cannot build the primary key: {error}")))?;
    }
    if load.mode != Mode::Replace {
        return build_indexes(db, wanted, &loaded, &loaded.name);
    }
    if load.companions.is_empty() {
        references::refuse_orphans(db, &loaded.name, wanted)?;
    }
    // Where index names belong to the schema, they are only free once the old table has gone.
    if dialect.has_transactional_ddl() {
        db.transaction(|db| {
            swap(db, &loaded.name, wanted)?;
            build_indexes(db, wanted, &loaded, &wanted.name)
        })?;
    } else {
        build_indexes(db, wanted, &loaded, &loaded.name)?;
        swap(db, &loaded.name, wanted)?;
    }
    if !load.companions.is_empty() || wanted.foreign_keys.is_empty() {
        return Ok(());
    }
    let present = db.require_table(&wanted.name)?.foreign_keys;
    references::link(db, wanted, &present)?.into_iter().next().map_or(Ok(()), Err)
}

fn build_indexes(
    db: &mut dyn Connection,
    wanted: &Table,
    built: &Table,
    on: &TableName,
) -> Result<()> {
    let on = &Table { name: on.clone(), ..built.clone() };
    for index in &wanted.indexes {
        if !built.indexes.iter().any(|it| it.name == index.name) {
            db.run_script(&db.dialect().create_index(on, index)).map_err(|error| {
                Error::fatal(format!("cannot build the index `{}`: {error}", index.name))
            })?;
        }
    }
    Ok(())
}

fn swap(db: &mut dyn Connection, new: &TableName, wanted: &Table) -> Result<()> {
    let dialect = db.dialect();
    if db.place(&wanted.name)?.is_none() {
        let placeholder = format!("CREATE TABLE {} (x int)", dialect.table(&wanted.name));
        db.run_script(&placeholder)?;
    }
    // Only tables that this same run replaces can still refer to the old one.
    for (child, key) in db.referrers(&wanted.name)? {
        if let Some(name) = key.name.filter(|_| !dialect.declares_foreign_keys_inline()) {
            let (child, name) = (dialect.table(&child), dialect.quote(&name));
            db.run_script(&format!("ALTER TABLE {child} DROP CONSTRAINT {name}"))?;
        }
    }
    db.swap(new, &wanted.name)
}

/// A table that the load made goes too, unless it has rows other than the `added` ones.
pub(super) fn discard(
    db: &mut dyn Connection,
    store: &Store,
    target: &Target,
    added: u64,
) -> Result<()> {
    let name = &target.receiving.name;
    let is_ours = match target.load.mode {
        Mode::Replace => db.place(name)?.is_some(),
        Mode::Create => target.made && db.count_rows(name)? == added,
        _ => target.made_now.is_some(),
    };
    if is_ours {
        db.drop_table(name)?;
    }
    store.ledger.tidy(db, std::slice::from_ref(&target.load.table.name))
}
