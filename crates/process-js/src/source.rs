//! A script's source: rows from a built-in source, a query or a generator, and then its own hook.

use std::sync::Arc;

use mig_core::{Build, Column, Config, Error, IdFields, Result, Source, Text, Value};
use serde::Deserialize;

use crate::instance::Instance;
use crate::prepare::Prepared;
use crate::rows::ScriptRows;

#[derive(Deserialize)]
struct Description {
    extends: Option<Text>,
    query: Option<QueryText>,
    ids: Option<IdFields>,
    fields: Vec<Text>,
    prepares: bool,
}

#[derive(Clone, Deserialize)]
pub(crate) struct QueryText {
    pub connection: String,
    pub sql: String,
    #[serde(default)]
    pub parameters: Value,
}

pub(crate) fn build(instance: Instance, build: &mut Build<'_>) -> Result<Box<dyn Source>> {
    let (described, config, instance) =
        (instance.describe(build)?, build.config(), Arc::new(instance));
    let mut inner = Build::new(&instance.scripts.built_in);
    let Description { extends, query, ids, fields, prepares } = inner.options(&described)?;
    let key = ids.map(|IdFields(key)| key);
    let source: Box<dyn Source> = match extends {
        Some(name) => {
            let options = described.get("configured").unwrap_or(&config);
            inner.plugin_named(&name, options).map_err(|error| error.at(instance.place()))?
        }
        None => {
            let key = key.clone().map_or_else(|| configured_key(&config, &mut inner), Ok)?;
            Box::new(ScriptRows { instance: instance.clone(), key, query })
        }
    };
    if !prepares && key.is_none() && fields.is_empty() {
        return Ok(source);
    }
    let key = key.unwrap_or_else(|| source.key());
    Ok(Box::new(Prepared { source, key, added: fields, hook: instance.clone() }))
}

fn configured_key(config: &Config, build: &mut Build<'_>) -> Result<Vec<Column>> {
    let missing = || Error::config("the source needs `ids`, here or in its script");
    build.options(config.get("ids").ok_or_else(missing)?).map(|IdFields(key)| key)
}
