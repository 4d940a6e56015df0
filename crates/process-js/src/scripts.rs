//! What the scripts of a folder register.

use std::path::Path;
use std::sync::Arc;

use mig_core::{Build, Config, ErrorKind, Place, Registry, Result, Source, Text, Value};
use mig_js::Sandbox;
use mig_php::array;
use mig_process::ProcessPlugin;

use crate::folder::{Folder, MAIN};
use crate::instance::{Instance, accept_all};
use crate::prepare::Prepared;
use crate::services::{Services, no_host};
use crate::{Surroundings, process, source};

/// One call of `process`, `callable`, `source` or `prepareRow` in a script.
pub(crate) struct Definition {
    pub kind: Text,
    pub id: Text,
    pub place: Place,
}

/// The loaded scripts of a project.
pub struct Scripts {
    folder: Arc<Folder>,
    pub(crate) definitions: Vec<Definition>,
    pub(crate) services: Services,
    /// The plugins that there were before the scripts added theirs.
    pub(crate) built_in: Registry,
}

impl Scripts {
    /// Runs the scripts in `folder` that import `mig`, if any do. They may extend and use what
    /// `registry` has now.
    pub fn load(
        folder: &Path,
        surroundings: Surroundings,
        registry: &Registry,
    ) -> Result<Option<Arc<Self>>> {
        let Some(folder) = Folder::open(folder)? else { return Ok(None) };
        let (folder, services) = (Arc::new(folder), Services::new(surroundings, registry));
        let mut scripts =
            Self { folder, definitions: Vec::new(), services, built_in: registry.clone() };
        let sandbox = scripts.sandbox().map_err(|error| error.with_kind(ErrorKind::Config))?;
        for listed in array::values(&sandbox.call("list", &[], &mut no_host)?) {
            let [kind, id, stack] = ["kind", "id", "stack"]
                .map(|key| array::get(listed, key).map(ToString::to_string).unwrap_or_default());
            let place = sandbox.place_of(&stack).unwrap_or_default();
            scripts.definitions.push(Definition { kind: kind.into(), id: id.into(), place });
        }
        Ok(Some(Arc::new(scripts)))
    }

    pub(crate) fn sandbox(&self) -> Result<Sandbox> {
        let folder = self.folder.clone();
        Sandbox::new(MAIN, move |name| folder.module(name), self.services.surroundings.limits)
    }

    /// Adds the process plugins and the sources, in place of any others with their ids.
    pub fn register(self: &Arc<Self>, registry: &mut Registry) {
        for (index, Definition { kind, id, .. }) in self.definitions.iter().enumerate() {
            let scripts = self.clone();
            let instance = move |options| Instance::new(scripts.clone(), index, options);
            match kind.as_str() {
                "process" => registry
                    .add(id, move |options: Value, build| process::build(instance(options), build)),
                "source" => registry
                    .add(id, move |options: Value, build| source::build(instance(options), build)),
                _ => {}
            }
        }
        if self.definitions.iter().any(|it| it.kind == "callable") {
            let scripts = self.clone();
            registry.add("callback", move |options, build| scripts.callback(options, build));
        }
    }

    /// A `callback` step: a script's function if one has that name, else the built-in plugin.
    fn callback(
        self: &Arc<Self>,
        options: Value,
        build: &mut Build<'_>,
    ) -> Result<Box<dyn ProcessPlugin>> {
        let named = array::get(&options, "callable").cloned().unwrap_or_default();
        let parts = array::into_values(named).unwrap_or_else(|single| vec![single]);
        let name = parts.iter().map(ToString::to_string).collect::<Vec<_>>().join("::");
        let fold = |name: &str| name.trim_start_matches('\\').to_lowercase();
        let is_named = |it: &Definition| it.kind == "callable" && fold(&it.id) == fold(&name);
        match self.definitions.iter().position(is_named) {
            Some(index) => process::build(Instance::new(self.clone(), index, options), build),
            None => Build::new(&self.built_in).plugin_named("callback", &accept_all(build)),
        }
    }

    /// Each prepare-row hook's migration, or `*`, and where the hook is registered.
    pub fn hooks(&self) -> impl Iterator<Item = (&str, &Place)> {
        let hooks = self.definitions.iter().filter(|it| it.kind == "prepareRow");
        hooks.map(|hook| (hook.id.as_str(), &hook.place))
    }

    /// Puts a migration's source, which `config` describes, behind the hooks for that migration.
    pub fn hook(
        self: &Arc<Self>,
        migration: &str,
        source: Box<dyn Source>,
        config: &Config,
    ) -> Box<dyn Source> {
        let applies =
            |it: &Definition| it.kind == "prepareRow" && (it.id == "*" || it.id == migration);
        let hooks = self.definitions.iter().enumerate().filter(|(_, it)| applies(it));
        hooks.fold(source, |source, (index, _)| {
            let hook = Instance::new(self.clone(), index, config.to_value());
            Box::new(Prepared { key: source.key(), source, added: Vec::new(), hook: hook.into() })
        })
    }
}
