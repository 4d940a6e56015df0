//! The counts and rates of each step, summed over its copies and over the runs of its transformation.

use std::time::Duration;

use indexmap::IndexMap;
use mig_app::kettle::{Ended, Lines, Run, State};
use mig_cli::print_json;
use mig_core::{Map, Result, Value};

use crate::listing::{Format, Heading, Listing};

const HEADINGS: [Heading<'static>; 11] = [
    ("transformation", "Transformation"),
    ("step", "Step"),
    ("read", "Read"),
    ("written", "Written"),
    ("input", "Input"),
    ("output", "Output"),
    ("updated", "Updated"),
    ("rejected", "Rejected"),
    ("seconds", "Seconds"),
    ("rows_per_second", "Rows/s"),
    ("state", "State"),
];

#[derive(Default)]
pub struct Steps(IndexMap<(String, String), (Lines, Duration, State)>);

impl Steps {
    pub fn add(&mut self, run: &Run) {
        for step in run.steps() {
            let (lines, elapsed, state) = self.0.entry((run.name.clone(), step.name)).or_insert((
                Lines::default(),
                Duration::ZERO,
                step.state,
            ));
            *lines += step.lines;
            *elapsed += step.elapsed;
            *state = step.state.max(*state);
        }
    }

    fn rows(&self) -> impl Iterator<Item = Vec<Value>> {
        self.0.iter().map(|((run, step), (lines, elapsed, state))| {
            let counts = [
                lines.read,
                lines.written,
                lines.input,
                lines.output,
                lines.updated,
                lines.rejected,
            ];
            let rate = (lines.most() as f64 / elapsed.as_secs_f64().max(0.001)) as u64;
            let ending = [
                (elapsed.as_millis() as f64 / 1000.0).into(),
                rate.into(),
                format!("{state:?}").to_lowercase().into(),
            ];
            [run, step]
                .map(|name| Value::from(name.as_str()))
                .into_iter()
                .chain(counts.map(Value::from))
                .chain(ending)
                .collect()
        })
    }

    pub fn log_lines(&self) -> impl Iterator<Item = String> {
        self.rows().map(|row| {
            let figures: Vec<_> = HEADINGS
                .iter()
                .zip(&row)
                .skip(2)
                .map(|((key, _), value)| format!("{key}={value}"))
                .collect();
            format!("{} - {} - {}", row[0], row[1], figures.join(", "))
        })
    }

    pub fn print(&self, name: &str, ended: Ended, format: Format) -> Result<()> {
        if format == Format::Json {
            let object =
                |row| HEADINGS.iter().map(|(key, _)| (*key).into()).zip(row).collect::<Map>();
            let steps: Vec<_> = self.rows().map(object).collect();
            return print_json(
                &serde_json::json!({"name": name, "exit_code": ended as u8, "steps": steps}),
            );
        }
        let skipped =
            usize::from(format == Format::Table && self.0.keys().all(|(run, _)| run == name));
        let mut listing = Listing::new(format, &HEADINGS[skipped..]);
        self.rows().try_for_each(|mut row| listing.add(row.split_off(skipped)))?;
        listing.finish()
    }
}
