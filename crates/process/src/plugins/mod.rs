//! The built-in plugins, one to a file.

mod array_build;
mod array_pop;
mod array_shift;
mod array_template;
mod callback;
mod concat;
mod default_value;
mod entity_exists;
mod entity_generate;
mod entity_lookup;
mod entity_value;
mod explode;
mod extract;
mod field_link;
mod flatten;
mod format_date;
mod gate;
mod get;
mod link_options;
mod link_uri;
mod log;
mod machine_name;
mod make_unique_entity_field;
mod menu_link_parent;
mod merge;
mod migration_lookup;
mod multiple_values;
mod node_complete_lookup;
mod null_coalesce;
mod path_set_translated;
mod service;
mod single_value;
mod skip_on_empty;
mod skip_on_value;
mod skip_row_if_not_set;
mod static_map;
mod str_replace;
mod sub_process;
mod substr;
mod timezone;
mod transliteration;
mod transpose;
mod urlencode;

use mig_core::{Build, Registry, Result, Value};
use mig_php::array;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer};

pub use migration_lookup::{is_blank_id, looked_up_id};

use crate::{Halt, ProcessPlugin};

/// Adds every built-in process plugin, under its old names too.
pub fn register(registry: &mut Registry) {
    registry.add("array_build", as_configured::<array_build::ArrayBuild>);
    registry.add("array_pop", as_configured::<array_pop::ArrayPop>);
    registry.add("array_shift", as_configured::<array_shift::ArrayShift>);
    registry.add("array_template", array_template::build);
    registry.add("callback", callback::build);
    registry.add("concat", as_configured::<concat::Concat>);
    registry.add("default_value", as_configured::<default_value::DefaultValue>);
    registry.add("entity_exists", entity_exists::build);
    registry.add("entity_generate", entity_generate::build);
    registry.add("entity_lookup", entity_lookup::build);
    registry.add("entity_value", entity_value::build);
    registry.add("explode", explode::build);
    registry.add("extract", extract::build);
    registry.add("field_link", field_link::build);
    registry.add("flatten", as_configured::<flatten::Flatten>);
    registry.add("format_date", format_date::build);
    registry.add("gate", gate::build);
    registry.add("get", as_configured::<get::Get>);
    registry.add("iterator", sub_process::build);
    registry.add("link_options", as_configured::<link_options::LinkOptions>);
    registry.add("link_uri", as_configured::<link_uri::LinkUri>);
    registry.add("log", as_configured::<log::Log>);
    registry.add("machine_name", machine_name::build);
    registry.add("make_unique_entity_field", make_unique_entity_field::build);
    registry.add("menu_link_parent", menu_link_parent::build);
    registry.add("merge", as_configured::<merge::Merge>);
    registry.add("migration", migration_lookup::build);
    registry.add("migration_lookup", migration_lookup::build);
    registry.add("multiple_values", as_configured::<multiple_values::MultipleValues>);
    registry.add("node_complete_node_lookup", node_complete_lookup::build);
    registry.add("node_complete_node_revision_lookup", node_complete_lookup::build);
    registry.add("node_complete_node_translation_lookup", node_complete_lookup::build);
    registry.add("null_coalesce", as_configured::<null_coalesce::NullCoalesce>);
    registry.add("path_set_translated", as_configured::<path_set_translated::PathSetTranslated>);
    registry.add("service", as_configured::<service::Service>);
    registry.add("single_value", as_configured::<single_value::SingleValue>);
    registry.add("skip_on_empty", as_configured::<skip_on_empty::SkipOnEmpty>);
    registry.add("skip_on_value", skip_on_value::build);
    registry.add("skip_row_if_not_set", as_configured::<skip_row_if_not_set::SkipRowIfNotSet>);
    registry.add("static_map", as_configured::<static_map::StaticMap>);
    registry.add("str_replace", str_replace::build);
    registry.add("sub_process", sub_process::build);
    registry.add("substr", substr::build);
    registry.add("timezone", as_configured::<timezone::ZoneName>);
    registry.add("transliteration", as_configured::<transliteration::Transliteration>);
    registry.add("transpose", as_configured::<transpose::Transpose>);
    registry.add("urlencode", as_configured::<urlencode::UrlEncode>);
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

/// The default of an option that is on unless it is turned off.
fn yes() -> bool {
    true
}

fn check_array(value: &Value) -> Result<(), Halt> {
    if array::is_array(value) { Ok(()) } else { Err(Halt::expected("a list", value)) }
}

fn into_list(value: Value) -> Result<Vec<Value>, Halt> {
    check_array(&value)?;
    Ok(array::into_values(value).unwrap_or_default())
}
