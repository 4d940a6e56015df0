//! The built-in plugins, one to a file.

mod concat;
mod default_value;
mod get;
mod log;
mod migration_lookup;
mod skip_on_empty;
mod static_map;
mod sub_process;

use mig_core::{Build, Registry, Result, Value};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer};

use crate::ProcessPlugin;

/// Adds every built-in process plugin, under its old names too.
pub fn register(registry: &mut Registry) {
    registry.add("concat", as_configured::<concat::Concat>);
    registry.add("default_value", as_configured::<default_value::DefaultValue>);
    registry.add("get", as_configured::<get::Get>);
    registry.add("iterator", sub_process::build);
    registry.add("log", as_configured::<log::Log>);
    registry.add("migration", migration_lookup::build);
    registry.add("migration_lookup", migration_lookup::build);
    registry.add("skip_on_empty", as_configured::<skip_on_empty::SkipOnEmpty>);
    registry.add("static_map", as_configured::<static_map::StaticMap>);
    registry.add("sub_process", sub_process::build);
}

/// The constructor of a plugin that is nothing but its options.
fn as_configured<P: ProcessPlugin + DeserializeOwned + 'static>(
    plugin: P,
    _: &mut Build<'_>,
) -> Result<Box<dyn ProcessPlugin>> {
    Ok(Box::new(plugin))
}

/// For an option where null is a value, and differs from leaving it out.
fn present<'de, D: Deserializer<'de>>(input: D) -> Result<Option<Value>, D::Error> {
    Value::deserialize(input).map(Some)
}
