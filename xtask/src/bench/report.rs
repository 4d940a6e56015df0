//! Figures: printed as Markdown, and kept so that filtered runs add up.

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::Args;
use super::measure::{Measure, print_header};
use crate::workspace::root;

const WORST: usize = 15;

/// One job beside its reference, which is a peer or a limit timed in the same run.
#[derive(Serialize, Deserialize)]
pub struct Figure {
    pub table: String,
    pub job: String,
    pub scale: f64,
    pub ours: Measure,
    pub reference: String,
    pub reference_seconds: f64,
}

impl Figure {
    /// How many times as long as its reference the job takes. Lower is better.
    pub fn ratio(&self) -> f64 {
        self.ours.seconds / self.reference_seconds
    }

    fn is_same_job(&self, other: &Self) -> bool {
        self.table == other.table && self.job == other.job
    }

    fn cells(&self) -> String {
        let Self { job, ours: Measure { seconds, cpu, megabytes }, reference, .. } = self;
        let megabytes = if *megabytes > 0.0 { format!("{megabytes:.0}") } else { String::new() };
        let [seconds, cpu, theirs, ratio] =
            [*seconds, *cpu, self.reference_seconds, self.ratio()].map(rounded);
        format!("{job} | {seconds} | {cpu} | {megabytes} | {reference} | {theirs} | {ratio}")
    }
}

const COLUMNS: [&str; 7] = ["job", "s", "CPU s", "MB", "reference", "its s", "ratio"];

/// About three digits.
pub fn rounded(number: f64) -> String {
    let decimals = [10.0, 1.0, 0.1, 0.01].iter().filter(|bound| number < **bound).count();
    if number == 0.0 { String::new() } else { format!("{number:.0$}", decimals + 1) }
}

/// Figures under one title, which is also their line in the chart.
pub struct Table<'a> {
    args: &'a Args,
    title: String,
    is_started: bool,
}

impl<'a> Table<'a> {
    pub fn new(args: &'a Args, title: &str) -> Self {
        Self { args, title: title.into(), is_started: false }
    }

    /// Prints a figure and keeps it.
    pub fn add(&mut self, job: &str, ours: Measure, reference: &str, seconds: f64) -> Result<()> {
        let figure = Figure {
            table: self.title.clone(),
            job: job.into(),
            scale: self.args.scale,
            ours,
            reference: reference.into(),
            reference_seconds: seconds,
        };
        let is_first = !std::mem::replace(&mut self.is_started, true);
        if is_first {
            println!("\n### {}\n", self.title);
            print_header(&COLUMNS);
        }
        println!("| {} |", figure.cells());
        // A whole table replaces the last one, so that a job which is gone leaves no figure.
        let replaces_table = is_first && self.args.job.is_empty();
        let mut figures = kept()?;
        figures.retain(|old| {
            let is_replaced = old.is_same_job(&figure) || replaces_table && old.table == self.title;
            old.scale != figure.scale || !is_replaced
        });
        figures.push(figure);
        keep(&figures)
    }
}

fn file() -> PathBuf {
    root().join("target/figures.jsonl")
}

/// The figures of this run and of earlier ones.
pub fn kept() -> Result<Vec<Figure>> {
    let text = if file().exists() { fs::read_to_string(file())? } else { String::new() };
    let figures = text.lines().map(serde_json::from_str).collect::<Result<_, _>>();
    figures.with_context(|| format!("cannot read {}; delete it", file().display()))
}

fn keep(figures: &[Figure]) -> Result<()> {
    let lines = figures.iter().map(|figure| Ok(serde_json::to_string(figure)? + "\n"));
    fs::create_dir_all(root().join("target"))?;
    Ok(fs::write(file(), lines.collect::<Result<String>>()?)?)
}

/// Lists the worst ratios at this scale, and the jobs that grew most from a tenth of it.
pub fn print_worst(scale: f64) -> Result<()> {
    let (mut figures, others): (Vec<_>, Vec<_>) =
        kept()?.into_iter().partition(|figure| figure.scale == scale);
    figures.sort_by(|a, b| b.ratio().total_cmp(&a.ratio()));
    println!("\n## The worst of {} ratios\n", figures.len());
    print_header(&[&["table"], &COLUMNS[..]].concat());
    figures.iter().take(WORST).for_each(|it| println!("| {} | {} |", it.table, it.cells()));

    let tenths = others.iter().filter(|it| (it.scale * 10.0 / scale - 1.0).abs() < 1e-9);
    let pairs = tenths.filter_map(|small| {
        let large = figures.iter().find(|it| it.is_same_job(small))?;
        Some((large.ours.seconds / small.ours.seconds, small, large))
    });
    let mut pairs: Vec<_> = pairs.collect();
    pairs.sort_by(|a, b| b.0.total_cmp(&a.0));
    if !pairs.is_empty() {
        println!("\n## At ten times the size\n");
        print_header(&["table", "job", "times as long", "MB before", "MB now"]);
    }
    for (growth, small, Figure { table, job, ours, .. }) in pairs {
        let (before, now) = (small.ours.megabytes, ours.megabytes);
        println!("| {table} | {job} | {growth:.1} | {before:.0} | {now:.0} |");
    }
    Ok(())
}
