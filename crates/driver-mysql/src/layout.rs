//! Keeps a new table within the server's limits on keys and rows.

use mig_core::{Text, Type};
use mig_sql::{Dialect, Native, Table, TableColumn};

use crate::declaration::Declaration;
use crate::dialect::{ENGINE, Flavor};

pub(crate) const WIDEST_KEY: u32 = 3072;

/// 65,535, less room for lengths and null flags.
const WIDEST_ROW: u32 = 62_000;

/// Narrows the columns of keys, makes the widest others long, and returns the key that an identity
/// needs if it does not lead the primary key.
pub(crate) fn lay_out(flavor: Flavor, table: &mut Table) -> Vec<String> {
    let Table { columns, primary_key, indexes, foreign_keys, .. } = table;
    let mut keys = vec![&*primary_key];
    keys.extend(indexes.iter().map(|index| &index.columns));
    keys.extend(foreign_keys.iter().map(|key| &key.columns));
    keys.sort_by_key(|key| std::cmp::Reverse(key.len()));
    for key in &keys {
        narrow_key(flavor, columns, key);
    }
    let mut row: u32 = columns.iter().map(|column| width(flavor, column).unwrap_or(12)).sum();
    let mut loose: Vec<_> =
        columns.iter_mut().filter(|it| !keys.iter().any(|key| key.contains(&it.name))).collect();
    loose.retain(|column| matches!(column.ty, Type::Text(_) | Type::Bytes(_)));
    loose.sort_by_cached_key(|column| width(flavor, column));
    while row > WIDEST_ROW
        && let Some(column) = loose.pop()
    {
        row -= width(flavor, column).unwrap_or(0).saturating_sub(12);
        resize(flavor, column, None);
    }
    // A table has one counter, for an integer.
    let mut identities = columns.iter_mut().filter(|column| column.identity);
    let counted = identities.find_map(|column| {
        column.identity = matches!(column.ty, Type::Int { .. });
        column.identity.then(|| column.name.clone())
    });
    identities.for_each(|column| column.identity = false);
    let unindexed = counted.filter(|name| primary_key.first() != Some(name));
    unindexed.iter().map(|name| format!("KEY mig_identity ({})", flavor.quote(name))).collect()
}

fn width(flavor: Flavor, column: &TableColumn) -> Option<u32> {
    Declaration::new(&flavor.declare(column)).width()
}

/// Shares a key's bytes among its columns: each keeps what it needs, up to an equal share of what
/// the narrower ones leave.
fn narrow_key(flavor: Flavor, columns: &mut [TableColumn], key: &[Text]) {
    let mut parts: Vec<_> = columns.iter_mut().filter(|it| key.contains(&it.name)).collect();
    parts.sort_by_cached_key(|column| width(flavor, column).unwrap_or(u32::MAX));
    let mut left = WIDEST_KEY;
    for (others, column) in (1..=parts.len() as u32).rev().zip(parts) {
        let (share, wanted) = (left / others, width(flavor, column).unwrap_or(u32::MAX));
        if wanted > share {
            resize(flavor, column, Some(share));
        }
        left -= wanted.min(share);
    }
}

/// Declares a column as text or bytes of this width, keeping its collation.
fn resize(flavor: Flavor, column: &mut TableColumn, width: Option<u32>) {
    let old = flavor.declare(column);
    let collation = Declaration::new(&old).collation().unwrap_or(flavor.exact_collation());
    let declaration = match (&column.ty, width) {
        (Type::Bytes(_), Some(bytes)) => format!("varbinary({bytes})"),
        (Type::Bytes(_), None) => "longblob".into(),
        (_, Some(bytes)) => format!("varchar({}) COLLATE {collation}", bytes / 4),
        (_, None) => format!("longtext COLLATE {collation}"),
    };
    column.native = Some(Native { engine: ENGINE, declaration });
}

#[cfg(test)]
mod tests {
    use super::*;

    fn create(table: &Table) -> String {
        let dialect: &dyn Dialect = &Flavor::MariaDb;
        dialect.create_table(table).replace(" COLLATE utf8mb4_nopad_bin", "").replace('`', "")
    }

    #[test]
    fn a_key_is_shared_among_its_columns() {
        let column = |name, limit| TableColumn::new(name, Type::Text(limit));
        let id = TableColumn::new("n", Type::BIGINT).identity();
        let columns = vec![column("a", None), column("b", Some(10)), column("c", Some(999)), id];
        assert_eq!(
            create(&Table::new("t", columns).with_primary_key(["a", "b", "c"])),
            "CREATE TABLE t (a varchar(379), b varchar(10), c varchar(379), \
             n bigint AUTO_INCREMENT NOT NULL, PRIMARY KEY (a, b, c), KEY mig_identity (n))"
        );
    }

    #[test]
    fn a_wide_row_gets_long_columns() {
        let columns = (0..100).map(|n| TableColumn::new(format!("c{n}"), Type::Text(Some(250))));
        assert_eq!(create(&Table::new("t", columns.collect())).matches("varchar").count(), 61);
    }
}
