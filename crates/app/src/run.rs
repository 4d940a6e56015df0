//! Import and rollback.

use std::sync::Arc;

use mig_core::{Ending, Error, Job, Result, Text};
use mig_engine::Report;
use mig_idmap::{Activity, IdMap};
use mig_migrate::{ImportOptions, Migration, Removal, Run, Survey};
use parking_lot::Mutex;

use crate::dependencies::Requirements;
use crate::{Definition, IdList, Project, Selection};

/// How to import.
#[derive(Debug, Clone, Default)]
pub struct ImportRequest {
    /// Process imported rows again.
    pub update: bool,
    /// First remove the imported rows that the source no longer has.
    pub sync: bool,
    /// Stop each migration after processing this many rows.
    pub limit: Option<u64>,
    /// Only the rows with these source ids.
    pub idlist: Option<IdList>,
    /// Run even if a required migration has not.
    pub force: bool,
    /// Run the required migrations first, whole.
    pub execute_dependencies: bool,
    /// Go on to the next migration after one that failed, or had rows fail.
    pub continue_on_failure: bool,
}

/// What a command did with one migration.
#[derive(Debug, Clone, Default)]
pub struct Outcome {
    /// The migration's id.
    pub id: Text,
    /// The rows that were rolled back.
    pub removed: Option<Report>,
    /// The rows that were imported.
    pub imported: Option<Report>,
    /// What prevented or ended it.
    pub errors: Vec<Error>,
    /// What the site still needs after these writes, each as a sentence.
    pub follow_ups: Vec<String>,
}

impl Outcome {
    /// The plans that ran.
    pub fn reports(&self) -> impl Iterator<Item = &Report> {
        self.removed.iter().chain(&self.imported)
    }

    /// Whether all that was asked for was done.
    pub fn is_clean(&self) -> bool {
        self.errors.is_empty() && self.reports().all(Report::is_clean)
    }
}

impl Project {
    /// Imports the selected migrations, telling `each` about every one as it ends.
    ///
    /// A migration that cannot start is reported and the others run. One that starts and fails
    /// ends the command, as in drush.
    pub fn import(
        &self,
        selection: &Selection,
        request: &ImportRequest,
        each: impl Fn(&Outcome) + Sync,
    ) -> Result<Vec<Outcome>> {
        let named = self.select(selection)?;
        let all = if request.execute_dependencies {
            self.with_dependencies(named.clone())
        } else {
            named.clone()
        };
        let for_dependency = ImportRequest { limit: None, idlist: None, ..request.clone() };
        let known = Mutex::new(Requirements::default());
        Ok(self.run_each(all, request.continue_on_failure, each, |definition, outcome| {
            let migration = match self.runnable(definition) {
                Ok(migration) => migration,
                Err(errors) => {
                    outcome.errors = errors;
                    return Ok(());
                }
            };
            let mut known = known.lock();
            if !request.force {
                self.check_requirements(definition, &mut known)?;
            }
            let request = if named.iter().any(|it| it.id == definition.id) {
                request
            } else {
                &for_dependency
            };
            let only = request
                .idlist
                .as_ref()
                .map(|list| list.hashes(migration.source.key().len()))
                .transpose()?;
            let options = ImportOptions { update: request.update, limit: request.limit, only };
            let run = Run::start(
                &self.maps(),
                &migration.id,
                migration.store.clone(),
                Activity::Importing,
            )?;
            let imported = self.import_one(&run, migration, options, request.sync, outcome);
            if request.idlist.is_none()
                && outcome.imported.as_ref().is_some_and(|it| it.ending == Ending::Complete)
            {
                known.completed.push(definition.id.clone());
            }
            imported.and(run.release())
        }))
    }

    fn import_one(
        &self,
        run: &Run,
        migration: Arc<Migration>,
        options: ImportOptions,
        sync: bool,
        outcome: &mut Outcome,
    ) -> Result<()> {
        // Removal comes first, so that a new row can take the unique values of one that has gone.
        if sync && run.has_imported()? {
            let (survey, plan) = Survey::plan(migration.clone());
            self.engine.run(plan)?.error.map_or(Ok(()), Err)?;
            let mut removal = survey.vanished()?;
            removal.only = options.only.clone();
            let report = outcome.removed.insert(self.engine.run(run.removal_plan(removal)?)?);
            if report.ending != Ending::Complete {
                return Ok(());
            }
        }
        let syncs_all = sync && options.only.is_none();
        let plan = run.import_plan(migration, self.library.clone(), options, self.warn());
        let report = outcome.imported.insert(self.engine.run(plan)?);
        if syncs_all && report.ending == Ending::Complete && report.tally.total() > 0 {
            run.remove_strays()?;
        }
        Ok(())
    }

    /// Rolls the selected migrations back, dependants first. It needs neither source nor pipeline.
    pub fn rollback(
        &self,
        selection: &Selection,
        idlist: Option<&IdList>,
        continue_on_failure: bool,
        each: impl Fn(&Outcome) + Sync,
    ) -> Result<Vec<Outcome>> {
        let mut selected = self.in_run_order(self.select(selection)?);
        selected.reverse();
        Ok(self.run_each(selected, continue_on_failure, each, |definition, outcome| {
            let store = self.lowered(definition).store.clone()?;
            let only =
                idlist.map(|list| list.hashes(self.id_parts(&definition.id)?)).transpose()?;
            let run = Run::start(&self.maps(), &definition.id, store, Activity::RollingBack)?;
            let removed = run
                .forget_progress()
                .and_then(|()| self.engine.run(run.removal_plan(Removal::of(only))?));
            removed.map(|report| outcome.removed = Some(report)).and(run.release())
        }))
    }

    /// How many parts the source ids in a migration's map have.
    pub(crate) fn id_parts(&self, id: &str) -> Result<usize> {
        let Some(mut db) = self.database.connect_if_exists()? else { return Ok(1) };
        Ok(IdMap::open(&mut *db, &self.prefix, id)?.map_or(1, |map| map.source_columns().len()))
    }

    fn run_each(
        &self,
        definitions: Vec<&Definition>,
        keep_going: bool,
        each: impl Fn(&Outcome) + Sync,
        work: impl Fn(&Definition, &mut Outcome) -> Result<()> + Sync,
    ) -> Vec<Outcome> {
        let outcomes = Mutex::new(Vec::new());
        let run_one = |definition: &Definition| {
            let mut outcome = Outcome { id: definition.id.clone(), ..Outcome::default() };
            let error = work(definition, &mut outcome).err();
            let errors: Vec<_> =
                outcome.reports().filter_map(|report| report.error.clone()).chain(error).collect();
            outcome.errors.extend(errors);
            outcome.errors.dedup_by_key(|error| error.to_string());
            outcome.follow_ups = self.library.registry.service::<mig_store::Home>().0.follow_ups();
            each(&outcome);
            let may_go_on = outcome.reports().all(Report::is_clean);
            outcomes.lock().push(outcome);
            may_go_on
        };
        let mut job = Job { keep_going, ..Job::sequential() };
        for &definition in &definitions {
            job.add(Vec::new(), || run_one(definition));
        }
        self.engine.run_job(job);
        let mut outcomes = outcomes.into_inner();
        let left: Vec<_> = definitions
            .iter()
            .filter(|it| !outcomes.iter().any(|done| done.id == it.id))
            .map(|it| it.id.as_str())
            .collect();
        if let Some(first) = left.first() {
            let mut error = Error::fatal(format!("not run: {}", left.join(", ")));
            if !self.engine.is_cancelled() {
                error = error.with_hint("--continue-on-failure goes on after a failure");
            }
            outcomes.push(Outcome {
                id: (*first).into(),
                errors: vec![error],
                ..Outcome::default()
            });
            outcomes.last().into_iter().for_each(&each);
        }
        outcomes
    }
}
