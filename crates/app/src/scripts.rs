//! The plugins in a project's `plugins` folder.

use std::path::Path;

use mig_core::{Error, Registry, Text};
use mig_idmap::MapHome;
use mig_migrate::{MapReader, Warn};
use mig_process_js::{Limits, Scripts, Surroundings};
use mig_spec_drupal::{SourceHook, WrapSource};
use parking_lot::Mutex;

/// Adds what the scripts in `folder` register. If one does not load, no source can be built, as
/// there is no telling which it had hooks for.
pub(crate) fn register(
    folder: &Path,
    migrations: Vec<Text>,
    limits: Limits,
    maps: MapHome,
    warn: Warn,
    registry: &mut Registry,
) {
    let maps = Mutex::new(MapReader::new(maps));
    let lookup = move |migration: &str, id: &_| maps.lock().lookup(migration, id);
    let surroundings = Surroundings {
        limits,
        migrations: migrations.clone(),
        lookup: Box::new(lookup),
        warn: warn.clone(),
    };
    let hook: WrapSource = match Scripts::load(folder, surroundings, registry) {
        Ok(None) => return,
        Ok(Some(scripts)) => {
            let is_unknown = |id: &str| id != "*" && !migrations.iter().any(|known| known == id);
            for (id, place) in scripts.hooks().filter(|(id, _)| is_unknown(id)) {
                let warning = Error::config(format!("there is no migration `{id}` for this hook"));
                warn(&warning.at(place).suggest(id, migrations.iter().map(Text::as_str)));
            }
            scripts.register(registry);
            Box::new(move |id, source, config| Ok(scripts.hook(id, source?, config)))
        }
        Err(error) => Box::new(move |_, _, _| Err(error.clone())),
    };
    registry.provide(SourceHook(Some(hook)));
}
