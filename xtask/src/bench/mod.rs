//! Times the programs beside their limits, in one run on one machine.

mod chart;
mod dbcopy;
mod drupal;
mod kettle;
mod measure;
mod parsers;
mod plugins;
mod products;
mod ready_made;
mod report;
mod solr;

use anyhow::Result;

use self::measure::Measure;
use crate::workspace::{cargo, succeed};

type Benchmark = (&'static str, fn(&Args) -> Result<()>);

const BENCHMARKS: &[Benchmark] = &[
    ("products", products::run),
    ("plugins", plugins::run),
    ("parsers", parsers::run),
    ("drupal", drupal::run),
    ("kettle", kettle::run),
    ("dbcopy", dbcopy::run),
    ("solr", solr::run),
];

#[derive(clap::Args)]
pub struct Args {
    /// Only benchmarks whose names hold this
    #[arg(default_value = "")]
    filter: String,
    /// Only jobs whose names hold this; it may be repeated
    #[arg(long)]
    job: Vec<String>,
    /// Time nothing: draw docs/performance.svg from the figures kept in target/figures.jsonl
    #[arg(long)]
    chart: bool,
    /// Multiply the size of every input by this
    #[arg(long, default_value_t = 1.0)]
    scale: f64,
    /// Keep the best of this many runs
    #[arg(long, default_value_t = 3)]
    runs: u32,
    /// Time one way of inserting ready-made rows; the products benchmark calls this
    #[arg(long, hide = true, value_enum)]
    ready_made: Option<ready_made::Indexes>,
}

impl Args {
    fn scaled(&self, rows: u64) -> u64 {
        (rows as f64 * self.scale) as u64
    }

    fn wants(&self, job: &str) -> bool {
        self.job.is_empty() || self.job.iter().any(|part| job.contains(part))
    }

    /// The best of `--runs` measures.
    fn best(&self, mut once: impl FnMut() -> Result<Measure>) -> Result<Measure> {
        let first = once()?;
        (1..self.runs).try_fold(first, |best, _| Ok(best.best(once()?)))
    }
}

pub fn run(args: &Args) -> Result<()> {
    if args.chart {
        chart::draw()?;
        return report::print_worst(1.0);
    }
    // The limits are timed by this program, so it must be optimised like the ones it measures.
    if cfg!(debug_assertions) {
        succeed(&mut cargo(&["build", "--release", "--workspace", "--bins"]))?;
        let target = std::env::current_exe()?.with_file_name("../release/xtask");
        return succeed(std::process::Command::new(target).args(std::env::args_os().skip(1)));
    }
    if let Some(indexes) = args.ready_made {
        return ready_made::run(args.scaled(products::ROWS), indexes);
    }
    for (name, benchmark) in BENCHMARKS.iter().filter(|(name, _)| name.contains(&args.filter)) {
        println!("\n## {name}");
        benchmark(args)?;
    }
    report::print_worst(args.scale)
}
