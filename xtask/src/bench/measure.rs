//! Wall time and peak memory of a command.

use std::ffi::OsString;
use std::io::Read;
use std::process::{Command, Stdio};
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use wait4::Wait4;

use crate::workspace::output;

/// What is not known is zero.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Measure {
    pub seconds: f64,
    pub cpu: f64,
    pub megabytes: f64,
}

impl Measure {
    /// Runs a command, which must succeed and print `expected`, so that a broken run gives no figure.
    pub fn of(command: &mut Command, expected: &str) -> Result<Self> {
        let (measure, output) = Self::with_output(command)?;
        ensure!(
            output.contains(expected),
            "{command:?} did not print {expected:?}:\n{output:.2000}"
        );
        Ok(measure)
    }

    /// Runs a command, which must succeed. Of a long output only the start is kept.
    pub fn with_output(command: &mut Command) -> Result<(Self, String)> {
        // On Linux a child's peak memory starts from its parent's, so a fresh process starts it.
        let mut starter = Command::new(std::env::current_exe()?);
        starter.args(["measure", "--"]).arg(command.get_program()).args(command.get_args());
        for (name, value) in command.get_envs() {
            match value {
                Some(value) => starter.env(name, value),
                None => starter.env_remove(name),
            };
        }
        starter.current_dir(command.get_current_dir().unwrap_or(".".as_ref()));
        let report = output(&mut starter).with_context(|| format!("{command:?} failed"))?;
        Ok(serde_json::from_str(&report)?)
    }

    /// Times work in this process.
    pub fn of_call<T>(work: impl FnOnce() -> Result<T>) -> Result<Self> {
        let started = Instant::now();
        std::hint::black_box(work()?);
        Ok(Self { seconds: started.elapsed().as_secs_f64(), ..Self::default() })
    }

    /// The shorter time and the larger memory.
    pub fn best(self, other: Self) -> Self {
        Self {
            seconds: self.seconds.min(other.seconds),
            cpu: self.cpu.min(other.cpu),
            megabytes: self.megabytes.max(other.megabytes),
        }
    }
}

/// Runs a program with its arguments, and prints its measure and its output as JSON.
pub fn print_measure(words: &[OsString]) -> Result<()> {
    let started = Instant::now();
    let mut child = Command::new(&words[0]).args(&words[1..]).stdout(Stdio::piped()).spawn()?;
    let (mut stdout, mut output) = (child.stdout.take().context("no pipe")?, Vec::new());
    stdout.by_ref().take(1 << 20).read_to_end(&mut output)?;
    std::io::copy(&mut stdout, &mut std::io::sink())?;
    let ended = child.wait4()?;
    let seconds = started.elapsed().as_secs_f64();
    let output = String::from_utf8_lossy(&output);
    ensure!(ended.status.success(), "{}:\n{output:.2000}", ended.status);
    let cpu = (ended.rusage.utime + ended.rusage.stime).as_secs_f64();
    let measure = Measure { seconds, cpu, megabytes: ended.rusage.maxrss as f64 / 1e6 };
    println!("{}", serde_json::to_string(&(measure, output))?);
    Ok(())
}

/// Prints the head of a Markdown table.
pub fn print_header(columns: &[&str]) {
    println!("| {} |\n|{}", columns.join(" | "), " --- |".repeat(columns.len()));
}
