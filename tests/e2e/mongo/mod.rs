//! The MongoDB driver on a real server.

mod copies;
mod loads;
mod reads;

use std::sync::Arc;

use mig_core::{Batch, Emitter, Result, Value, Written};
use mig_sql::{Closing, Endpoint, Load, Loader, Scan, Table};
use mig_testkit::servers::{MONGODB, MONGODB_TLS};
use mongodb::bson::{Bson, Document, doc};
use tokio::runtime::Runtime;

/// An empty database, as the driver and as another program see it. It is dropped with this.
struct Scratch {
    url: String,
    endpoint: Arc<dyn Endpoint>,
    db: mongodb::Database,
    runtime: Runtime,
}

impl Scratch {
    fn new(topic: &str) -> Self {
        let mut url = url::Url::parse(&MONGODB.url()).unwrap();
        url.set_path(&format!("mig_mongo_{topic}"));
        let runtime = Runtime::new().unwrap();
        let client = runtime.block_on(mongodb::Client::with_uri_str(url.as_str())).unwrap();
        let endpoint =
            mig_driver_mongodb::open(url.as_str(), &Default::default()).unwrap().unwrap();
        let scratch =
            Self { url: url.into(), endpoint, db: client.default_database().unwrap(), runtime };
        scratch.run(doc! { "dropDatabase": 1 });
        scratch
    }

    #[track_caller]
    fn run(&self, command: Document) -> Document {
        self.runtime.block_on(self.db.run_command(command).into_future()).unwrap()
    }

    fn insert(&self, collection: &str, documents: impl IntoIterator<Item = Document>) {
        let documents: Vec<_> = documents.into_iter().collect();
        assert!(
            !self
                .run(doc! { "insert": collection, "documents": documents })
                .contains_key("writeErrors")
        );
    }

    fn first_batch(&self, command: Document) -> Vec<Document> {
        let reply = self.run(command);
        let batch = reply.get_document("cursor").unwrap().get_array("firstBatch").unwrap();
        batch.iter().filter_map(Bson::as_document).cloned().collect()
    }

    fn documents(&self, collection: &str) -> Vec<Document> {
        self.first_batch(doc! { "find": collection, "sort": { "_id": 1 }, "batchSize": 100_000 })
    }

    /// One field of every document, as `1 "a" -`.
    fn field(&self, collection: &str, name: &str) -> String {
        let show = |it: &Document| it.get(name).map_or("-".into(), Bson::to_string);
        self.documents(collection).iter().map(show).collect::<Vec<_>>().join(" ")
    }

    /// The sorted names in the result of a listing command.
    fn names(&self, command: Document) -> String {
        let mut names: Vec<_> = self
            .first_batch(command)
            .iter()
            .map(|it| it.get_str("name").unwrap().to_owned())
            .collect();
        names.sort();
        names.join(" ")
    }

    fn scan(&self, collection: &str) -> Scan {
        Scan {
            table: self.endpoint.describe(&collection.into()).unwrap().unwrap(),
            ..Scan::default()
        }
    }

    fn read(&self, scan: &Scan) -> Result<Vec<Vec<Value>>> {
        let (reader, mut rows) = (self.endpoint.read(scan)?, Vec::new());
        let mut keep = |batch: Batch| {
            for row in batch.rows().iter() {
                rows.push(row.fault.map_or(Ok(row.values.to_vec()), |fault| Err(fault.clone()))?);
            }
            Ok(())
        };
        let mut out = Emitter::new(reader.schema(), &mut keep);
        reader.read(&mut out).and_then(|()| out.flush())?;
        drop(out);
        Ok(rows)
    }

    fn write(&self, loader: &mut dyn Loader, rows: Vec<Vec<Value>>) -> Written {
        let table: Table = loader.table().clone();
        let mut batch = Batch::new(table.schema().into(), Arc::default(), 0);
        for (number, mut row) in (1..).zip(rows) {
            row.iter_mut()
                .zip(&table.columns)
                .for_each(|(it, column)| self.endpoint.fit(it, column).unwrap());
            batch.push(number, row);
        }
        loader.begin().and_then(|()| loader.write(batch.rows())).unwrap()
    }

    /// A whole load, from the lock to the forgotten checkpoint.
    fn load(&self, load: &Load, rows: Vec<Vec<Value>>) -> Written {
        let mut loader = self.endpoint.load(load).unwrap();
        let written = self.write(&mut *loader, rows);
        loader.commit("{}").and_then(|()| loader.finish(Closing::Publish)).unwrap();
        self.endpoint.forget(std::slice::from_ref(&load.table.name)).unwrap();
        written
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        let _ = self.runtime.block_on(self.db.drop().into_future());
    }
}

#[test]
fn tls_is_used_and_checked_as_the_url_asks() {
    let list = |url: &str| mig_driver_mongodb::open(url, &Default::default()).unwrap()?.list();
    let trusted = MONGODB_TLS.url();
    let (plain, _) = trusted.split_once('?').unwrap();
    list(&trusted).unwrap();
    let error = list(&format!("{plain}?tls=true&serverSelectionTimeoutMS=500")).unwrap_err();
    assert!(error.message().contains("certificate"), "{error}");
}
