use mig_core::{Build, Result, Source, Text};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::Query;
use crate::source::{Reading, source, string};

/// One row with variables of a [Drupal 7 site](drupal7.md). Its `id` is the first name.
///
/// ```yaml
/// source: {plugin: variable, variables: [site_name, site_mail]}
/// ```
#[derive(Deserialize, JsonSchema)]
pub struct Options {
    /// The names of the variables.
    #[serde(default)]
    variables: Vec<Text>,
    /// Further names. If one of these is not set, there is no row.
    #[serde(default)]
    variables_no_row_if_missing: Vec<Text>,
}

pub(super) fn build(options: Options, build: &mut Build<'_>) -> Result<Box<dyn Source>> {
    let needed = options.variables_no_row_if_missing;
    let names = [&options.variables[..], &needed].concat();
    if names.is_empty() {
        return Err(build.invalid("variables", "`variables` must name a variable"));
    }
    source(build, "system", [string("id")], move |site| {
        // Any query with one row, or none, will do.
        let has_row = needed.iter().all(|name| site.find_variable(name).is_some());
        let query = Query::new("system", "s").column("s", "type", "id").distinct();
        let query = query.filter(if has_row { "s.type = 'module'" } else { "1 = 0" });
        let wanted = names.clone();
        let reading = Reading::new(query, "", move |site, batch| {
            let mut row = batch.record(0);
            wanted.iter().for_each(|name| row.set(name, site.variable(name)));
            row.set("id", wanted[0].clone());
            Ok(())
        });
        Ok(reading.adding(names.clone()))
    })
}
