use mig_core::{Build, Result, Source, Text, Value};
use mig_php::{array, is_empty, to_int};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::Query;
use crate::fields::{Fields, Owner};
use crate::source::{Reading, integer, source};

/// The terms of a [Drupal 7 site](drupal7.md) with their fields, by `tid`. It adds the vocabulary's
/// `machine_name`, the list `parent`, and `language`.
///
/// ```yaml
/// source: {plugin: d7_taxonomy_term, bundle: tags}
/// ```
#[derive(Deserialize, JsonSchema)]
pub struct Terms {
    /// Only the vocabularies with these machine names.
    #[serde(default)]
    bundle: Vec<Text>,
}

/// The vocabularies of a [Drupal 7 site](drupal7.md), by `vid`. The forum's has `forum_vocabulary`.
///
/// ```yaml
/// source: {plugin: d7_taxonomy_vocabulary}
/// ```
#[derive(Deserialize, JsonSchema)]
pub struct Vocabularies {}

pub(super) fn term(options: Terms, build: &mut Build<'_>) -> Result<Box<dyn Source>> {
    source(build, "taxonomy", [integer("tid")], move |site| {
        let mut query = site
            .all_of("taxonomy_term_data", "td")?
            .left_join("taxonomy_vocabulary", "tv", "tv.vid = td.vid")
            .columns("tv", "machine_name")
            .among("tv.machine_name", &options.bundle);
        if site.has_column("taxonomy_vocabulary", "i18n_mode")? {
            query = query.columns("tv", "i18n_mode");
        }
        let mut fields = Fields::of(site, "taxonomy_term", &options.bundle)?;
        let (names, usual) = (fields.names(), site.default_language().unwrap_or("en".into()));
        let translated = if fields.is_translated {
            site.variable("entity_translation_taxonomy")
        } else {
            Value::Null
        };
        let reading =
            Reading::new(query.sorted_by("tid"), "language parent", move |site, batch| {
                let parents = Query::new("taxonomy_term_hierarchy", "h").columns("h", "tid parent");
                let parents = parents.sorted_by("tid parent").with_ids("h.tid", batch.ids("tid"));
                let mut parents = site.grouped(&parents)?;
                let originals = fields.originals(site, batch.ids("tid"))?;
                fields.fill(site, batch, |mut term| {
                    let (id, bundle) = (term.int("tid"), Text::from(term.text("machine_name")));
                    let is_translated =
                        array::get(&translated, &bundle).is_some_and(|it| !is_empty(it));
                    let language = match term.int("i18n_mode") {
                        0 if is_translated => originals.get(&id).cloned(),
                        0 | 1 => None,
                        _ => term.get("language").as_str().map(Into::into),
                    };
                    let language = language.unwrap_or_else(|| usual.clone());
                    term.set("language", language.clone());
                    term.set("parent", parents.remove(&id).unwrap_or_default());
                    Owner {
                        bundle,
                        id,
                        revision: None,
                        language: is_translated.then_some(language),
                    }
                })
            });
        Ok(reading.adding(names))
    })
}

pub(super) fn vocabulary(_: Vocabularies, build: &mut Build<'_>) -> Result<Box<dyn Source>> {
    source(build, "taxonomy", [integer("vid")], |site| {
        let query = Query::new("taxonomy_vocabulary", "v")
            .columns("v", "vid name description hierarchy module weight machine_name");
        let forum = to_int(&site.variable("forum_nav_vocabulary"));
        Ok(Reading::new(query, "forum_vocabulary", move |_, batch| {
            for mut vocabulary in batch.records().filter(|it| it.int("vid") == forum) {
                vocabulary.set("forum_vocabulary", true);
            }
            Ok(())
        }))
    })
}
