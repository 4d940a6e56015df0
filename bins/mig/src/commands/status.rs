use mig_app::Status;
use mig_cli::Severity;
use mig_core::{Error, Result, Value};

use super::Context;
use crate::args;
use crate::listing::{Format, Heading, Listing};

/// Every column. The last is shown only on request.
const HEADINGS: [Heading; 10] = [
    ("id", "Migration ID"),
    ("group", "Group"),
    ("status", "Status"),
    ("total", "Total"),
    ("imported", "Imported"),
    ("unprocessed", "Unprocessed"),
    ("failed", "Failed"),
    ("message_count", "Messages"),
    ("last_imported", "Last Imported"),
    ("needing_update", "Needing Update"),
];

impl Context {
    pub(super) fn status(&self, args: &args::Status) -> Result<()> {
        let selection = args.chosen.selection();
        if args.names_only {
            let mut listing = Listing::new(self.format, &HEADINGS[..2]);
            for definition in self.project.select(&selection)? {
                listing.add(vec![definition.id.clone().into(), definition.group.clone().into()])?;
            }
            return listing.finish();
        }
        let mut columns = args
            .field
            .iter()
            .chain(&args.fields)
            .map(|name| column(name))
            .collect::<Result<Vec<_>>>()?;
        if columns.is_empty() {
            columns.extend(0..HEADINGS.len() - 1);
        }
        let format = if args.field.is_some() && self.format == Format::Table {
            Format::List
        } else {
            self.format
        };
        let mut listing =
            Listing::new(format, &columns.iter().map(|&at| HEADINGS[at]).collect::<Vec<_>>());
        for status in self.project.status(&selection)? {
            if let Some(problem) = &status.problem {
                self.console.problem(Severity::Warning, &problem.clone().context(&status.id));
            }
            let cells = self.cells(status);
            listing.add(columns.iter().map(|&at| cells[at].clone()).collect())?;
        }
        listing.finish()
    }

    fn cells(&self, status: Status) -> [Value; HEADINGS.len()] {
        let known = |count: Option<u64>| count.map_or("N/A".into(), Value::from);
        let local = status.last_imported.map(|time| self.project.timezone().to_datetime(time));
        [
            status.id.into(),
            status.group.into(),
            status.activity.to_string().into(),
            known(status.total),
            status.imported.into(),
            known(status.unprocessed),
            status.failed.into(),
            status.message_count.into(),
            local.map(|time| time.strftime("%F %T").to_string()).unwrap_or_default().into(),
            status.needing_update.into(),
        ]
    }
}

fn column(name: &str) -> Result<usize> {
    let keys = HEADINGS.map(|(key, _)| key);
    keys.iter().position(|key| *key == name).ok_or_else(|| {
        Error::config(format!("there is no column `{name}`"))
            .with_hint(format!("there are {}", keys.join(", ")))
    })
}
