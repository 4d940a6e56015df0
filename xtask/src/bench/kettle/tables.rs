//! Each step that works on a database, beside the server's own statements for the same change.

use std::process::Command;

use anyhow::Result;
use mig_testkit::servers::{MONGODB, Running};
use mig_testkit::{built, distant};

use super::{csv_input, title, transform};
use crate::bench::Args;
use crate::bench::database::{self, ENGINES, Scratch, beside, time_script};
use crate::bench::measure::Measure;
use crate::bench::project::Project;
use crate::bench::report::Table;
use crate::bench::shapes::{PLAIN, ROWS};

const COLUMNS: &str =
    "id bigint PRIMARY KEY, code varchar(40), amount decimal(12,2), note varchar(99)";
const DIMENSION: &str = "CREATE TABLE target (tk bigint PRIMARY KEY, version int, date_from TIME, date_to TIME, id bigint, code varchar(40));
    CREATE INDEX by_id ON target (id)";
/// Half of the rows are there, and half of those differ.
const HALF: &str = "CREATE TABLE target (COLUMNS);
    INSERT INTO target SELECT id, CASE WHEN id % 4 = 0 THEN code ELSE 'old' END, amount, note FROM source WHERE id % 2 = 0";
const EMPTY: &str = "CREATE TABLE target (COLUMNS)";

const COPY: &str = "INSERT INTO target SELECT * FROM source";
const JOIN: &str = "SELECT s.*, t.code FROM source s LEFT JOIN target t ON t.id = s.id";
const UPDATE: &str = "UPDATE target SET code = (SELECT code FROM source s WHERE s.id = target.id)
    WHERE code <> (SELECT code FROM source s WHERE s.id = target.id)";
const ADD_NEW: &str = "INSERT INTO target SELECT s.* FROM source s LEFT JOIN target t ON t.id = s.id WHERE t.id IS NULL";
const ADD_KEYS: &str = "INSERT INTO target (tk, id, code) SELECT id, id, code FROM source";

/// A step that takes the rows of `source`, the table that it finds, and the server's own way.
/// `CHANGE` stands for the usual keys and values.
const ON_SETS: [(&str, &str, &[&str]); 10] = [
    ("TableOutput table=target commit=1000 use_batch", EMPTY, &[COPY]),
    ("PGBulkLoader table=target MAPPED", EMPTY, &[COPY]),
    ("InsertUpdate commit=100 CHANGE", HALF, &[UPDATE, ADD_NEW]),
    ("Update commit=100 error_ignored CHANGE", HALF, &["SELECT * FROM source", UPDATE]),
    ("Delete commit=100 CHANGE", HALF, &["DELETE FROM target WHERE id IN (SELECT id FROM source)"]),
    ("SynchronizeAfterMerge commit=100 operation_order_field=note order_insert=odd order_update=even CHANGE", HALF, &[UPDATE, ADD_NEW]),
    ("DBLookup lookup{table=target key{name=id field=id condition==} value{name=code rename=n type=String}}", HALF, &[JOIN]),
    ("DBJoin sql='SELECT code AS n FROM target WHERE id = ?' outer_join parameter{field{name=id}}", HALF, &[JOIN]),
    (
        "DimensionLookup table=target commit=100 update fields{key{name=id lookup=id} date{from=date_from to=date_to}
           field{name=code lookup=code update=Insert} return{name=tk creation_method=tablemax version=version}}",
        DIMENSION,
        &[ADD_KEYS],
    ),
    (
        "CombinationLookup table=target commit=100 fields{key{name=id lookup=id} key{name=code lookup=code} return{name=tk creation_method=tablemax}}",
        DIMENSION,
        &[ADD_KEYS],
    ),
];
const CHANGE: &str = "lookup{table=target key{name=id field=id condition==} value{name=id rename=id update=N}
  value{name=code rename=code} value{name=amount rename=amount update=N} value{name=note rename=note update=N}}";
const MAPPED: &str =
    "mapping{stream_name=id field_name=id} mapping{stream_name=code field_name=code}
  mapping{stream_name=amount field_name=amount} mapping{stream_name=note field_name=note}";

/// Steps that run a user's SQL for each row in turn, with what they select and one such statement.
const ON_ROWS: [(&str, &str, &str); 4] = [
    (
        "ExecSQL execute_each_row set_params sql='DELETE FROM target WHERE id = ?' arguments{argument{name=n}}",
        "-id",
        "DELETE FROM target WHERE id = -1",
    ),
    (
        "ExecSQLRow sql_field=n commit=1",
        "concat(\"DELETE FROM target WHERE id = -\", id)",
        "DELETE FROM target WHERE id = -1",
    ),
    (
        "TableInput lookup=a execute_each_row sql='SELECT code FROM source WHERE id = ?'",
        "id",
        "SELECT code FROM source WHERE id = 1",
    ),
    (
        "DBProc procedure=abs lookup{arg{name=n direction=IN type=Integer}} result{name=m type=Integer}",
        "id",
        "SELECT abs(1)",
    ),
];

pub fn run(args: &Args) -> Result<()> {
    let (project, mut later) = (Project::new(), Vec::new());
    for engine in ENGINES {
        let (db, mut table) =
            (Scratch::new(engine)?, Table::new(args, &format!("Kettle: {}", engine.0)));
        db.count_to(args.scaled(ROWS / 4))?;
        db.run(&format!(
            "CREATE TABLE source ({COLUMNS});\nINSERT INTO source SELECT n, concat('c', n * 48271 % 2147483647), n % 9999 / 4.0,
               CASE WHEN n % 2 = 0 THEN 'even' ELSE 'odd' END FROM numbers"
        ))?;
        let bench = Bench { args, project: &project, db: &db };
        for (step, before, statements) in
            ON_SETS.into_iter().filter(|it| db.wants(args, title(it.0)))
        {
            let step = step.replace("CHANGE", CHANGE).replace("MAPPED", MAPPED);
            let time = |url| {
                bench.prepare(before).and_then(|()| bench.time(url, "SELECT * FROM source", &step))
            };
            let ours = time(&db.url)?;
            bench.prepare(before)?;
            let limit = time_script(&db.url, &statements.join(";\n"))?;
            table.add(title(&step), ours, "the database's own statements", limit)?;
            if let Some(url) = &db.distant_url {
                later.push(db.distant(title(&step), time(url)?, ours)?);
            }
        }
        bench.on_rows(&mut table)?;
    }
    let mut table = Table::new(args, "Kettle: databases 20 ms away");
    later.into_iter().try_for_each(|it| it.add_to(&mut table))?;
    mongodb(args, &project)
}

struct Bench<'a> {
    args: &'a Args,
    project: &'a Project,
    db: &'a Scratch,
}

impl Bench<'_> {
    fn prepare(&self, target: &str) -> Result<()> {
        let time = if self.db.engine == "PostgreSQL" { "timestamp" } else { "datetime(3)" };
        let target = target.replace("COLUMNS", COLUMNS).replace("TIME", time);
        self.db.run(&format!("DROP TABLE IF EXISTS target;\n{target}"))?;
        self.db.analyze()
    }

    fn time(&self, url: &str, query: &str, step: &str) -> Result<Measure> {
        let notation = format!(
            "@db: POSTGRESQL\na: TableInput connection=db sql=`{query}`\ns: {step} connection=db\na > s"
        );
        transform(self.project, &notation, &format!("--connection db={url}"))
    }

    fn on_rows(&self, table: &mut Table<'_>) -> Result<()> {
        let Self { args, db, .. } = self;
        self.prepare(EMPTY)?;
        let distant = db.distant_url.iter().map(|url| (url, " 20 ms away", 20));
        for (url, suffix, rows) in [(&db.url, "", 2000)].into_iter().chain(distant) {
            let has_procedures = db.distant_url.is_some();
            for (step, value, statement) in
                ON_ROWS.into_iter().filter(|it| has_procedures || !it.0.starts_with("DBProc"))
            {
                let (job, rows) =
                    (format!("{}, for each row{suffix}", title(step)), args.scaled(rows).max(1));
                if db.wants(args, &job) {
                    let query = format!(
                        "SELECT {} AS n FROM source WHERE id <= {rows}",
                        value.replace('"', "'")
                    );
                    let limit = database::time(url, |db| {
                        (0..rows).try_for_each(|_| database::run(db, statement))
                    })?;
                    table.add(&job, self.time(url, &query, step)?, "the driver's loop", limit)?;
                }
            }
        }
        Ok(())
    }
}

fn mongodb(args: &Args, project: &Project) -> Result<()> {
    if !args.wants("MongoDB") {
        return Ok(());
    }
    let (mut table, servers) = (Table::new(args, "Kettle: MongoDB"), Running::start(&[&MONGODB])?);
    let near = beside(&servers.url(&MONGODB)?.to_string_lossy(), "mig_bench_scratch")?;
    let output = format!(
        "a: {}\ns: MongoDbOutput mongo_db=mig_bench_scratch mongo_collection=items truncate\na > s",
        csv_input(PLAIN)
    );
    let input = "s: MongoDbInput db_name=mig_bench_scratch collection=items";
    let file = project.file("in.csv").display().to_string();
    PLAIN.write(file.as_ref(), 0..args.scaled(ROWS / 4))?;
    for (suffix, url) in [("", &near), (", 20 ms away", &distant(&near)?)] {
        let copied = project.file("out.jsonl").display().to_string();
        for (job, notation, ends) in
            [("MongoDB output", &*output, [&file, url]), ("MongoDB input", input, [url, &copied])]
        {
            let mut dbcopy = Command::new(built("dbcopy"));
            let peer = Measure::of(
                dbcopy.args(ends).args(["--table", "items", "--mode", "replace"]),
                "copied",
            )?;
            let ours = transform(project, notation, &format!("--connection s={url}"))?;
            table.add(&format!("{job}{suffix}"), ours, "dbcopy", peer.seconds)?;
        }
    }
    // One row takes the place of all.
    PLAIN.write(file.as_ref(), 0..1)?;
    transform(project, &output, &format!("--connection s={near}")).map(drop)
}
