//! Tables of several shapes, between two PostgreSQL databases.

use anyhow::Result;

use super::{Lab, MIXED, best_of, dbcopy, empty, peer};
use crate::bench::Args;
use crate::bench::report::Table;

/// A name, the number of tables, the rows of each, and the columns after the key.
fn shapes() -> [(&'static str, u32, u64, String); 5] {
    let cell =
        |at| format!("{} AS c{at}", if at % 2 == 0 { "n % 1000" } else { "'v' || n % 1000" });
    let blob = "(SELECT string_agg(sha512((n * 100000::int8 + k)::text::bytea), '') FROM generate_series(1, 16384) k) AS body";
    [
        ("shape: mixed", 1, 500_000, MIXED.into()),
        ("shape: narrow", 1, 2_000_000, "n % 1000 AS v".into()),
        ("shape: 200 columns", 1, 40_000, (1..200).map(cell).collect::<Vec<_>>().join(", ")),
        ("shape: 500 small tables", 500, 100, MIXED.into()),
        ("shape: 1 MB blobs", 1, 150, blob.into()),
    ]
}

pub(super) fn run(args: &Args, lab: &Lab) -> Result<()> {
    let (from, to, mut figures) = (&*lab.source, &*lab.targets[0], Vec::new());
    for (name, tables, rows, columns) in shapes().into_iter().filter(|it| args.wants(it.0)) {
        lab.fill(tables, args.scaled(rows), &columns)?;
        let which: &[&str] = if tables == 1 { &["--table", "t1"] } else { &["--all"] };
        let round = || {
            let [dump, load] = lab.dump_and_load(tables)?;
            let (duckdb, arrow) =
                (peer("duckdb", from, to, tables)?, peer("arrow", from, to, tables)?);
            empty(to)?;
            let copy = dbcopy(&[from, to], which, "copied")?;
            let upsert = dbcopy(&[from, to, "--mode", "upsert"], which, "unchanged")?;
            let verify = dbcopy(&["verify", from, to], which, "equal")?;
            Ok([dump, load, duckdb, arrow, copy, upsert, verify])
        };
        figures.push((name, best_of(args, round)?));
    }
    let mut table = Table::new(args, "dbcopy: shapes beside the best peer");
    for (name, [_, _, duckdb, arrow, copy, ..]) in &figures {
        let best = if duckdb.seconds < arrow.seconds { "DuckDB" } else { "connectorx with ADBC" };
        table.add(name, *copy, best, duckdb.seconds.min(arrow.seconds))?;
    }
    let mut table = Table::new(args, "dbcopy: shapes beside the limit");
    for (name, [dump, load, _, _, copy, upsert, verify]) in figures {
        table.add(name, copy, "the slower of dump and load", dump.seconds.max(load.seconds))?;
        table.add(&format!("{name}, `upsert`"), upsert, "the copy", copy.seconds)?;
        table.add(&format!("{name}, `verify`"), verify, "the copy", copy.seconds)?;
    }
    Ok(())
}
