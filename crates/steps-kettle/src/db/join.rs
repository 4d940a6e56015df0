//! Database join: a user's query for each row.
//!
//! Where that gives the same rows, many copies of the query go to the server as one `UNION ALL`.
//! They run in a transaction that cannot write, so a query with effects fails there before it has
//! any, and is then run row by row.

use mig_core::{Batch, Error, ErrorKind, Result, Value};
use mig_kettle::db::Connection;
use mig_kettle::options::Code;
use mig_kettle::{Opened, Operator, Out, Row, Site, Step, options};

use super::query::Query;
use crate::fields::Named;

const MOST_COPIES: usize = 256;
const MOST_PARAMETERS: usize = 30_000;
const LONGEST_SQL: usize = 256 << 10;
/// Answers larger than this for one batch are streamed row by row.
const MOST_HELD: usize = 16 << 20;

options! {
    pub struct DatabaseJoin {
        /// Connection
        connection: Connection = "connection",
        /// SQL
        sql: Code = "sql",
        /// Replace variables
        substitutes: bool = "replace_vars",
        /// Most rows for each
        limit: u64 = "rowlimit" new "0",
        /// Keep a row that matches nothing
        is_outer: bool = "outer_join",
        /// Fields for each ?
        parameters: Vec<Named> = "parameter/field",
    }
}

struct Join {
    query: Query,
    is_outer: bool,
    /// The statements of 4, 32 and so on copies, each with that number; none once it goes by row.
    unions: Vec<(usize, String)>,
    has_asked: bool,
    /// What was found for the rows that are being dealt with.
    answers: std::vec::IntoIter<Vec<Row>>,
}

impl Step for DatabaseJoin {
    fn open(&self, site: &Site) -> Result<Opened> {
        let (sql, indexes) =
            (site.sql(&self.sql, self.substitutes), site.input.indexes(&self.parameters)?);
        let query = Query::new(site, &self.connection, &sql, self.limit, &site.input, indexes)?;
        let (fields, unions) = (site.input.with(query.fields()), unions(&query));
        let (is_outer, answers) = (self.is_outer, Default::default());
        Opened::new(fields, Join { query, is_outer, unions, has_asked: false, answers })
    }
}

/// Each copy gives its number first, and runs only if the parameter after its own is 1.
fn union(query: &Query, copies: usize) -> String {
    let (dialect, each) = (query.link.dialect, query.markers + 1);
    let columns = if query.is_plain() { "q.*".into() } else { dialect.select_list(&query.columns) };
    let copy = |at: usize| {
        let (sql, switch) = (query.numbered_after(at * each), dialect.placeholder((at + 1) * each));
        format!("SELECT {at}, {columns} FROM ({sql}\n) q WHERE 1 = {switch}")
    };
    (0..copies).map(copy).collect::<Vec<_>>().join(" UNION ALL ")
}

fn unions(query: &Query) -> Vec<(usize, String)> {
    let keeps_types = || {
        let described = query.link.session().db.describe_query(&union(query, 2));
        described.is_ok_and(|it| {
            it.iter().skip(1).map(|it| &it.ty).eq(query.columns.iter().map(|it| &it.ty))
        })
    };
    let sql = query.sql.to_lowercase();
    let is_possible = match query.link.dialect.name() {
        _ if query.link.is_shared || !query.has_a_field_for_each_marker() => false,
        "postgres" => true,
        // MySQL drops a subquery's order, has variables, and may widen the types of a union.
        "mysql" => !sql.contains("order") && !sql.contains('@') && keeps_types(),
        _ => false,
    };
    let fits = |copies: &usize| {
        copies * (query.markers + 1) <= MOST_PARAMETERS && copies * sql.len() <= LONGEST_SQL
    };
    let sizes = [4, 32, MOST_COPIES].into_iter().filter(|it| is_possible && fits(it));
    sizes.map(|copies| (copies, union(query, copies))).collect()
}

impl Join {
    fn ask(&mut self, batch: &Batch) -> Result<Vec<Vec<Row>>> {
        let (query, mut held, mut done) = (&self.query, 0, 0);
        let (db, mut answers) = (&mut *query.link.session(), vec![Vec::new(); batch.len()]);
        while done < batch.len() {
            // The first is small, in case each row matches very many.
            let wanted =
                if std::mem::replace(&mut self.has_asked, true) { batch.len() - done } else { 1 };
            let fitting = self.unions.iter().find(|it| it.0 >= wanted).or(self.unions.last());
            let (copies, sql) = fitting.expect("there are some");
            let mut parameters = Row::new();
            for at in done..done + copies {
                parameters.append(&mut query.bind(batch.row(at.min(batch.len() - 1)).values)?);
                parameters.push(i64::from(at < batch.len()).into());
            }
            db.db.query(sql, &parameters, &mut |row| {
                let found = &mut answers[done + row[0].as_int().unwrap_or_default() as usize];
                if held <= MOST_HELD && (query.limit == 0 || (found.len() as u64) < query.limit) {
                    held += row.iter().map(Value::weight).sum::<usize>();
                    found.push(row[1..].iter_mut().map(Value::take).collect());
                }
                Ok(())
            })?;
            if held > MOST_HELD {
                return Err(Error::fatal("the answers are too large to hold"));
            }
            done += copies;
        }
        Ok(answers)
    }
}

impl Operator for Join {
    fn row(&mut self, row: &mut Row, out: &mut Out<'_>) -> Result<()> {
        let (query, before) = (&self.query, out.lines().input);
        let mut emit = |found: &mut [Value]| {
            out.lines().input += 1;
            out.emit(row.iter().cloned().chain(found.iter_mut().map(Value::take)))
        };
        match self.answers.next() {
            Some(rows) => (1..).zip(rows).try_for_each(|(number, mut found)| {
                query.adopt(&mut found, number).and_then(|()| emit(&mut found))
            })?,
            None => query.run(&query.bind(row)?, false, emit)?,
        }
        if self.is_outer && out.lines().input == before { out.push(row) } else { Ok(()) }
    }

    fn batch(&mut self, batch: Batch, out: &mut Out<'_>) -> Result<()> {
        if !self.unions.is_empty() && batch.len() > 1 {
            self.query.link.session().db.run_script(match self.query.link.dialect.name() {
                // Starting workers to share the copies out would cost more than the copies do.
                "postgres" => "START TRANSACTION READ ONLY; SET LOCAL enable_parallel_append = off",
                _ => "START TRANSACTION READ ONLY",
            })?;
            let answers = self.ask(&batch);
            self.query.link.session().db.run_script("ROLLBACK")?;
            // Row by row, whatever went wrong either works or is blamed on the right row.
            match answers {
                Ok(answers) => self.answers = answers.into_iter(),
                Err(error) if error.kind() == ErrorKind::Row => {}
                Err(_) => self.unions.clear(),
            }
        }
        out.each_row(batch, |row, out| self.row(row, out))
    }
}
