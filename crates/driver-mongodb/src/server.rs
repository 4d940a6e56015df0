//! Blocking calls on the async client.

use std::sync::LazyLock;
use std::time::Duration;

use mig_core::{Error, Result, redact};
use mongodb::bson::{Document, RawDocumentBuf, doc};
use mongodb::error::ErrorKind;
use mongodb::options::{Acknowledgment, ClientOptions, ConnectionString};
use mongodb::{Client, Database};
use tokio::runtime::{Builder, Runtime};

const SELECTION_LIMIT: Duration = Duration::from_secs(10);

/// It has a thread of its own, as the client's monitors, a lease and a read-ahead go on between calls.
pub(crate) static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| {
    Builder::new_multi_thread().worker_threads(1).enable_all().build().expect("a thread can start")
});

/// Runs one operation of the client.
pub(crate) fn call<T>(work: impl IntoFuture<Output = mongodb::error::Result<T>>) -> Result<T> {
    RUNTIME.block_on(async { work.await }).map_err(convert)
}

#[cold]
pub(crate) fn convert(error: mongodb::error::Error) -> Error {
    Error::fatal(match *error.kind {
        ErrorKind::Command(error) => error.message,
        other => other.to_string(),
    })
}

/// For BSON that is not well formed.
#[cold]
pub(crate) fn malformed(error: mongodb::bson::error::Error) -> Error {
    Error::row(error.to_string())
}

pub(crate) fn parse(url: &str) -> Result<ConnectionString> {
    let invalid =
        |why: &str| Error::config(format!("`{}` is not a valid location: {why}", redact(url)));
    if url.starts_with("mongodb+srv:") {
        return Err(invalid("SRV records are not looked up").with_hint(
            "list the hosts: mongodb://HOST1,HOST2/DATABASE?tls=true&authSource=admin",
        ));
    }
    // The parser would take the start of such a password for a host, and quote it.
    let login = url.split_once("://").and_then(|(_, rest)| rest.rsplit_once('@'));
    if login.is_some_and(|(login, _)| login.contains(['/', '?', '@'])) {
        return Err(invalid("write / ? @ in a password or option as %2F %3F %40"));
    }
    let parsed =
        ConnectionString::parse(url).map_err(|error| invalid(&redact(&error.kind.to_string())))?;
    if parsed.default_database.is_none() {
        return Err(invalid("it names no database").with_hint("end it with /NAME"));
    }
    if parsed.write_concern.as_ref().is_some_and(|it| it.w == Some(Acknowledgment::Nodes(0))) {
        return Err(invalid("with w=0 a lost row would go unnoticed"));
    }
    Ok(parsed)
}

/// Connects, and waits for a first answer.
pub(crate) fn connect(address: ConnectionString) -> Result<Database> {
    call(async {
        let mut options = ClientOptions::parse(address).await?;
        options.server_selection_timeout.get_or_insert(SELECTION_LIMIT);
        let name = options.default_database.clone().unwrap_or_default();
        let db = Client::with_options(options)?.database(&name);
        db.run_command(doc! { "ping": 1 }).await.map(|_| db)
    })
}

/// Runs an `insert`, `update` or `delete` command with the URL's write concern. The reply lists the
/// documents that were refused.
pub(crate) async fn write(db: Database, mut command: RawDocumentBuf) -> Result<Document> {
    if let Some(concern) = db.write_concern() {
        let concern = mongodb::bson::serialize_to_raw_document_buf(concern).map_err(malformed)?;
        command.append(mongodb::bson::raw::cstr!("writeConcern"), concern);
    }
    let reply = db.run_raw_command(command).await.map_err(convert)?;
    match reply.get_document("writeConcernError") {
        Ok(error) => {
            Err(Error::fatal(error.get_str("errmsg").unwrap_or("the write concern failed")))
        }
        Err(_) => Ok(reply),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wrong_url_is_explained_without_its_password() {
        for (url, cause) in [
            ("mongodb://ann:hunter2@db", "no database"),
            ("mongodb://ann:hunter2/x@db/shop", "%2F"),
            ("mongodb://ann:hunter2%@db/shop", "unescaped"),
            ("mongodb://ann:hunter2@db/shop?w=0", "w=0"),
            ("mongodb://ann:hunter2@db/shop?colour=red", "colour"),
            ("mongodb+srv://ann:hunter2@db.example.com/shop", "SRV"),
        ] {
            let message = parse(url).unwrap_err().to_string();
            assert!(message.contains(cause) && !message.contains("hunter2"), "{message}");
        }
    }
}
