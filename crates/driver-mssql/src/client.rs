//! One logged-in session, with blocking calls and our errors.

use std::borrow::Cow;

use futures_util::io::AllowStdIo;
use futures_util::{FutureExt, TryStreamExt};
use mig_core::{Error, ErrorKind, Result, Value};
use mig_sql::{EachRow, RoundTrip};
use tiberius::error::Error as TdsError;
use tiberius::{
    AuthMethod, ColumnData, Config, EncryptionLevel, Query, QueryItem, SqlBulkCopyOption, TokenRow,
};

use crate::location::Location;
use crate::transport::Transport;
use crate::value;

/// Just under the most that a server allows with TLS.
const PACKET_SIZE: u32 = 16_000;
const MOST_REDIRECTS: usize = 3;

/// With `XACT_ABORT` on, one bad row would undo the whole transaction rather than its statement.
/// Without `ANSI_WARNINGS`, long text would be cut.
const SETTINGS: &str = "SET XACT_ABORT OFF; SET ANSI_WARNINGS ON; SET ARITHABORT ON; \
                        SET IMPLICIT_TRANSACTIONS OFF; SET NOCOUNT ON; SET TEXTSIZE 2147483647";

type Tds = tiberius::Client<AllowStdIo<Transport>>;

pub(crate) struct Client {
    /// After a break in mid-message the session cannot be used again, and the server rolls back.
    tds: Result<Tds>,
    transaction: Transaction,
    pub round_trip: RoundTrip,
}

#[derive(PartialEq)]
enum Transaction {
    None,
    Open,
    /// An error made the server end it. Any further statement would commit by itself.
    Ended,
}

impl Client {
    /// Logs in, at another address if the server says so, as Azure and availability groups do.
    pub(crate) fn connect(location: &Location) -> Result<Self> {
        let mut location = Cow::Borrowed(location);
        for _ in 0..=MOST_REDIRECTS {
            let config = config(&location)?;
            let (transport, socket) = Transport::open(&location)?;
            match finish(Tds::connect(config, AllowStdIo::new(transport))) {
                Ok(tds) => {
                    socket.set_read_timeout(location.reply_timeout)?;
                    socket.set_write_timeout(location.reply_timeout)?;
                    let (transaction, round_trip) = (Transaction::None, RoundTrip::default());
                    let mut client = Self { tds: Ok(tds), transaction, round_trip };
                    return client.batch(SETTINGS).map(|()| client);
                }
                Err(TdsError::Routing { host, port }) => {
                    let (host, instance) = host.split_once('\\').unwrap_or((&host, ""));
                    let next = location.to_mut();
                    next.instance = (!instance.is_empty()).then(|| instance.into());
                    (next.host, next.port) = (host.into(), Some(port));
                }
                Err(error) => return Err(convert(error)),
            }
        }
        Err(Error::fatal("the server keeps redirecting the login"))
    }

    /// Runs statements that give no rows.
    pub(crate) fn batch(&mut self, sql: &str) -> Result<()> {
        self.run(sql, Vec::new(), &mut |_| Ok(()))
    }

    /// The first value of the last row. Earlier rows may come from triggers.
    pub(crate) fn last_value(&mut self, sql: &str, bound: Vec<ColumnData<'_>>) -> Result<Value> {
        let mut last = Value::Null;
        self.run(sql, bound, &mut |row| {
            last = row.first_mut().map(Value::take).unwrap_or_default();
            Ok(())
        })?;
        Ok(last)
    }

    /// Runs a statement and counts its rows. The count in the reply would include its triggers'.
    pub(crate) fn count(&mut self, sql: &str, bound: Vec<ColumnData<'_>>) -> Result<u64> {
        let count = self.last_value(&format!("{sql}\n; SELECT ROWCOUNT_BIG()"), bound)?;
        Ok(count.as_int().unwrap_or(0) as u64)
    }

    /// Runs statements and streams their rows, to the end, where any error is reported.
    ///
    /// With parameters they run inside `sp_executesql`, whose transactions, settings and temporary
    /// tables end with it.
    pub(crate) fn run(
        &mut self,
        sql: &str,
        bound: Vec<ColumnData<'_>>,
        each: EachRow<'_>,
    ) -> Result<()> {
        self.call(async |tds| {
            let mut items = if bound.is_empty() {
                tds.simple_query(sql).await?
            } else {
                let mut query = Query::new(sql);
                bound.into_iter().for_each(|parameter| query.bind(parameter));
                query.query(tds).await?
            };
            let mut values = Vec::new();
            while let Some(item) = items.try_next().await? {
                if let QueryItem::Row(row) = item
                    && let Err(error) =
                        value::read_row(&row, &mut values).and_then(|()| each(&mut values))
                {
                    return Ok(Err(error));
                }
            }
            Ok(Ok(()))
        })?
    }

    /// Bulk loads every column of a table.
    pub(crate) fn load<'a>(
        &mut self,
        table: &str,
        rows: impl Iterator<Item = TokenRow<'a>>,
    ) -> Result<()> {
        self.call(async |tds| {
            let options = SqlBulkCopyOption::KeepNulls | SqlBulkCopyOption::TableLock;
            let mut load = tds.bulk_insert_with_options(table, &["*"], options, &[]).await?;
            for row in rows {
                load.send(row).await?;
            }
            load.finalize().await.map(drop)
        })
    }

    pub(crate) fn begin(&mut self, isolation: &str) -> Result<()> {
        let sql = format!("SET TRANSACTION ISOLATION LEVEL {isolation}; BEGIN TRANSACTION");
        self.batch(&sql).map(|()| self.transaction = Transaction::Open)
    }

    pub(crate) fn commit(&mut self) -> Result<()> {
        self.batch("COMMIT TRANSACTION").map(|()| self.transaction = Transaction::None)
    }

    pub(crate) fn rollback(&mut self) -> Result<()> {
        self.transaction = Transaction::None;
        if self.tds.is_err() {
            Ok(())
        } else {
            self.batch("IF @@TRANCOUNT > 0 ROLLBACK TRANSACTION")
        }
    }

    /// Runs `work` with a session setting on, which a rollback would not turn off again.
    pub(crate) fn with_setting<T>(
        &mut self,
        setting: &str,
        work: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        self.batch(&format!("SET {setting} ON"))?;
        let result = work(self);
        let transaction = std::mem::replace(&mut self.transaction, Transaction::None);
        let restored = self.batch(&format!("SET {setting} OFF"));
        self.transaction = transaction;
        result.and_then(|done| restored.map(|()| done))
    }

    /// Ends the session. Every later call fails with `cause`.
    pub(crate) fn close(&mut self, cause: &Error) {
        self.tds = Err(cause.clone());
    }

    fn call<T>(&mut self, work: impl AsyncFnOnce(&mut Tds) -> tiberius::Result<T>) -> Result<T> {
        if self.transaction == Transaction::Ended {
            return Err(Error::fatal("the server has rolled the transaction back"));
        }
        let tds = self.tds.as_mut().map_err(|error| error.clone())?;
        self.round_trip.time(|| finish(work(tds))).map_err(|failure| match failure {
            TdsError::Server(_) => self.after_refusal(convert(failure)),
            _ => {
                let error = convert(failure);
                self.close(&error);
                error
            }
        })
    }

    /// Finds out whether the transaction outlived an error, which depends on more than its number.
    fn after_refusal(&mut self, error: Error) -> Error {
        if self.transaction != Transaction::Open {
            return error;
        }
        self.transaction = Transaction::None;
        if self.last_value("SELECT XACT_STATE()", Vec::new()).is_ok_and(|state| state == 1.into()) {
            self.transaction = Transaction::Open;
            return error;
        }
        self.transaction = Transaction::Ended;
        match error.kind() {
            ErrorKind::Row => {
                error.with_kind(ErrorKind::Fatal).context("a row undid the transaction")
            }
            _ => error,
        }
    }
}

/// The stream blocks and tiberius has no timer set, so its futures need no runtime.
fn finish<T>(call: impl Future<Output = T>) -> T {
    call.now_or_never().expect("a blocking stream is always ready")
}

fn config(location: &Location) -> Result<Config> {
    let mut config = Config::new();
    config.host(&location.host);
    location.port.inspect(|port| config.port(*port));
    location.database.as_ref().inspect(|database| config.database(database));
    config.application_name(location.application.as_deref().unwrap_or("mig"));
    config.authentication(authentication(location)?);
    config.readonly(location.read_only);
    config.packet_size(PACKET_SIZE);
    config.encryption(EncryptionLevel::NotSupported);
    config.handshake_timeout(None);
    config.command_timeout(None);
    Ok(config)
}

fn authentication(location: &Location) -> Result<AuthMethod> {
    let Location { user, password, .. } = location;
    match (&location.domain, location.integrated) {
        (None, false) if user.is_empty() => Err(Error::config("the location names no user")),
        (None, false) => Ok(AuthMethod::sql_server(user, password)),
        #[cfg(windows)]
        (Some(domain), _) => Ok(AuthMethod::windows(format!("{domain}\\{user}"), password)),
        #[cfg(windows)]
        (None, true) => Ok(AuthMethod::Integrated),
        #[cfg(not(windows))]
        _ => Err(Error::config("a Windows login works only on Windows")
            .with_hint("give the user and password of a SQL Server login")),
    }
}

#[cold]
fn convert(error: TdsError) -> Error {
    match error {
        TdsError::Server(refusal) => {
            let message = format!("{} (error {})", refusal.message(), refusal.code());
            Error::new(kind(refusal.code()), message)
        }
        TdsError::Io { message, .. } => {
            Error::fatal(message.rsplit("I/O: ").next().unwrap_or_default())
        }
        other => Error::fatal(other.to_string()),
    }
}

fn kind(number: u32) -> ErrorKind {
    match number {
        // Null, a constraint, a view's check, a duplicate key.
        515 | 547 | 550 | 2601 | 2627
        // A value, key or row that is too long.
        | 511 | 1946 | 2628 | 8152
        // An overflow, or a division by zero in a computed column.
        | 220 | 232 | 8115 | 8134
        // An error that a trigger raises.
        | 50_000..100_000 => ErrorKind::Row,
        // A deadlock, a lock time-out, a conflict between snapshots.
        1205 | 1222 | 3960 => ErrorKind::Transient,
        _ => ErrorKind::Fatal,
    }
}
