//! Times the programs beside their limits, in one run on one machine.

mod bare;
mod chart;
mod database;
mod dbcopy;
mod drupal;
mod drupal7;
mod interfaces;
mod kettle;
mod measure;
mod migrations;
mod parsers;
mod plugins;
mod products;
mod project;
mod ready_made;
mod report;
mod shapes;
mod solr;

use anyhow::Result;

use self::measure::Measure;
pub use self::measure::print_measure;
use crate::workspace::{cargo, succeed};

type Benchmark = (&'static str, fn(&Args) -> Result<()>);

const BENCHMARKS: &[Benchmark] = &[
    ("products", products::run),
    ("plugins", plugins::run),
    ("parsers", parsers::run),
    ("migrations", migrations::run),
    ("drupal-7", drupal7::run),
    ("drupal-site", drupal::run),
    ("kettle-steps", kettle::steps::run),
    ("kettle-tables", kettle::tables::run),
    ("kettle-jobs", kettle::jobs::run),
    ("kettle-itself", kettle::yardstick),
    ("dbcopy", dbcopy::run),
    ("solr", solr::run),
    ("interfaces", interfaces::run),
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
    #[arg(long, default_value_t = 1)]
    runs: u32,
    /// Time inserting ready-made rows; the products benchmark calls this
    #[arg(long, hide = true)]
    ready_made: bool,
}

impl Args {
    fn scaled(&self, rows: u64) -> u64 {
        (rows as f64 * self.scale) as u64
    }

    fn wants(&self, job: &str) -> bool {
        self.job.is_empty() || self.job.iter().any(|part| job.contains(part))
    }

    /// The best of `--runs` measures, or of more if they are very short.
    fn best(&self, mut once: impl FnMut() -> Result<Measure>) -> Result<Measure> {
        let first = once()?;
        let runs = self.runs.max(10.min((0.25 / first.seconds) as u32));
        (1..runs).try_fold(first, |best, _| Ok(best.best(once()?)))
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
    if args.ready_made {
        return ready_made::run(args.scaled(products::ROWS));
    }
    for (name, benchmark) in BENCHMARKS.iter().filter(|(name, _)| name.contains(&args.filter)) {
        println!("\n## {name}");
        benchmark(args)?;
    }
    report::print_worst(args.scale)
}
