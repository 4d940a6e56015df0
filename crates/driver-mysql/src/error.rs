//! Says who has to act on an error of the server.

use mig_core::{Error, ErrorKind};
use mysql_async::ServerError;

pub(crate) const DATABASE_ACCESS_DENIED: u16 = 1044;

const LOCK_WAIT_TIMEOUT: u16 = 1205;
const DEADLOCK: u16 = 1213;
/// MariaDB's snapshot isolation found that another transaction changed the row.
const RECORD_CHANGED: u16 = 1020;

/// A value was cut, clamped or converted. Strict mode leaves some of these as mere notes.
pub(crate) const VALUE_CHANGED: [u16; 5] = [1264, 1265, 1292, 1366, 1406];

/// Faults of one row whose SQLSTATE does not say so: too large for a page (1118), not in the
/// character set (1267, 1270, 1271, 1300, 3854, 3988), no default (1364), outside a view's condition (1369), in no
/// partition (1526), refused by a trigger (1644) or a check (3819), and too deep a JSON (3157).
const ROW_FAULTS: [u16; 13] =
    [1118, 1267, 1270, 1271, 1300, 1364, 1369, 1526, 1644, 3157, 3819, 3854, 3988];

pub(crate) fn has_code(error: &mysql_async::Error, code: u16) -> bool {
    matches!(error, mysql_async::Error::Server(error) if error.code == code)
}

#[cold]
pub(crate) fn convert(error: mysql_async::Error) -> Error {
    match error {
        mysql_async::Error::Server(error) => Error::new(kind(&error), error.message),
        other => {
            // Each layer repeats the one below it, with a prefix.
            let causes =
                std::iter::successors(Some(&other as &dyn std::error::Error), |it| it.source());
            let cause = causes.last().unwrap_or(&other);
            Error::fatal(match other {
                mysql_async::Error::Io(_) => {
                    format!("the connection to the server failed: {cause}")
                }
                _ => cause.to_string(),
            })
        }
    }
}

fn kind(error: &ServerError) -> ErrorKind {
    let is_about_data = error.state.starts_with("22") || error.state.starts_with("23");
    match error.code {
        LOCK_WAIT_TIMEOUT | DEADLOCK | RECORD_CHANGED => ErrorKind::Transient,
        code if is_about_data || VALUE_CHANGED.contains(&code) || ROW_FAULTS.contains(&code) => {
            ErrorKind::Row
        }
        _ => ErrorKind::Fatal,
    }
}
