//! Foreign keys: finding orphans, adding keys after a load, and keeping them through a replace.

use mig_core::{Error, Result, Text, Value};

use crate::{Connection, ForeignKey, Load, Table, TableName};

const SHOWN_ORPHANS: usize = 5;

/// An error that names the rows of `child` whose parents are missing, if there are any.
/// `shown` is what to call the table.
fn orphans(
    db: &mut dyn Connection,
    child: &TableName,
    shown: &TableName,
    key: &ForeignKey,
) -> Result<Option<Error>> {
    let dialect = db.dialect();
    let own = |name: &Text| format!("c.{}", dialect.quote(name));
    let columns: Vec<_> = key.columns.iter().map(own).collect();
    let equal = |(own, name): (_, &Text)| format!("p.{} = {own}", dialect.quote(name));
    let matching: Vec<_> = columns.iter().zip(&key.parent_columns).map(equal).collect();
    let parent = if key.parent == *shown { child } else { &key.parent };
    let sql = format!(
        "SELECT {} FROM {} c WHERE {} IS NOT NULL AND NOT EXISTS (SELECT 1 FROM {} p WHERE {})",
        columns.join(", "),
        dialect.table(child),
        columns.join(" IS NOT NULL AND "),
        dialect.table(parent),
        matching.join(" AND "),
    );
    let (mut count, mut samples) = (0_u64, Vec::new());
    db.query(&sql, &[], &mut |row| {
        count += 1;
        if samples.len() < SHOWN_ORPHANS {
            samples.push(row.iter().map(Value::brief).collect::<Vec<_>>().join("/"));
        }
        Ok(())
    })?;
    Ok((count > 0).then(|| {
        let (columns, rows) = (key.columns.join("/"), if count == 1 { "row" } else { "rows" });
        Error::fatal(format!(
            "`{shown}` has {count} orphan {rows}: `{}` has no match for `{columns}` = {}",
            key.parent,
            samples.join(", ")
        ))
    }))
}

/// Fails if the rows in `loaded` break a foreign key of `table`.
pub(super) fn refuse_orphans(
    db: &mut dyn Connection,
    loaded: &TableName,
    table: &Table,
) -> Result<()> {
    let mut keys = table.foreign_keys.iter();
    keys.try_for_each(|key| orphans(db, loaded, &table.name, key)?.map_or(Ok(()), Err))
}

/// Restores the keys around a table that was filled again, and fails if any is broken. Keys among
/// `companions` wait for [`link`].
pub(super) fn check_around(
    db: &mut dyn Connection,
    name: &TableName,
    companions: &[TableName],
    restore: &[String],
) -> Result<()> {
    restore.iter().try_for_each(|sql| db.run_script(sql))?;
    let mut table = db.require_table(name)?;
    table.foreign_keys.retain(|key| !companions.contains(&key.parent));
    refuse_orphans(db, name, &table)?;
    for (child, key) in db.referrers(name)?.iter().filter(|(it, _)| !companions.contains(it)) {
        if let Some(error) = orphans(db, child, child, key)? {
            return Err(error.context(format_args!("with the new rows of `{name}`")));
        }
    }
    Ok(())
}

/// Adds the foreign keys that are not `present`, reports orphans, and refreshes the statistics.
pub(super) fn link(
    db: &mut dyn Connection,
    wanted: &Table,
    present: &[ForeignKey],
) -> Result<Vec<Error>> {
    let (dialect, name) = (db.dialect(), &wanted.name);
    db.analyze(name)?;
    let mut problems = Vec::new();
    for key in present {
        if db.place(&key.parent)?.is_some() {
            problems.extend(orphans(db, name, name, key)?);
        }
    }
    if problems.is_empty() && !present.is_empty() {
        db.validate_references(name)?;
    }
    for key in wanted.foreign_keys.iter().filter(|key| !present.iter().any(|it| it.same_link(key)))
    {
        let added = orphans(db, name, name, key).and_then(|found| match found {
            Some(error) => Err(error),
            None => db.run_script(&dialect.add_foreign_key(name, key)),
        });
        if let Err(error) = added {
            let left_out = format!("the foreign key from `{name}` to `{}` is left out", key.parent);
            problems.push(error.context(left_out));
        }
    }
    Ok(problems)
}

/// Gives a replacement the old table's indexes and foreign keys, or refuses to replace it.
pub(super) fn carry_over(
    db: &mut dyn Connection,
    load: &Load,
    old: &Table,
    new: &mut Table,
) -> Result<()> {
    let mut lost = db.dependants(&old.name)?;
    let own_place = db.place(&old.name)?;
    for (child, _) in db.referrers(&old.name)? {
        if !load.companions.contains(&child) && db.place(&child)? != own_place {
            lost.push(format!("a foreign key of `{child}`"));
        }
    }
    let names: Vec<Text> = new.names().map(Text::from).collect();
    let has = |columns: &[Text]| columns.iter().all(|name| names.contains(name));
    for index in old.indexes.iter().filter(|index| has(&index.columns)) {
        let same = |it: &crate::Index| it.columns == index.columns && it.unique >= index.unique;
        if !new.indexes.iter().any(|it| same(it) || it.name == index.name) {
            new.indexes.push(index.clone());
        }
    }
    for key in old.foreign_keys.iter().filter(|key| has(&key.columns)) {
        if !new.foreign_keys.iter().any(|it| it.same_link(key)) {
            new.foreign_keys.push(key.clone());
        }
    }
    if lost.is_empty() {
        return Ok(());
    }
    let message = format!("replacing `{}` would break or lose {}", old.name, lost.join(", "));
    Err(Error::config(message).with_hint("use --mode truncate, which keeps the table itself"))
}
