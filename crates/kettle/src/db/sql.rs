//! Users' SQL: its statements and its `?` markers.

use mig_core::{Error, Result, Value};
use mig_sql::Dialect;

use super::Session;
use crate::{Context, Variables};

#[derive(Clone, Copy, PartialEq)]
enum Piece {
    Code,
    Quoted,
    Comment,
}

/// Cuts SQL at its quotes and comments. Only MySQL takes a backslash for an escape.
fn pieces<'a>(mut sql: &'a str, engine: &str) -> impl Iterator<Item = (Piece, &'a str)> {
    let escapes = engine == "mysql";
    let has_dollars = engine == "postgres";
    std::iter::from_fn(move || {
        let through = |start: usize, end: &str| {
            sql[start..].find(end).map_or(sql.len(), |at| start + at + end.len())
        };
        let dollar_tag = || {
            let length = sql[1..].find(|it: char| !(it.is_alphabetic() || it == '_'))?;
            Some(&sql[..length + 1 + sql[length + 1..].strip_prefix('$').map(|_| 1)?])
        };
        let (piece, length) = match sql.as_bytes() {
            [] => return None,
            [b'-', b'-', ..] => (Piece::Comment, through(2, "\n")),
            [b'/', b'*', b'!', ..] => (Piece::Quoted, through(2, "*/")),
            [b'/', b'*', ..] => (Piece::Comment, through(2, "*/")),
            [b'$', ..] if has_dollars && let Some(tag) = dollar_tag() => {
                (Piece::Quoted, through(tag.len(), tag))
            }
            [quote @ (b'\'' | b'"' | b'`'), rest @ ..] => {
                let mut is_escaped = false;
                let ends = |byte: &u8| {
                    let was_escaped = is_escaped;
                    is_escaped = escapes && !was_escaped && *byte == b'\\';
                    !was_escaped && byte == quote
                };
                (Piece::Quoted, rest.iter().position(ends).map_or(sql.len(), |at| at + 2))
            }
            [_, rest @ ..] => (
                Piece::Code,
                rest.iter().position(|it| b"-/$'\"`".contains(it)).map_or(sql.len(), |at| at + 1),
            ),
        };
        let (text, rest) = sql.split_at(length);
        sql = rest;
        Some((piece, text))
    })
}

/// The statements of a script, without the comments before each.
pub fn split(sql: &str, engine: &str) -> Vec<String> {
    let mut statements = vec![String::new()];
    for (piece, text) in pieces(sql, engine) {
        let parts = text.split(|it| piece == Piece::Code && it == ';');
        for (index, part) in parts.enumerate() {
            statements.extend((index > 0).then(String::new));
            let last = statements.last_mut().expect("there is one");
            if !last.is_empty() || piece != Piece::Comment {
                last.push_str(if last.is_empty() { part.trim_start() } else { part });
            }
        }
    }
    statements.retain(|statement| !statement.is_empty());
    statements
}

fn verb(statement: &str) -> String {
    statement.chars().take_while(char::is_ascii_alphabetic).collect::<String>().to_uppercase()
}

/// Whether a script may do more than add, change and remove rows.
pub fn changes_structure(sql: &str) -> bool {
    split(sql, "")
        .iter()
        .any(|it| !["INSERT", "UPDATE", "DELETE", "TRUNCATE"].contains(&verb(it).as_str()))
}

/// Puts what `marker` gives for its number, from 1, in place of each `?`, and counts them.
pub fn fill_markers(
    sql: &str,
    dialect: &dyn Dialect,
    marker: impl Fn(usize) -> String,
) -> (String, usize) {
    let (mut filled, mut count) = (String::new(), 0);
    for (piece, text) in pieces(sql, dialect.name()) {
        for (index, part) in text.split(|it| piece == Piece::Code && it == '?').enumerate() {
            count += usize::from(index > 0);
            filled.extend((index > 0).then(|| marker(count)));
            filled.push_str(part);
        }
    }
    (filled, count)
}

/// How many rows some statements updated, inserted, deleted and read, in that order.
pub type Affected = [u64; 4];

impl Session {
    /// Runs one statement with these parameters.
    pub fn run_statement(
        &mut self,
        sql: &str,
        parameters: &[Value],
        affected: &mut Affected,
    ) -> Result<()> {
        match verb(sql.trim_start()).as_str() {
            "UPDATE" => affected[0] += self.db.execute(sql, parameters)?,
            "INSERT" => affected[1] += self.db.execute(sql, parameters)?,
            "DELETE" => affected[2] += self.db.execute(sql, parameters)?,
            verb if verb != "SELECT" && parameters.is_empty() => self.db.run_script(sql)?,
            _ => self.db.query(sql, parameters, &mut |_| {
                affected[3] += 1;
                Ok(())
            })?,
        }
        Ok(())
    }

    /// Runs a script, statement by statement unless it `is_single`.
    pub fn run_script(&mut self, sql: &str, is_single: bool) -> Result<Affected> {
        let (statements, mut affected) =
            (split(sql, self.db.dialect().name()), Affected::default());
        if is_single && statements.len() > 1 {
            return self.db.run_script(sql).map(|()| affected);
        }
        for (number, statement) in (1..).zip(&statements) {
            let numbered = |error: Error| {
                if statements.len() > 1 {
                    error.context(format_args!("statement {number}"))
                } else {
                    error
                }
            };
            self.run_statement(statement, &[], &mut affected).map_err(numbered)?;
        }
        Ok(affected)
    }
}

impl Context {
    /// SQL with its variables replaced, if `substitutes`. One that stays in it is reported.
    pub fn sql(&self, sql: &str, substitutes: bool) -> String {
        let sql = if substitutes { self.variables.substitute(sql) } else { sql.into() };
        if let Some(variable) = Variables::first_unknown(&sql) {
            let what = if substitutes {
                "it has no value, and went into the SQL as text"
            } else {
                "variables are turned off here, so it went into the SQL as text"
            };
            self.losses.note(variable, what);
        }
        sql
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn only_bare_semicolons_end_statements() {
        let script = "-- a; b\nDELETE FROM t; /* ; */ SELECT ';', $x$;$x$, 1-2/3;; -- end";
        assert_eq!(split(script, "postgres"), ["DELETE FROM t", "SELECT ';', $x$;$x$, 1-2/3"]);
        assert_eq!(split(r"SELECT 'a\';'; SELECT 2", "mysql"), [r"SELECT 'a\';'", "SELECT 2"]);
        assert_eq!(split(r"SELECT 'a\'; SELECT 2", "sqlite"), [r"SELECT 'a\'", "SELECT 2"]);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn the_pieces_make_the_whole(sql in "[é;'\"$/*\\\\\na-]{0,20}", engine in "mysql|postgres") {
            prop_assert_eq!(pieces(&sql, &engine).map(|piece| piece.1).collect::<String>(), sql);
        }
    }
}
