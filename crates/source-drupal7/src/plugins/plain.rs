//! The sources that are one table as it is.

use mig_core::{Build, Result, Source};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::source::{integer, source, string};

/// The custom blocks of a [Drupal 7 site](drupal7.md), by `bid`.
///
/// ```yaml
/// source: {plugin: d7_block_custom}
/// ```
#[derive(Deserialize, JsonSchema)]
pub struct Blocks {}

/// The URL aliases of a [Drupal 7 site](drupal7.md), by `pid`. `source` and `alias` have no leading slash.
///
/// ```yaml
/// source: {plugin: d7_url_alias}
/// ```
#[derive(Deserialize, JsonSchema)]
pub struct Aliases {}

/// The menus of a [Drupal 7 site](drupal7.md), by `menu_name`.
///
/// ```yaml
/// source: {plugin: menu}
/// ```
#[derive(Deserialize, JsonSchema)]
pub struct Menus {}

pub(super) fn block(_: Blocks, build: &mut Build<'_>) -> Result<Box<dyn Source>> {
    source(build, "block", [integer("bid")], |site| Ok(site.all_of("block_custom", "b")?.into()))
}

pub(super) fn alias(_: Aliases, build: &mut Build<'_>) -> Result<Box<dyn Source>> {
    source(build, "path", [integer("pid")], |site| {
        Ok(site.all_of("url_alias", "ua")?.sorted_by("pid").into())
    })
}

pub(super) fn menu(_: Menus, build: &mut Build<'_>) -> Result<Box<dyn Source>> {
    source(build, "menu", [string("menu_name")], |site| Ok(site.all_of("menu_custom", "m")?.into()))
}
