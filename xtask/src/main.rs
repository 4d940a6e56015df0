//! The project's automation, run as `cargo xtask`.

mod airflow;
mod bench;
mod chaos;
mod conformance;
mod dist;
mod docs;
mod e2e;
mod install;
mod workspace;

use clap::Parser;

#[derive(Parser)]
enum Task {
    /// Run the end-to-end tests on real servers, started here or named by the environment
    E2e {
        /// Only tests whose names hold this
        filter: Option<String>,
    },
    /// Run the programs under seeded faults, and check every row afterwards
    Chaos(chaos::Args),
    /// Run a sharded copy under Airflow, which this installs, with one shard killed and retried
    Airflow,
    /// Run the check scripts in ../shared, and fail if a case that passed before no longer does
    Conformance(conformance::Args),
    /// Time the programs beside their limits and their peers
    Bench(bench::Args),
    /// Time one command; the benchmarks call this
    #[command(hide = true)]
    Measure {
        #[arg(required = true)]
        words: Vec<std::ffi::OsString>,
    },
    /// Write the plugin reference and the JSON Schema from the plugins' own options
    Docs,
    /// Build an archive of each program, with its completions, man pages and manual
    Dist(dist::Args),
    /// Install each program from git and from its packages, outside the checkout, and run it
    Install(install::Args),
}

fn main() -> anyhow::Result<()> {
    match Task::parse() {
        Task::E2e { filter } => e2e::run(filter),
        Task::Chaos(args) => chaos::run(&args),
        Task::Airflow => airflow::run(),
        Task::Conformance(args) => conformance::run(&args),
        Task::Bench(args) => bench::run(&args),
        Task::Measure { words } => bench::print_measure(&words),
        Task::Docs => docs::run(),
        Task::Dist(args) => dist::run(&args),
        Task::Install(args) => install::run(&args),
    }
}
