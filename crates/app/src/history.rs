//! The runs that have ended, kept as lines of JSON.

use std::fs::{self, File};
use std::io::{ErrorKind, Write};
use std::path::PathBuf;

use mig_core::Result;
use serde::{Deserialize, Serialize};

/// What is remembered of a run. It holds no rows.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct PastRun {
    /// When it started, in milliseconds since 1970.
    pub started: i64,
    /// `run`, `import` or `rollback`.
    pub action: String,
    /// The file or the migrations.
    pub subject: String,
    /// `running`, `done`, `stopped` or `failed`.
    pub state: String,
    /// How long it took.
    pub seconds: f64,
    /// The rows that it dealt with.
    pub rows: u64,
    /// Those that failed.
    pub failed: u64,
    /// The seconds from its start and the rows so far, at intervals.
    pub samples: Vec<(f64, u64)>,
}

/// A file of runs, oldest first.
pub struct History(pub PathBuf);

impl History {
    /// Every run. A line that a crash has cut short is passed over.
    pub fn read(&self) -> Result<Vec<PastRun>> {
        let bytes = match fs::read(&self.0) {
            Err(error) if error.kind() == ErrorKind::NotFound => Vec::new(),
            other => other?,
        };
        let lines = bytes.split(|byte| *byte == b'\n');
        Ok(lines.filter_map(|line| serde_json::from_slice(line).ok()).collect())
    }

    /// Adds a run.
    pub fn add(&self, run: &PastRun) -> Result<()> {
        // The break comes first, so that it also ends a line that was cut short.
        let line = format!("\n{}", serde_json::to_string(run).expect("it is plain data"));
        Ok(File::options().create(true).append(true).open(&self.0)?.write_all(line.as_bytes())?)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_that_was_cut_short_costs_only_itself() {
        let folder = tempfile::tempdir().unwrap();
        let history = History(folder.path().join("runs"));
        assert_eq!(history.read().unwrap(), []);
        fs::write(&history.0, r#"{"started":1,"act"#).unwrap();
        let run = PastRun { rows: 7, samples: vec![(0.5, 7)], ..PastRun::default() };
        history.add(&run).unwrap();
        assert_eq!(history.read().unwrap(), [run]);
    }
}
