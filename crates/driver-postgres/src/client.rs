//! sqlx behind blocking calls.

use std::time::Duration;

use futures_util::{Stream, TryStreamExt};
use mig_core::{Error, ErrorKind, Result, Value};
use mig_sql::{EachRow, RoundTrip};
use sqlx::encode::IsNull;
use sqlx::postgres::types::Oid;
use sqlx::postgres::{
    PgArgumentBuffer, PgArguments, PgConnectOptions, PgConnection, PgDatabaseError, PgRow,
    PgStatement, PgTypeInfo,
};
use sqlx::query::Query;
use sqlx::{
    AssertSqlSafe, ConnectOptions, Either, Executor, Postgres, Row, SqlSafeStr, Statement, ValueRef,
};
use tokio::runtime::Runtime;

use crate::wire::{Wire, decode, encode};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(30);

/// How much is taken off the socket before the caller gets it.
const GULP_BYTES: usize = 64 << 10;

pub(crate) struct Client {
    /// Before the runtime, so that it is dropped first.
    pub db: PgConnection,
    pub runtime: Runtime,
    pub round_trip: RoundTrip,
    /// Whether the server plans a prepared statement afresh each time that it runs.
    replans: bool,
}

pub(crate) fn parse(url: &str) -> Result<PgConnectOptions> {
    let options: PgConnectOptions = url.parse().map_err(|error: sqlx::Error| {
        Error::config(mig_core::redact(&error.to_string()))
            .with_hint("write postgres://USER:PASSWORD@HOST:PORT/DATABASE, with %-escapes")
    })?;
    let name = options.get_application_name().unwrap_or("mig").to_owned();
    Ok(options.application_name(&name).disable_statement_logging())
}

impl Client {
    /// Connects, and applies those of the settings that this server's version has.
    pub(crate) fn connect(options: &PgConnectOptions, settings: &[(&str, &str)]) -> Result<Self> {
        let runtime = mig_sql::runtime()?;
        let connecting = async { tokio::time::timeout(CONNECT_TIMEOUT, options.connect()).await };
        let db =
            runtime.block_on(connecting).map_err(|_| Error::fatal("the server does not answer"))?;
        let (db, round_trip) = (db.map_err(convert)?, RoundTrip::default());
        let mut client = Self { db, runtime, round_trip, replans: false };
        client.apply(settings)?;
        // Far away, planning costs less than the round trip that an unprepared statement adds.
        if client.round_trip.if_distant().is_some() {
            client.replans = client.apply(&[("plan_cache_mode", "force_custom_plan")])? > 0;
        }
        // A first answer can be slow for other reasons.
        if client.replans && client.round_trip.if_distant().is_none() {
            client.replans = client.run("RESET plan_cache_mode").map(|_| false)?;
        }
        Ok(client)
    }

    /// Returns how many of the settings the server has.
    fn apply(&mut self, settings: &[(&str, &str)]) -> Result<u64> {
        let pairs: Vec<_> =
            settings.iter().map(|(name, value)| format!("('{name}', '{value}')")).collect();
        self.run(&format!(
            "SELECT set_config(name, value, false) FROM (VALUES {}) wanted (name, value)
             WHERE current_setting(name, true) IS NOT NULL",
            pairs.join(", ")
        ))
    }

    /// Runs statements without parameters, in one round trip.
    pub(crate) fn run(&mut self, sql: &str) -> Result<u64> {
        let running = sqlx::raw_sql(AssertSqlSafe(sql)).execute(&mut self.db);
        let done = self.round_trip.time(|| self.runtime.block_on(running));
        Ok(done.map_err(convert)?.rows_affected())
    }

    pub(crate) fn prepare(&mut self, sql: &str) -> Result<PgStatement> {
        self.runtime.block_on(self.db.prepare(AssertSqlSafe(sql).into_sql_str())).map_err(convert)
    }

    /// Runs a statement whose parameters take the types that the server infers for them.
    /// Returns the number of rows that it matched.
    pub(crate) fn call(
        &mut self,
        sql: &str,
        parameters: &[Value],
        each: EachRow<'_>,
    ) -> Result<u64> {
        let mut query = sqlx::query(AssertSqlSafe(sql)).persistent(!parameters.is_empty());
        if !parameters.is_empty() {
            let statement = self.prepare(sql)?;
            let types = statement.parameters().and_then(Either::left).unwrap_or_default();
            for (value, ty) in parameters.iter().zip(types) {
                query = query.bind(Parameter::new(value, oid(ty))?);
            }
        }
        self.stream(query, each)
    }

    /// Runs a statement whose parameters are lists of text. It is planned afresh each time, since
    /// the best plan changes as a table grows.
    pub(crate) fn call_with_lists(
        &mut self,
        sql: &str,
        lists: Vec<Value>,
        each: EachRow<'_>,
    ) -> Result<u64> {
        let mut query = sqlx::query(AssertSqlSafe(sql)).persistent(self.replans);
        for list in lists {
            query = query.bind(Parameter::fitted(&list, crate::wire::TEXT_ARRAY)?);
        }
        self.stream(query, each)
    }

    fn stream(
        &mut self,
        query: Query<'_, Postgres, PgArguments>,
        each: EachRow<'_>,
    ) -> Result<u64> {
        let (mut matched, mut values) = (0, Vec::new());
        let size = |item: &Either<_, PgRow>| item.as_ref().right().map_or(0, row_bytes);
        drain(&self.runtime, self.db.fetch_many(query), size, |item| match item {
            Either::Left(done) => {
                matched += done.rows_affected();
                Ok(())
            }
            Either::Right(row) => {
                values.clear();
                values.resize(row.len(), Value::Null);
                for (index, value) in values.iter_mut().enumerate() {
                    let raw = row.try_get_raw(index).map_err(convert)?;
                    let wire = Wire::of_oid(oid(&raw.type_info()));
                    raw.as_bytes().map_or(Ok(()), |bytes| decode(wire, bytes, value))?;
                }
                each(&mut values)
            }
        })?;
        Ok(matched)
    }
}

fn row_bytes(row: &PgRow) -> usize {
    let bytes = |index| row.try_get_raw(index).ok()?.as_bytes().ok().map(<[u8]>::len);
    size_of::<PgRow>() + (0..row.len()).filter_map(bytes).sum::<usize>()
}

/// Hands a stream's items to `each` outside the runtime, so that `each` may use another.
pub(crate) fn drain<T>(
    runtime: &Runtime,
    mut stream: impl Stream<Item = sqlx::Result<T>> + Unpin,
    size: impl Fn(&T) -> usize,
    mut each: impl FnMut(&T) -> Result<()>,
) -> Result<()> {
    let mut items = Vec::new();
    loop {
        let has_more = runtime.block_on(async {
            let mut bytes = 0;
            while bytes < GULP_BYTES {
                let Some(item) = stream.try_next().await? else { return Ok(false) };
                bytes += size(&item);
                items.push(item);
            }
            Ok(true)
        });
        items.iter().try_for_each(&mut each)?;
        // Dropping one is atomic. Between two rows, that would wait for the first to reach memory.
        items.clear();
        if !has_more.map_err(convert)? {
            return Ok(());
        }
    }
}

pub(crate) fn oid(ty: &PgTypeInfo) -> u32 {
    ty.oid().map_or(0, |oid| oid.0)
}

/// A value in binary form, with its type.
struct Parameter(Option<Vec<u8>>, u32);

impl Parameter {
    fn new(value: &Value, oid: u32) -> Result<Self> {
        let mut value = value.clone();
        Wire::of_oid(oid).widest_type().fit(&mut value)?;
        Self::fitted(&value, oid)
    }

    fn fitted(value: &Value, oid: u32) -> Result<Self> {
        let mut bytes = Vec::new();
        encode(Wire::of_oid(oid), value, &mut bytes)?;
        // sqlx writes the length itself.
        Ok(Self((!value.is_null()).then(|| bytes.split_off(4)), oid))
    }
}

impl sqlx::Type<Postgres> for Parameter {
    fn type_info() -> PgTypeInfo {
        PgTypeInfo::with_oid(Oid(0))
    }
}

impl sqlx::Encode<'_, Postgres> for Parameter {
    fn encode_by_ref(
        &self,
        out: &mut PgArgumentBuffer,
    ) -> Result<IsNull, sqlx::error::BoxDynError> {
        out.extend_from_slice(self.0.as_deref().unwrap_or_default());
        Ok(if self.0.is_some() { IsNull::No } else { IsNull::Yes })
    }

    fn produces(&self) -> Option<PgTypeInfo> {
        Some(PgTypeInfo::with_oid(Oid(self.1)))
    }
}

#[cold]
pub(crate) fn convert(error: sqlx::Error) -> Error {
    let server = error.as_database_error().and_then(|it| it.try_downcast_ref::<PgDatabaseError>());
    let Some(error) = server else { return Error::fatal(error.to_string()) };
    let kind = match error.code() {
        // A value too large for an index, a view's check option, and a trigger's own refusal.
        "54000" | "44000" | "P0001" => ErrorKind::Row,
        code if code.starts_with("22") || code.starts_with("23") => ErrorKind::Row,
        "40001" | "40P01" | "55P03" => ErrorKind::Transient,
        _ => ErrorKind::Fatal,
    };
    let detail = error.detail().map(|detail| format!(": {detail}")).unwrap_or_default();
    let converted = Error::new(kind, format!("{}{detail}", error.message()));
    // `COPY t, line 3, column c: "value"` names the column where the error itself does not.
    let in_copy = || error.r#where()?.split_once(", column ")?.1.split([':', '\n']).next();
    match error.column().or_else(in_copy) {
        Some(column) => converted.context(format_args!("`{column}`")),
        None => converted,
    }
}
