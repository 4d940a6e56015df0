//! One client's statements, transaction and locks.

use std::collections::HashMap;
use std::time::Duration;

use rusqlite::types::Value;
use rusqlite::{Connection, Statement, params_from_iter};

use crate::reply::Reply;
use crate::request::Request;
use crate::translate::{
    name, parts, pattern, quoted, reveal, statements, table_id, to_sqlite, unknown,
};
use crate::types::Ty;
use crate::{Outcome, Refusal, Server, ddl, functions, refuse};

/// SQLite has one writer at a time, so others wait for as long as a test may take.
const WRITER_WAIT: Duration = Duration::from_secs(300);

/// A failed conversion ends the transaction, and not just its statement.
const FAILED_CONVERSION: u32 = 245;

const WITHOUT_EFFECT: &str = r"SET (?:XACT_ABORT|IMPLICIT_TRANSACTIONS) OFF|SET (?:ANSI_WARNINGS|ARITHABORT|NOCOUNT) ON|SET TEXTSIZE \d+|DECLARE @result int|UPDATE STATISTICS \S+";

type Columns = Vec<(String, Ty)>;

pub(crate) struct Session<'a> {
    server: &'a Server,
    database: String,
    db: Connection,
    variables: HashMap<String, Value>,
    is_snapshot: bool,
    /// The one table whose identity may be given.
    identity_insert: Option<String>,
    bulk_target: Option<String>,
    row_count: usize,
    locks: Vec<(String, String)>,
}

impl<'a> Session<'a> {
    pub(crate) fn open(server: &'a Server, database: &str) -> Outcome<Self> {
        let file = ddl::file(server, database);
        if !file.exists() {
            return refuse(
                4060,
                format!("Cannot open database \"{database}\" requested by the login."),
            );
        }
        let db = Connection::open(file)?;
        functions::register(&db)?;
        db.busy_timeout(WRITER_WAIT)?;
        db.execute_batch("PRAGMA synchronous = OFF")?;
        Ok(Self {
            server,
            database: database.into(),
            db,
            variables: HashMap::new(),
            is_snapshot: false,
            identity_insert: None,
            bulk_target: None,
            row_count: 0,
            locks: Vec::new(),
        })
    }

    pub(crate) fn answer(&mut self, request: Request, reply: &mut Reply) -> Outcome {
        let outcome = match request {
            Request::Batch(sql) => self.run_all(&sql, reply),
            Request::Call(sql, parameters) => self.call(&sql, parameters, reply),
            Request::Rows(rows) => self.load(rows),
        };
        self.variables.clear();
        if matches!(outcome, Err(Refusal(FAILED_CONVERSION, _))) && !self.db.is_autocommit() {
            self.db.execute_batch("ROLLBACK")?;
        }
        outcome
    }

    fn run_all(&mut self, batch: &str, reply: &mut Reply) -> Outcome {
        statements(batch)?.iter().try_for_each(|sql| self.run(sql, reply))
    }

    /// Settings and temporary tables end with the call, and no transaction may cross its edge.
    fn call(&mut self, sql: &str, parameters: Vec<(String, Value)>, reply: &mut Reply) -> Outcome {
        let (was_idle, identity_insert) = (self.db.is_autocommit(), self.identity_insert.clone());
        self.variables.extend(parameters);
        let outcome = self.run_all(sql, reply);
        self.identity_insert = identity_insert;
        for made in pattern(r"CREATE TABLE (#\w+)").captures_iter(sql) {
            self.db.execute_batch(&format!("DROP TABLE IF EXISTS `{}`", &made[1]))?;
        }
        if was_idle != self.db.is_autocommit() {
            return refuse(
                266,
                "Transaction count after EXECUTE indicates a mismatching number of BEGIN and COMMIT statements.",
            );
        }
        outcome
    }

    fn load(&mut self, rows: Vec<Vec<Value>>) -> Outcome {
        let Some(table) = self.bulk_target.take() else {
            return unknown("rows without INSERT BULK");
        };
        let markers = vec!["?"; rows.first().map_or(0, Vec::len)].join(", ");
        for row in rows {
            let sql = format!("INSERT INTO {table} VALUES ({markers})");
            self.db.prepare_cached(&sql)?.execute(params_from_iter(row))?;
        }
        Ok(())
    }

    fn run(&mut self, sql: &str, reply: &mut Reply) -> Outcome {
        match sql.split(' ').next().unwrap_or_default().to_uppercase().as_str() {
            _ if parts::<0>(sql, WITHOUT_EFFECT).is_some() => Ok(()),
            "SELECT" => self.select(sql, reply),
            "INSERT" if let Some([table]) = parts(sql, r"INSERT BULK (`%23\w+`) .*") => {
                self.bulk_target = Some(reveal(table));
                Ok(())
            }
            verb @ ("INSERT" | "UPDATE" | "DELETE") => self.change(sql, verb == "DELETE"),
            "TRUNCATE" if let Some([table]) = parts(sql, r"TRUNCATE TABLE (\S+)") => {
                self.change(&format!("DELETE FROM {table}"), true)
            }
            "CREATE" if let Some([database]) = parts(sql, r"CREATE DATABASE (\S+)") => {
                ddl::create_database(self.server, &name(database))
            }
            "DROP" if let Some([database]) = parts(sql, r"DROP DATABASE (?:IF EXISTS )?(\S+)") => {
                let _ = std::fs::remove_file(ddl::file(self.server, &name(database)));
                Ok(())
            }
            "CREATE" | "ALTER" | "DROP" => self.atomically(|db| ddl::run(db, sql)),
            "EXEC" => self.procedure(sql, reply),
            "IF" if let Some([table, create]) = parts(
                sql,
                r"IF OBJECT_ID \( 'tempdb%2E%2E(\S+)' \) IS NULL (.*) ELSE TRUNCATE TABLE \S+",
            ) =>
            {
                let emptied = self.db.execute_batch(&reveal(&format!("DELETE FROM `{table}`")));
                emptied.or_else(|_| ddl::run(&self.db, create))
            }
            _ => self.control(sql),
        }
    }

    fn control(&mut self, sql: &str) -> Outcome {
        if let Some([table, switch]) = parts(sql, r"SET IDENTITY_INSERT (\S+) (ON|OFF)") {
            let is_on = switch.eq_ignore_ascii_case("ON");
            if is_on && self.identity_insert.is_some() {
                return refuse(8107, "IDENTITY_INSERT is already ON for a table.");
            }
            self.identity_insert = is_on.then(|| name(table).to_lowercase());
            return Ok(());
        }
        if let Some([level]) =
            parts(sql, "SET TRANSACTION ISOLATION LEVEL (READ COMMITTED|SNAPSHOT)")
        {
            self.is_snapshot = level == "SNAPSHOT";
            return Ok(());
        }
        let is_open = !self.db.is_autocommit();
        Ok(self.db.execute_batch(match sql {
            "BEGIN TRANSACTION" if self.is_snapshot => "BEGIN",
            "BEGIN TRANSACTION" => "BEGIN IMMEDIATE",
            "COMMIT TRANSACTION" => "COMMIT",
            "IF @@TRANCOUNT > 0 ROLLBACK TRANSACTION" => {
                if is_open {
                    "ROLLBACK"
                } else {
                    ""
                }
            }
            "SAVE TRANSACTION mig" if is_open => "SAVEPOINT mig",
            "ROLLBACK TRANSACTION mig" => "ROLLBACK TO mig; RELEASE mig",
            _ => return unknown(sql),
        })?)
    }

    fn procedure(&mut self, sql: &str, reply: &mut Reply) -> Outcome {
        let text = |name| match self.variables.get(name) {
            Some(Value::Text(text)) => text.clone(),
            _ => String::new(),
        };
        let (first, second) = (text("@P1"), text("@P2"));
        let is = |source| parts::<0>(sql, source).is_some();
        let lock = (self.database.clone(), first.clone());
        let locks = || self.server.locks.lock();
        if is("EXEC sp_rename @P1 , @P2 , 'OBJECT'") {
            self.atomically(|db| ddl::rename(db, &table_id(&first)?, &second))
        } else if is("EXEC sp_describe_first_result_set @P1") {
            self.describe(&first, reply)
        } else if is(
            "EXEC @result = sp_getapplock @Resource = @P1 , .*'Session' , @LockTimeout = 0",
        ) {
            let is_free = locks().insert(lock.clone());
            self.locks.extend(is_free.then_some(lock));
            self.variables.insert("@result".into(), Value::Integer(if is_free { 0 } else { -1 }));
            Ok(())
        } else if is("EXEC sp_releaseapplock @Resource = @P1 , @LockOwner = 'Session'") {
            for held in self.locks.extract_if(.., |held| *held == lock) {
                locks().remove(&held);
            }
            Ok(())
        } else {
            unknown(sql)
        }
    }

    fn atomically<T>(&self, work: impl FnOnce(&Connection) -> Outcome<T>) -> Outcome<T> {
        let [begin, keep, undo] = match self.db.is_autocommit() {
            true => ["BEGIN IMMEDIATE", "COMMIT", "ROLLBACK"],
            false => ["SAVEPOINT one", "RELEASE one", "ROLLBACK TO one; RELEASE one"],
        };
        self.db.execute_batch(begin)?;
        let outcome = work(&self.db);
        self.db.execute_batch(if outcome.is_ok() { keep } else { undo })?;
        outcome
    }

    fn change(&mut self, sql: &str, is_delete: bool) -> Outcome {
        let insert = parts(sql, r"INSERT INTO (\S+) \( ([^()]*) \) .*");
        let written = insert.map(|[table, _]| name(table));
        if let Some([table, columns]) = insert {
            let identity = "`sys::columns` WHERE is_identity AND object_id = ? AND name = ?";
            let mut is_given = false;
            for column in columns.split(" , ") {
                is_given |= ddl::exists(&self.db, identity, [table, column].map(name))?;
            }
            if is_given != (self.identity_insert == Some(name(table).to_lowercase())) {
                return refuse(544, "An identity must be given just when IDENTITY_INSERT is ON.");
            }
        }
        self.row_count = self.atomically(|db| {
            let count = self.prepare(sql)?.raw_execute()?;
            ddl::check_foreign_keys(db, written.as_deref(), is_delete).map(|()| count)
        })?;
        Ok(())
    }

    fn prepare(&self, sql: &str) -> Outcome<Statement<'_>> {
        let mut statement = self.db.prepare(&to_sqlite(sql)?)?;
        for index in 1..=statement.parameter_count() {
            let name = statement.parameter_name(index).unwrap_or_default();
            let Some(value) = self.variables.get(name) else {
                return refuse(137, format!("Must declare the scalar variable \"{name}\"."));
            };
            statement.raw_bind_parameter(index, value)?;
        }
        Ok(statement)
    }

    fn select(&self, sql: &str, reply: &mut Reply) -> Outcome {
        let known = match sql {
            "SELECT ROWCOUNT_BIG ( )" => Some(self.row_count as i64),
            "SELECT XACT_STATE ( )" => Some((!self.db.is_autocommit()).into()),
            "SELECT DATEDIFF ( minute , '20200101' , GETUTCDATE ( ) )" => {
                Some((jiff::Timestamp::now().as_second() - 1_577_836_800) / 60)
            }
            _ => None,
        };
        let (columns, rows) =
            self.rows(&known.map_or(sql.into(), |number| format!("SELECT {number}")))?;
        reply.rows(&columns, rows)
    }

    fn describe(&self, query: &str, reply: &mut Reply) -> Outcome {
        let row = |(column, ty): &(String, Ty)| {
            let [column, name] =
                [column, &ty.name].map(|text| quoted(&text.replace('\'', "''")).replace('`', "'"));
            format!(
                "( 0 , 0 , {column} , 1 , 0 , {name} , {} , {} , {} , NULL )",
                ty.bytes(),
                ty.precision(),
                ty.scale()
            )
        };
        let rows: Vec<_> = self.rows(&statements(query)?.concat())?.0.iter().map(row).collect();
        self.select(&format!("VALUES {}", rows.join(" , ")), reply)
    }

    fn rows(&self, sql: &str) -> Outcome<(Columns, Vec<Vec<Value>>)> {
        let mut statement = self.prepare(sql)?;
        let width = statement.column_count();
        let cells = |row: &rusqlite::Row<'_>| (0..width).map(|index| row.get(index)).collect();
        let rows: Vec<Vec<Value>> =
            statement.raw_query().mapped(cells).collect::<Result<_, _>>()?;
        let typed = |(index, column): (usize, rusqlite::Column<'_>)| {
            let declared = column.decl_type().and_then(|it| Some(it.split_once(' ')?.1));
            let cast = parts(column.name(), r"(?s)convert \(.* '([^']*)' \)").map(|[ty]| ty);
            let found = match rows.iter().map(|row| &row[index]).find(|it| **it != Value::Null) {
                Some(Value::Text(_)) => "nvarchar(max)",
                Some(Value::Blob(_)) => "varbinary(max)",
                Some(Value::Real(_)) => "float",
                _ => "bigint",
            };
            Ok((column.name().into(), Ty::parse(declared.or(cast).unwrap_or(found))?))
        };
        let columns = statement.columns().enumerate().map(typed).collect::<Outcome<_>>()?;
        Ok((columns, rows))
    }
}

impl Drop for Session<'_> {
    fn drop(&mut self) {
        self.server.locks.lock().retain(|lock| !self.locks.contains(lock));
    }
}
