//! Call DB procedure, in each engine's own words for what JDBC writes as `{call …}`.

use mig_core::{Error, Result, Type, Value};
use mig_kettle::db::{Binder, Connection, Fetcher, Link, Session};
use mig_kettle::options::{FieldName, Var};
use mig_kettle::{Field, Kind, Opened, Row, Site, Step, choices, options};
use mig_sql::TableColumn;

use super::query::marker;

choices! {
    pub enum Direction { In = "IN", Out = "OUT", Both = "INOUT", }
}

options! {
    pub struct Argument {
        /// Field
        name: FieldName = "name",
        /// Direction
        direction: Direction = "direction" new "IN",
        /// Type
        kind: Kind = "type" new "String",
    }

    pub struct Procedure {
        /// Connection
        connection: Connection = "connection",
        /// Procedure or function
        name: Var = "procedure",
        /// Arguments
        arguments: Vec<Argument> = "lookup/arg",
        /// Field for a function's result
        result: String = "result/name",
        /// Its type
        result_kind: Kind = "result/type" new "Number",
        /// Commit each call
        commits_each: bool = "auto_commit" or "Y",
    }
}

fn column(name: &str, kind: Kind) -> TableColumn {
    let ty = match kind {
        Kind::Integer => Type::BIGINT,
        Kind::Number => Type::Float,
        Kind::BigNumber => Type::Decimal(None),
        Kind::Date | Kind::Timestamp => Type::Timestamp(6),
        Kind::Boolean => Type::Bool,
        Kind::Binary => Type::Bytes(None),
        Kind::String | Kind::None => Type::Text(None),
    };
    TableColumn::new(name, ty)
}

/// Statements, each with the arguments that it binds. The last row of the last one is the answer.
type Call = Vec<(String, Vec<usize>)>;

impl Procedure {
    fn call(&self, link: &Link) -> Result<Call> {
        let (name, is_function) = (&*self.name, !self.result.is_empty());
        let all = || self.arguments.iter().enumerate();
        let inputs: Vec<_> =
            all().filter(|it| it.1.direction != Direction::Out).map(|it| it.0).collect();
        let marked = |at: usize| {
            inputs.iter().position(|it| *it == at).map(|place| link.dialect.placeholder(place + 1))
        };
        let list = |spell: &dyn Fn(usize, &Argument) -> Option<String>| {
            all().filter_map(|(at, it)| spell(at, it)).collect::<Vec<_>>().join(", ")
        };
        let variable = |at: usize, it: &Argument| {
            (it.direction != Direction::In).then(|| format!("@mig_{at}"))
        };
        Ok(match link.dialect.name() {
            "postgres" => {
                let bare = name.rsplit('.').next().unwrap_or(name).trim_matches('"');
                let is_procedure = !link
                    .session()
                    .db
                    .value(
                        "SELECT 1 FROM pg_proc WHERE prokind = 'p' AND lower(proname) = lower($1)",
                        &[bare.into()],
                    )?
                    .is_null();
                let sql = match is_procedure {
                    true => format!(
                        "CALL {name}({})",
                        list(&|at, _| marked(at).or(Some("NULL".into())))
                    ),
                    false => format!("SELECT * FROM {name}({})", list(&|at, _| marked(at))),
                };
                vec![(sql, inputs)]
            }
            "mssql" => {
                let declared = |at, it: &Argument| {
                    let value = marked(at).map(|marker| format!(" = {marker}")).unwrap_or_default();
                    Some(format!(
                        "{} {}{value}",
                        variable(at, it)?,
                        link.dialect.column_type(&column("", it.kind), false)
                    ))
                };
                let result = format!(
                    "@mig_result {}",
                    link.dialect.column_type(&column("", self.result_kind), false)
                );
                let passed =
                    list(&|at, it| variable(at, it).map(|name| name + " OUTPUT").or(marked(at)));
                let join = |first: &str, rest: String| {
                    [first, &rest]
                        .into_iter()
                        .filter(|it| !it.is_empty())
                        .collect::<Vec<_>>()
                        .join(", ")
                };
                let answer = join(
                    &join(if is_function { "@mig_result" } else { "" }, list(&variable)),
                    "0".into(),
                );
                vec![(
                    format!(
                        "DECLARE {}; EXEC @mig_result = {name} {passed}; SELECT {answer}",
                        join(&result, list(&declared))
                    ),
                    inputs,
                )]
            }
            _ if is_function => vec![(
                format!("SELECT {name}({})", list(&|at, it| Some(marker(link, it.kind, at + 1)))),
                inputs,
            )],
            "mysql" => {
                let is =
                    |direction| all().filter(move |it| it.1.direction == direction).map(|it| it.0);
                let sets = is(Direction::Both).map(|at| (format!("SET @mig_{at} = ?"), vec![at]));
                let call = (
                    format!(
                        "CALL {name}({})",
                        list(&|at, it| variable(at, it).or(Some("?".into())))
                    ),
                    is(Direction::In).collect(),
                );
                let answer = Some(list(&variable))
                    .filter(|it| !it.is_empty())
                    .map(|it| (format!("SELECT {it}"), Vec::new()));
                sets.chain([call]).chain(answer).collect()
            }
            _ => return Err(Error::fatal("SQLite has no procedures")),
        })
    }
}

fn run(
    session: &mut Session,
    call: &Call,
    binders: &[Option<Binder>],
    row: &[Value],
) -> Result<Row> {
    let mut answer = Row::new();
    for (sql, arguments) in call {
        let parameters = arguments
            .iter()
            .filter_map(|&at| binders[at].as_ref())
            .map(|binder| binder.loose(row))
            .collect::<Result<Row>>()?;
        session.db.query(sql, &parameters, &mut |found| {
            answer = found.to_vec();
            Ok(())
        })?;
    }
    Ok(answer)
}

struct Caller<F>(Link, F);

impl<F: FnMut(&mut Row) -> Result<()> + Send> mig_kettle::Operator for Caller<F> {
    fn row(&mut self, row: &mut Row, out: &mut mig_kettle::Out<'_>) -> Result<()> {
        (self.1)(row)?;
        out.push(row)?;
        out.tick()
    }

    fn finish(&mut self, _: &mut mig_kettle::Out<'_>) -> Result<()> {
        self.0.session().commit()
    }
}

impl Step for Procedure {
    fn writes(&self) -> bool {
        true
    }

    fn open(&self, site: &Site) -> Result<Opened> {
        let link = site.link(&self.connection)?;
        let binder = |it: &Argument| {
            site.input
                .index(&it.name)
                .map(|index| Binder::parameter(site, &link, index, &site.input[index]))
        };
        let binders = self
            .arguments
            .iter()
            .map(|it| (it.direction != Direction::Out).then(|| binder(it)).transpose())
            .collect::<Result<Vec<_>>>()?;
        let (mut fields, mut answers) = (site.input.clone(), Vec::new());
        let result =
            (!self.result.is_empty()).then_some((&*self.result, self.result_kind, Direction::Out));
        for (name, kind, direction) in result
            .into_iter()
            .chain(self.arguments.iter().map(|it| (&*it.name, it.kind, it.direction)))
        {
            match direction {
                Direction::In => continue,
                Direction::Out => fields.push(Field::new(name, kind)),
                Direction::Both => {}
            }
            let index = if direction == Direction::Out {
                fields.len() - 1
            } else {
                site.input.index(name)?
            };
            answers.push((
                index,
                Fetcher::new(site, &link, &column(name, kind.or(fields[index].kind))),
                kind,
            ));
        }
        let (call, width, commits_each, own) =
            (self.call(&link)?, fields.len(), self.commits_each, link.clone());
        let each = move |row: &mut Row| {
            if !commits_each {
                own.session().begin()?;
            }
            let answer = own
                .ask(|session| run(session, &call, &binders, row))
                .map_err(|error| error.with_kind(mig_core::ErrorKind::Row))?;
            row.resize(width, Value::Null);
            for ((index, fetcher, kind), mut value) in answers.iter().zip(answer) {
                fetcher.adopt(&mut value)?;
                row[*index] = fetcher.format.converted(&value, *kind)?;
            }
            Ok(())
        };
        Ok(Opened::new(fields, Caller(link, each))?.starting_itself())
    }
}
