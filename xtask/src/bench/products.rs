//! The products example at scale: JSON into SQLite, id map included, with random ids.

use std::process::Command;

use anyhow::{Context, Result};
use mig_testkit::{Sandbox, built, products, write_products};

use super::Args;
use super::measure::{Measure, print_header};
use crate::workspace::root;

pub const ROWS: u64 = 1_000_000;
pub const SEED: u64 = 2027;
const START_UP_RUNS: u32 = 30;

/// Each command, in the order run, and what it must print, with `N` for the number of rows.
const COMMANDS: [(&str, &str, &str); 5] = [
    ("import", "import --all", "(N created"),
    ("unchanged re-run", "import --all", "Processed 0 items"),
    ("status", "status --json", "\"imported\":N,"),
    ("update", "import --all --update", ", N updated"),
    ("rollback", "rollback --all", "Rolled back N items"),
];

pub fn run(args: &Args) -> Result<()> {
    let rows = args.scaled(ROWS);
    print_header(&["rows", "command", "seconds", "rows a second", "peak MB"]);
    let mut imports = Vec::new();
    for (rows, runs) in [(rows / 10, args.runs), (rows, args.runs), (rows * 10, 1)] {
        let measures = time_commands(rows, runs)?;
        for ((name, ..), Measure { seconds, megabytes, .. }) in COMMANDS.iter().zip(&measures) {
            println!(
                "| {rows} | {name} | {seconds:.2} | {:.0} | {megabytes:.0} |",
                rows as f64 / seconds
            );
        }
        imports.push(measures[0].seconds);
    }
    println!(
        "\nTen times the rows: {:.1}x, then {:.1}x the time.",
        imports[1] / imports[0],
        imports[2] / imports[1]
    );
    for indexes in ["before", "after"] {
        let limit = ready_made(args, indexes)?;
        println!(
            "Ready-made rows, indexes built {indexes}: {limit:.2} s. The import takes {:.2}x that.",
            imports[1] / limit
        );
    }
    println!("`mig status` on the example: {:.1} ms.", start_up()? * 1000.0);
    Ok(())
}

fn time_commands(rows: u64, runs: u32) -> Result<Vec<Measure>> {
    let mut best: Vec<Measure> = Vec::new();
    for _ in 0..runs {
        let site = Sandbox::new(built("mig"));
        write_products(site.path(), products(rows, SEED))?;
        // Or the import's first sync would wait for the input to reach the disk.
        std::fs::File::options()
            .append(true)
            .open(site.path().join(mig_testkit::PRODUCTS_JSON))?
            .sync_all()?;
        for (index, (_, arguments, expected)) in COMMANDS.iter().enumerate() {
            let mut command =
                site.command(&arguments.split(' ').chain(["--no-progress"]).collect::<Vec<_>>());
            let measure = Measure::of(&mut command, &expected.replace('N', &rows.to_string()))?;
            match best.get_mut(index) {
                Some(earlier) => *earlier = earlier.best(measure),
                None => best.push(measure),
            }
        }
    }
    Ok(best)
}

fn ready_made(args: &Args, indexes: &str) -> Result<f64> {
    let mut command = Command::new(std::env::current_exe()?);
    command.args(["bench", "--ready-made", indexes, "--scale", &args.scale.to_string()]);
    (0..args.runs).try_fold(f64::INFINITY, |best, _| {
        let seconds: f64 = String::from_utf8(command.output()?.stdout)?
            .trim()
            .parse()
            .context("the limit was not timed")?;
        Ok(best.min(seconds))
    })
}

/// The median time of a whole `mig status`.
fn start_up() -> Result<f64> {
    let mut command = Command::new(built("mig"));
    command.arg("-C").arg(root().join("docs/examples/products")).arg("status");
    let times = (0..START_UP_RUNS).map(|_| Ok(Measure::of(&mut command, "product")?.seconds));
    let mut times = times.collect::<Result<Vec<_>>>()?;
    times.sort_by(f64::total_cmp);
    Ok(times[times.len() / 2])
}
