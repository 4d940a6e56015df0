//! Steps that report on a run, or end it.

use mig_core::{Error, Result, Value};
use mig_kettle::options::{StepName, Var};
use mig_kettle::{Field, Kind, Level, Meter, Opened, Site, Step, choices, options};

use crate::fields::{Input, Named};

choices! {
    pub enum Ending {
        Error = "ABORT_WITH_ERROR",
        Quiet = "ABORT",
        Safe = "SAFE_STOP",
    }
}

options! {
    pub struct Abort {
        /// Rows to let through first
        threshold: usize = "row_threshold" new "0",
        /// Message
        message: Var = "message",
        /// How to end
        ending: Ending = "abort_option" new "ABORT_WITH_ERROR",
        /// With an error (older files)
        has_error: bool = "abort_with_error" or "Y",
    }

    pub struct WriteToLog {
        /// Level
        level: Level = "loglevel" new "log_level_basic",
        /// Message
        message: Var = "logmessage",
        /// Show the fields' names
        has_header: bool = "displayHeader" new "Y",
        /// Log only the first rows
        is_limited: bool = "limitRows",
        /// How many
        limit: u64 = "limitRowsNumber" new "0",
        /// Fields, if not all
        fields: Vec<Named> = "fields/field",
    }

    pub struct Watched {
        /// Step
        name: StepName = "name",
        /// Copy
        copy: usize = "copyNr" new "0",
    }

    pub struct StepsMetrics {
        /// Steps
        steps: Vec<Watched> = "steps/step",
        /// Field for the name
        name: Var = "stepnamefield" new "step",
        /// Field for the type
        id: Var = "stepidfield",
        /// Lines input
        input: Var = "steplinesinputfield",
        /// Lines output
        output: Var = "steplinesoutputfield",
        /// Lines read
        read: Var = "steplinesreadfield",
        /// Lines updated
        updated: Var = "steplinesupdatedfield",
        /// Lines written
        written: Var = "steplineswrittentfield",
        /// Lines rejected
        rejected: Var = "steplineserrorsfield",
        /// Milliseconds
        time: Var = "stepsecondsfield",
    }
}

impl Step for Abort {
    fn open(&self, site: &Site) -> Result<Opened> {
        let (options, context, mut seen) = (self.clone(), site.context.clone(), 0);
        Opened::each(site.input.clone(), move |row, out| {
            seen += 1;
            if seen <= options.threshold {
                return out.push(row);
            }
            let message =
                if options.message.is_empty() { "a row reached it" } else { &options.message };
            if options.ending == Ending::Error && options.has_error {
                return Err(Error::row(message));
            } else if seen == options.threshold + 1 {
                context.warn(Error::row(format!("the run ends early: {message}")));
            }
            if options.ending == Ending::Safe {
                context.run.drain()
            } else {
                context.run.halt()
            }
            context.run.go_on()
        })
    }
}

impl Step for WriteToLog {
    fn open(&self, site: &Site) -> Result<Opened> {
        let shown = match self.fields.is_empty() {
            true => Input::every(site),
            false => Input::all(site, &self.fields)?,
        };
        let (options, context, mut seen) = (self.clone(), site.context.clone(), 0);
        Opened::map(site.input.clone(), move |row| {
            seen += 1;
            if (options.is_limited && seen > options.limit)
                || !context.run.host.level.shows(options.level)
            {
                return Ok(());
            }
            let mut lines =
                Vec::from_iter((!options.message.is_empty()).then(|| options.message.0.clone()));
            for field in &shown {
                let text =
                    if row[field.index].is_null() { "null".into() } else { field.text(row)? };
                lines.push(if options.has_header {
                    format!("{} = {text}", field.format.field.name)
                } else {
                    text.into()
                });
            }
            context.log(options.level, &lines.join("\n"));
            Ok(())
        })
    }
}

impl StepsMetrics {
    fn values(&self, meter: &Meter) -> impl Iterator<Item = (&Var, Value)> {
        let all: [(&Var, Value); 9] = [
            (&self.name, meter.name.as_str().into()),
            (&self.id, meter.kind.into()),
            (&self.input, meter.lines.input.into()),
            (&self.output, meter.lines.output.into()),
            (&self.read, meter.lines.read.into()),
            (&self.updated, meter.lines.updated.into()),
            (&self.written, meter.lines.written.into()),
            (&self.rejected, meter.lines.rejected.into()),
            (&self.time, (meter.elapsed.as_millis() as u64).into()),
        ];
        all.into_iter().filter(|(name, _)| !name.is_empty())
    }
}

impl Step for StepsMetrics {
    fn awaits(&self) -> Vec<&str> {
        self.steps.iter().map(|step| &*step.name).collect()
    }

    fn open(&self, site: &Site) -> Result<Opened> {
        let fields = self
            .values(&Meter::default())
            .map(|(name, value)| Field::new(name, Kind::of(&value)))
            .collect();
        let (options, context) = (self.clone(), site.context.clone());
        Opened::source(fields, move |out| {
            let meters = context.run.meters.lock().clone();
            let mapping = context
                .name
                .rsplit_once('/')
                .map(|(mapping, _)| format!("{mapping}/"))
                .unwrap_or_default();
            for step in &options.steps {
                let is_named = |meter: &&Meter| {
                    meter
                        .name
                        .strip_prefix(&mapping)
                        .unwrap_or(&meter.name)
                        .eq_ignore_ascii_case(&step.name)
                };
                if let Some(meter) = meters.iter().filter(is_named).nth(step.copy) {
                    out.emit(options.values(meter).map(|(_, value)| value))?;
                }
            }
            Ok(())
        })
    }
}
