//! Entries that work on a database.

use std::time::Duration;

use mig_core::Result;
use mig_kettle::db::Connection;
use mig_kettle::options::{Code, Spelled, Var};
use mig_kettle::{choices, files, options};

use super::{Entry, Turn};

choices! {
    pub enum Unit { Millisecond = "millisecond", Second = "second", Minute = "minute", Hour = "hour", }
}

options! {
    pub struct Sql {
        /// Connection
        connection: Connection = "connection",
        /// SQL
        sql: Code = "sql",
        /// Replace variables
        substitutes: Spelled<'T'> = "useVariableSubstitution",
        /// Send it as one statement
        is_single: Spelled<'T'> = "sendOneStatement",
        /// Take it from a file
        is_in_file: Spelled<'T'> = "sqlfromfile",
        /// File
        file: Var = "sqlfilename",
    }

    pub struct TableExists {
        /// Connection
        connection: Connection = "connection",
        /// Schema
        schema: Var = "schemaname",
        /// Table
        table: Var = "tablename",
    }

    pub struct Named {
        /// Table
        table: Var = "name",
        /// Schema
        schema: Var = "schemaname",
    }

    pub struct TruncateTables {
        /// Connection
        connection: Connection = "connection",
        /// Take table and schema from the result rows
        is_from_rows: bool = "arg_from_previous",
        /// Tables
        tables: Vec<Named> = "fields/field",
    }

    pub struct Checked {
        /// Connection
        connection: Connection = "name",
        /// Then wait
        wait: u64 = "waitfor" new "0",
        /// In
        unit: Unit = "waittime" new "millisecond",
    }

    pub struct CheckConnections {
        /// Connections
        connections: Vec<Checked> = "connections/connection",
    }
}

impl Entry for Sql {
    fn run(&self, turn: &Turn<'_>) -> Result<bool> {
        let text = if self.is_in_file.0 {
            files::read_text(&turn.path(&self.file)?)?
        } else {
            self.sql.0.clone()
        };
        let sql = turn.sql(text.trim_start_matches('\u{feff}'), self.substitutes.0);
        turn.link(&self.connection)?.session().run_script(&sql, self.is_single.0).map(|_| true)
    }
}

impl Entry for TableExists {
    fn run(&self, turn: &Turn<'_>) -> Result<bool> {
        Ok(turn.link(&self.connection)?.find_table(&self.schema, &self.table)?.is_some())
    }
}

impl Entry for TruncateTables {
    fn run(&self, turn: &Turn<'_>) -> Result<bool> {
        let link = turn.link(&self.connection)?;
        let names = if self.is_from_rows {
            turn.arguments()?
        } else {
            self.tables.iter().map(|it| [it.table.0.clone(), it.schema.0.clone()]).collect()
        };
        let tables = names
            .iter()
            .map(|[table, schema]| link.table(schema, table))
            .collect::<Result<Vec<_>>>()?;
        tables.iter().try_for_each(|table| link.truncate(&mut link.session(), table)).map(|()| true)
    }
}

impl Entry for CheckConnections {
    fn run(&self, turn: &Turn<'_>) -> Result<bool> {
        for checked in &self.connections {
            let _open = turn.link(&checked.connection)?;
            turn.run.sleep(Duration::from_millis(
                checked.wait.saturating_mul([1, 1000, 60_000, 3_600_000][checked.unit as usize]),
            ))?;
        }
        Ok(true)
    }
}
