use foldhash::HashMap;
use mig_core::{Build, Result, Source, Text, Value};
use mig_php::{array, is_empty, to_int, to_text};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::batch::{Batch, Record};
use crate::source::{Reading, integer, source};
use crate::{Query, Site, unpack};

/// The menu links that people made or changed in a [Drupal 7 site](drupal7.md), parents first, by
/// `mlid`. It adds `parent_link_path`, `enabled` and `description`.
///
/// ```yaml
/// source: {plugin: menu_link, menu_name: main-menu}
/// ```
#[derive(Deserialize, JsonSchema)]
pub struct Options {
    /// Only the links of these menus.
    #[serde(default)]
    menu_name: Vec<Text>,
}

const BY_PEOPLE: &str = "ml.customized = 1 OR (ml.module = 'menu'
    AND ml.router_path NOT IN ('admin/build/menu-customize/%', 'admin/structure/menu/manage/%'))";
const ADDED: &str = "language enabled description skip_translation is_localized";
const LONGEST_DESCRIPTION: usize = 255;

pub(super) fn build(options: Options, build: &mut Build<'_>) -> Result<Box<dyn Source>> {
    source(build, "menu", [integer("mlid")], move |site| {
        let query = site
            .all_of("menu_links", "ml")?
            .left_join("menu_links", "pl", "pl.mlid = ml.plid")
            .column("pl", "link_path", "parent_link_path")
            .filter("ml.menu_name NOT LIKE 'shortcut-set-%'")
            .filter(BY_PEOPLE)
            .among("ml.menu_name", &options.menu_name);
        Ok(Reading::new(query.sorted_by("depth mlid"), ADDED, complete))
    })
}

fn complete(site: &mut Site, batch: &mut Batch<'_>) -> Result<()> {
    let usual = site.default_language().unwrap_or("und".into());
    let (translated, sets) = (translated(site, batch)?, translation_sets(site, batch)?);
    for mut link in batch.records() {
        let id = link.int("mlid");
        if link.text("language") == "und" && translated.contains_key(&id) {
            link.set("language", usual.clone());
        }
        let set = sets.get(&link.int("i18n_tsid"));
        link.set("skip_translation", set.is_none_or(|members| to_int(&members[0]) == id));
        link.set("enabled", is_empty(link.get("hidden")));
        read_options(&mut link, &usual);
    }
    Ok(())
}

fn read_options(link: &mut Record<'_>, usual_language: &str) {
    let options = unpack(link.get("options"));
    let language = array::get(&options, "langcode").filter(|it| !it.is_null());
    if let Some(language) = language.filter(|it| it.as_str() != Some(usual_language)) {
        link.set("language", language.clone());
        link.set("is_localized", "localized");
    }
    let title = array::get_path(&options, &["attributes".into(), "title".into()]);
    if let Some(Ok(title)) = title.filter(|it| !it.is_null()).map(to_text) {
        link.set("description", title.chars().take(LONGEST_DESCRIPTION).collect::<Text>());
    }
    link.set("options", options);
}

/// The links whose texts the i18n module translates.
fn translated(site: &mut Site, batch: &mut Batch<'_>) -> Result<HashMap<i64, Vec<Value>>> {
    if !site.has_table("i18n_string") {
        return Ok(HashMap::default());
    }
    let ids: Vec<_> = batch.records().map(|link| Text::from(link.text("mlid"))).collect();
    let query = Query::new("i18n_string", "s").columns("s", "objectid lid");
    site.grouped(
        &query.filter("s.textgroup = 'menu' AND s.type = 'item'").among("s.objectid", &ids),
    )
}

/// The links of each set of translations, lowest first.
fn translation_sets(site: &mut Site, batch: &mut Batch<'_>) -> Result<HashMap<i64, Vec<Value>>> {
    let sets: Vec<_> = batch.ids("i18n_tsid").into_iter().filter(|&set| set != 0).collect();
    if sets.is_empty() {
        return Ok(HashMap::default());
    }
    let query = Query::new("menu_links", "ml").columns("ml", "i18n_tsid mlid").sorted_by("mlid");
    site.grouped(&query.with_ids("ml.i18n_tsid", sets))
}
