//! From a definition to its plugins.

use std::sync::Arc;

use mig_core::{Build, Config, Error, Map, Place, Registry, Result, Source, Text};
use mig_migrate::{Changes, Migration};
use mig_process::Pipeline;
use mig_store::Store;
use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::IgnoredAny;

use crate::Definition;
use crate::env::expand;

/// The options that every source has.
#[derive(Deserialize, Default, JsonSchema)]
#[serde(default)]
pub struct CommonOptions {
    /// Process an imported row again when any of its values changes.
    track_changes: bool,
    /// Process an imported row again when this property is above the highest of the last import.
    high_water_property: Option<HighWaterProperty>,
    /// Never read the source just to count its rows.
    skip_count: bool,
    // Rows read the constants. The rest tune how Drupal counts and pages, and have no effect.
    #[schemars(with = "mig_core::Value")]
    constants: IgnoredAny,
    #[schemars(with = "mig_core::Value")]
    cache_counts: IgnoredAny,
    #[schemars(with = "mig_core::Value")]
    cache_key: IgnoredAny,
    #[schemars(with = "mig_core::Value")]
    batch_size: IgnoredAny,
    #[schemars(with = "mig_core::Value")]
    source_module: IgnoredAny,
}

#[derive(Deserialize, Default, JsonSchema)]
#[serde(default)]
struct HighWaterProperty {
    name: Option<Text>,
    // Only Drupal's SQL builder needs the table's alias.
    #[schemars(with = "mig_core::Value")]
    alias: IgnoredAny,
}

/// A definition's plugins, as far as they could be built: `status` needs only the source, and
/// `rollback` only the destination.
pub struct Lowered {
    /// The whole migration, or the first of `errors`.
    pub migration: Result<Arc<Migration>>,
    /// Its source.
    pub source: Result<Arc<dyn Source>>,
    /// Its destination.
    pub store: Result<Arc<dyn Store>>,
    /// Whether its source must not be read just to be counted.
    pub skip_count: bool,
    /// The migrations that it looks ids up in, and where each is named.
    pub lookups: Vec<(Text, Place)>,
    /// Everything that prevents an import.
    pub errors: Vec<Error>,
    /// Problems that do not.
    pub warnings: Vec<Error>,
}

/// Takes a migration's id, its source as it was built, and the source's configuration.
pub type WrapSource =
    Box<dyn Fn(&str, Result<Box<dyn Source>>, &Config) -> Result<Box<dyn Source>> + Send + Sync>;

/// What every migration's source goes through, as a [`Registry`] service.
#[derive(Default)]
pub struct SourceHook(pub Option<WrapSource>);

impl Definition {
    /// Builds the plugins, gathering every problem. It does no I/O.
    pub fn lower(&self, registry: &Registry) -> Lowered {
        let mut build = Build::new(registry);
        build.migration = self.id.clone();
        let section = |key: &str| {
            let config = self.config.as_ref().map_err(Error::clone)?;
            let missing =
                || Error::config(format!("`{}` has no `{key}`", self.id)).at(config.place_of("id"));
            expand(config.get(key).ok_or_else(missing)?)
        };
        let source_config = section("source");
        let source = source_config
            .clone()
            .and_then(|config| build_source(&self.id, &config, &mut build))
            .map(Arc::from);
        let common = source_config.clone().and_then(|config| common_options(&config, &mut build));
        let process = self.config.as_ref().ok().and_then(|config| config.get("process"));
        let process = process.and_then(|config| build.keep(expand(config)));
        let pipeline =
            process.map(|config| Pipeline::build(&config, &mut build)).unwrap_or_default();
        let store = section("destination")
            .and_then(|config| build_store(&config, &mut build))
            .map(Arc::from);
        if let Ok(config) = &source_config {
            // A setting that a pipeline reads is no unknown option.
            let read: Vec<_> =
                pipeline.uses().names.iter().map(|name| name.head.as_str()).collect();
            build.accept(config, &read);
        }
        let (kept, warnings) = build.finish();
        let failed = [source.as_ref().err(), common.as_ref().err()].into_iter().flatten();
        let mut errors: Vec<_> = failed.chain(&kept).chain(store.as_ref().err()).cloned().collect();
        errors.dedup_by_key(|error| error.to_string());
        let lookups = pipeline.uses().lookups.clone();
        let skip_count = common.as_ref().is_ok_and(|(_, skip_count)| *skip_count);
        let migration = errors.first().cloned().map_or(Ok(()), Err).and_then(|()| {
            let config = source_config?;
            Ok(Arc::new(Migration {
                id: self.id.clone(),
                source: source.clone()?,
                source_place: config.get("ids").unwrap_or(&config).place().clone(),
                settings: settings(&config).into(),
                changes: common?.0,
                pipeline,
                store: store.clone()?,
                home: registry.service::<mig_store::Home>().0.clone(),
            }))
        });
        Lowered { migration, source, store, skip_count, lookups, errors, warnings }
    }
}

fn common_options(config: &Config, build: &mut Build<'_>) -> Result<(Changes, bool)> {
    let options: CommonOptions = build.options(config)?;
    let changes = match (options.track_changes, options.high_water_property.and_then(|it| it.name))
    {
        (false, None) => Changes::Ignored,
        (true, None) => Changes::Tracked,
        (false, Some(name)) => Changes::HighWater(name),
        (true, Some(_)) => {
            let error = Error::config("use `track_changes` or `high_water_property`, not both");
            return Err(error.at(config.place_of("track_changes")));
        }
    };
    Ok((changes, options.skip_count))
}

fn build_source(id: &str, config: &Config, build: &mut Build<'_>) -> Result<Box<dyn Source>> {
    let source = build.plugin(config, "plugin");
    match &build.registry().service::<SourceHook>().0 {
        Some(wrap) => wrap(id, source, config),
        None => source,
    }
}

fn build_store(config: &Config, build: &mut Build<'_>) -> Result<Box<dyn Store>> {
    build.accept(config, &["plugin", "destination_module"]);
    // Without quotes, `plugin: null` is YAML's null.
    if config.entries().iter().any(|entry| entry.key == "plugin" && entry.value.is_null()) {
        return build.plugin_named("null", config);
    }
    build.plugin(config, "plugin")
}

fn settings(source: &Config) -> Map {
    let entries = source.entries().iter().filter(|entry| entry.key != "data_rows");
    entries.map(|entry| (entry.key.clone(), entry.value.to_value())).collect()
}
