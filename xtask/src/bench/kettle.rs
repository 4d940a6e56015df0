//! `mig run`: beside Kettle's yardstick, beside `dbcopy`, and each kind of step.

use std::io::{BufWriter, Write};
use std::process::Command;

use anyhow::Result;
use mig_testkit::kettle::ktr;
use mig_testkit::servers::{POSTGRES, Running};
use mig_testkit::{Sandbox, built};

use super::Args;
use super::dbcopy::psql;
use super::measure::{Measure, print_header};
use crate::workspace::{python, shared, succeed};

const ROWS: u64 = 1_000_000;
const FIELDS: &str = "fields{field{name=id type=Integer} field{name=code type=String} field{name=qty type=Integer} field{name=day type=Date format=yyyy-MM-dd}}";
const KEY: &str = "key{name=id field=id condition==}";

pub fn run(args: &Args) -> Result<()> {
    succeed(python().arg(shared("kettle/bench/bench.py")?).arg(built("mig")))?;
    let servers = Running::start(&[&POSTGRES])?;
    let server = servers.url(&POSTGRES)?.to_string_lossy().into_owned();
    let url = format!("{}/mig_bench_kettle", server.rsplit_once('/').map_or("", |it| it.0));
    let drop = "DROP DATABASE IF EXISTS mig_bench_kettle";
    psql(&server, &[drop, "CREATE DATABASE mig_bench_kettle"])?;
    let bench = Bench { args, site: Sandbox::new(built("mig")), url, rows: args.scaled(ROWS) };
    println!();
    print_header(&["job", "s", "rows/s", "MB"]);
    bench.tables()?;
    bench.steps()?;
    psql(&server, &[drop])
}

struct Bench<'a> {
    args: &'a Args,
    site: Sandbox,
    url: String,
    rows: u64,
}

impl Bench<'_> {
    fn mig(&self, notation: &str) -> Command {
        self.site.write("a.ktr", ktr(&format!("@db: POSTGRESQL\n{notation}")));
        self.site.command(&[
            "run",
            "a.ktr",
            "--no-progress",
            "--connection",
            &format!("db={}", self.url),
        ])
    }

    fn time(&self, job: &str, before: &[&str], mut command: Command, expected: &str) -> Result<()> {
        if !self.args.wants(job) {
            return Ok(());
        }
        let once = || {
            psql(&self.url, &[before, &["CHECKPOINT"]].concat())?;
            Measure::of(&mut command, expected)
        };
        let Measure { seconds, megabytes, .. } = self.args.best(once)?;
        println!("| {job} | {seconds:.2} | {:.0} | {megabytes:.0} |", self.rows as f64 / seconds);
        Ok(())
    }

    fn tables(&self) -> Result<()> {
        let source = format!(
            "CREATE TABLE source AS SELECT n AS id, md5(n::text) AS code, (n % 99999 / 100.0)::numeric(12,2) AS amount,
               timestamp '2020-01-01' + n * interval '1 minute' AS seen, repeat('note ', n % 20 + 1) AS note FROM generate_series(1, {}) n",
            self.rows
        );
        psql(
            &self.url,
            &[
                &source,
                "ALTER TABLE source ADD PRIMARY KEY (id)",
                "CREATE TABLE target (LIKE source INCLUDING ALL)",
                "VACUUM (FREEZE, ANALYZE)",
            ],
        )?;
        let mut dbcopy = Command::new(built("dbcopy"));
        dbcopy
            .args([&self.url, &self.url])
            .args(["--table", "source", "--into", "target", "--mode", "append"]);
        self.time("table to table, by dbcopy", &["TRUNCATE target"], dbcopy, "copied")?;
        let from_table = |step: &str| {
            self.mig(&format!("a: TableInput connection=db sql='SELECT * FROM source'\ns: {step} connection=db\na > s"))
        };
        let count = self.rows.to_string();
        self.time(
            "table to table",
            &["TRUNCATE target"],
            from_table("TableOutput table=target commit=1000 use_batch"),
            &count,
        )?;
        let upsert = format!(
            "InsertUpdate commit=100 lookup{{table=target {KEY} value{{name=id rename=id update=N}} value{{name=code rename=code}}}}"
        );
        let half = [
            "TRUNCATE target",
            "INSERT INTO target SELECT id, CASE WHEN id % 4 = 0 THEN code END FROM source WHERE id % 2 = 0",
            "VACUUM ANALYZE target",
        ];
        self.time(
            "Insert / update: half new, a quarter changed",
            &half,
            from_table(&upsert),
            &count,
        )?;
        self.time(
            "Database lookup",
            &[],
            from_table(&format!(
                "DBLookup lookup{{table=source {KEY} value{{name=code rename=found type=String}}}}"
            )),
            &count,
        )
    }

    fn steps(&self) -> Result<()> {
        let mut file = BufWriter::new(std::fs::File::create(self.site.path().join("in.csv"))?);
        (0..self.rows).try_for_each(|n| {
            writeln!(
                file,
                "{n},c{},{},2024-{:02}-{:02}",
                n * 7919 % (self.rows / 2 + 1),
                n % 100,
                n % 12 + 1,
                n % 28 + 1
            )
        })?;
        file.flush()?;
        let input = format!("CsvInput filename=in.csv {FIELDS}");
        let steps = [
            ("Sort rows", "SortRows fields{field{name=code ascending}}".into()),
            ("Memory group by", "MemoryGroupBy group{field{name=code}} fields{field{aggregate=sum subject=qty type=SUM}}".into()),
            ("Unique rows (HashSet)", "UniqueRowsByHashSet fields{field{name=code}}".into()),
            ("Stream lookup", format!("StreamLookup from=b lookup{{key{{name=id field=id}} value{{name=code rename=found type=String}}}}\nb: {input}\nb > s")),
            ("Merge join", format!("MergeJoin step1=a step2=b join_type=INNER keys_1{{key=id}} keys_2{{key=id}}\nb: {input}\nb > s")),
            ("JavaScript", "ScriptValueMod jsScripts{jsScript{jsScript_type=0 jsScript_script='var n = code.toUpperCase() + qty'}} fields{field{name=n type=String}}".into()),
            ("Formula", "Formula formula{field_name=n formula_string='IF([qty] > 5; UPPER([code]); [code])' value_type=String}".into()),
            ("Regex evaluation", r"RegexEval matcher=code script=c(\d+) resultfieldname=r allowcapturegroups fields{field{name=n type=Integer}}".into()),
            ("Text file output", "TextFileOutput file{name=out} separator=;".into()),
            ("XML output", "XMLOutput file{name=out}".into()),
            ("Excel writer", "TypeExitExcelWriterStep file{name=out extention=xlsx splitevery=1000000}".into()),
        ];
        steps.iter().try_for_each(|(name, step): &(&str, String)| {
            self.time(
                &format!("CSV to {name}"),
                &[],
                self.mig(&format!("a: {input}\ns: {step}\na > s")),
                &self.rows.to_string(),
            )
        })
    }
}
