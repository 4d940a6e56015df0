use mig_core::Value;
use mig_php::{Url, array, to_text};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::{Halt, Page, ProcessPlugin, Row, Uses};

/// Turns a Drupal 7 link path into a link's URI. In a Drupal site, an entity's path becomes
/// `entity:node/1`.
///
/// ```yaml
/// process:
///   link/uri: {plugin: link_uri, source: link_path}
/// input: {link_path: <front>}
/// output: {link: {uri: "internal:/"}}
/// ```
#[derive(Deserialize, JsonSchema)]
pub struct LinkUri {
    /// Fail the row if the site has no such page; true by default. Otherwise it gives `base:PATH`.
    #[serde(default = "super::yes")]
    validate_route: bool,
}

impl ProcessPlugin for LinkUri {
    fn transform(&self, value: Value, row: &mut Row<'_>) -> Result<Value, Halt> {
        let text = to_text(array::values(&value).next().unwrap_or(&value))?;
        let path = match text.trim_start_matches('/') {
            "" | "0" | "<nolink>" | "<none>" => return Ok("route:<nolink>".into()),
            "<button>" => return Ok("route:<button>".into()),
            "<front>" => "",
            url if Url::parse(url).is_some_and(|it| it.scheme.is_some()) => return Ok(url.into()),
            path => path,
        };
        Ok(match row.session.entities()?.page(&format!("/{path}"))? {
            Page::Entity(entity_type, id) => format!("entity:{entity_type}/{id}"),
            Page::Other | Page::Unknown => format!("internal:/{path}"),
            Page::Missing if self.validate_route => {
                return Err(Halt::fail(format!("the site has no page at `/{path}`")));
            }
            Page::Missing => format!("base:{}", path.split(['?', '#']).next().unwrap_or(path)),
        }
        .into())
    }

    fn uses(&self) -> Uses {
        // An alias, and then the entity that it leads to.
        Uses { lookup_rounds: 2, ..Uses::default() }
    }
}
