//! A table's run lock and checkpoint: one document in the target's `mig_load`.
//!
//! No lock dies with its client here, so the holder keeps renewing a short lease. It fences the
//! checkpoint and the start of each batch; a run that was frozen can still finish one batch.

use std::time::Duration;

use mig_core::{Error, Result};
use mig_sql::Portion;
use mongodb::bson::oid::ObjectId;
use mongodb::bson::{Bson, Document, doc};
use mongodb::options::ReturnDocument;
use mongodb::{Collection, Database};
use parking_lot::{Mutex, MutexGuard};
use tokio::task::JoinHandle;

use crate::server::{RUNTIME, call};

pub(crate) const LOADS: &str = "mig_load";

const TERM_MILLIS: i32 = 5000;
const RENEWAL: Duration = Duration::from_secs(1);
const POLL: Duration = Duration::from_millis(200);

pub(crate) struct Lease {
    loads: Collection<Document>,
    table: String,
    /// Matches the document as long as it is ours.
    ours: Document,
    renewal: JoinHandle<()>,
}

/// Keeps one table's load from dropping the collection as another's adds to it.
fn turn() -> MutexGuard<'static, ()> {
    static TURN: Mutex<()> = Mutex::new(());
    TURN.lock()
}

fn new_expiry() -> Document {
    doc! { "$add": ["$$NOW", TERM_MILLIS] }
}

fn is_expired() -> Document {
    doc! { "$lt": ["$expires", "$$NOW"] }
}

impl Lease {
    /// Waits for a dead run's lease to run out, and refuses if it sees one being renewed. It also
    /// gives the checkpoint, or null.
    pub(crate) fn take(db: &Database, table: &str) -> Result<(Self, Bson)> {
        let (loads, me) = (db.collection::<Document>(LOADS), Bson::from(ObjectId::new()));
        let claim = vec![doc! { "$set": {
            "holder": { "$cond": [is_expired(), &me, "$holder"] },
            "expires": { "$cond": [is_expired(), new_expiry(), "$expires"] },
        } }];
        let mut first_seen = None;
        let checkpoint = loop {
            let update = loads.find_one_and_update(doc! { "_id": table }, claim.clone());
            let update = update.upsert(true).return_document(ReturnDocument::After);
            let mut found = { (turn(), call(update)?).1 }.unwrap_or_default();
            if found.get("holder") == Some(&me) {
                break found.remove("checkpoint").unwrap_or(Bson::Null);
            }
            let expires = found.remove("expires");
            if *first_seen.get_or_insert(expires.clone()) != expires {
                return Err(Error::config(format!("another run is loading `{table}`")));
            }
            std::thread::sleep(POLL);
        };
        let ours = doc! { "_id": table, "holder": me };
        let renewal = RUNTIME.spawn(renew(loads.clone(), ours.clone()));
        Ok((Self { loads, table: table.into(), ours, renewal }, checkpoint))
    }

    /// Fails if another run has taken over.
    pub(crate) fn check(&self) -> Result<()> {
        self.update(vec![doc! { "$set": { "expires": new_expiry() } }])
    }

    /// Replaces the checkpoint; null removes it.
    pub(crate) fn save(&self, checkpoint: Bson) -> Result<()> {
        self.update(vec![doc! { "$set": { "checkpoint": { "$literal": checkpoint } } }])
    }

    /// Waits until everything written so far is on disk.
    pub(crate) fn sync(&self) -> Result<()> {
        let mut concern = self.loads.write_concern().cloned().unwrap_or_default();
        concern.journal = Some(true);
        let update = self.loads.update_one(self.ours.clone(), doc! { "$inc": { "synced": 1 } });
        call(update.write_concern(concern)).map(drop)
    }

    fn update(&self, change: Vec<Document>) -> Result<()> {
        match call(self.loads.update_one(self.ours.clone(), change))?.matched_count {
            0 => Err(Error::fatal(format!("another run has taken over `{}`", self.table))),
            _ => Ok(()),
        }
    }
}

async fn renew(loads: Collection<Document>, ours: Document) {
    loop {
        tokio::time::sleep(RENEWAL).await;
        // If this keeps failing, the next batch finds out whether the lease is lost.
        let _ = loads
            .update_one(ours.clone(), vec![doc! { "$set": { "expires": new_expiry() } }])
            .await;
    }
}

/// What fails here is put right when the lease runs out.
impl Drop for Lease {
    fn drop(&mut self) {
        self.renewal.abort();
        let mut unused = self.ours.clone();
        unused.insert("checkpoint", Bson::Null);
        if remove(&self.loads, unused).is_ok_and(|removed| !removed) {
            let _ = self.update(vec![doc! { "$unset": ["holder", "expires"] }]);
        }
    }
}

/// Whether a table has a lease or a checkpoint.
pub(crate) fn is_known(db: &Database, table: &str) -> Result<bool> {
    Ok(call(db.collection::<Document>(LOADS).find_one(doc! { "_id": table }))?.is_some())
}

/// What the lease of a table, or of one of its shards, is called. No collection's name has a `$`.
pub(crate) fn name(table: &str, shard: Option<&Portion>) -> String {
    shard.map_or_else(|| table.into(), |shard| format!("{table}${}", shard.index))
}

/// The checkpoint under a name, or null, read without taking its lease.
pub(crate) fn peek(db: &Database, name: &str) -> Result<Bson> {
    let found = call(db.collection::<Document>(LOADS).find_one(doc! { "_id": name }))?;
    Ok(found.and_then(|mut it| it.remove("checkpoint")).unwrap_or(Bson::Null))
}

/// Removes a table's checkpoint, unless a run holds it, and those of its shards.
pub(crate) fn forget(db: &Database, table: &str) -> Result<()> {
    let shards = doc! { "_id": { "$gt": format!("{table}$"), "$lt": format!("{table}%") } };
    call(db.collection::<Document>(LOADS).delete_many(shards))?;
    remove(&db.collection(LOADS), doc! { "_id": table, "$expr": is_expired() }).map(drop)
}

/// The collection goes with its last document.
fn remove(loads: &Collection<Document>, filter: Document) -> Result<bool> {
    let _turn = turn();
    let removed = call(loads.delete_one(filter))?.deleted_count > 0;
    if removed && call(loads.find_one(doc! {}))?.is_none() {
        // A user who may not drop it keeps an empty one.
        let _ = call(loads.drop());
    }
    Ok(removed)
}
