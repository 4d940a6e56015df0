//! `run` and `preview` for Kettle's files, with the exit codes of Pan and Kitchen.

pub mod args;
mod log;
mod steps;

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;

use mig_app::kettle::{Ended, FileKind, KettleFile, Level, Request, Session};
use mig_app::{KettleOptions, Settings};
use mig_cli::{Console, Exit, Severity, print};
use mig_core::{Error, Registry, Result, Value};

use self::args::RunFile;
use self::log::Log;
use crate::args::Preview;
use crate::listing::{Format, Listing};

const VERSION: u8 = 6;
const NOT_LOADED: u8 = 7;
pub const USAGE: u8 = 9;

pub struct Kettle<'a> {
    pub folder: &'a Path,
    pub settings: Settings,
    pub registry: Registry,
    pub console: Console,
    pub format: Format,
}

impl Kettle<'_> {
    pub fn session(self, options: KettleOptions) -> Result<Session> {
        mig_app::kettle_session(
            self.folder,
            self.settings,
            self.registry,
            self.console.engine(),
            options,
        )
    }

    pub fn run(self, args: RunFile) -> ExitCode {
        let console = self.console.clone();
        let status = self.status_of_run(args).unwrap_or_else(|(status, error)| {
            console.problem(Severity::Error, &error);
            status
        });
        status.into()
    }

    fn status_of_run(self, mut args: RunFile) -> Result<u8, (u8, Error)> {
        if args.version {
            let _ = print(concat!("mig ", env!("CARGO_PKG_VERSION")));
            return Ok(VERSION);
        }
        let misused = |error| (USAGE, error);
        let log = Arc::new(
            Log::open(self.console.clone(), self.format, args.level, args.logfile.as_deref())
                .map_err(misused)?,
        );
        let (observer, repository) = (log.clone(), args.rep.take().filter(|_| !args.norep));
        let options = KettleOptions {
            level: args.level,
            repository,
            observer: Arc::new(move |notice| observer.show(notice)),
        };
        let format = self.format;
        let session = self.session(options).map_err(|error| (NOT_LOADED, error))?;
        log.tell_time_in(session.zone());
        let path = locate(&mut args, &session).map_err(|error| (NOT_LOADED, error))?;
        let unreadable = if FileKind::of(&path) == Some(FileKind::Transformation) {
            Ended::Failed as u8
        } else {
            NOT_LOADED
        };
        let file = KettleFile::read(&path).map_err(|error| (unreadable, error))?;
        if args.listparam {
            return list_parameters(&file, format).map(|()| NOT_LOADED).map_err(misused);
        }
        let request = Request { parameters: args.param, arguments: args.arguments };
        let ended = log.while_showing_progress(|| session.run(&file, &request));
        log.conclude(&file.name(), ended);
        Ok(ended as u8)
    }

    pub fn preview(self, args: Preview) -> Result<Exit> {
        let (format, log) =
            (self.format, Log::open(self.console.clone(), Format::Json, Level::Error, None)?);
        let session = self.session(KettleOptions {
            observer: Arc::new(move |notice| log.show(notice)),
            ..Default::default()
        })?;
        let file = KettleFile::read(args.id.as_ref())?;
        let steps: Vec<_> = file.top().named("step").map(|it| it.text_at("name")).collect();
        if args.step.is_none() && !steps.is_empty() {
            return Err(Error::config("name the step whose rows to show, with --step NAME")
                .with_hint(format!("its steps are {}", steps.join(", "))));
        }
        let step = args.step.unwrap_or_default();
        let limit =
            usize::try_from(args.limit).ok().filter(|&limit| limit > 0).unwrap_or(usize::MAX);
        let shown = session.preview(
            &file,
            &Request { parameters: args.param, arguments: Vec::new() },
            &step,
            limit,
        )?;
        let headings: Vec<_> =
            shown.fields.iter().map(|field| (&*field.name, &*field.name)).collect();
        let (mut listing, texts) = (Listing::new(format, &headings), session.texts(&shown.fields));
        for row in shown.rows {
            listing.add(if format == Format::Json {
                row
            } else {
                texts(&row).into_iter().map(Value::from).collect()
            })?;
        }
        listing.finish().map(|()| Exit::Success)
    }
}

/// The file is given by a flag, by its place in a repository, or as the first argument.
fn locate(args: &mut RunFile, session: &Session) -> Result<PathBuf> {
    let named = [(&args.trans, FileKind::Transformation), (&args.job, FileKind::Job)];
    match (
        args.file.take(),
        named.into_iter().find_map(|(name, kind)| Some((name.as_ref()?, kind))),
    ) {
        (Some(file), _) => Ok(file),
        (None, Some((name, kind))) => session.in_repository(&args.dir, name, kind),
        (None, None) if args.arguments.is_empty() => {
            Err(Error::config("name the .ktr or .kjb file to run"))
        }
        (None, None) => Ok(args.arguments.remove(0).into()),
    }
}

fn list_parameters(file: &KettleFile, format: Format) -> Result<()> {
    let mut listing = Listing::new(
        format,
        &[("name", "Parameter"), ("default", "Default"), ("description", "Description")],
    );
    for it in file.parameters() {
        listing.add(vec![it.name.into(), it.default.into(), it.description.into()])?;
    }
    listing.finish()
}
