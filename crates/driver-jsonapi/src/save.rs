//! Creates or updates one entity, so that doing it again adds nothing.

use mig_core::{Error, ErrorKind, Result, Text};
use reqwest::Method;

use crate::base_fields::keys;
use crate::entity::Entity;
use crate::resource::{Handle, Resource};
use crate::site::Site;

/// An entity, and what is known of where it goes.
pub(crate) struct Saving {
    pub entity: Entity,
    /// The id that the row gives, of an entity that must exist.
    pub given_id: Option<Text>,
    /// The id that the row got before, if only the id map knows of it.
    pub mapped_id: Option<Text>,
    /// What an earlier attempt made, or may have made.
    pub earlier: Option<Handle>,
    /// The only fields that are written over, if there are any.
    pub overwritten: Vec<Text>,
    pub is_translation: bool,
}

impl Saving {
    pub(crate) fn new(entity: Entity) -> Self {
        Self {
            entity,
            given_id: None,
            mapped_id: None,
            earlier: None,
            overwritten: Vec::new(),
            is_translation: false,
        }
    }

    /// The entity as it was saved, and whether it was there before.
    pub(crate) fn run(mut self, site: &Site) -> Result<(Resource, bool)> {
        let existing = self.existing(site)?;
        let was_there = existing.is_some();
        let saved = match (self.entity.content.take(), existing) {
            (Some(content), Some(existing)) => content.compare(site, existing),
            (Some(content), None) => content.upload(site, self.earlier.is_some()),
            (None, Some(existing)) => self.update(site, existing),
            (None, None) => self.create(site),
        }?;
        site.handles.keep((saved.handle.entity_type.clone(), saved.id()), saved.handle.clone());
        Ok((saved, was_there))
    }

    fn existing(&self, site: &Site) -> Result<Option<Resource>> {
        let Handle { entity_type, bundle, .. } = &self.entity.handle;
        let with_id = |id| site.with_id(entity_type, id, std::slice::from_ref(bundle));
        if let Some(id) = &self.given_id {
            let missing = || {
                Error::row(format!(
                    "the site has no {entity_type} {id}, and JSON:API cannot make one with a given id"
                ))
            };
            return with_id(id)?.ok_or_else(missing).map(Some);
        }
        match self.mapped_id.as_ref().map(|id| with_id(id)).transpose()?.flatten() {
            None => Ok(self.earlier.as_ref().map(|it| site.fetch(it)).transpose()?.flatten()),
            found => Ok(found),
        }
    }

    fn create(&mut self, site: &Site) -> Result<Resource> {
        let (handle, document) = (&self.entity.handle, self.entity.creation(site)?);
        let url = site.api.address(None, &[&handle.entity_type, &handle.bundle]);
        match Resource::of(site.api.send(Method::POST, url, Some(&document))?) {
            // An attempt whose answer was lost has taken the UUID, or some other unique value.
            Err(refusal) if refusal.kind() == ErrorKind::Row => {
                let made = site.fetch(handle)?.ok_or(refusal)?;
                self.overwritten.clear();
                self.update(site, made)
            }
            outcome => outcome,
        }
    }

    fn update(&mut self, site: &Site, existing: Resource) -> Result<Resource> {
        let (Handle { entity_type, bundle, .. }, id) = (existing.handle.clone(), existing.id());
        if bundle != self.entity.handle.bundle {
            let wanted = &self.entity.handle.bundle;
            return Err(Error::row(format!(
                "the {entity_type} {id} is of the bundle `{bundle}`, and cannot become `{wanted}`"
            )));
        }
        let existing = match self.entity.value(keys(&entity_type).language).filter(|_| self.is_translation) {
            None => site.original(existing)?,
            Some(language) => site.translation(existing, Some(&language))?.ok_or_else(|| {
                Error::row(format!("the {entity_type} {id} has no `{language}` translation, and JSON:API cannot add one"))
            })?,
        };
        let is_listed =
            |name: &str| self.overwritten.iter().any(|it| it.split('/').next() == Some(name));
        let is_overwritten = |name: &str| self.overwritten.is_empty() || is_listed(name);
        let document = self.entity.update(site, &existing, is_overwritten)?;
        Resource::of(site.change(Method::PATCH, &existing, Some(&document))?)
    }
}
