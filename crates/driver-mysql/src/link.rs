//! One session with the server, behind blocking calls.

use std::time::Duration;

use mig_core::{Error, Result, Type, Value};
use mig_sql::{EachRow, RoundTrip};
use mysql_async::prelude::Queryable;
use mysql_async::{Column, Conn, DriverError, Row};
use tokio::runtime::Runtime;

use crate::address::Address;
use crate::error::convert;
use crate::value::{bind, read, result_type};

const CONNECT_LIMIT: Duration = Duration::from_secs(30);

/// When no more rows are wanted, this many are read before the query is killed instead.
const ROWS_WORTH_DRAINING: usize = 2000;

/// A small result.
pub(crate) type Rows = Vec<Vec<Value>>;

pub(crate) struct Link {
    pub address: Address,
    pub round_trip: RoundTrip,
    /// Taken only to say goodbye.
    conn: Option<Conn>,
    runtime: Runtime,
}

impl Link {
    pub(crate) fn open(address: &Address) -> Result<Self> {
        let runtime = mig_sql::runtime()?;
        let connect =
            async { tokio::time::timeout(CONNECT_LIMIT, Conn::new(address.options.clone())).await };
        match runtime.block_on(connect).map_err(|_| Error::fatal("the server does not answer"))? {
            Ok(conn) => {
                let (address, round_trip) = (address.clone(), RoundTrip::default());
                Ok(Self { address, round_trip, conn: Some(conn), runtime })
            }
            Err(mysql_async::Error::Driver(DriverError::NoClientSslFlagFromServer)) => {
                if !address.tls_is_optional {
                    return Err(Error::fatal(
                        "the server does not offer TLS, which the URL asks for",
                    ));
                }
                Self::open(&address.without_tls())
            }
            Err(error) => Err(convert(error)),
        }
    }

    /// What the server said of the last statement.
    pub(crate) fn status(&self) -> &Conn {
        self.conn.as_ref().expect("it is there until dropped")
    }

    /// Runs `work` to its end.
    pub(crate) fn call<T>(&mut self, work: impl AsyncFnOnce(&mut Conn) -> T) -> T {
        self.runtime.block_on(work(self.conn.as_mut().expect("it is there until dropped")))
    }

    /// Runs any number of statements that have no parameters, in one round trip.
    pub(crate) fn run(&mut self, sql: &str) -> Result<()> {
        let mut round_trip = self.round_trip;
        let ran = round_trip.time(|| self.call(async |conn| conn.query_drop(sql).await));
        self.round_trip = round_trip;
        ran.map_err(convert)
    }

    /// Runs queries with small results in one round trip. Every value comes as text, or null.
    pub(crate) fn ask_all(&mut self, queries: &[String]) -> Result<Vec<Rows>> {
        let as_text = |cell| {
            let mut value = Value::Null;
            read(cell, &Type::Text(None), &mut value);
            value
        };
        let values = |row: Row| row.unwrap().into_iter().map(as_text).collect();
        let answers = self.call(async |conn| {
            let (mut result, mut answers) =
                (conn.query_iter(queries.join(";\n")).await?, Vec::new());
            for _ in queries {
                answers.push(result.map(values).await?);
            }
            result.drop_result().await.map(|()| answers)
        });
        answers.map_err(convert)
    }

    /// Streams a result.
    pub(crate) fn query(
        &mut self,
        sql: &str,
        parameters: &[Value],
        each: EachRow<'_>,
    ) -> Result<()> {
        let mut is_unfinished = false;
        let outcome = self.call(async |conn| {
            let parameters: Vec<_> = parameters.iter().map(bind).collect();
            let mut result = conn.exec_iter(sql, parameters).await.map_err(convert)?;
            let types: Vec<_> = result.columns_ref().iter().map(result_type).collect();
            let mut values = vec![Value::Null; types.len()];
            while let Some(row) = result.next().await.map_err(convert)? {
                for ((value, cell), ty) in values.iter_mut().zip(row.unwrap_raw()).zip(&types) {
                    read(cell.unwrap_or(mysql_async::Value::NULL), ty, value);
                }
                if let Err(error) = each(&mut values) {
                    let mut drained = 0;
                    while drained < ROWS_WORTH_DRAINING
                        && matches!(result.next().await, Ok(Some(_)))
                    {
                        drained += 1;
                    }
                    is_unfinished = drained == ROWS_WORTH_DRAINING;
                    return Err(error);
                }
            }
            result.drop_result().await.map_err(convert)
        });
        if is_unfinished {
            self.cancel();
        }
        outcome
    }

    /// Ends the running query, which would otherwise be read to its end before the next one.
    fn cancel(&mut self) {
        let kill = format!("KILL QUERY {}", self.status().id());
        // If this fails the rest is read, which is only slower. Else the ping meets the kill.
        let _ = Self::open(&self.address).and_then(|mut other| other.run(&kill));
        let _ = self.call(async |conn| conn.ping().await);
    }

    /// The one value of a query's one row.
    pub(crate) fn value(&mut self, sql: &str, parameters: &[Value]) -> Result<Value> {
        let mut value = Value::Null;
        self.query(sql, parameters, &mut |row| {
            value = row[0].take();
            Ok(())
        })?;
        Ok(value)
    }

    /// The columns that a query would give.
    pub(crate) fn columns(&mut self, sql: &str) -> Result<Vec<Column>> {
        let statement = self.call(async |conn| conn.prep(sql).await).map_err(convert)?;
        Ok(statement.columns().to_vec())
    }
}

/// The server logs a connection that just closes as aborted.
impl Drop for Link {
    fn drop(&mut self) {
        if let Some(conn) = self.conn.take().filter(|_| !std::thread::panicking()) {
            let _ = self.runtime.block_on(conn.disconnect());
        }
    }
}
