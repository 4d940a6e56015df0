//! `mig run`, on SQLite and files.

mod flags;
mod graphs;
mod jobs;
mod losses;
mod recorded;
mod steps;

use mig_testkit::Ran;
use mig_testkit::kettle::{kjb, ktr};

use crate::Site;

const DB: &str = "@db: SQLITE database=mig.sqlite\n";

impl Site {
    fn kettle(&self, arguments: &str) -> Ran {
        let mut command = self.command(&arguments.split_whitespace().collect::<Vec<_>>());
        command.env("KETTLE_HOME", self.path()).env("TZ", "UTC").spawn().unwrap().into()
    }

    fn ktr(&self, name: &str, notation: &str) -> &Self {
        self.write(&format!("{name}.ktr"), ktr(&format!("{DB}{notation}")));
        self
    }

    fn transform(&self, notation: &str) -> Ran {
        self.ktr("main", notation).kettle("run main.ktr")
    }

    fn job(&self, notation: &str) -> Ran {
        self.write("main.kjb", kjb(&format!("{DB}{notation}")));
        self.kettle("run main.kjb")
    }

    /// The rows of the step `s`, as `1,a 2,-`.
    #[track_caller]
    fn shown(&self, notation: &str) -> String {
        let ran = self
            .ktr("main", notation)
            .kettle("preview main.ktr --step s --json --limit 0")
            .exits(0);
        let rows: Vec<indexmap::IndexMap<String, serde_json::Value>> =
            serde_json::from_str(&ran.stdout).unwrap();
        let cell = |value: &serde_json::Value| {
            value.as_str().map_or_else(|| value.to_string().replace("null", "-"), Into::into)
        };
        rows.iter()
            .map(|row| row.values().map(cell).collect::<Vec<_>>().join(","))
            .collect::<Vec<_>>()
            .join(" ")
    }

    #[track_caller]
    fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path().join(name)).unwrap()
    }
}
