//! `mig run`: each step, and the job runner.

pub mod jobs;
pub mod steps;
pub mod tables;

use anyhow::{Result, ensure};
use mig_steps_kettle::STEPS;
use mig_testkit::built;
use mig_testkit::kettle::ktr;
use serde_json::Value as Json;

use super::Args;
use super::measure::Measure;
use super::project::Project;
use super::shapes::Shape;
use crate::workspace::{python, shared, succeed};

/// The script that sets `mig` beside Kettle itself.
pub fn yardstick(_: &Args) -> Result<()> {
    succeed(python().arg(shared("kettle/bench/bench.py")?).arg(built("mig")))
}

/// What Spoon calls the step that some notation starts with.
fn title(notation: &str) -> &'static str {
    let id = notation.split_whitespace().next();
    STEPS.iter().find(|it| Some(it.id) == id).expect("only known steps are timed").title
}

/// The fields of a shape, with what `more` gives for each name.
fn fields(shape: Shape, more: impl Fn(&str) -> String) -> String {
    let field = |name: &String| {
        let kind = match name.as_str() {
            "id" | "qty" => "Integer",
            "day" => "Date format=yyyy-MM-dd",
            "price" => "Number",
            _ => "String",
        };
        format!("field{{name={name} type={kind} {}}} ", more(name))
    };
    format!("fields{{{}}}", shape.columns().iter().map(field).collect::<String>())
}

fn csv_input(shape: Shape) -> String {
    format!("CsvInput filename=in.csv header enclosure='\"' {}", fields(shape, |_| String::new()))
}

/// Times a transformation, whose step `s` must have had rows.
fn transform(project: &Project, notation: &str, more: &str) -> Result<Measure> {
    project.0.write("timed.ktr", ktr(notation));
    let arguments = format!("run timed.ktr --json --level Error {more}");
    let (measure, report) = Measure::with_output(&mut project.command(&arguments))?;
    let is_used = |step: &Json| {
        step["step"] == "s"
            && ["read", "written"].iter().any(|count| step[count].as_u64() > Some(0))
    };
    let steps = serde_json::from_str::<Json>(&report)?["steps"].take();
    ensure!(
        steps.as_array().is_some_and(|it| it.iter().any(is_used)),
        "no rows in {notation}: {steps}"
    );
    Ok(measure)
}

#[test]
fn every_step_is_timed() {
    let tables =
        [include_str!("steps.rs"), include_str!("tables.rs"), include_str!("jobs.rs")].concat();
    let words: Vec<_> = tables.split(|it: char| !it.is_alphanumeric()).collect();
    let missing: Vec<_> = STEPS.iter().map(|it| it.id).filter(|id| !words.contains(id)).collect();
    assert!(missing.is_empty(), "{missing:?}");
}
