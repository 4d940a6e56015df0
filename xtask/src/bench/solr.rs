//! `solrcp` beside its peers on one and on two shards, and its other jobs beside those.

use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use mig_testkit::servers::{Running, SOLR_CLOUD};
use mig_testkit::{built, distant};

use super::Args;
use super::measure::Measure;
use super::report::Table;
use crate::workspace::{python, shared, succeed};

const DOCUMENTS: u64 = 25_000;

/// The script's methods that have ever been the fastest of their kind, and ours.
const METHODS: &str = "4 posting|solrcopy tuned|to file: cursor script|json, both options|solrcp";
const COPY: &str = "collection to collection";
const DUMP: &str = "collection to file";
const LOAD: &str = "file to collection";

pub fn run(args: &Args) -> Result<()> {
    let servers = Running::start(&[&SOLR_CLOUD])?;
    let url = servers.url(&SOLR_CLOUD)?.to_string_lossy();
    let mut table = Table::new(args, "solrcp: beside the best peer");
    for shards in [1, 2].into_iter().filter(|it| args.wants(&format!("shards: {it}"))) {
        beside_peers(args, &url, shards, &mut table)?;
    }
    if args.wants("other jobs") { other_jobs(args, &url) } else { Ok(()) }
}

/// One line of the script's report.
struct Timed<'a> {
    task: &'a str,
    method: &'a str,
    measure: Measure,
}

/// A title has 38 columns, and so has each method under it. Their figures follow.
fn parse(report: &str) -> Vec<Timed<'_>> {
    let (mut task, mut found) = ("", Vec::new());
    for (name, figures) in report.lines().filter_map(|line| line.split_at_checked(38)) {
        let numbers: Result<Vec<f64>, _> = figures.split_whitespace().map(str::parse).collect();
        match numbers.as_deref() {
            _ if !name.starts_with(' ') => task = name.trim(),
            Ok(&[seconds, _, cpu, ..]) => {
                let measure = Measure { seconds, cpu, ..Measure::default() };
                found.push(Timed { task, method: name.trim(), measure });
            }
            // A wrong result is followed by words.
            _ => {}
        }
    }
    found
}

fn beside_peers(args: &Args, url: &str, shards: u32, table: &mut Table<'_>) -> Result<()> {
    let sizes =
        format!("--docs {} --repeat {} --shards {shards}", args.scaled(DOCUMENTS), args.runs);
    let mut command = python();
    command.arg(shared("solr/bench.py")?).args(["--solr", url, "--only", METHODS]);
    let output = command.args(sizes.split(' ')).arg("--solrcp").arg(built("solrcp")).output()?;
    ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let report = String::from_utf8(output.stdout)?;
    let timed = parse(&report);
    let best = |task: &str, is_wanted: &dyn Fn(&str) -> bool| {
        let wanted = timed.iter().filter(|it| it.task.starts_with(task) && is_wanted(it.method));
        let best = wanted.min_by(|a, b| a.measure.seconds.total_cmp(&b.measure.seconds));
        best.with_context(|| format!("a figure for {task} is missing:\n{report}"))
    };
    for (job, task, ours, rival) in [
        ("by segments", COPY, "solrcp", COPY),
        ("by documents", COPY, "solrcp --via documents", COPY),
        ("to a file", DUMP, "solrcp", DUMP),
        ("from a file", LOAD, "solrcp", LOAD),
        ("from a file, beside indexing alone", LOAD, "solrcp", "index only"),
    ] {
        let (ours, peer) =
            (best(task, &|it| it == ours)?, best(rival, &|it| !it.contains("solrcp"))?);
        let job = format!("shards: {shards}, {job}");
        table.add(&job, ours.measure, peer.method, peer.measure.seconds)?;
    }
    Ok(())
}

/// Calls the Collections API.
fn admin(url: &str, query: &str) -> Result<()> {
    let call =
        "import sys, urllib.request as r; r.build_opener(r.ProxyHandler({})).open(sys.argv[1])";
    succeed(python().args(["-c", call]).arg(format!("{url}/admin/collections?{query}")))
}

/// Runs `work` on the URL of an empty collection, and then deletes it.
fn with_collection<T>(url: &str, name: &str, work: impl FnOnce(&str) -> Result<T>) -> Result<T> {
    admin(url, &format!("action=CREATE&name={name}&numShards=1&collection.configName=_default"))?;
    let done = work(&format!("{url}/{name}"));
    admin(url, &format!("action=DELETE&name={name}")).and(done)
}

fn solrcp(arguments: &[&str]) -> Result<Measure> {
    Measure::of(Command::new(built("solrcp")).args(arguments), "")
}

fn write_documents(path: &Path, count: u64) -> Result<()> {
    let mut command = python();
    command.arg(shared("solr/gen_docs.py")?).args(["--docs", &count.to_string()]);
    succeed(command.stdout(std::fs::File::create(path)?))
}

fn other_jobs(args: &Args, url: &str) -> Result<()> {
    let folder = tempfile::tempdir()?;
    let file = |name: &str| folder.path().join(name).display().to_string();
    let [input, tiny, out] = ["in.jsonl", "tiny.jsonl", "out.jsonl"].map(file);
    write_documents(input.as_ref(), args.scaled(DOCUMENTS))?;
    write_documents(tiny.as_ref(), 5)?;
    // With a login, no request goes past the proxy to the address that the node gives for itself.
    let far = distant(url)?.replacen("//", "//any:one@", 1);
    let into = |node: &str, arguments: &[&str]| {
        let to = format!("{node}/mig_bench_target");
        let copy = |_: &str| solrcp(&[arguments, &[&to]].concat());
        args.best(|| with_collection(url, "mig_bench_target", copy))
    };
    let mut table = Table::new(args, "solrcp: other jobs");
    let mut add = |job: &str, ours, reference: &str, theirs: Measure| {
        table.add(&format!("other jobs: {job}"), ours, reference, theirs.seconds)
    };
    with_collection(url, "mig_bench_source", |source| {
        solrcp(&[&input, source])?;
        let dump = |from: &str, to: &str| args.best(|| solrcp(&[from, to]));
        let (plain, load) = (dump(source, &out)?, into(url, &[&input])?);
        for ending in ["gz", "zst"] {
            let packed = format!("{out}.{ending}");
            add(&format!("to .{ending}"), dump(source, &packed)?, "to a plain file", plain)?;
            add(&format!("from .{ending}"), into(url, &[&packed])?, "from a plain file", load)?;
        }
        add("`verify`", args.best(|| solrcp(&["verify", &out, source]))?, "to a file", plain)?;
        add("five documents", into(url, &[&tiny])?, "all, from a file", load)?;
        let far_source = format!("{far}/mig_bench_source");
        add("to a file, at 20 ms", dump(&far_source, &out)?, "nearby", plain)?;
        add("from a file, at 20 ms", into(&far, &[&input])?, "nearby", load)?;
        let copy = into(url, &["--via", "documents", source])?;
        add(
            "by documents, at 20 ms",
            into(&far, &["--via", "documents", &far_source])?,
            "nearby",
            copy,
        )
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_right_results_are_read_from_the_report() {
        let line = |name: &str, figures: &str| format!("{name:<38}{figures}\n");
        let report = line(DUMP, "  wall s   docs/s  client")
            + &line("  solrcopy defaults", "    1.00   100000    0.20  WRONG: 7 documents")
            + &line("  solrcp", "    1.50    66667    0.30    2.00");
        let found = parse(&report).into_iter().map(|it| (it.task, it.method, it.measure.seconds));
        assert_eq!(Vec::from_iter(found), [(DUMP, "solrcp", 1.5)]);
    }
}
