use mig_cli::{Exit, Severity, count, print_json};
use mig_core::{Error, Result};
use serde_json::json;

use super::Context;
use crate::listing::Format;

impl Context {
    pub(super) fn check(&self, names: &[String]) -> Result<Exit> {
        let all = self.project.check(names)?;
        if self.format == Format::Json {
            let list = |problems: &[Error]| problems.iter().map(to_json).collect::<Vec<_>>();
            let one = |it: &mig_app::Findings| json!({"id": it.id, "errors": list(&it.errors), "warnings": list(&it.warnings)});
            print_json(&all.iter().map(one).collect::<Vec<_>>())?;
        } else {
            for findings in &all {
                let errors = findings.errors.iter().map(|error| (Severity::Error, error));
                for (severity, problem) in
                    errors.chain(findings.warnings.iter().map(|it| (Severity::Warning, it)))
                {
                    self.console.problem(severity, &problem.clone().context(&findings.id));
                }
            }
        }
        let runnable = all.iter().filter(|findings| findings.errors.is_empty()).count();
        let warnings = all.iter().map(|findings| findings.warnings.len() as u64).sum();
        self.say(format!(
            "{runnable} of {} can run; {}",
            count(all.len() as u64, "migration"),
            count(warnings, "warning")
        ));
        Ok(if runnable == all.len() { Exit::Success } else { Exit::Refused })
    }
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
