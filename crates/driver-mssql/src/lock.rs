//! Run locks, as application locks on a session of their own.
//!
//! SQL Server never ends an idle session, and ending another's takes rights that few have. So that
//! a frozen holder cannot keep a lock for ever, there is one for each minute of the server's clock:
//! a holder has this minute's and the next, and goes on taking the next for as long as it runs.

use mig_core::{Result, Value};
use mig_sql::{RunLock, Spares, keep_alive};
use sha2::{Digest, Sha256};

use crate::client::Client;
use crate::location::Location;
use crate::value::parameter;

const MINUTE: &str = "SELECT DATEDIFF(minute, '20200101', GETUTCDATE())";
const TAKE: &str = "DECLARE @result int; EXEC @result = sp_getapplock @Resource = @P1, \
    @LockMode = 'Exclusive', @LockOwner = 'Session', @LockTimeout = 0; SELECT @result";
const RELEASE: &str = "EXEC sp_releaseapplock @Resource = @P1, @LockOwner = 'Session'";

pub(crate) fn try_lock(
    location: &Location,
    name: &str,
    spares: &Spares<Client>,
) -> Result<Option<RunLock>> {
    // The server would cut a long name.
    let name = const_hex::encode(&Sha256::digest(name)[..16]);
    let client = spares.take().map_or_else(|| Client::connect(location), Ok)?;
    let mut lease =
        Lease { client: Some(client), name, minutes: Vec::new(), spares: spares.clone() };
    Ok(lease.renew()?.then(|| keep_alive(move || lease.renew().unwrap_or(false))))
}

struct Lease {
    /// Taken only to be handed on.
    client: Option<Client>,
    spares: Spares<Client>,
    name: String,
    minutes: Vec<i64>,
}

impl Lease {
    fn client(&mut self) -> &mut Client {
        self.client.as_mut().expect("it is there until dropped")
    }

    fn renew(&mut self) -> Result<bool> {
        let now = self.client().last_value(MINUTE, Vec::new())?.as_int().unwrap_or(0);
        for minute in [now, now + 1] {
            if !self.minutes.contains(&minute) {
                if self.call(TAKE, minute)?.as_int().is_none_or(|result| result < 0) {
                    return Ok(false);
                }
                self.minutes.push(minute);
            }
        }
        self.release_before(now).map(|()| true)
    }

    fn release_before(&mut self, end: i64) -> Result<()> {
        let past: Vec<_> = self.minutes.extract_if(.., |minute| *minute < end).collect();
        past.into_iter().try_for_each(|minute| self.call(RELEASE, minute).map(drop))
    }

    fn call(&mut self, sql: &str, minute: i64) -> Result<Value> {
        let resource = format!("mig {} {minute}", self.name).into();
        self.client().last_value(sql, vec![parameter(&resource)])
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        // After a failure the session is closed, which frees them too.
        if !self.minutes.is_empty() && self.release_before(i64::MAX).is_ok() {
            self.client.take().into_iter().for_each(|client| self.spares.give(client));
        }
    }
}
