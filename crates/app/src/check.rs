//! Finds what is wrong with migrations, without connecting to anything.

use std::collections::BTreeSet;
use std::path::Path;

use mig_core::{Error, Result, Text};
use mig_fetch_file::Paths;

use crate::missing::Classes;
use crate::{Definition, MissingPlugin, Project};

/// What is wrong with one migration.
#[derive(Debug, Clone)]
pub struct Findings {
    /// Its id.
    pub id: Text,
    /// What prevents an import.
    pub errors: Vec<Error>,
    /// What deserves a look.
    pub warnings: Vec<Error>,
    /// The plugins that some of the errors are about.
    pub missing: BTreeSet<MissingPlugin>,
}

impl Project {
    /// Checks the migrations that `names` give by id, file or folder; all of them if none.
    pub fn check(&self, names: &[String]) -> Result<Vec<Findings>> {
        let mut chosen: Vec<_> = self.definitions().filter(|_| names.is_empty()).collect();
        for name in names {
            match (self.definition(name), Path::new(name).canonicalize()) {
                (Ok(definition), _) => chosen.push(definition),
                (Err(unknown), Err(_)) => return Err(unknown),
                (Err(_), Ok(path)) => chosen.extend(self.defined_under(&path, name)?),
            }
        }
        Ok(chosen.into_iter().map(|definition| self.findings(definition)).collect())
    }

    fn defined_under(&self, path: &Path, name: &str) -> Result<Vec<&Definition>> {
        let is_under =
            |file: &std::path::PathBuf| file.canonicalize().is_ok_and(|it| it.starts_with(path));
        let found: Vec<_> = self.definitions().filter(|it| it.paths.iter().any(is_under)).collect();
        if found.is_empty() {
            let hint =
                "a migration has an `id` and a `source` or `process`, and lies under the -C folder";
            return Err(Error::config(format!("{name} holds no migration")).with_hint(hint));
        }
        Ok(found)
    }

    fn findings(&self, definition: &Definition) -> Findings {
        let lowered = self.lowered(definition);
        let ((mut errors, missing), mut warnings) =
            (self.explain(&lowered.errors), self.warnings(definition));
        for (id, place) in &definition.required {
            match self.definition(id) {
                Err(unknown) => {
                    errors.push(unknown.context("a required migration is missing").at(place))
                }
                Ok(required)
                    if required.id == definition.id
                        || self.required_by(required).iter().any(|it| it.id == definition.id) =>
                {
                    errors.push(
                        Error::config(format!("`{}` and `{id}` require each other", definition.id))
                            .at(place),
                    );
                }
                Ok(required) if !self.lowered(required).errors.is_empty() => {
                    let warning =
                        format!("it requires `{id}`, which has to be run with drush or mended");
                    warnings.push(Error::config(warning).at(place));
                }
                Ok(_) => {}
            }
        }
        // Data files often arrive only on the machine that runs the import.
        if let (Ok(source), Ok(config)) = (&lowered.source, &definition.config) {
            warnings.extend(source.check().err().map(|error| error.at(config.place_of("source"))));
        }
        Findings { id: definition.id.clone(), errors, warnings, missing }
    }

    /// The errors, now saying whose each missing plugin is, and those plugins.
    pub(crate) fn explain(&self, errors: &[Error]) -> (Vec<Error>, BTreeSet<MissingPlugin>) {
        let (registry, mut missing) = (&self.library.registry, BTreeSet::new());
        let classes =
            || self.classes.get_or_init(|| Classes::scan(&registry.service::<Paths>().modules));
        let explain = |error: &Error| {
            let Some((kind, id)) = error.missing_plugin() else { return error.clone() };
            let plugin = MissingPlugin::new(kind, id, classes(), registry);
            let explained = plugin.explain(error);
            missing.insert(plugin);
            explained
        };
        (errors.iter().map(explain).collect(), missing)
    }

    pub(crate) fn warnings(&self, definition: &Definition) -> Vec<Error> {
        let lowered = self.lowered(definition);
        let unknown = lowered.lookups.iter().filter_map(|(id, place)| {
            let known = self.definitions().map(|it| it.id.as_str());
            let warning =
                || Error::config(format!("there is no migration `{id}` to look ids up in"));
            (!self.definitions().any(|it| it.id == id))
                .then(|| warning().suggest(id, known).at(place))
        });
        lowered.warnings.iter().cloned().chain(unknown).collect()
    }
}
