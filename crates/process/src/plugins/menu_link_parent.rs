use mig_core::{Build, Lookup, Place, Result, Text, Value};
use mig_php::{array, is_empty, to_text};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::{FieldOf, Halt, ProcessPlugin, Row, Uses};

/// Gives a menu link's `parent`. `source` lists the parent's source id, the menu and the parent's
/// path: a link that was not imported is looked for by those. The row is skipped if there is none.
///
/// ```yaml
/// process:
///   parent: {plugin: menu_link_parent, source: [plid, menu_name, parent_link_path]}
/// input: {plid: 0, menu_name: main, parent_link_path: ""}
/// output: {parent: ""}
/// ```
#[derive(Deserialize, JsonSchema)]
pub struct Options {
    /// The migrations that may have imported the parent; the running one by default.
    #[serde(default)]
    lookup_migrations: Vec<Text>,
}

struct MenuLinkParent {
    migrations: Vec<Text>,
    uuid: FieldOf,
    place: Place,
}

pub fn build(options: Options, build: &mut Build<'_>) -> Result<Box<dyn ProcessPlugin>> {
    let uuid =
        FieldOf { entity_type: "menu_link_content".into(), field: "uuid".into(), langcode: None };
    let place = build.config().place_of("lookup_migrations").clone();
    Ok(Box::new(MenuLinkParent { migrations: options.lookup_migrations, uuid, place }))
}

impl MenuLinkParent {
    fn imported(&self, parent: &Value, row: &mut Row<'_>) -> Result<Option<Value>> {
        let running = self.migrations.is_empty().then(|| Text::from(row.session.migration()));
        for migration in self.migrations.iter().chain(&running) {
            if let Lookup::Found(id) =
                row.session.lookup(migration, std::slice::from_ref(parent))?
                && let Some(items) = self.uuid.of(&id[0], row)?
            {
                // A plain table has no uuids, and its links are known by their ids.
                let uuid = items.first().and_then(|item| array::get(item, "value"));
                return Ok(Some(format!("menu_link_content:{}", uuid.unwrap_or(&id[0])).into()));
            }
        }
        Ok(None)
    }
}

impl ProcessPlugin for MenuLinkParent {
    fn transform(&self, value: Value, row: &mut Row<'_>) -> Result<Value, Halt> {
        let mut parts = super::into_list(value)?.into_iter();
        let [parent, menu, path] = std::array::from_fn(|_| parts.next().unwrap_or_default());
        if is_empty(&parent) {
            return Ok("".into());
        }
        if let Some(id) = self.imported(&parent, row)? {
            return Ok(id);
        }
        let (menu, target) = (to_text(&menu)?, to_text(&path)?);
        let found = if path.is_null() {
            None
        } else {
            row.session.entities()?.menu_link(&menu, &target)?
        };
        let missing =
            || Halt::Skip(Some(format!("the menu `{menu}` has no link for the parent {parent}")));
        found.map(Value::from).ok_or_else(missing)
    }

    fn takes_lists(&self) -> bool {
        true
    }

    fn uses(&self) -> Uses {
        let lookups = self.migrations.iter().map(|id| (id.clone(), self.place.clone())).collect();
        Uses {
            lookups,
            looks_up_itself: self.migrations.is_empty(),
            lookup_rounds: 2,
            ..Uses::default()
        }
    }
}
