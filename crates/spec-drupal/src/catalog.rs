//! Every migration under a folder.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use mig_core::{Error, Result, Text};

use crate::Definition;
use crate::definition::{DEFAULT_GROUP, choose};
use crate::discover::{Found, Unsaved, discover};
use crate::group::inherit;

/// The migrations under a folder. One that is broken is here too, with its error.
pub struct Catalog {
    /// The migrations, by id.
    pub definitions: BTreeMap<Text, Definition>,
    /// The folder of each module, by name.
    pub modules: BTreeMap<String, PathBuf>,
    /// Files and folders that could not be read.
    pub warnings: Vec<Error>,
}

impl Catalog {
    /// Reads `folder`. Where copies of a migration differ, one under `config_dir` wins.
    pub fn load(
        folder: &Path,
        config_dir: Option<&Path>,
        unsaved: Option<&Unsaved>,
    ) -> Result<Self> {
        let existing = |path: &Path| {
            let found = path.canonicalize().ok().filter(|path| path.is_dir());
            found.ok_or_else(|| Error::config(format!("there is no folder {}", path.display())))
        };
        existing(folder)?;
        let preferred = config_dir.map(existing).transpose()?;
        let Found { migrations, groups, modules, warnings } = discover(folder, unsaved);
        let chosen = |id: &Text, files| choose(id, files, preferred.as_deref());
        let groups: BTreeMap<_, _> =
            groups.iter().map(|(id, files)| (id, chosen(id, files))).collect();
        let mut definitions = BTreeMap::new();
        for (id, files) in &migrations {
            let own = chosen(id, files);
            // Even a migration that cannot run belongs to its group, so that `--group` reports it.
            let mut readable = own.iter().chain(files.iter().flat_map(|file| &file.config));
            let group = readable.next().and_then(|config| config.get("migration_group"));
            let group =
                group.map_or(DEFAULT_GROUP.into(), |name| Text::from(name.to_value().to_string()));
            let config = own.and_then(|own| {
                let group = groups.get(&group).cloned().transpose()?;
                let shared = group.as_ref().and_then(|group| group.get("shared_configuration"));
                Ok(shared.map_or(own.clone(), |shared| inherit(shared, &own)))
            });
            definitions.insert(id.clone(), Definition::new(id.clone(), files, group, config));
        }
        refuse_shared_tables(&mut definitions);
        Ok(Self { definitions, modules, warnings })
    }
}

/// Table names are lower-cased and cut, so two ids can lead to one map.
fn refuse_shared_tables(definitions: &mut BTreeMap<Text, Definition>) {
    let mut owners: BTreeMap<_, Vec<Text>> = BTreeMap::new();
    for id in definitions.values().filter(|it| it.enabled).map(|it| &it.id) {
        let [_, messages] = mig_idmap::table_names("", id);
        owners.entry(messages).or_default().push(id.clone());
    }
    for (table, ids) in owners.into_iter().filter(|(_, ids)| ids.len() > 1) {
        let error =
            Error::config(format!("`{}` would share the table `{table}`", ids.join("` and `")))
                .with_hint(
                    "make the ids differ, in more than case, within their first 47 characters",
                );
        for definition in definitions.values_mut().filter(|it| ids.contains(&it.id)) {
            if let Ok(config) = &definition.config {
                definition.config = Err(error.clone().at(config.place_of("id")));
            }
        }
    }
}
