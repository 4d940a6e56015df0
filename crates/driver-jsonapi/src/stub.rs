//! Placeholders. The site validates them as it does any entity, so required fields need values.

use mig_core::{Error, Result};
use serde_json::{Value as Json, json};

use crate::base_fields::keys;
use crate::catalog::{Bundle, Field, text};
use crate::entity::Entity;
use crate::site::Site;

impl Entity {
    pub(crate) fn fill_as_stub(&mut self, site: &Site, bundle: &Bundle) -> Result<()> {
        let name = format!("stub-{}", self.handle.uuid.get(..8).unwrap_or_default());
        let mut needed: Vec<_> =
            bundle.fields.values().filter(|it| it.is_needed).cloned().collect();
        needed.extend(site.field(bundle, keys(&bundle.entity_type).label)?);
        if bundle.entity_type == "menu_link_content" {
            needed.extend(site.field(bundle, "link")?);
        }
        needed.retain(|field| self.value(&field.name).is_none());
        for field in needed {
            let value = placeholder(site, &field, &name)?.ok_or_else(|| {
                Error::row(format!(
                    "the site needs a value for `{}`, which cannot be made up",
                    field.name
                ))
                .with_hint("import that migration first")
            })?;
            let items = field.items(
                serde_json::from_value(value).map_err(|error| Error::fatal(error.to_string()))?,
            )?;
            self.fields.insert(field.name.clone(), (field, items));
        }
        Ok(())
    }
}

fn placeholder(site: &Site, field: &Field, name: &str) -> Result<Option<Json>> {
    let settings = &field.settings;
    let day =
        if settings["datetime_type"] == "date" { "2000-01-01" } else { "2000-01-01T00:00:00" };
    Ok(Some(match &*field.kind {
        "" | "string" | "string_long" | "telephone" | "text" | "text_long"
        | "text_with_summary" => {
            let longest = text(&settings["max_length"]).parse().unwrap_or(usize::MAX);
            name[..name.len().min(longest)].into()
        }
        "integer" | "float" | "decimal" => [&settings["min"], &settings["max"], &json!(0)]
            .into_iter()
            .find(|it| it.is_number())
            .cloned()
            .into(),
        "list_string" | "list_integer" | "list_float" => match &settings["allowed_values"] {
            Json::Object(choices) => choices.keys().next().cloned().into(),
            _ => 0.into(),
        },
        "boolean" | "timestamp" => 1.into(),
        "email" => format!("{name}@example.invalid").into(),
        "link" => json!({"uri": "https://example.invalid", "title": name}),
        "datetime" | "daterange" => json!({"value": day, "end_value": day}),
        "entity_reference" => return any_target(site, field),
        _ => return Ok(None),
    }))
}

fn any_target(site: &Site, field: &Field) -> Result<Option<Json>> {
    for bundle in site
        .catalog()?
        .among(field.target.as_deref().unwrap_or_default(), &field.target_bundles())?
    {
        if let Some(id) = site.any_id(bundle)? {
            return Ok(Some(id.as_str().into()));
        }
    }
    Ok(None)
}
