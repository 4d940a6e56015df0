//! New technical keys: from a table's highest, from its own counter, or from a sequence.

use mig_core::{Error, Result};
use mig_kettle::db::{Link, Session};
use mig_kettle::options::Var;
use mig_kettle::{Context, Counter, choices, options};
use mig_sql::Table;

choices! {
    pub enum Method { TableMax = "tablemax", Identity = "autoinc", Sequence = "sequence", }
}

options! {
    pub struct TechnicalKey {
        /// Technical key
        column: String = "fields/return/name",
        /// New keys come from
        method: Method = "fields/return/creation_method" new "tablemax",
        /// Sequence
        sequence: Var = "sequence",
    }
}

/// The next values of a sequence, whose name is as a user writes it in SQL.
pub fn next_values(session: &mut Session, sequence: &str, count: usize) -> Result<Vec<i64>> {
    let (dialect, db) = (session.db.dialect(), &mut *session.db);
    let quoted = sequence
        .split('.')
        .map(|part| dialect.quote(part.trim_matches(['"', '`', '[', ']'])))
        .collect::<Vec<_>>()
        .join(".");
    let rows = match dialect.name() {
        "postgres" => db.rows(
            &format!("SELECT nextval(CAST($1 AS text)) FROM generate_series(1, {count})"),
            &[sequence.into()],
        )?,
        "sqlite" => return Err(Error::fatal("SQLite has no sequences")),
        "mysql" => {
            let sql = |rows| {
                format!(
                    "SELECT NEXT VALUE FOR {quoted} FROM (SELECT 1{}) n",
                    " UNION ALL SELECT 1".repeat(rows - 1)
                )
            };
            let parts =
                (0..count).step_by(512).map(|done| db.rows(&sql(512.min(count - done)), &[]));
            parts.collect::<Result<Vec<_>>>()?.concat()
        }
        _ => (0..count)
            .map(|_| db.value(&format!("SELECT NEXT VALUE FOR {quoted}"), &[]).map(|it| vec![it]))
            .collect::<Result<_>>()?,
    };
    let number = |row: &Vec<mig_core::Value>| {
        row[0]
            .to_string()
            .parse()
            .map_err(|_| Error::fatal(format!("`{sequence}` gives no Integer")))
    };
    rows.iter().map(number).collect()
}

pub struct Keys {
    options: TechnicalKey,
    /// Just the key's column.
    pub table: Table,
    counter: Counter,
}

impl Keys {
    pub fn new(
        context: &Context,
        link: &Link,
        table: &Table,
        options: &TechnicalKey,
    ) -> Result<Self> {
        let counter = context.run.counter(&format!("{}\0{}", link.connection.url, table.name));
        Ok(Self {
            options: options.clone(),
            table: Link::columns(table, [&options.column])?,
            counter,
        })
    }

    pub fn take(&self, session: &mut Session, count: usize) -> Result<Vec<i64>> {
        match self.options.method {
            _ if count == 0 => Ok(Vec::new()),
            Method::Identity => session.db.reserve_ids(&self.table, count, 0),
            Method::Sequence => next_values(session, &self.options.sequence, count),
            Method::TableMax => {
                let (mut next, dialect) = (self.counter.lock(), session.db.dialect());
                let sql = format!(
                    "SELECT max({}) FROM {}",
                    dialect.list(self.table.names()),
                    dialect.table(&self.table.name)
                );
                let first = next.map_or_else(
                    || {
                        session
                            .db
                            .value(&sql, &[])
                            .map(|it| it.to_string().parse().unwrap_or(0_i64).saturating_add(1))
                    },
                    Ok,
                )?;
                Ok((first..*next.insert(first.saturating_add(count as i64))).collect())
            }
        }
    }
}
