//! Finds what is not supported in a file and in those that it calls, without connecting.

use std::collections::HashSet;
use std::path::PathBuf;

use mig_core::{Error, ErrorKind, Result};
use mig_kettle::child::Reference;
use mig_kettle::{Host, Notice};

use crate::graph::Graph;
use crate::job::Chart;
use crate::scope::Scope;
use crate::{FileKind, entries};

/// What is wrong with a file.
#[derive(Debug, Clone, Default)]
pub struct Problems {
    /// What prevents a run.
    pub errors: Vec<Error>,
    /// What deserves a look, or may be missing only on this machine.
    pub warnings: Vec<Error>,
}

impl Problems {
    /// In a check, only what is wrong with the file itself is an error.
    pub(crate) fn add(&mut self, error: Error, is_tentative: bool) {
        (if is_tentative && error.kind() != ErrorKind::Config {
            &mut self.warnings
        } else {
            &mut self.errors
        })
        .push(error);
    }

    /// Tells the observer of all but the last error, and returns that one.
    pub(crate) fn report(mut self, host: &Host) -> Result<()> {
        let last = self.errors.pop();
        self.warnings.iter().for_each(|warning| host.tell(Notice::Warning(warning)));
        self.errors.iter().for_each(|error| host.tell(Notice::Failure(error)));
        last.map_or(Ok(()), Err)
    }
}

impl Scope {
    /// `seen` are the files that have been checked.
    pub(crate) fn check(&self, problems: &mut Problems, seen: &mut HashSet<PathBuf>) {
        if !seen.insert(self.file.path().canonicalize().unwrap_or_else(|_| self.file.path().into()))
        {
            return;
        }
        if self.file.kind == FileKind::Transformation {
            let graph = Graph::read(self, problems);
            problems.errors.extend(graph.order().err());
            for node in &graph.nodes {
                if let Some((reference, None)) = node.step.child() {
                    node.scope.check_child(
                        reference,
                        FileKind::Transformation,
                        |error| node.blame(error),
                        problems,
                        seen,
                    );
                }
            }
            return;
        }
        problems.warnings.extend(self.file.log_tables());
        let reachable = Chart::read(&self.file).map(|chart| chart.reachable());
        for element in reachable.map_err(|error| problems.errors.push(error)).unwrap_or_default() {
            let Some(entry) = entries::read(self, element, problems) else { continue };
            if let Some((reference, kind)) = entry.entry.child() {
                self.check_child(
                    &reference,
                    kind,
                    |error| error.context(element.text_at("name")).at(&entry.place),
                    problems,
                    seen,
                );
            }
        }
    }

    fn check_child(
        &self,
        reference: &Reference,
        kind: FileKind,
        blame: impl Fn(Error) -> Error,
        problems: &mut Problems,
        seen: &mut HashSet<PathBuf>,
    ) {
        match self
            .child(reference, kind)
            .and_then(|file| self.enter(file, self.variables.child(), &[]))
        {
            Ok(child) => child.check(problems, seen),
            Err(error) => problems.add(blame(error), true),
        }
    }
}
