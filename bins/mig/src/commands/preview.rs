use mig_app::{PreviewRow, RowOutcome};
use mig_cli::{Exit, print, print_json, print_table};
use mig_core::{Map, Result, Value};

use super::Context;
use crate::args::Preview;
use crate::listing::Format;

impl Context {
    pub(super) fn preview(&self, args: &Preview) -> Result<Exit> {
        let show = if self.format == Format::Json { show_json } else { show_table };
        Ok(
            match self.project.preview(&args.id, Some(args.limit).filter(|&limit| limit > 0), show)
            {
                Err(errors) => self.show_errors(&errors),
                Ok(report) => match report.error {
                    Some(error) => self.show_errors(&[error]),
                    None => Exit::of(report.tally.failed == 0),
                },
            },
        )
    }
}

fn show_json(PreviewRow { source, outcome, messages, .. }: PreviewRow) -> Result<()> {
    let outcome = match outcome {
        RowOutcome::Destination(properties) => ("destination", properties.into()),
        RowOutcome::Skipped(why) => ("skipped", why.into()),
        RowOutcome::Error(cause) => ("error", cause.to_string().into()),
    };
    let logged = (!messages.is_empty())
        .then(|| ("messages", Value::List(messages.into_iter().map(Into::into).collect())));
    let entries = [("source", source.into()), outcome].into_iter().chain(logged);
    print_json(&entries.map(|(key, value)| (key.into(), value)).collect::<Map>())
}

/// The source and the destination, side by side.
fn show_table(PreviewRow { source, outcome, messages, .. }: PreviewRow) -> Result<()> {
    let cells =
        |map: Map| map.into_iter().map(|(name, value)| [name.to_string(), value.brief()]).collect();
    let left: Vec<_> = cells(source);
    let mut right: Vec<_> = match outcome {
        RowOutcome::Destination(properties) => cells(properties),
        RowOutcome::Skipped(why) => vec![["(skipped)".into(), why]],
        RowOutcome::Error(cause) => vec![["(failed)".into(), cause.to_string()]],
    };
    right.extend(messages.into_iter().map(|text| ["(message)".into(), text]));
    let line = |at| {
        [&left, &right]
            .into_iter()
            .flat_map(|side| side.get(at).cloned().unwrap_or_default())
            .collect()
    };
    print_table(
        &["Source", "", "Destination", ""],
        (0..left.len().max(right.len())).map(|at: usize| line(at)),
    )?;
    print("")
}
