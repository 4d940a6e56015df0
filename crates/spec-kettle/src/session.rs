//! What a command line or a page asks for: to check, preview or run a file.

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::Arc;

use jiff::tz::TimeZone;
use mig_core::{Error, ErrorKind, Result};
use mig_kettle::db::{Connection, Link};
use mig_kettle::{Context, Host, Level, Notice, Outcome, Run, Variables};

use crate::scope::Scope;
use crate::{FileKind, Inputs, KettleFile, Preview, Problems, home};

const EXPORT: &str = "give the folder that holds its files with --repo-root DIR";

/// What a file is run with.
#[derive(Clone, Default)]
pub struct Request {
    /// The names and values of parameters.
    pub parameters: Vec<(String, String)>,
    /// What Get system info gives as the command line's arguments.
    pub arguments: Vec<String>,
}

/// How a run ended, with the exit status of Pan or Kitchen.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Ended {
    /// It succeeded.
    Done = 0,
    /// It failed.
    Failed = 1,
    /// A transformation could not start.
    NotStarted = 3,
}

/// A host, with what its Kettle home says.
#[derive(Clone)]
pub struct Session {
    host: Arc<Host>,
    /// Those of the system and of `kettle.properties`.
    base: Arc<Variables>,
}

impl Session {
    /// Reads `kettle.properties`. If the host has no repository, `repository` may name one of
    /// those in `repositories.xml`.
    pub fn new(mut host: Host, repository: Option<&str>) -> Result<Self> {
        if let (None, Some(name)) = (&host.repository, repository) {
            let found =
                home::repositories(&host)?.into_iter().find(|it| it.0.eq_ignore_ascii_case(name));
            let unknown = || {
                Error::config(format!("repositories.xml has no file repository `{name}`"))
                    .with_hint(EXPORT)
            };
            host.repository = Some(found.ok_or_else(unknown)?.1);
        }
        Ok(Self { base: home::variables(&host)?.into(), host: host.into() })
    }

    /// The variables that every file starts with.
    pub fn variables(&self) -> &Variables {
        &self.base
    }

    /// The zone that dates are in.
    pub fn zone(&self) -> &TimeZone {
        &self.host.zone
    }

    /// The file of this name in a folder of the repository.
    pub fn in_repository(&self, folder: &str, name: &str, kind: FileKind) -> Result<PathBuf> {
        let root = self
            .host
            .repository
            .as_ref()
            .ok_or_else(|| Error::config("no repository is named").with_hint(EXPORT))?;
        Ok(root.join(folder.trim_matches('/')).join(format!("{name}.{}", kind.extension())))
    }

    /// Each gets its own copy of the base, which a run may change.
    fn scope(&self, file: &KettleFile, request: &Request, is_tentative: bool) -> Result<Scope> {
        let (base, file, declared) =
            (Arc::new(Variables::default()), Arc::new(file.clone()), file.parameters());
        self.base.all().iter().for_each(|(name, value)| base.set(name, value));
        let given: Vec<_> = request
            .parameters
            .iter()
            .filter(|(name, _)| declared.iter().any(|it| it.name == *name))
            .cloned()
            .collect();
        Scope { host: self.host.clone(), file: file.clone(), variables: base.clone(), is_tentative }
            .enter(file, base.child(), &given)
    }

    /// What is wrong with a file and with those that it calls. It connects to nothing.
    pub fn check(&self, file: &KettleFile, request: &Request) -> Problems {
        let mut problems = Problems::default();
        match self.scope(file, request, true) {
            Ok(scope) => scope.check(&mut problems, &mut HashSet::new()),
            Err(error) => problems.errors.push(error),
        }
        problems
    }

    /// Runs a file, unless a check finds an error. The observer is told why it failed, if it did.
    pub fn run(&self, file: &KettleFile, request: &Request) -> Ended {
        unused_values(file, request).iter().for_each(|it| self.host.tell(Notice::Warning(it)));
        let checked =
            Problems { warnings: Vec::new(), ..self.check(file, request) }.report(&self.host);
        let (outcome, error) = match checked.and_then(|()| self.scope(file, request, false)) {
            Ok(scope) if file.kind == FileKind::Job => {
                scope.run_job(Outcome::default(), &request.arguments)
            }
            Ok(scope) => scope.run_transformation(Outcome::default(), &request.arguments),
            Err(error) => (Outcome::default(), Some(error)),
        };
        error.iter().for_each(|error| self.host.tell(Notice::Failure(error)));
        if file.kind == FileKind::Job {
            let text = if error.is_none() && !outcome.failed { "finished" } else { "failed" };
            self.host.tell(Notice::Log { level: Level::Minimal, source: &file.name(), text });
        }
        match error {
            Some(error)
                if error.kind() == ErrorKind::Config && file.kind == FileKind::Transformation =>
            {
                Ended::NotStarted
            }
            None if !outcome.failed => Ended::Done,
            _ => Ended::Failed,
        }
    }

    /// Up to `limit` rows of a step. No script runs, and steps that write are passed by.
    pub fn preview(
        &self,
        file: &KettleFile,
        request: &Request,
        step: &str,
        limit: usize,
    ) -> Result<Preview> {
        if file.kind == FileKind::Job {
            return Err(Error::config("a job has no rows to show")
                .with_hint("preview one of its transformations"));
        }
        self.scope(file, request, false)?.preview(step, limit)
    }

    /// The fields that reach a step, whatever its own options say.
    pub fn inputs(&self, file: &KettleFile, request: &Request, step: &str) -> Result<Inputs> {
        self.scope(file, request, false)?.inputs(step)
    }

    /// The variables that a file's steps or entries start with.
    pub fn variables_of(&self, file: &KettleFile, request: &Request) -> Result<Arc<Variables>> {
        Ok(self.scope(file, request, false)?.variables)
    }

    /// See [`Host::path`].
    pub fn path(&self, name: &str) -> Result<PathBuf> {
        self.host.path(name)
    }

    /// Opens one of a file's connections for reading.
    pub fn connect(&self, file: &KettleFile, request: &Request, name: &str) -> Result<Link> {
        let (scope, mut pool) =
            (self.scope(file, request, false)?, mig_kettle::db::Pool::default());
        let connection: Connection = scope.connection(name)?;
        pool.is_read_only = true;
        let run = Run::new(&self.host, name, file.path(), Outcome::default(), pool);
        Context::new(&run.into(), &scope.variables, name).link(&connection)
    }

    /// Values as their fields show them, with nothing for null.
    pub fn texts(
        &self,
        fields: &[mig_kettle::Field],
    ) -> impl Fn(&[mig_core::Value]) -> Vec<Option<String>> + use<> {
        let run = Run::new(&self.host, "", "".as_ref(), Outcome::default(), Default::default());
        let formats = Context::new(&run.into(), &self.base, "").formats(fields);
        move |row| {
            let text = |(value, format): (&mig_core::Value, &mig_kettle::Format)| {
                format.text(value).map_or_else(|_| value.to_string(), Into::into)
            };
            row.iter().zip(&formats).map(|pair| (!pair.0.is_null()).then(|| text(pair))).collect()
        }
    }
}

/// A warning for each value that was meant for a parameter, and reaches none.
fn unused_values(file: &KettleFile, request: &Request) -> Vec<Error> {
    let declared: Vec<_> = file.parameters().into_iter().map(|it| it.name).collect();
    let undeclared = request.parameters.iter().filter(|it| !declared.contains(&it.0));
    let undeclared = undeclared.map(|(name, _)| {
        Error::config(format!("the file declares no parameter `{name}`, so its value is not used"))
            .suggest(name, declared.iter().map(String::as_str))
    });
    let names = request.arguments.iter().filter_map(|it| Some(it.split_once('=')?.0));
    let unflagged = names.filter(|name| declared.iter().any(|it| it == name)).map(|name| {
        Error::config(format!("`{name}=…` is an argument, and does not set the parameter"))
            .with_hint(format!("write --param {name}=…"))
    });
    undeclared.chain(unflagged).collect()
}
