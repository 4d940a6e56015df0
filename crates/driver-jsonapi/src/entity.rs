//! An entity that is about to be sent, and its document.

use std::collections::BTreeMap;

use mig_core::{Error, Map, Result, Text};
use mig_sql::Connection;
use serde_json::{Value as Json, json};

use crate::base_fields::keys;
use crate::catalog::{Bundle, Field, text};
use crate::items::Item;
use crate::resource::{Handle, Resource};
use crate::site::Site;
use crate::upload::Content;

pub(crate) struct Entity {
    pub handle: Handle,
    /// Each field that the row sets, even to nothing.
    pub fields: BTreeMap<Text, (Field, Vec<Item>)>,
    /// Where a file's content is.
    pub content: Option<Content>,
}

impl Entity {
    /// The entity with these values. Those that are for no field of the bundle are passed over.
    pub(crate) fn new(site: &Site, bundle: &Bundle, uuid: Text, values: Map) -> Result<Self> {
        let mut entity =
            Self { handle: Handle::new(bundle, uuid), fields: BTreeMap::new(), content: None };
        for (name, value) in values {
            if let Some(field) = site.field(bundle, &name)? {
                // Without an owner, it would belong to the account.
                let items =
                    field.items(if name == "uid" && value.is_null() { 0.into() } else { value })?;
                entity.fields.insert(name, (field, items));
            }
        }
        if let Some(commented) =
            entity.value("entity_type").filter(|_| bundle.entity_type == "comment")
        {
            entity
                .fields
                .entry("entity_id".into())
                .and_modify(|(field, _)| field.target = Some(commented));
        }
        if bundle.is_moderated {
            // Under a workflow, only the state says whether an entity is published.
            entity.fields.remove("status");
        }
        for (field, items) in entity.fields.values_mut() {
            items.iter_mut().try_for_each(|item| complete(site, field, item))?;
        }
        Ok(entity)
    }

    pub(crate) fn of_file(handle: Handle, content: Content) -> Self {
        Self { handle, fields: BTreeMap::new(), content: Some(content) }
    }

    /// The main value of a field's first item.
    pub(crate) fn value(&self, name: &str) -> Option<Text> {
        let (field, items) = self.fields.get(name)?;
        items.first()?.get(field.main_property()).map(text)
    }

    /// Looks up what it refers to among the entities that were sent before, to spare requests.
    pub(crate) fn recall_targets(&self, site: &Site, db: &mut dyn Connection) -> Result<()> {
        for (field, items) in self.fields.values() {
            for (target, item) in
                field.target.iter().flat_map(|target| items.iter().map(move |it| (target, it)))
            {
                let key = (target.clone(), text(&item["target_id"]));
                if site.handles.get(&key).is_none()
                    && let Some(entry) = site.ledger.with_id(db, &key.0, &key.1)?
                {
                    site.handles.keep(key, entry.handle);
                }
            }
        }
        Ok(())
    }

    /// The document that creates it.
    pub(crate) fn creation(&self, site: &Site) -> Result<Json> {
        let bundle = site.catalog()?.bundle(&self.handle.entity_type, Some(&self.handle.bundle))?;
        let language_key = keys(&bundle.entity_type).language;
        if let (Some(fixed), Some(wanted)) = (&bundle.fixed_language, self.value(language_key))
            && *fixed != wanted
        {
            return Err(Error::row(format!(
                "the site makes every {} `{fixed}`, so this cannot be `{wanted}`",
                bundle.resource_type()
            ))
            .with_hint(
                "show the language selector for it, at /admin/config/regional/content-language",
            ));
        }
        let is_sent = |field: &Field, items: &[Item]| match &*field.name {
            name if name == language_key && bundle.fixed_language.is_some() => false,
            _ => !items.is_empty(),
        };
        self.document(site, &self.handle, is_sent)
    }

    /// The document that makes `existing` like it in the fields that `is_overwritten`.
    pub(crate) fn update(
        &mut self,
        site: &Site,
        existing: &Resource,
        is_overwritten: impl Fn(&str) -> bool,
    ) -> Result<Json> {
        // A workflow need not allow a step to the same state.
        for name in ["moderation_state", keys(&self.handle.entity_type).language] {
            if self.value(name) == Some(text(existing.attribute(name))) {
                self.fields.remove(name);
            }
        }
        // Without its id, the old alias would stay beside the new one.
        if let (Some((_, items)), id @ Json::Number(_)) =
            (self.fields.get_mut("path"), &existing.attribute("path")["pid"])
        {
            items.resize_with(1, || Item::from_iter([("alias".into(), "".into())]));
            items[0].insert("pid".into(), id.clone());
        }
        if self.handle.entity_type == "user" && existing.id() == "1" {
            self.fields.remove("pass");
        }
        let is_sent = |field: &Field, items: &[Item]| {
            is_overwritten(&field.name) && !(items.is_empty() && field.is_kept)
        };
        self.document(site, &existing.handle, is_sent)
    }

    fn document(
        &self,
        site: &Site,
        handle: &Handle,
        is_sent: impl Fn(&Field, &[Item]) -> bool,
    ) -> Result<Json> {
        let mut data = handle.identifier();
        data["attributes"] = json!({});
        for (field, items) in self.fields.values().filter(|(field, items)| is_sent(field, items)) {
            let spell = |item: &Item| match (&field.target, item.get("value")) {
                (Some(target), _) => reference(site, field, target, item.clone()),
                (None, Some(value)) if item.len() == 1 && field.properties().len() < 2 => {
                    Ok(value.clone())
                }
                (None, _) => Ok(Json::Object(item.clone())),
            };
            let mut items = items.iter().map(spell).collect::<Result<Vec<_>>>()?;
            let value = if field.is_multiple || items.len() > 1 {
                items.into()
            } else {
                items.pop().unwrap_or_default()
            };
            match field.target {
                Some(_) => data["relationships"][&*field.name] = json!({"data": value}),
                None => data["attributes"][&*field.name] = value,
            }
        }
        Ok(json!({"data": data}))
    }
}

fn complete(site: &Site, field: &Field, item: &mut Item) -> Result<()> {
    match &*field.kind {
        // Otherwise Drupal would take the hash for the password itself.
        "password" if mig_driver_drupal::is_password_hash(&text(&item["value"])) => {
            item.insert("pre_hashed".into(), true.into());
        }
        "path" if site.catalog()?.of("pathauto_pattern").next().is_none() => {
            drop(item.remove("pathauto"))
        }
        // Otherwise Pathauto would replace the alias that was given.
        "path" => drop(item.entry("pathauto").or_insert(0.into())),
        _ => {}
    }
    Ok(())
}

fn reference(site: &Site, field: &Field, target: &Text, mut item: Item) -> Result<Json> {
    let key = (target.clone(), text(&item.remove("target_id").unwrap_or_default()));
    let handle = match site.handles.get(&key) {
        Some(known) => known,
        None => {
            let missing =
                || Error::row(format!("`{}`: the site has no {target} {}", field.name, key.1));
            let found = match (&**target, &*key.1) {
                ("user", "0") => site.anonymous()?,
                (_, id) => site.with_id(target, id, &field.target_bundles())?,
            };
            let found = found.ok_or_else(missing)?;
            site.handles.keep(key, found.handle)
        }
    };
    let mut identifier = handle.identifier();
    if !item.is_empty() {
        identifier["meta"] = item.into();
    }
    Ok(identifier)
}
