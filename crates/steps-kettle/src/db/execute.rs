//! Steps that run a user's statements.

use mig_core::{Error, Result, Value};
use mig_kettle::db::{Affected, Binder, Connection, Link, fill_markers, split};
use mig_kettle::options::{Code, FieldName};
use mig_kettle::{
    Context, Fields, Kind, Opened, Operator, Out, Row, Script, Site, Step, files, options,
};

use super::query::marker;
use crate::fields::{Input, Named};

type ForRow = Box<dyn Fn(&[Value]) -> Result<Affected> + Send>;

options! {
    pub struct Counts {
        /// Field for the rows updated
        updated: String = "update_field",
        /// Field for the rows inserted
        inserted: String = "insert_field",
        /// Field for the rows deleted
        deleted: String = "delete_field",
        /// Field for the rows read
        read: String = "read_field",
    }

    pub struct ExecSql {
        /// Connection
        connection: Connection = "connection",
        /// SQL
        sql: Code = "sql",
        /// Replace variables
        substitutes: bool = "replace_variables",
        /// Send it as one statement
        is_single: bool = "single_statement",
        /// Run for each row, and not once at the start
        is_per_row: bool = "execute_each_row",
        /// Bind each ?, and do not paste it
        binds: bool = "set_params",
        /// Quote pasted strings
        quotes: bool = "quoteString",
        /// Fields for each ?
        arguments: Vec<Named> = "arguments/argument",
        /// Counts
        counts: Counts = "",
    }

    pub struct ExecSqlRow {
        /// Connection
        connection: Connection = "connection",
        /// Field with the SQL
        field: FieldName = "sql_field",
        /// That field names a file
        is_file: bool = "sqlFromfile",
        /// Send it as one statement
        is_single: bool = "sendOneStatement" or "Y",
        /// Commit size
        commit: u64 = "commit" new "1",
        /// Counts
        counts: Counts = "",
    }
}

impl Counts {
    /// Adds the fields that are named, and returns what picks their values.
    fn add_to(&self, fields: &mut Fields) -> impl Fn(Affected) -> Row + Send + use<> {
        let wanted = [&self.updated, &self.inserted, &self.deleted, &self.read]
            .map(|name| fields.add(name, Kind::Integer));
        move |affected| {
            affected.into_iter().zip(wanted).filter(|it| it.1).map(|it| it.0.into()).collect()
        }
    }
}

fn count(affected: Affected, out: &mut Out<'_>) {
    out.lines().updated += affected[0] + affected[2];
    out.lines().output += affected[1];
}

impl ExecSql {
    fn bound(
        &self,
        site: &Site,
        link: &Link,
        sql: &str,
    ) -> Result<impl Fn(&[Value]) -> Result<Affected> + Send + use<>> {
        let indexes = site.input.indexes(&self.arguments)?;
        let kind = |number: usize| {
            indexes.get(number - 1).map_or(Kind::None, |&index| site.input[index].kind)
        };
        let (sql, markers) =
            fill_markers(&split(sql, link.dialect.name()).join(";\n"), link.dialect, |number| {
                marker(link, kind(number), number)
            });
        require_count(markers, indexes.len())?;
        let binders: Vec<_> = indexes
            .iter()
            .map(|&index| Binder::parameter(site, link, index, &site.input[index]))
            .collect();
        let link = link.clone();
        Ok(move |row: &[Value]| {
            let (parameters, mut affected) = (
                binders.iter().map(|it| it.loose(row)).collect::<Result<Row>>()?,
                Affected::default(),
            );
            link.ask(|session| session.run_statement(&sql, &parameters, &mut affected))
                .map(|()| affected)
        })
    }

    /// As in Kettle, a `?` within quotes counts too.
    fn pasted(
        &self,
        site: &Site,
        link: &Link,
        sql: &str,
    ) -> Result<impl Fn(&[Value]) -> Result<Affected> + Send + use<>> {
        let inputs = Input::all(site, &self.arguments)?;
        let pieces: Vec<String> = if inputs.is_empty() {
            vec![sql.into()]
        } else {
            sql.split('?').map(Into::into).collect()
        };
        require_count(pieces.len() - 1, inputs.len())?;
        let (link, quotes, is_single) = (link.clone(), self.quotes, self.is_single);
        Ok(move |row: &[Value]| {
            let mut sql = pieces[0].clone();
            for (input, piece) in inputs.iter().zip(&pieces[1..]) {
                match &row[input.index] {
                    value if quotes && input.format.field.kind == Kind::String => {
                        sql += &link.dialect.literal(value)
                    }
                    _ => sql += &input.text(row)?,
                }
                sql += piece;
            }
            link.ask(|session| session.run_script(&sql, is_single))
        })
    }
}

fn require_count(markers: usize, fields: usize) -> Result<()> {
    let is_even = markers == fields;
    is_even.then_some(()).ok_or_else(|| {
        Error::fatal(format!("the SQL has {markers} of `?`, but {fields} fields are listed"))
    })
}

/// Whatever the database refuses goes down the error hop, as in Kettle.
fn for_row(result: Result<Affected>) -> Result<Affected> {
    result.map_err(|error| error.with_kind(mig_core::ErrorKind::Row))
}

impl Step for ExecSql {
    fn writes(&self) -> bool {
        true
    }

    fn script(&self) -> Option<Script<'_>> {
        (!self.is_per_row).then_some(Script {
            connection: &self.connection,
            sql: &self.sql,
            substitutes: self.substitutes,
            is_single: self.is_single,
        })
    }

    fn open(&self, site: &Site) -> Result<Opened> {
        let mut fields = if self.is_per_row { site.input.clone() } else { Fields::default() };
        let counts = self.counts.add_to(&mut fields);
        if !self.is_per_row {
            let context = site.context.clone();
            return Opened::source(fields, move |out| {
                out.emit(counts(
                    context.run.scripts.lock().get(&*context.name).copied().unwrap_or_default(),
                ))
            });
        }
        let (link, sql) = (site.link(&self.connection)?, site.sql(&self.sql, self.substitutes));
        let run: ForRow = match self.binds {
            true => Box::new(self.bound(site, &link, &sql)?),
            false => Box::new(self.pasted(site, &link, &sql)?),
        };
        Opened::each(fields, move |row, out| {
            let affected = for_row(run(row))?;
            count(affected, out);
            out.emit(row.drain(..).chain(counts(affected)))?;
            out.tick()
        })
    }
}

struct RowScripts<F> {
    options: ExecSqlRow,
    context: Context,
    link: Link,
    input: Input,
    counts: F,
    done: u64,
}

impl Step for ExecSqlRow {
    fn writes(&self) -> bool {
        true
    }

    fn open(&self, site: &Site) -> Result<Opened> {
        let (mut fields, link, input) =
            (site.input.clone(), site.link(&self.connection)?, Input::new(site, &self.field)?);
        let counts = self.counts.add_to(&mut fields);
        Opened::new(
            fields,
            RowScripts {
                options: self.clone(),
                context: site.context.clone(),
                link,
                input,
                counts,
                done: 0,
            },
        )
    }
}

impl<F: Fn(Affected) -> Row + Send> Operator for RowScripts<F> {
    fn row(&mut self, row: &mut Row, out: &mut Out<'_>) -> Result<()> {
        let text = self.input.text(row)?;
        let sql = if self.options.is_file {
            files::read_text(&self.context.path(&text)?)?.into()
        } else {
            text
        };
        if self.options.commit > 1 {
            self.link.session().begin()?;
        }
        let affected =
            for_row(self.link.ask(|session| session.run_script(&sql, self.options.is_single)))?;
        self.done += 1;
        if self.done.is_multiple_of(self.options.commit) {
            self.finish(out)?;
        }
        count(affected, out);
        out.emit(row.drain(..).chain((self.counts)(affected)))?;
        out.tick()
    }

    fn finish(&mut self, _: &mut Out<'_>) -> Result<()> {
        if self.options.commit > 1 { self.link.session().commit() } else { Ok(()) }
    }
}
