//! From options to one task for each table. Nothing is written here.

use mig_core::{Error, Result, Text, Type};
use mig_sql::{Load, Mode, Scan, Table, TableName};
use xxhash_rust::xxh3::xxh3_128;

use crate::keys::bring_keys;
use crate::names::Naming;
use crate::{Copier, Tables, shape};

/// The copy of one table.
#[derive(Clone)]
pub(crate) struct Task {
    /// What reports call it.
    pub name: String,
    /// The whole source table.
    pub from: Table,
    pub scan: Scan,
    /// Its columns are those of the scan, in the target's names.
    pub load: Load,
    /// What a new table will lack.
    pub left_behind: Vec<String>,
}

impl Task {
    /// Where the key's columns are in a row.
    pub(crate) fn key_indexes(&self) -> Vec<usize> {
        let index = |key: &Text| self.load.table.names().position(|name| name == key);
        self.load.key.iter().filter_map(index).collect()
    }

    pub(crate) fn column_names(&self) -> Vec<Text> {
        self.load.table.names().map(Text::from).collect()
    }
}

/// The names of their tables in the target.
pub(crate) fn targets(tasks: &[Task]) -> Vec<TableName> {
    tasks.iter().map(|task| task.load.table.name.clone()).collect()
}

pub(crate) struct Plan {
    pub tasks: Vec<Task>,
    /// What the source has other than tables.
    pub others: Vec<String>,
}

impl Copier {
    /// With `may_guess`, columns may be judged from the first rows.
    pub(crate) fn plan(&self, may_guess: bool) -> Result<Plan> {
        self.options.check(&[self.source.to_string(), self.target.to_string()])?;
        let mut naming = Naming::new(self)?;
        let (sources, others) = self.chosen_tables(&naming)?;
        let targets = sources.iter().map(|from| self.target_name(&naming, from));
        let targets = targets.collect::<Result<Vec<_>>>()?;
        targets.iter().try_for_each(|into| naming.reserve(into))?;
        self.source.survey(&sources)?;
        self.target.survey(&targets)?;
        let pairs = sources.iter().zip(targets);
        let tasks = pairs.map(|(from, into)| self.task(&naming, from, into, may_guess));
        let mut tasks = tasks.collect::<Result<Vec<_>>>()?;
        self.source.remarks().into_iter().for_each(|remark| self.warn(remark));
        shape::refuse_unused(&self.options, &naming, &tasks)?;
        if self.options.is_all() {
            bring_keys(&mut naming, &mut tasks, self.target.as_ref());
        }
        Ok(Plan { tasks, others })
    }

    fn chosen_tables(&self, naming: &Naming<'_>) -> Result<(Vec<TableName>, Vec<String>)> {
        let options = &self.options;
        let one = match (&options.tables, self.source.only_table()) {
            (Tables::All, _) => return self.all_tables(naming),
            (Tables::Query(_), _) => "query".into(),
            (_, Some(only)) => only,
            (Tables::One(name), None) => self.source.table_name(name)?,
            (Tables::Only, None) => {
                return Err(
                    Error::config("say what to copy").with_hint("give --table, --query or --all")
                );
            }
        };
        Ok((vec![one], Vec::new()))
    }

    fn all_tables(&self, naming: &Naming<'_>) -> Result<(Vec<TableName>, Vec<String>)> {
        let (options, mut listing) = (&self.options, self.source.list()?);
        let known: Vec<_> = listing.tables.iter().map(TableName::to_string).collect();
        let fits_none =
            |pattern: &&String| !listing.tables.iter().any(|it| naming.matches(pattern, it));
        if let Some(pattern) = options.include.iter().find(fits_none) {
            let error = Error::config(format!("no table of {} matches `{pattern}`", self.source));
            return Err(error.suggest(pattern, known.iter().map(String::as_str)));
        }
        for pattern in options.exclude.iter().filter(fits_none) {
            self.warn(format!("--exclude `{pattern}` matches no table"));
        }
        let any = |patterns: &[String], table: &TableName| {
            patterns.iter().any(|it| naming.matches(it, table))
        };
        listing.tables.retain(|it| {
            (options.include.is_empty() || any(&options.include, it)) && !any(&options.exclude, it)
        });
        match listing.tables.len() {
            0 => Err(Error::config(format!("{} has no table to copy", self.source))),
            2.. if self.target.only_table().is_some() => {
                Err(Error::config(format!("{} holds just one table", self.target))
                    .with_hint("name it with --table"))
            }
            _ => Ok((listing.tables, listing.others)),
        }
    }

    fn target_name(&self, naming: &Naming<'_>, from: &TableName) -> Result<TableName> {
        let from_file = self.source.only_table().is_some();
        match (&self.options.into, &self.options.tables) {
            (Some(name), _) => self.target.table_name(name),
            (None, Tables::One(name)) if from_file => self.target.table_name(name),
            (None, Tables::Query(_)) => self.target.only_table().ok_or_else(|| {
                Error::config("the rows of a query need a table to go to")
                    .with_hint("name it with --into")
            }),
            (None, _) => Ok(naming.table(from)),
        }
    }

    /// Describes a source table, and says whether that is a guess.
    fn described(
        &self,
        from: &TableName,
        into: &TableName,
        may_guess: bool,
    ) -> Result<(Table, bool)> {
        if let Tables::Query(query) = &self.options.tables {
            let refused = |error: Error| {
                error.context("the query fails").with_kind(mig_core::ErrorKind::Config)
            };
            return Ok((self.source.describe_query(query).map_err(refused)?, false));
        }
        if let Some(table) = self.typed_as_target(from, into)? {
            return Ok((table, false));
        }
        // A column that is named may be one that only later rows have.
        let names_columns = !self.options.select.is_empty()
            || !self.options.key.is_empty()
            || !self.options.types.is_empty();
        if may_guess
            && !names_columns
            && self.can_undo_guess(into)?
            && let Some(table) = self.source.guess(from)?
        {
            return Ok((table, true));
        }
        Ok((self.source.require(from)?, false))
    }

    /// Whether a wrong guess would leave no trace in the target, even if the run is killed.
    fn can_undo_guess(&self, into: &TableName) -> Result<bool> {
        if self.target.dialect().is_none() {
            return Ok(self.source.only_table().is_none());
        }
        // A table that `truncate` makes has no checkpoint to tell that it is unfinished.
        Ok(self.options.mode != Mode::Truncate || self.target.place(into)?.is_some())
    }

    /// A source with no types of its own, read as the columns that it goes to, if those exist.
    fn typed_as_target(&self, from: &TableName, into: &TableName) -> Result<Option<Table>> {
        if self.target.dialect().is_none() || self.options.mode == Mode::Replace {
            return Ok(None);
        }
        let Some(mut table) = self.source.untyped_table(from)? else { return Ok(None) };
        let Some(existing) = self.target.describe(into)? else { return Ok(None) };
        if self.target.is_unfinished(into)? {
            return Ok(None);
        }
        for column in &mut table.columns {
            let chosen =
                self.options.select.iter().find(|it| it.0.eq_ignore_ascii_case(&column.name));
            let name = chosen.and_then(|it| it.1.as_deref()).unwrap_or(&column.name);
            column.ty = existing.column(name).map_or(Type::Any, |it| it.ty.clone());
        }
        Ok(Some(table))
    }

    fn task(
        &self,
        naming: &Naming<'_>,
        from: &TableName,
        into: TableName,
        may_guess: bool,
    ) -> Result<Task> {
        let options = &self.options;
        let (from, guessed) = self.described(from, &into, may_guess)?;
        let (picked, mut table) = shape::select(options, naming, &from, into)?;
        let mut left_behind =
            shape::make_portable(options, naming, self.target.engine(), &picked, &mut table);
        left_behind.extend(from.extras.iter().cloned());
        let has_more_keys = !from.indexes.is_empty() || !from.foreign_keys.is_empty();
        if has_more_keys && !options.is_all() {
            left_behind.push("indexes and foreign keys, which --all brings".into());
        }
        let query =
            if let Tables::Query(query) = &options.tables { Some(query.clone()) } else { None };
        let scan = Scan {
            table: picked,
            guessed,
            query,
            filter: options.filter.clone(),
            ..Scan::default()
        };
        let sharded = if options.stage.is_some() { " in shards" } else { "" };
        let purpose = format!("{:?}{sharded}", options.mode);
        let fingerprint = self.fingerprint(&from.name, &table.name, &purpose);
        let name = self
            .target
            .only_table()
            .map_or_else(|| table.name.to_string(), |_| self.target.to_string());
        let load = Load { table, mode: options.mode, fingerprint, ..Load::default() };
        let mut task = Task { name, from, scan, load, left_behind };
        self.settle_key(&mut task)?;
        Ok(task)
    }

    /// The task again, with columns that cover every row.
    pub(crate) fn without_guess(&self, task: &Task) -> Result<Task> {
        let said = self.source.remarks();
        let mut sure =
            self.task(&Naming::new(self)?, &task.from.name, task.load.table.name.clone(), false)?;
        self.source
            .remarks()
            .into_iter()
            .filter(|it| !said.contains(it))
            .for_each(|it| self.warn(it));
        sure.load.companions = task.load.companions.clone();
        sure.load.table.indexes = task.load.table.indexes.clone();
        Ok(sure)
    }

    /// Stands for the options that decide which rows go where.
    pub(crate) fn fingerprint(&self, from: &TableName, into: &TableName, purpose: &str) -> String {
        let options = &self.options;
        let query = if let Tables::Query(query) = &options.tables { query.as_str() } else { "" };
        let types: Vec<_> = options.types.iter().map(|it| (&it.pattern, &it.declaration)).collect();
        let places = [self.source.to_string(), from.to_string(), into.to_string()];
        let choices = (
            &options.select,
            &options.filter,
            &options.key,
            options.lower_names,
            options.null_zero_dates,
        );
        let all = serde_json::json!([places, query, choices, types, purpose]);
        format!("{:032x}", xxh3_128(all.to_string().as_bytes()))
    }
}
