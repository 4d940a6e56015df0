//! Runs another transformation for each group of rows.

use std::sync::Arc;
use std::time::{Duration, Instant};

use mig_core::{Error, Result, Value};
use mig_kettle::child::{Given, Inlining, Reference};
use mig_kettle::options::{FieldName, StepName, Var};
use mig_kettle::{
    Context, Field, FieldSpec, Fields, Key, Kind, Launch, Opened, Operator, Out, Outcome,
    ResultRows, Row, Site, Step, options,
};

use crate::fields::Input;

const RESULTS: usize = 0;
const ROWS: usize = 1;
const FILES: usize = 2;
const INPUT: usize = 3;

options! {
    pub struct Statistics {
        /// Time
        time: String = "execution_time_field",
        /// Result
        result: String = "execution_result_field",
        /// Errors
        errors: String = "execution_errors_field",
        /// Lines read
        read: String = "execution_lines_read_field",
        /// Lines written
        written: String = "execution_lines_written_field",
        /// Lines input
        input: String = "execution_lines_input_field",
        /// Lines output
        output: String = "execution_lines_output_field",
        /// Lines rejected
        rejected: String = "execution_lines_rejected_field",
        /// Lines updated
        updated: String = "execution_lines_updated_field",
        /// Lines deleted
        deleted: String = "execution_lines_deleted_field",
        /// Files retrieved
        retrieved: String = "execution_files_retrieved_field",
        /// Exit status
        status: String = "execution_exit_status_field",
        /// Log text, which is left null
        log: String = "execution_log_text_field",
        /// Log channel, which is left null
        channel: String = "execution_log_channelid_field",
    }

    pub struct TransExecutor {
        /// Transformation
        child: Reference = "",
        /// Rows in a group
        size: usize = "group_size" new "1",
        /// Field whose change ends a group
        group_field: FieldName = "group_field",
        /// Milliseconds that end a group
        millis: usize = "group_time",
        /// Parameters
        parameters: Vec<Given> = "parameters/variablemapping",
        /// Send the results of the runs to
        results_target: StepName = "execution_result_target_step",
        /// Fields of those results
        statistics: Statistics = "",
        /// Send the result rows to
        rows_target: StepName = "result_rows_target_step",
        /// Fields of those rows
        row_fields: Vec<FieldSpec> = "result_rows_field",
        /// Send the result files to
        files_target: StepName = "result_files_target_step",
        /// Field for their names
        file_field: Var = "result_files_file_name_field" or "FileName",
        /// Send the input rows to
        input_target: StepName = "executors_output_step",
    }
}

impl Statistics {
    fn values(&self, outcome: &Outcome, time: Duration) -> impl Iterator<Item = (&String, Value)> {
        let lines = outcome.lines;
        let all: [(&String, Value); 14] = [
            (&self.time, (time.as_millis() as u64).into()),
            (&self.result, (!outcome.failed).into()),
            (&self.errors, outcome.errors.into()),
            (&self.read, lines.read.into()),
            (&self.written, lines.written.into()),
            (&self.input, lines.input.into()),
            (&self.output, lines.output.into()),
            (&self.rejected, lines.rejected.into()),
            (&self.updated, lines.updated.into()),
            (&self.deleted, 0.into()),
            (&self.retrieved, 0.into()),
            (&self.status, outcome.exit_status.into()),
            (&self.log, Value::Null),
            (&self.channel, Value::Null),
        ];
        all.into_iter().filter(|(name, _)| !name.is_empty())
    }
}

struct Executor {
    options: TransExecutor,
    context: Context,
    launch: Launch,
    group: ResultRows,
    key: Option<Key>,
    /// For each parameter, the field that gives it, if one does.
    sources: Vec<Option<Input>>,
    since: Instant,
}

impl Step for TransExecutor {
    fn targets(&self) -> Vec<&str> {
        vec![&self.results_target, &self.rows_target, &self.files_target, &self.input_target]
    }

    fn writes(&self) -> bool {
        true
    }

    fn child(&self) -> Option<(&Reference, Option<&Inlining>)> {
        Some((&self.child, None))
    }

    fn open(&self, site: &Site) -> Result<Opened> {
        let groups_by_field = self.size == 0 && !self.group_field.is_empty();
        let executor = Executor {
            options: self.clone(),
            context: site.context.clone(),
            launch: site
                .child
                .clone()
                .ok_or_else(|| Error::fatal("its transformation was not found"))?,
            group: ResultRows { fields: site.input.clone(), rows: Vec::new() },
            key: groups_by_field.then(|| site.key(&site.input, [&self.group_field])).transpose()?,
            sources: self
                .parameters
                .iter()
                .map(|it| Input::optional(site, &it.field))
                .collect::<Result<_>>()?,
            since: Instant::now(),
        };
        let none = Outcome::default();
        let statistics = self.statistics.values(&none, Duration::ZERO);
        let target_fields = vec![
            statistics
                .map(|(name, value)| Field::new(name, Kind::of(&value).or(Kind::String)))
                .collect(),
            self.row_fields.iter().map(FieldSpec::field).collect(),
            Fields(vec![Field::new(&self.file_field, Kind::String)]),
            site.input.clone(),
        ];
        Ok(Opened { target_fields, ..Opened::new(site.input.clone(), executor)? })
    }
}

impl Operator for Executor {
    fn row(&mut self, row: &mut Row, out: &mut Out<'_>) -> Result<()> {
        let TransExecutor { size, millis, .. } = self.options;
        let is_over = match (&self.key, self.group.rows.last()) {
            (Some(key), Some(last)) => key.of(last)? != key.of(row)?,
            _ => size == 0 && millis > 0 && self.since.elapsed().as_millis() >= millis as u128,
        };
        if is_over {
            self.finish(out)?;
        }
        out.emit_to(INPUT, row.iter().cloned())?;
        out.emit(row.iter().cloned())?;
        self.group.rows.push(std::mem::take(row));
        if self.group.rows.len() == size { self.finish(out) } else { Ok(()) }
    }

    fn finish(&mut self, out: &mut Out<'_>) -> Result<()> {
        let Some(first) = self.group.rows.first() else { return Ok(()) };
        out.flush()?;
        let mut parameters = Vec::new();
        for (given, source) in self.options.parameters.iter().zip(&self.sources) {
            let value =
                source.as_ref().map(|it| it.text(first)).transpose()?.filter(|it| !it.is_empty());
            parameters.push((
                given.name.clone(),
                value.map_or_else(|| given.value.0.clone(), Into::into),
            ));
        }
        let rows = ResultRows {
            fields: self.group.fields.clone(),
            rows: std::mem::take(&mut self.group.rows),
        };
        let started = Instant::now();
        let outcome = (self.launch)(
            &parameters,
            Outcome { rows: Some(Arc::new(rows)), ..Outcome::default() },
        );
        self.since = Instant::now();
        let statistics = self.options.statistics.values(&outcome, started.elapsed());
        if !out.emit_to(RESULTS, statistics.map(|(_, value)| value))? && outcome.failed {
            return Err(Error::fatal(
                "its transformation failed, and no step takes the results of its runs",
            ));
        }
        self.pass_on(&outcome, out)
    }
}

impl Executor {
    fn pass_on(&self, outcome: &Outcome, out: &mut Out<'_>) -> Result<()> {
        for ResultRows { fields, rows } in outcome.rows.as_deref().into_iter() {
            let formats = self.context.formats(fields);
            for row in rows {
                let values = row.iter().zip(&formats).zip(&self.options.row_fields);
                let values =
                    values.map(|((value, format), wanted)| format.converted(value, wanted.kind));
                out.emit_to(ROWS, values.collect::<Result<Row>>()?)?;
            }
        }
        outcome.files.iter().try_for_each(|file| {
            out.emit_to(FILES, [file.path.display().to_string().into()]).map(drop)
        })
    }
}
