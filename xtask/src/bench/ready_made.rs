//! The limit for an import: SQLite taking the same rows and map rows from memory, with nothing to
//! parse, hash, look up or convert, in one transaction and with as much cache as it likes.
//! The map's indexes are built afterwards, which is the quicker way.

use std::time::Instant;

use anyhow::Result;
use mig_idmap::IdHash;
use mig_testkit::{Product, products};
use rusqlite::types::Value;
use rusqlite::{Connection, params_from_iter};

use super::products::SEED;

const ROWS_PER_STATEMENT: usize = 50;

const TABLES: &str = "PRAGMA journal_mode = WAL; PRAGMA cache_size = -2000000; BEGIN;
    CREATE TABLE node (nid INTEGER PRIMARY KEY AUTOINCREMENT NOT NULL, type, title, field_upc,
        field_description, field_price, sticky, uid);
    CREATE TABLE map (source_ids_hash VARCHAR(64) NOT NULL, sourceid1 INTEGER NOT NULL, destid1 INTEGER,
        source_row_status INTEGER NOT NULL DEFAULT 0, rollback_action INTEGER NOT NULL DEFAULT 0,
        last_imported INTEGER NOT NULL DEFAULT 0, hash VARCHAR(64));";
const INDEXES: &str =
    "CREATE UNIQUE INDEX by_hash ON map (source_ids_hash); CREATE INDEX by_id ON map (sourceid1);";

/// Prints the seconds taken. It has a process of its own, as a child's peak memory counts its parent's.
pub fn run(rows: u64) -> Result<()> {
    let (mut nodes, mut map) = (Vec::<Value>::new(), Vec::<Value>::new());
    for (Product { upc, name, description, price }, nid) in products(rows, SEED).zip(1_i64..) {
        let texts = ["product".into(), name, upc.to_string(), description, price].map(Value::Text);
        nodes.extend([nid.into()].into_iter().chain(texts).chain([0.into(), 0.into()]));
        let hash = Value::Text(IdHash::of(&[mig_core::Value::Int(upc)])?.to_text().into());
        map.extend([
            hash,
            upc.into(),
            nid.into(),
            0.into(),
            0.into(),
            1_800_000_000.into(),
            String::new().into(),
        ]);
    }
    let folder = tempfile::tempdir()?;
    let started = Instant::now();
    let db = Connection::open(folder.path().join("limit.sqlite"))?;
    db.execute_batch(TABLES)?;
    insert(&db, "node", 8, &nodes)?;
    insert(&db, "map", 7, &map)?;
    db.execute_batch(INDEXES)?;
    db.execute_batch("COMMIT")?;
    drop(db);
    println!("{}", started.elapsed().as_secs_f64());
    Ok(())
}

fn insert(db: &Connection, table: &str, width: usize, values: &[Value]) -> Result<()> {
    let statement = |rows| {
        let markers = vec![format!("({})", vec!["?"; width].join(",")); rows].join(",");
        db.prepare(&format!("INSERT INTO {table} VALUES {markers}"))
    };
    let (mut long, mut single) = (statement(ROWS_PER_STATEMENT)?, statement(1)?);
    let chunks = values.chunks_exact(ROWS_PER_STATEMENT * width);
    let rest = chunks.remainder();
    for chunk in chunks {
        long.execute(params_from_iter(chunk))?;
    }
    for row in rest.chunks(width) {
        single.execute(params_from_iter(row))?;
    }
    Ok(())
}
