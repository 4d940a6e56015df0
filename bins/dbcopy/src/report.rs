//! Results, as lines for people or as JSON.

use mig_cli::{Console, Exit, Severity, count, print, print_json, print_table, printable};
use mig_copy::{Copied, Preview, Summary, Verified};
use mig_core::{Ending, Error, ErrorKind, Map, Result, Tally, Value};
use mig_engine::{Difference, Mismatch, Stage};
use serde_json::json;

pub struct Report {
    pub console: Console,
    pub json: bool,
    pub upserts: bool,
    pub stage: Option<Stage>,
}

impl Report {
    /// Tells of a table as soon as it has ended.
    pub fn table(&self, copied: &Copied) {
        let Copied { table, tally, ending, error, elapsed, .. } = copied;
        if let Some(error) = error {
            self.console.problem(Severity::Error, &error.clone().context(table));
        }
        let Tally { created, updated, unchanged, failed, .. } = tally;
        let mut line = match self.upserts {
            _ if let (Some(Stage::Plan(shards)), None) = (self.stage, error) => {
                format!("planned {}", count(shards.into(), "shard"))
            }
            true => format!("{created} inserted, {updated} updated, {unchanged} unchanged"),
            false => format!("{} copied", count(created + updated + unchanged, "row")),
        };
        if *failed > 0 {
            line += &format!(", {failed} rejected");
        }
        if !self.json {
            let state = if *ending == Ending::Complete {
                String::new()
            } else {
                format!("{} with ", status(*ending))
            };
            // A reader that has gone must not end the copy.
            let _ = say(format!("{table}: {state}{line} in {:.1} s", elapsed.as_secs_f64()));
        }
    }

    pub fn summary(&self, summary: &Summary) -> Result<Exit> {
        summary.problems.iter().for_each(|problem| self.console.problem(Severity::Error, problem));
        let printed = if self.json { print_json(&as_json(summary)) } else { as_lines(summary) };
        match printed {
            Err(error) if error.kind() != ErrorKind::Stopped => Err(error),
            _ => Ok(Exit::of(summary.is_clean())),
        }
    }

    pub fn preview(&self, preview: &Preview) -> Result<()> {
        let Preview { table, columns, statements, rows, left_behind } = preview;
        let names: Vec<_> = columns.iter().map(|column| column.target.as_str()).collect();
        if self.json {
            let mapping = |it: &mig_copy::ColumnMapping| json!({"source": it.source, "source_type": it.source_type, "target": it.target, "target_type": it.target_type});
            let row = |(values, error): &(Vec<Value>, Option<Error>)| {
                let values: Map =
                    names.iter().map(|name| (*name).into()).zip(values.iter().cloned()).collect();
                PreviewRow { values, error: error.as_ref().map(Error::to_string) }
            };
            let (columns, rows) =
                (columns.iter().map(mapping).collect(), rows.iter().map(row).collect());
            return print_json(&PreviewJson { table, columns, statements, rows, left_behind });
        }
        say(format!("{table}\n"))?;
        let mapping = columns
            .iter()
            .cloned()
            .map(|it| vec![it.source, it.source_type, it.target, it.target_type]);
        print_table(&["source", "type", "target", "type"], mapping)?;
        statements.iter().try_for_each(|statement| say(format!("\n{statement};")))?;
        left_behind.iter().try_for_each(|phrase| say(format!("-- left behind: {phrase}")))?;
        print("")?;
        let shown: Vec<_> = names.iter().map(|name| printable(name)).collect();
        let shown: Vec<_> = shown.iter().map(String::as_str).collect();
        print_table(
            &shown,
            rows.iter().map(|(values, _)| values.iter().map(Value::brief).collect()),
        )?;
        let mut rejected =
            (1..).zip(rows).filter_map(|(number, (_, error))| Some((number, error.as_ref()?)));
        rejected.try_for_each(|(number, error)| {
            say(format!("row {number} would be rejected: {error}"))
        })?;
        print("")
    }
}

/// Typed, because `json!` would pass every decimal through a float.
#[derive(serde::Serialize)]
struct PreviewJson<'a> {
    table: &'a str,
    columns: Vec<serde_json::Value>,
    statements: &'a [String],
    rows: Vec<PreviewRow>,
    left_behind: &'a [String],
}

#[derive(serde::Serialize)]
struct PreviewRow {
    values: Map,
    error: Option<String>,
}

fn say(line: String) -> Result<()> {
    print(printable(&line))
}

fn status(ending: Ending) -> &'static str {
    match ending {
        Ending::Complete | Ending::Full => "complete",
        Ending::Stopped => "stopped",
        Ending::Failed => "failed",
    }
}

fn as_lines(summary: &Summary) -> Result<()> {
    for copied in summary.tables.iter().filter(|it| it.tally.deleted > 0) {
        say(format!("{}: {} deleted", copied.table, copied.tally.deleted))?;
    }
    summary.left_behind.iter().try_for_each(|phrase| say(format!("left behind: {phrase}")))?;
    for verified in &summary.verified {
        let Verified { table, source_rows, missing, extra, changed, differences, .. } = verified;
        for Difference { key, kind } in differences {
            say(match kind {
                Mismatch::Missing => format!("{table}: {key} is missing from the target"),
                Mismatch::Extra => format!("{table}: {key} is only in the target"),
                Mismatch::Changed(columns) => {
                    format!("{table}: {key} differs in {}", columns.join(", "))
                }
            })?;
        }
        let rows = count(*source_rows, "row");
        say(match verified.is_equal() {
            true => format!("{table}: verified, {rows} equal"),
            false => format!(
                "{table}: of {rows}, {changed} differ and {missing} are missing; {extra} more are only in the target"
            ),
        })?;
    }
    Ok(())
}

fn as_json(summary: &Summary) -> serde_json::Value {
    let table = |Copied { table, tally, resumed, ending, error, elapsed, .. }: &Copied| {
        json!({
            "table": table, "status": status(*ending), "error": error.as_ref().map(Error::to_string),
            "read": tally.total() - tally.deleted, "inserted": tally.created, "updated": tally.updated,
            "unchanged": tally.unchanged, "deleted": tally.deleted, "rejected": tally.failed,
            "resumed": resumed, "seconds": elapsed.as_secs_f64(),
        })
    };
    let difference = |Difference { key, kind }: &Difference| match kind {
        Mismatch::Missing => json!({"key": key, "kind": "missing"}),
        Mismatch::Extra => json!({"key": key, "kind": "extra"}),
        Mismatch::Changed(columns) => json!({"key": key, "kind": "changed", "columns": columns}),
    };
    let verified = |it: &Verified| {
        json!({
            "table": it.table, "equal": it.is_equal(), "source_rows": it.source_rows, "target_rows": it.target_rows,
            "missing": it.missing, "extra": it.extra, "changed": it.changed,
            "differences": it.differences.iter().map(difference).collect::<Vec<_>>(),
        })
    };
    json!({
        "ok": summary.is_clean(),
        "tables": summary.tables.iter().map(table).collect::<Vec<_>>(),
        "verified": summary.verified.iter().map(verified).collect::<Vec<_>>(),
        "left_behind": summary.left_behind,
        "problems": summary.problems.iter().map(Error::to_string).collect::<Vec<_>>(),
    })
}
