//! Emptying and swapping tables, and moving their sequences.

use mig_core::{Error, Result, Value};
use mig_sql::{Connection, Table, TableName};

use crate::catalog::{named, phrases};

/// `DELETE`, since `TRUNCATE` shows no rows to a reader with an older snapshot. The keys that point
/// at the table are dropped meanwhile, or their cascades would empty other tables.
pub(crate) fn empty(db: &mut dyn Connection, name: &TableName) -> Result<Vec<String>> {
    let table = named(name);
    // The rows of a table that inherits from this one are that table's.
    let is_plain = format!(
        "LOCK TABLE {table} IN EXCLUSIVE MODE; SELECT FROM pg_class WHERE oid = to_regclass({}) AND relkind = 'r'",
        db.dialect().literal(&table)
    );
    let only = if db.execute(&is_plain, &[])? > 0 { "ONLY" } else { "" };
    let sql = "SELECT format('ALTER TABLE %s DROP CONSTRAINT %I', conrelid::regclass, conname),
                      format('ALTER TABLE %s ADD CONSTRAINT %I %s%s', conrelid::regclass, conname,
                             pg_get_constraintdef(k.oid), CASE WHEN convalidated AND relkind = 'r' THEN ' NOT VALID' END)
               FROM pg_constraint k JOIN pg_class c ON c.oid = conrelid
               WHERE confrelid = to_regclass($1) AND contype = 'f' AND conparentid = 0";
    let keys = db.rows(sql, std::slice::from_ref(&table))?;
    let drops: String = keys.iter().map(|key| format!("{}; ", key[0])).collect();
    db.run_script(&format!("{drops}DELETE FROM {only} {table}"))?;
    Ok(keys.iter().map(|key| key[1].to_string()).collect())
}

pub(crate) fn validate_references(db: &mut dyn Connection, table: &TableName) -> Result<()> {
    let sql = "SELECT format('ALTER TABLE %s VALIDATE CONSTRAINT %I', conrelid::regclass, conname)
               FROM pg_constraint WHERE to_regclass($1) IN (conrelid, confrelid) AND contype = 'f' AND NOT convalidated";
    for statement in phrases(db, sql, &[named(table)])? {
        match db.run_script(&statement) {
            // Another table's orphans are reported with that table.
            Err(error) if error.kind() != mig_core::ErrorKind::Row => return Err(error),
            _ => {}
        }
    }
    Ok(())
}

pub(crate) fn dependants(db: &mut dyn Connection, table: &TableName) -> Result<Vec<String>> {
    let sql = "WITH t AS (SELECT oid AS id, * FROM pg_class WHERE oid = to_regclass($1))
        SELECT format('view or rule `%s`', ev_class::regclass) FROM t, pg_depend JOIN pg_rewrite r ON r.oid = objid
          WHERE refobjid = id AND classid = 'pg_rewrite'::regclass
        UNION SELECT format('trigger `%s`', tgname) FROM t, pg_trigger WHERE tgrelid = id AND NOT tgisinternal
        UNION SELECT format('policy `%s`', polname) FROM t, pg_policy WHERE polrelid = id
        UNION SELECT 'row security' FROM t WHERE relrowsecurity
        UNION SELECT format('a grant to `%s`', CASE grantee WHEN 0 THEN 'public' ELSE pg_get_userbyid(grantee) END)
          FROM t, aclexplode(relacl) WHERE grantee <> relowner
        UNION SELECT format('the grants on `%s`', attname) FROM t, pg_attribute WHERE attrelid = id AND attacl IS NOT NULL
        UNION SELECT format('its owner `%s`', pg_get_userbyid(relowner)) FROM t WHERE pg_get_userbyid(relowner) <> current_user
        UNION SELECT 'its partitioning or inheritance' FROM t, pg_inherits WHERE id IN (inhrelid, inhparent)
        UNION SELECT 'its place in a publication' FROM t, pg_publication_rel WHERE prrelid = id
        ORDER BY 1";
    phrases(db, sql, &[named(table)])
}

pub(crate) fn swap(db: &mut dyn Connection, new: &TableName, table: &TableName) -> Result<()> {
    let name = db.dialect().quote(&table.name);
    db.run_script(&format!(
        "DROP TABLE {}; ALTER TABLE {} RENAME TO {name}",
        named(table),
        named(new)
    ))?;
    // The primary key and the sequences were named after the table when it had its other name.
    let sql = "SELECT format('ALTER TABLE %s RENAME TO %I', c.oid::regclass, wanted)
               FROM pg_class c, CAST(replace(relname, $2, left($3, 40)) AS name) wanted
               WHERE starts_with(relname, $2) AND relkind IN ('i', 'S')
                 AND relnamespace = (SELECT relnamespace FROM pg_class WHERE oid = to_regclass($1))
                 AND NOT EXISTS (SELECT FROM pg_class WHERE relname = wanted AND relnamespace = c.relnamespace)";
    let renames =
        phrases(db, sql, &[named(table), new.name.clone().into(), table.name.clone().into()])?;
    renames.iter().try_for_each(|sql| db.run_script(sql))
}

/// Moves a column's sequence past its highest value and past `above`. Returns the sequence's name,
/// or null if it has none, and the higher of the two.
pub(crate) fn advance(
    db: &mut dyn Connection,
    table: &TableName,
    column: &str,
    above: i64,
) -> Result<(Value, i64)> {
    let sql =
        "SELECT name, coalesce(pg_sequence_last_value(name::regclass), seqstart - 1) FROM coalesce(
                 pg_get_serial_sequence($1, $2),
                 (SELECT refobjid::regclass::text FROM pg_attribute
                  JOIN pg_attrdef d ON adrelid = attrelid AND adnum = attnum
                  JOIN pg_depend ON objid = d.oid AND classid = 'pg_attrdef'::regclass
                  JOIN pg_sequence ON seqrelid = refobjid
                  WHERE attrelid = to_regclass($1) AND attname = $2 LIMIT 1)) name
               JOIN pg_sequence ON seqrelid = name::regclass AND seqincrement > 0";
    let sequence = db.rows(sql, &[named(table), column.into()])?.concat();
    let highest = format!("SELECT max({})::int8 FROM {}", db.dialect().quote(column), named(table));
    let highest = db.value(&highest, &[])?.as_int().unwrap_or(0).max(above);
    let [name, last] = sequence.as_slice() else { return Ok((Value::Null, highest)) };
    if last.as_int() < Some(highest) {
        let sql = "SELECT setval($1::text::regclass, greatest($2, pg_sequence_last_value($1::text::regclass)))";
        db.execute(sql, &[name.clone(), highest.into()])?;
    }
    Ok((name.clone(), highest))
}

pub(crate) fn reserve_ids(
    db: &mut dyn Connection,
    key: &Table,
    count: usize,
    above: i64,
) -> Result<Vec<i64>> {
    let column = &key.columns[0];
    if !column.identity {
        // With no sequence to ask, other writers must wait until these ids are in use.
        db.run_script(&format!("LOCK TABLE {} IN SHARE ROW EXCLUSIVE MODE", named(&key.name)))?;
    }
    let (sequence, highest) = advance(db, &key.name, &column.name, above)?;
    if sequence.is_null() {
        let last = highest.checked_add(count as i64);
        let last =
            last.ok_or_else(|| Error::fatal(format!("`{}` has run out of ids", key.name)))?;
        return Ok((highest + 1..=last).collect());
    }
    let sql = "SELECT nextval($1::text::regclass) FROM generate_series(1, $2::int8) ORDER BY 1";
    Ok(db
        .rows(sql, &[sequence, (count as u64).into()])?
        .iter()
        .filter_map(|row| row[0].as_int())
        .collect())
}
