//! An entity as the site gives it, and reaching it in the right language.

use mig_core::{Error, Result, Text};
use reqwest::Method;
use serde_json::Value as Json;
use url::Url;

use crate::api::Answer;
use crate::base_fields::keys;
use crate::catalog::{Bundle, text};
use crate::site::Site;

/// What JSON:API knows an entity by.
#[derive(Clone, PartialEq)]
pub(crate) struct Handle {
    pub entity_type: Text,
    pub bundle: Text,
    pub uuid: Text,
}

/// An entity as the site gave it.
pub(crate) struct Resource {
    pub handle: Handle,
    pub data: Json,
    /// The language prefix under which it was asked for.
    prefix: Option<Text>,
}

impl Handle {
    pub(crate) fn new(bundle: &Bundle, uuid: Text) -> Self {
        Self { entity_type: bundle.entity_type.clone(), bundle: bundle.name.clone(), uuid }
    }

    pub(crate) fn identifier(&self) -> Json {
        serde_json::json!({"type": format!("{}--{}", self.entity_type, self.bundle), "id": self.uuid})
    }
}

impl Resource {
    pub(crate) fn new(data: Json) -> Result<Self> {
        let (Some((entity_type, bundle)), Some(uuid)) =
            (data["type"].as_str().and_then(|it| it.split_once("--")), data["id"].as_str())
        else {
            return Err(Error::fatal("the site's answer has no entity in it"));
        };
        let handle =
            Handle { entity_type: entity_type.into(), bundle: bundle.into(), uuid: uuid.into() };
        Ok(Self { handle, data, prefix: None })
    }

    pub(crate) fn of(answer: Answer) -> Result<Self> {
        Self::new(answer.accepted()?["data"].take())
    }

    pub(crate) fn attribute(&self, name: &str) -> &Json {
        &self.data["attributes"][name]
    }

    /// The value of its id or revision field.
    pub(crate) fn internal(&self, key: &str) -> Text {
        text(self.attribute(&format!("drupal_internal__{key}")))
    }

    pub(crate) fn id(&self) -> Text {
        self.internal(keys(&self.handle.entity_type).id)
    }

    pub(crate) fn language(&self) -> Text {
        text(self.attribute(keys(&self.handle.entity_type).language))
    }
}

impl Site {
    fn address_of(&self, handle: &Handle, prefix: Option<&str>) -> Url {
        self.api.address(prefix, &[&handle.entity_type, &handle.bundle, &handle.uuid])
    }

    pub(crate) fn fetch(&self, handle: &Handle) -> Result<Option<Resource>> {
        self.fetch_under(handle, None)
    }

    fn fetch_under(&self, handle: &Handle, prefix: Option<&Text>) -> Result<Option<Resource>> {
        match self.api.get(self.address_of(handle, prefix.map(Text::as_str)))? {
            answer if answer.status == 404 => Ok(None),
            answer => Ok(Some(Resource { prefix: prefix.cloned(), ..Resource::of(answer)? })),
        }
    }

    /// The entity's translation in `language`, or its original, if it has that.
    pub(crate) fn translation(
        &self,
        resource: Resource,
        language: Option<&str>,
    ) -> Result<Option<Resource>> {
        let is_meant = |it: &Resource| {
            language
                .map_or(*it.attribute("default_langcode") != false, |code| it.language() == code)
        };
        if is_meant(&resource) {
            return Ok(Some(resource));
        }
        for prefix in
            self.catalog()?.languages.iter().filter(|it| language.is_none_or(|code| *it == code))
        {
            if let Some(found) = self.fetch_under(&resource.handle, Some(prefix))?.filter(is_meant)
            {
                return Ok(Some(found));
            }
        }
        Ok(None)
    }

    pub(crate) fn original(&self, resource: Resource) -> Result<Resource> {
        self.translation(resource, None)?.ok_or_else(|| {
            Error::row("the entity cannot be reached in its original language")
                .with_hint("each language needs its code as its path prefix")
        })
    }

    /// Updates or deletes an entity, which Drupal only allows on a page in its language.
    pub(crate) fn change(
        &self,
        method: Method,
        resource: &Resource,
        document: Option<&Json>,
    ) -> Result<Answer> {
        let send = |prefix| {
            self.api.send(method.clone(), self.address_of(&resource.handle, prefix), document)
        };
        let (answer, language) = (send(resource.prefix.as_deref())?, resource.language());
        if answer.status != 405 || resource.prefix.is_some() || language.is_empty() {
            return Ok(answer);
        }
        // Where there is no such prefix, a 404 must not pass for an entity that is gone.
        Ok(Some(send(Some(&language))?).filter(|it| it.status != 404).unwrap_or(answer))
    }
}
