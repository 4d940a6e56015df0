//! What process plugins ask about the site's entities.

use std::sync::Arc;

use mig_core::{Error, Map, Result, Text, Value};
use mig_php::{array, equal, to_int};
use mig_process::{Entities, FieldOf, Operator, Search};
use mig_store::View;
use serde_json::{Value as Json, json};

use crate::base_fields::keys;
use crate::catalog::{Bundle, Field, text};
use crate::entity::Entity;
use crate::ledger::name_of;
use crate::resource::{Handle, Resource};
use crate::save::Saving;
use crate::site::Site;
use crate::store::take_key;
use crate::upload::Content;

pub(crate) struct SiteEntities<'a> {
    pub site: Arc<Site>,
    pub view: View<'a>,
}

impl SiteEntities<'_> {
    /// Waits for the rows on their way if they are of this type, and says whether they are.
    fn catch_up(&self, entity_type: &str) -> bool {
        let is_written = self.view.destination.is_some_and(|it| it.entity_type == entity_type);
        if is_written {
            self.site.await_arrivals();
        }
        is_written
    }

    /// The site gives an uploaded file a URI of its own, so the one that it had here is noted.
    fn uploaded(&mut self, uri: &str) -> Result<Option<Text>> {
        let entry = self.site.ledger.named(self.view.db, &name_of(&[uri]))?;
        let Some(entry) = entry.filter(|it| it.id.is_some()) else { return Ok(None) };
        Ok(self.site.fetch(&entry.handle)?.map(|it| it.id()))
    }

    fn upload(&mut self, bundle: &Bundle, mut values: Map) -> Result<Text> {
        let (site, db) = (&*self.site, &mut *self.view.db);
        let content =
            Content::of(site, &values, self.view.destination.map(|it| it.entity_type.clone()))?;
        let name = name_of(&[&take_key(&mut values, "uri")?.unwrap_or_default()]);
        let (handle, earlier) = (Handle::new(bundle, name.clone()), site.ledger.named(db, &name)?);
        if earlier.is_none() {
            site.ledger.announce(db, "", &name, &handle)?;
        }
        let saving = Saving {
            earlier: earlier.map(|it| it.handle),
            ..Saving::new(Entity::of_file(handle, content))
        };
        let (file, _) = saving.run(site)?;
        site.ledger.confirm(db, &name, &file.handle, &file.id(), "").map(|()| file.id())
    }
}

impl Site {
    fn search(&self, search: &Search, value: &str) -> Result<Vec<(Text, Text)>> {
        let by_bundle =
            search.within.as_ref().filter(|(key, _)| key == keys(&search.entity_type).bundle);
        let mut found = Vec::new();
        for bundle in
            self.catalog()?.among(&search.entity_type, by_bundle.map_or(&[], |it| &it.1))?
        {
            let Some(path) = self.path(bundle, &search.field)? else { continue };
            if !self.can_filter(bundle)? {
                return Err(Error::config(format!(
                    "the site does not let `{}` entities be searched",
                    bundle.entity_type
                )));
            }
            let mut url = self.api.address(None, &[&bundle.entity_type, &bundle.name]);
            let sort = format!("drupal_internal__{}", keys(&bundle.entity_type).id);
            url.query_pairs_mut().extend_pairs(condition(
                "a",
                &path.filter,
                operator(search.operator)?,
                &[value.into()],
            ));
            if let Some((key, values)) =
                search.within.as_ref().filter(|it| by_bundle.is_none() && !it.1.is_empty())
            {
                let Some(path) = self.path(bundle, key)? else { continue };
                url.query_pairs_mut().extend_pairs(condition("b", &path.filter, "IN", values));
            }
            url.query_pairs_mut().append_pair("sort", &sort);
            for data in self.api.collection(&url)?.0 {
                let resource = Resource::new(data)?;
                found.extend(
                    path.matching(&resource, search, value).map(|held| (resource.id(), held)),
                );
                self.handles.keep((search.entity_type.clone(), resource.id()), resource.handle);
            }
        }
        found.sort_by_cached_key(|(id, _)| to_int(&id.clone().into()));
        Ok(found)
    }

    /// Where a field, or a property as in `link.uri`, is. None if the bundle has no such field.
    fn path(&self, bundle: &Bundle, name: &str) -> Result<Option<Path>> {
        let (name, property) =
            name.split_once('.').map_or((name, None), |(name, it)| (name, Some(it)));
        let Some(field) = self.readable(bundle, name)? else { return Ok(None) };
        let property = Text::from(property.unwrap_or(field.main_property()));
        let filter = match &*field.name {
            "uuid" => "id".into(),
            name if field.target.is_some() && property == "target_id" => {
                format!("{name}.meta.drupal_internal__target_id")
            }
            name if field.target.is_some() => format!("{name}.meta.{property}"),
            name if field.properties().len() < 2 && property == "value" => name.into(),
            name => format!("{name}.{property}"),
        };
        Ok(Some(Path { field, property, filter }))
    }

    /// A field under the name that a resource has it by.
    fn readable(&self, bundle: &Bundle, name: &str) -> Result<Option<Field>> {
        let keys = keys(&bundle.entity_type);
        let name = match name {
            "" => format!("drupal_internal__{}", keys.id),
            _ if name == keys.id || name == keys.revision => format!("drupal_internal__{name}"),
            "uuid" => name.into(),
            _ => return self.field(bundle, name),
        };
        Ok(Some(Field { name: name.into(), ..Field::default() }))
    }
}

struct Path {
    field: Field,
    property: Text,
    filter: String,
}

impl Path {
    /// The value by which the site found a resource. The site itself ignores letter case.
    fn matching(&self, resource: &Resource, search: &Search, wanted: &str) -> Option<Text> {
        let held = stored_items(&self.field, resource)
            .into_iter()
            .map(|item| text(&item[&*self.property]));
        let held: Vec<_> = held.collect();
        let is_equal = |it: &&Text| {
            *it == wanted || (search.ignore_case && it.to_lowercase() == wanted.to_lowercase())
        };
        let is_number = matches!(&*self.field.kind, "decimal" | "float" | "integer");
        let is_same = |it: &&Text| {
            is_equal(it) || (is_number && equal(&(*it).clone().into(), &wanted.into()))
        };
        held.iter().find(|it| search.operator != Operator::Equal || is_same(it)).cloned()
    }
}

fn operator(operator: Operator) -> Result<&'static str> {
    Ok(match operator {
        Operator::Equal => "=",
        Operator::Unequal => "<>",
        Operator::Below => "<",
        Operator::AtMost => "<=",
        Operator::Above => ">",
        Operator::AtLeast => ">=",
        Operator::StartsWith => "STARTS_WITH",
        Operator::Contains => "CONTAINS",
        Operator::EndsWith => "ENDS_WITH",
        Operator::Like => {
            return Err(Error::config("JSON:API has no operator LIKE")
                .with_hint("use STARTS_WITH, CONTAINS or ENDS_WITH"));
        }
    })
}

fn condition(name: &str, path: &str, operator: &str, values: &[Text]) -> Vec<(String, Text)> {
    let key = |part: &str| format!("filter[{name}][condition]{part}");
    let values = values
        .iter()
        .map(|it| (key(if operator == "IN" { "[value][]" } else { "[value]" }), it.clone()));
    [(key("[path]"), path.into()), (key("[operator]"), operator.into())]
        .into_iter()
        .chain(values)
        .collect()
}

/// A field's items, with their values as Drupal stores them.
fn stored_items(field: &Field, resource: &Resource) -> Vec<Json> {
    let given = match (&field.target, &*field.name) {
        (_, "uuid") => &resource.data["id"],
        (Some(_), name) => &resource.data["relationships"][name]["data"],
        (None, name) => resource.attribute(name),
    };
    let stored = |(key, value): (&String, &Json)| {
        let time = value.as_str().and_then(|it| it.parse::<jiff::Timestamp>().ok());
        let value = match (&*field.kind, time, value) {
            ("timestamp", Some(time), _) => time.as_second().to_string().into(),
            ("datetime" | "daterange", Some(time), _) => {
                time.strftime("%Y-%m-%dT%H:%M:%S").to_string().into()
            }
            (.., Json::Bool(flag)) => u8::from(*flag).to_string().into(),
            (.., Json::Number(number)) => number.to_string().into(),
            _ => value.clone(),
        };
        (key.trim_start_matches("drupal_internal__").to_owned(), value)
    };
    let item = |given: &Json| {
        let properties = if field.target.is_some() { &given["meta"] } else { given };
        let whole = if properties.is_object() {
            properties
        } else {
            &json!({field.main_property(): properties})
        };
        Json::Object(
            whole
                .as_object()
                .into_iter()
                .flatten()
                .filter(|(key, _)| *key != "processed")
                .map(stored)
                .collect(),
        )
    };
    given
        .as_array()
        .map_or(std::slice::from_ref(given), Vec::as_slice)
        .iter()
        .filter(|it| !it.is_null())
        .map(item)
        .collect()
}

impl Entities for SiteEntities<'_> {
    fn find(&mut self, search: &Search, value: &str) -> Result<Vec<(Text, Text)>> {
        if self.view.is_rehearsal || value.is_empty() {
            return Ok(Vec::new());
        }
        let key = (format!("{search:?}"), Text::from(value));
        let is_changing = self.catch_up(&search.entity_type);
        if let Some(known) = self.site.found.get(&key) {
            return Ok(known);
        }
        let is_by_uri = search.entity_type == "file" && search.field == "uri";
        let found = match if is_by_uri { self.uploaded(value)? } else { None } {
            Some(id) => vec![(id, value.into())],
            None => self.site.search(search, value)?,
        };
        Ok(if is_changing || found.is_empty() { found } else { self.site.found.keep(key, found) })
    }

    fn field(&mut self, of: &FieldOf, id: &str) -> Result<Option<Vec<Value>>> {
        if self.view.is_rehearsal {
            return Ok(None);
        }
        self.catch_up(&of.entity_type);
        let site = &self.site;
        let Some(found) = site.with_id(&of.entity_type, id, &[])? else { return Ok(None) };
        let bundle = site.catalog()?.bundle(&of.entity_type, Some(&found.handle.bundle))?;
        let (field, found) =
            (site.readable(bundle, &of.field)?, site.translation(found, of.langcode.as_deref())?);
        let items =
            field.zip(found).map(|(field, found)| stored_items(&field, &found)).unwrap_or_default();
        let items: Value = serde_json::from_value(items.into())
            .map_err(|error| Error::fatal(error.to_string()))?;
        Ok(array::into_values(items).ok())
    }

    fn create(&mut self, entity_type: &str, mut values: Map) -> Result<Text> {
        let site = self.site.clone();
        let bundle = take_key(&mut values, keys(entity_type).bundle)?;
        let bundle = site.catalog()?.bundle(entity_type, bundle.as_deref())?;
        if entity_type == "file" {
            return self.upload(bundle, values);
        }
        // The UUID need only last for the retries: after a crash, the plugin's search finds the entity.
        let uuid = name_of(&[&format!("{} {values:?}", jiff::Timestamp::now())]);
        values.retain(|name, _| !site.omits(entity_type, name));
        let entity = Entity::new(&site, bundle, uuid, values)?;
        entity.recall_targets(&site, self.view.db)?;
        Saving::new(entity).run(&site).map(|(saved, _)| saved.id())
    }

    fn referable(&mut self, name: &str, bundle: Option<&str>) -> Result<Option<Search>> {
        let Some(destination) = self.view.destination else { return Ok(None) };
        let bundle = bundle.or(destination.options.default_bundle.as_deref());
        let bundle = self.site.catalog()?.bundle(&destination.entity_type, bundle)?;
        let Some(field) = self.site.field(bundle, name)? else { return Ok(None) };
        let bundles =
            if name == "parent" { vec![bundle.name.clone()] } else { field.target_bundles() };
        Ok(field.target.map(|entity_type| {
            let keys = keys(&entity_type);
            Search {
                entity_type,
                field: keys.label.into(),
                within: Some((keys.bundle.into(), bundles)),
                ..Search::default()
            }
        }))
    }

    fn menu_link(&mut self, menu: &str, target: &str) -> Result<Option<Text>> {
        let (entity_type, within) =
            ("menu_link_content", Some(("menu_name".into(), vec![menu.into()])));
        let search = Search {
            entity_type: entity_type.into(),
            field: "link.uri".into(),
            within,
            ..Search::default()
        };
        for start in ["", "internal:/", "entity:"] {
            if let Some((id, _)) =
                self.find(&search, &format!("{start}{}", target.trim_start_matches('/')))?.first()
            {
                let link = self.site.with_id(entity_type, id, &[])?;
                return Ok(link.map(|it| format!("{entity_type}:{}", it.handle.uuid).into()));
            }
        }
        Ok(None)
    }
}
