use std::collections::{BTreeMap, HashSet};

use mig_app::{Findings, MissingPlugin, Provenance, check_kettle, kettle_files};
use mig_cli::{Exit, Severity, count, print_json, print_table};
use mig_core::{Error, Result};
use serde_json::json;

use super::Context;
use crate::kettle::Kettle;
use crate::listing::Format;

impl Context {
    /// A name may be that of a migration, or of a file or folder of either kind.
    fn findings(
        &self,
        names: &[String],
        kettle: Kettle<'_>,
    ) -> Result<(Vec<Findings>, &'static str)> {
        let (mut all, mut files) = (Vec::new(), Vec::new());
        if names.is_empty() {
            (all, files) = (self.project.check(names)?, kettle_files(kettle.folder));
        }
        for name in names {
            let found = kettle_files(name.as_ref());
            let migrations = self.project.check(std::slice::from_ref(name));
            all.extend(if found.is_empty() { migrations? } else { migrations.unwrap_or_default() });
            files.extend(found);
        }
        if files.is_empty() {
            return Ok((all, "migration"));
        }
        let session = kettle.session(Default::default())?;
        all.extend(files.iter().map(|path| check_kettle(&session, path)));
        Ok((all, "file"))
    }

    pub fn check(&self, names: &[String], kettle: Kettle<'_>) -> Result<Exit> {
        let (all, noun) = self.findings(names, kettle)?;
        if all.is_empty() {
            return Err(Error::config("there is no migration or Kettle file here")
                .with_hint("name a file or folder, or start one with `mig new`"));
        }
        let runnable: Vec<_> =
            all.iter().filter(|it| it.errors.is_empty()).map(|it| it.id.as_str()).collect();
        if self.format == Format::Json {
            print_json(&all.iter().map(findings_json).collect::<Vec<_>>())?;
        } else {
            self.show_problems(&all);
            show_missing(&all)?;
            if (1..all.len()).contains(&runnable.len()) {
                self.say(format!("Can run: {}", runnable.join(", ")));
            }
        }
        let warnings = count(all.iter().map(|it| it.warnings.len() as u64).sum(), "warning");
        self.say(format!(
            "{} of {} can run; {warnings}",
            runnable.len(),
            count(all.len() as u64, noun)
        ));
        Ok(if runnable.len() == all.len() { Exit::Success } else { Exit::Refused })
    }

    /// A line that many migrations share, in a group or a script, is shown for the first.
    fn show_problems(&self, all: &[Findings]) {
        let mut shown = HashSet::new();
        for findings in all {
            let errors = findings.errors.iter().map(|error| (Severity::Error, error));
            let warnings = findings.warnings.iter().map(|warning| (Severity::Warning, warning));
            for (severity, problem) in errors.chain(warnings) {
                if shown.insert(problem.to_string()) {
                    self.console.problem(severity, &problem.clone().context(&findings.id));
                }
            }
        }
    }
}

fn show_missing(all: &[Findings]) -> Result<()> {
    let mut needed: BTreeMap<&MissingPlugin, u64> = BTreeMap::new();
    all.iter()
        .flat_map(|it| &it.missing)
        .for_each(|plugin| *needed.entry(plugin).or_default() += 1);
    if needed.is_empty() {
        return Ok(());
    }
    let line = |(plugin, by): (&MissingPlugin, u64)| {
        vec![plugin.id.to_string(), plugin.kind.into(), by.to_string(), plugin.reason()]
    };
    print_table(&["Missing", "Kind", "Migrations", "It is"], needed.into_iter().map(line))
}

fn findings_json(findings: &Findings) -> serde_json::Value {
    let list = |problems: &[Error]| problems.iter().map(to_json).collect::<Vec<_>>();
    let plugin = |plugin: &MissingPlugin| {
        let origin = match plugin.provenance {
            Provenance::Typo(_) => "typo",
            Provenance::Site(_) => "site",
            Provenance::Contributed(_) => "contributed",
            Provenance::Drupal(_) => "drupal",
            Provenance::Unknown => "unknown",
        };
        json!({"id": plugin.id, "kind": plugin.kind, "origin": origin, "reason": plugin.reason()})
    };
    json!({
        "id": findings.id,
        "can_run": findings.errors.is_empty(),
        "errors": list(&findings.errors),
        "warnings": list(&findings.warnings),
        "missing_plugins": findings.missing.iter().map(plugin).collect::<Vec<_>>(),
    })
}

fn to_json(problem: &Error) -> serde_json::Value {
    let place = problem.place();
    json!({
        "message": problem.message(),
        "hint": problem.hint(),
        "file": place.map(|place| place.document.path.display().to_string()),
        "line": place.map(mig_core::Place::line),
        "column": place.map(mig_core::Place::column),
    })
}
