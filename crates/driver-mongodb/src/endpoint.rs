use std::collections::HashMap;
use std::fmt;
use std::sync::{Arc, OnceLock};

use mig_core::{Error, Reader, Result, Value, redact};
use mig_sql::{Design, Endpoint, Listing, Load, Loader, Scan, Table, TableColumn, TableName};
use mongodb::Database;
use mongodb::bson::{Document, doc};
use mongodb::options::ConnectionString;
use parking_lot::Mutex;

use crate::collection::Collection;
use crate::kind::Kinds;
use crate::lease::{self, LOADS};
use crate::loader::MongoLoader;
use crate::reader::{DocumentReader, each_document, query_command};
use crate::server::{self, call};
use crate::survey::Survey;
use crate::target::{ASIDE, Checkpoint, Target};
use crate::{ENGINE, encode, index};

const MARKS: &str = "mig_mark";

/// How many documents a guess looks at.
const SAMPLE: i64 = 10_000;

/// What was surveyed, as reading it all again would be slow.
#[derive(PartialEq, Eq, Hash)]
enum Surveyed {
    Sample(TableName),
    Collection(TableName),
    Query(String),
}

pub(crate) struct Mongo {
    shown: String,
    address: ConnectionString,
    db: OnceLock<Result<Database>>,
    surveys: Mutex<HashMap<Surveyed, Arc<Survey>>>,
}

impl Mongo {
    pub(crate) fn new(url: &str) -> Result<Self> {
        let (shown, address) = (redact(url).into(), server::parse(url)?);
        Ok(Self { shown, address, db: OnceLock::new(), surveys: Mutex::default() })
    }

    fn db(&self) -> Result<&Database> {
        let connected = self.db.get_or_init(|| server::connect(self.address.clone()));
        connected
            .as_ref()
            .map_err(|error| error.clone().context(format_args!("cannot open {self}")))
    }

    fn survey(&self, what: Surveyed) -> Result<Arc<Survey>> {
        if let Some(known) = self.surveys.lock().get(&what) {
            return Ok(known.clone());
        }
        let command = match &what {
            Surveyed::Sample(table) => doc! { "find": table.name.as_str(), "limit": SAMPLE },
            Surveyed::Collection(table) => doc! { "find": table.name.as_str() },
            Surveyed::Query(query) => query_command(query)?,
        };
        let mut survey = Survey::default();
        each_document(self.db()?, command, |document| survey.note(document))?;
        Ok(self.surveys.lock().entry(what).or_insert(survey.into()).clone())
    }

    fn table(&self, name: &TableName, what: Surveyed) -> Result<Option<Table>> {
        let Some(collection) = Collection::find(self.db()?, &name.name)? else { return Ok(None) };
        let survey = self.survey(what).map_err(|error| error.context(format_args!("`{name}`")))?;
        let mut table = Table::new(name.clone(), survey.columns());
        if collection.is_plain() {
            table.primary_key.push("_id".into());
            table
                .columns
                .iter_mut()
                .filter(|it| it.name == "_id")
                .for_each(|it| it.required = true);
            index::list(self.db()?, &name.name)?
                .iter()
                .for_each(|it| index::describe(&mut table, it));
        }
        let options = ["validator", "collation"].into_iter();
        table
            .extras
            .extend(options.filter(|it| collection.options.contains_key(it)).map(Into::into));
        Ok(Some(table))
    }

    fn marks(&self) -> Result<mongodb::Collection<Document>> {
        Ok(self.db()?.collection(MARKS))
    }
}

/// The load with the types that a user declared. Computed values are stored like any other.
fn settle(load: &Load) -> Result<Load> {
    let mut load = load.clone();
    for column in &mut load.table.columns {
        let kinds = Kinds::declared(column).map_err(|word| {
            Error::config(format!("`{}`: `{word}` is not a BSON type", column.name))
                .with_hint(format!("use one of {}", Kinds::names()))
        })?;
        if kinds != Kinds::default() && !kinds.contains(Kinds::ABSENT) {
            column.ty = kinds.ty();
        }
        column.generated = false;
    }
    Ok(load)
}

impl fmt::Display for Mongo {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.shown)
    }
}

impl Endpoint for Mongo {
    fn engine(&self) -> &'static str {
        ENGINE
    }

    fn list(&self) -> Result<Listing> {
        let mut listing = Listing::default();
        for Collection { name, kind, .. } in Collection::list(self.db()?, doc! {})? {
            if kind == "view" {
                listing.others.push(format!("view `{name}`"));
            } else if !(name.starts_with("system.")
                || name.starts_with(ASIDE)
                || [LOADS, MARKS].contains(&&*name))
            {
                listing.tables.push(name.as_str().into());
            }
        }
        listing.tables.sort();
        Ok(listing)
    }

    /// A restored backup keeps its UUIDs, so the replica set or the process is named too.
    fn place(&self, table: &TableName) -> Result<Option<String>> {
        let db = self.db()?;
        let Some(collection) = Collection::find(db, &table.name)? else { return Ok(None) };
        let hello = call(db.run_command(doc! { "hello": 1 }))?;
        let process = || hello.get_document("topologyVersion").ok()?.get("processId");
        let server = hello.get("msg").or(hello.get("primary")).or_else(process);
        Ok(Some(format!("{server:?}/{}/{}/{}", collection.uuid(), db.name(), table.name)))
    }

    fn describe(&self, table: &TableName) -> Result<Option<Table>> {
        self.table(table, Surveyed::Collection(table.clone()))
    }

    fn guess(&self, table: &TableName) -> Result<Option<Table>> {
        if self.estimate_rows(table)?.is_none_or(|rows| rows <= SAMPLE as u64) {
            return Ok(None);
        }
        self.table(table, Surveyed::Sample(table.clone()))
    }

    /// A view would be counted by running it.
    fn estimate_rows(&self, table: &TableName) -> Result<Option<u64>> {
        let is_plain = Collection::find(self.db()?, &table.name)?.is_some_and(|it| it.is_plain());
        let documents = self.db()?.collection::<Document>(&table.name);
        is_plain.then(|| call(documents.estimated_document_count())).transpose()
    }

    fn describe_query(&self, query: &str) -> Result<Table> {
        Ok(Table::new(TableName::default(), self.survey(Surveyed::Query(query.into()))?.columns()))
    }

    fn read(&self, scan: &Scan) -> Result<Box<dyn Reader>> {
        let survey = match &scan.query {
            Some(query) => Surveyed::Query(query.clone()),
            None if scan.guessed => Surveyed::Sample(scan.table.name.clone()),
            None => Surveyed::Collection(scan.table.name.clone()),
        };
        let survey = self.surveys.lock().get(&survey).cloned();
        Ok(Box::new(DocumentReader::new(self.db()?.clone(), scan, survey.as_deref())?))
    }

    fn design(&self, load: &Load) -> Result<Design> {
        let (db, load) = (self.db()?, settle(load)?);
        let target = Target { db, load: &load };
        target.check(Collection::find(db, target.name())?.as_ref())?;
        Ok(Design { table: load.table, statements: Vec::new() })
    }

    fn check(&self, load: &Load) -> Result<()> {
        self.design(load)?;
        let target = Target { db: self.db()?, load };
        // Whether an interrupted load is this one is settled under the lease.
        if lease::is_known(target.db, target.name())? { Ok(()) } else { target.sample().map(drop) }
    }

    #[inline]
    fn fit(&self, value: &mut Value, column: &TableColumn) -> Result<()> {
        encode::fit(value, column)
    }

    fn load(&self, load: &Load) -> Result<Box<dyn Loader>> {
        self.surveys.lock().remove(&Surveyed::Collection(load.table.name.clone()));
        Ok(Box::new(MongoLoader::open(self.db()?, settle(load)?)?))
    }

    fn saved(&self, load: &Load) -> Result<Option<String>> {
        let name = lease::name(&load.table.name.name, load.shard.as_ref());
        Ok(Checkpoint::of(lease::peek(self.db()?, &name)?, &load.job()).and_then(|it| it.state))
    }

    fn forget(&self, tables: &[TableName]) -> Result<()> {
        tables.iter().try_for_each(|table| lease::forget(self.db()?, &table.name))
    }

    fn mark(&self, name: &str) -> Result<Option<String>> {
        let found = call(self.marks()?.find_one(doc! { "_id": name }))?;
        Ok(found.and_then(|it| it.get_str("mark").ok().map(Into::into)))
    }

    fn set_mark(&self, name: &str, text: &str) -> Result<()> {
        call(self.marks()?.replace_one(doc! { "_id": name }, doc! { "mark": text }).upsert(true))
            .map(drop)
    }
}
