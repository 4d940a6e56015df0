//! Kettle's database steps on real servers.

mod founding;
mod mongo;
mod sql;

use mig_testkit::kettle::ktr;
use mig_testkit::{Ran, Sandbox, built};

/// Runs a transformation whose connection `db` is at `url`, and gives the file `out`, if it wrote one.
fn transform(url: &str, notation: &str) -> (Ran, String) {
    let site = Sandbox::new(built("mig"));
    site.write("a.ktr", ktr(&format!("@db: ORACLE\n{notation}")));
    let ran = site.run(&format!("run a.ktr --connection db={url}"));
    let out = std::fs::read_to_string(site.path().join("out")).unwrap_or_default();
    (ran, out.lines().collect::<Vec<_>>().join(" "))
}

const OUT: &str = "o: TextFileOutput file{name=out fast_dump} separator=,";
