//! Runs the commands in the manual's `sh` blocks. Each page has a folder and databases of its own.

mod stage;

use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Child, Command};

use mig_testkit::Ran;

use self::stage::Stage;

/// Commands that are not run here: the project's own checks and builds, and what needs a cluster.
const NOT_RUN: [&str; 4] = ["cargo test", "cargo xtask", "cargo install", "kubectl"];

/// The commands of a page, each on one line.
fn commands(page: &str) -> Vec<String> {
    let blocks = page.split("```sh\n").skip(1).map(|rest| rest.split("```").next().unwrap());
    let script = blocks.collect::<String>().replace("\\\n", "").replace("; do\n", "; do");
    script.replace("\n  ", "; ").replace("\ndone", "; done").lines().map(Into::into).collect()
}

/// Interrupts a command that does not end by itself, once it has said that it is under way. A
/// background job ignores the signal of Ctrl-C, so it gets the other one that means the same.
fn interrupt(mut child: Child, under_way: &str) -> Ran {
    let mut lines = BufReader::new(child.stdout.take().unwrap()).lines();
    assert!(lines.any(|line| line.unwrap().contains(under_way)), "it never said {under_way:?}");
    assert!(
        Command::new("kill").args(["-TERM", &child.id().to_string()]).status().unwrap().success()
    );
    lines.for_each(drop);
    child.into()
}

/// Returns how many commands it has run.
fn check(page: &Path) -> usize {
    let (mut stage, mut exports, mut count) = (Stage::new(), String::new(), 0);
    for command in commands(&std::fs::read_to_string(page).unwrap()) {
        if NOT_RUN.iter().any(|it| command.contains(it)) {
            continue;
        }
        println!("{}: {command}", page.display());
        let line = stage.localized(&command.replace("cargo run --release -p mig --", "mig"));
        let words: Vec<_> = line.split(" #").next().unwrap().split_whitespace().collect();
        let watched = || stage.shell(&format!("{exports}exec 2>&1; exec {line}"));
        match words[0] {
            "export" => exports += &format!("{line}\n"),
            "mig" if words.contains(&"ui") => drop(interrupt(watched(), "http://127.0.0.1:")),
            "solrcp" if words.contains(&"--follow") => {
                drop(interrupt(watched(), "Caught up").exits(0))
            }
            _ => drop(Ran::from(stage.shell(&format!("{exports}{line}"))).exits(0)),
        }
        count += 1;
    }
    count
}

#[test]
fn every_command_works() {
    let pages = stage::root().join("docs").read_dir().unwrap().map(|entry| entry.unwrap().path());
    let pages = pages.filter(|path| path.extension().is_some_and(|it| it == "md"));
    let count: usize =
        pages.chain([stage::root().join("README.md")]).map(|page| check(&page)).sum();
    assert!(count > 50, "only {count} commands were found");
}
