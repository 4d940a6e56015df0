//! A user's query, with `?` filled from rows, and Table input.

use mig_core::{ErrorKind, Result, Value};
use mig_kettle::db::{Binder, Connection, Fetcher, Link, fill_markers, split};
use mig_kettle::options::{Code, StepName};
use mig_kettle::{Fields, Opened, Operator, Out, Row, Site, Step, enough, options, until_enough};
use mig_spill::RowQueue;
use mig_sql::TableColumn;

options! {
    pub struct TableInput {
        /// Connection
        connection: Connection = "connection",
        /// SQL
        sql: Code = "sql",
        /// Replace variables
        substitutes: bool = "variables_active",
        /// Fill each ? from the step
        source: StepName = "lookup",
        /// Run for each of its rows
        is_per_row: bool = "execute_each_row",
        /// Most rows
        limit: u64 = "limit" new "0",
    }
}

pub(super) struct Query {
    pub link: Link,
    /// With its `?`, and with the engine's markers.
    bare: String,
    pub sql: String,
    pub columns: Vec<TableColumn>,
    fetchers: Vec<Fetcher>,
    binders: Vec<Binder>,
    pub markers: usize,
    /// Zero for none.
    pub limit: u64,
}

impl Query {
    pub fn new(
        site: &Site,
        connection: &Connection,
        sql: &str,
        limit: u64,
        fields: &Fields,
        indexes: Vec<usize>,
    ) -> Result<Self> {
        let link = site.link(connection)?;
        let dialect = link.dialect;
        let bare = split(sql, dialect.name()).join(";\n");
        let (sql, markers) = match indexes.is_empty() {
            true => (bare.clone(), 0),
            false => fill_markers(&bare, dialect, |number| {
                marker(&link, fields[indexes[(number - 1) % indexes.len()]].kind, number)
            }),
        };
        // SQL Server describes only a query whose parameters are declared.
        let described = if dialect.name() == "mssql" {
            fill_markers(&bare, dialect, |_| "NULL".into()).0
        } else {
            sql.clone()
        };
        let columns = link
            .ask(|session| session.db.describe_query(&described))
            .map_err(|error| error.with_kind(ErrorKind::Fatal))?;
        let fetchers = columns.iter().map(|column| Fetcher::new(site, &link, column)).collect();
        let binders = indexes
            .into_iter()
            .map(|index| Binder::parameter(site, &link, index, &fields[index]))
            .collect();
        Ok(Self { link, bare, sql, columns, fetchers, binders, markers, limit })
    }

    pub fn fields(&self) -> impl Iterator<Item = mig_kettle::Field> {
        self.fetchers.iter().map(|fetcher| fetcher.format.field.clone())
    }

    pub fn bind(&self, row: &[Value]) -> Result<Row> {
        self.binders.iter().map(|binder| binder.loose(row)).collect()
    }

    pub fn has_a_field_for_each_marker(&self) -> bool {
        self.markers > 0 && self.markers == self.binders.len()
    }

    /// Such a query as part of a statement in which `before` parameters come first.
    pub fn numbered_after(&self, before: usize) -> String {
        let marker =
            |number: usize| marker(&self.link, self.binders[number - 1].kind(), before + number);
        fill_markers(&self.bare, self.link.dialect, marker).0
    }

    /// Gives the row of this number its fields' types.
    #[inline]
    pub fn adopt(&self, row: &mut [Value], number: u64) -> Result<()> {
        let mut needed = self.fetchers.iter().zip(row).filter(|it| it.0.is_needed);
        let adopted = needed.try_for_each(|(fetcher, value)| fetcher.adopt(value));
        adopted.map_err(|error| error.context(format_args!("row {number}")))
    }

    /// Gives each row to `each`. `is_only` says that the connection is not used afterwards.
    pub fn run(
        &self,
        parameters: &[Value],
        is_only: bool,
        mut each: impl FnMut(&mut [Value]) -> Result<()>,
    ) -> Result<()> {
        if parameters.len() != self.markers {
            return Err(mig_core::Error::fatal(format!(
                "the query has {} of `?`, but {} values came for them",
                self.markers,
                parameters.len()
            )));
        }
        let (mut count, mut held) = (0, RowQueue::default());
        let may_leave = is_only && !self.link.is_shared;
        let mut take = |row: &mut [Value]| {
            count += 1;
            if self.limit > 0 && count > self.limit {
                return if may_leave || self.link.dialect.has_one_writer() {
                    Err(enough())
                } else {
                    Ok(())
                };
            }
            self.adopt(row, count)?;
            // Another step may need a shared connection before it can take these rows.
            if self.link.is_shared {
                held.push(row.iter_mut().map(Value::take).collect())
            } else {
                each(row)
            }
        };
        self.link.ask(|session| {
            let is_plain = may_leave && parameters.is_empty() && self.is_plain();
            until_enough(if is_plain {
                session.db.scan(&self.sql, &self.columns, &mut take)
            } else {
                session.db.query(&self.wrapped(), parameters, &mut take)
            })
        })?;
        while let Some(mut row) = held.pop()? {
            each(&mut row)?;
        }
        Ok(())
    }

    /// Whether every column can be read without a cast.
    pub fn is_plain(&self) -> bool {
        let dialect = self.link.dialect;
        self.columns.iter().all(|column| dialect.read_column(column) == dialect.quote(&column.name))
    }

    fn wrapped(&self) -> String {
        if self.is_plain() {
            self.sql.clone()
        } else {
            format!(
                "SELECT {} FROM ({}\n) q",
                self.link.dialect.select_list(&self.columns),
                self.sql
            )
        }
    }
}

/// JDBC tells PostgreSQL each parameter's type. Text is left for the server to read as it needs.
pub fn marker(link: &Link, kind: mig_kettle::Kind, number: usize) -> String {
    use mig_kettle::Kind::{BigNumber, Boolean, Date, Integer, Number, Timestamp};
    let cast = match kind {
        _ if link.dialect.name() != "postgres" => "",
        Integer => "::int8",
        Number => "::float8",
        BigNumber => "::numeric",
        Date | Timestamp => "::timestamp",
        Boolean => "::bool",
        _ => "",
    };
    link.dialect.placeholder(number) + cast
}

struct Table {
    query: Query,
    is_per_row: bool,
    parameters: Row,
}

impl Step for TableInput {
    fn sides(&self) -> Vec<&str> {
        Vec::from_iter((!self.source.is_empty()).then_some(&*self.source))
    }

    fn open(&self, site: &Site) -> Result<Opened> {
        let given = site.sides.first().cloned().unwrap_or_default();
        let query = Query::new(
            site,
            &self.connection,
            &site.sql(&self.sql, self.substitutes),
            self.limit,
            &given,
            (0..given.len()).collect(),
        )?;
        let is_per_row = self.is_per_row && !site.sides.is_empty();
        Opened::new(query.fields().collect(), Table { query, is_per_row, parameters: Row::new() })
    }
}

impl Table {
    fn read(&self, parameters: &[Value], out: &mut Out<'_>) -> Result<()> {
        let read = self.query.run(parameters, !self.is_per_row, |row| {
            out.lines().input += 1;
            out.emit(row.iter_mut().map(Value::take))
        });
        read.map_err(|error| {
            if error.kind() == ErrorKind::Row { error.with_kind(ErrorKind::Fatal) } else { error }
        })
    }
}

impl Operator for Table {
    fn side(&mut self, _: usize, row: &mut Row, out: &mut Out<'_>) -> Result<()> {
        let mut parameters =
            if self.query.markers == 0 { Row::new() } else { self.query.bind(row)? };
        if self.is_per_row {
            return self.read(&parameters, out);
        }
        self.parameters.append(&mut parameters);
        Ok(())
    }

    fn row(&mut self, _: &mut Row, _: &mut Out<'_>) -> Result<()> {
        Ok(())
    }

    fn finish(&mut self, out: &mut Out<'_>) -> Result<()> {
        if self.is_per_row { Ok(()) } else { self.read(&self.parameters, out) }
    }
}
