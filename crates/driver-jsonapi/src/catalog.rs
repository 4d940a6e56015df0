//! The site's bundles, fields, languages and workflows, as JSON:API tells them.

use std::collections::BTreeMap;

use mig_core::{Error, ErrorKind, Result, Text};
use serde_json::Value as Json;

use crate::api::Api;

#[derive(Clone, Default)]
pub(crate) struct Field {
    pub name: Text,
    /// Its type, or empty if that is not known.
    pub kind: Text,
    /// The entity type that it refers to.
    pub target: Option<Text>,
    pub is_multiple: bool,
    /// Whether an entity cannot be made without a value for it.
    pub is_needed: bool,
    /// Whether an update leaves it alone when the row has no value for it.
    pub is_kept: bool,
    /// The settings of the field, with those of its storage.
    pub settings: Json,
}

#[derive(Default)]
pub(crate) struct Bundle {
    pub entity_type: Text,
    pub name: Text,
    /// The configured fields.
    pub fields: BTreeMap<Text, Field>,
    pub is_moderated: bool,
    /// The language that the site gives all its entities, where it does not let it be chosen.
    pub fixed_language: Option<Text>,
}

pub(crate) struct Catalog {
    /// By resource type, such as `node--article`.
    bundles: BTreeMap<Text, Bundle>,
    pub languages: Vec<Text>,
    /// Whether the account may not see the configuration of some fields.
    pub has_hidden_fields: bool,
}

pub(crate) fn text(value: &Json) -> Text {
    match value {
        Json::Null => Text::default(),
        Json::String(text) => text.into(),
        other => other.to_string().into(),
    }
}

impl Field {
    /// The bundles that it may refer to; any if there are none.
    pub(crate) fn target_bundles(&self) -> Vec<Text> {
        let settings = &self.settings["handler_settings"];
        let listed =
            settings["target_bundles"].as_object().filter(|_| text(&settings["negate"]) != "1");
        listed.into_iter().flat_map(|it| it.keys()).map(Into::into).collect()
    }
}

impl Bundle {
    pub(crate) fn resource_type(&self) -> String {
        format!("{}--{}", self.entity_type, self.name)
    }
}

impl Catalog {
    pub(crate) fn read(api: &Api) -> Result<Self> {
        let mut answer = api.get(api.address(None, &[]))?;
        let usual_language = answer.language.take().unwrap_or("en".into());
        if answer.status == 404 {
            return Err(api.not_an_api());
        }
        let index = answer
            .accepted()
            .map_err(|error| error.context(&api.url).with_kind(ErrorKind::Fatal))?;
        // To a stranger, an unpublished entity would look like one that is gone.
        if index["meta"]["links"]["me"].is_null() {
            return Err(Error::fatal(format!("{} did not accept the account", api.url))
                .with_hint("check the password, and enable the module basic_auth"));
        }
        let bundle = |name: &String| {
            let (entity_type, bundle) = name.split_once("--")?;
            Some((
                name.into(),
                Bundle {
                    entity_type: entity_type.into(),
                    name: bundle.into(),
                    ..Bundle::default()
                },
            ))
        };
        let bundles = index["links"]
            .as_object()
            .into_iter()
            .flat_map(|it| it.keys())
            .filter_map(bundle)
            .collect();
        let mut catalog = Self { bundles, languages: Vec::new(), has_hidden_fields: false };
        catalog.read_fields(api)?;
        catalog.read_workflows(api)?;
        catalog.read_languages(api, usual_language)?;
        Ok(catalog)
    }

    /// The attributes of each configuration entity of a type, and whether some cannot be seen.
    fn config(&self, api: &Api, entity_type: &str) -> Result<(Vec<Json>, bool)> {
        if self.of(entity_type).next().is_none() {
            return Ok((Vec::new(), true));
        }
        let found = api.collection(&api.address(None, &[entity_type, entity_type]));
        let (resources, has_hidden) =
            found.map_err(|error| error.context(entity_type).with_kind(ErrorKind::Fatal))?;
        Ok((resources.into_iter().map(|mut it| it["attributes"].take()).collect(), has_hidden))
    }

    fn bundle_mut(&mut self, entity_type: &Json, bundle: &Json) -> Option<&mut Bundle> {
        self.bundles.get_mut(&*format!("{}--{}", text(entity_type), text(bundle)))
    }

    fn read_fields(&mut self, api: &Api) -> Result<()> {
        let (storages, _) = self.config(api, "field_storage_config")?;
        let key = |config: &Json| (text(&config["entity_type"]), text(&config["field_name"]));
        let storages: BTreeMap<_, _> = storages.iter().map(|it| (key(it), it)).collect();
        let (configs, has_hidden) = self.config(api, "field_config")?;
        self.has_hidden_fields = has_hidden;
        for config in configs {
            let storage = storages.get(&key(&config)).copied().unwrap_or(&Json::Null);
            let parts = [storage, &config].into_iter().filter_map(|it| it["settings"].as_object());
            let settings = Json::Object(parts.flat_map(Clone::clone).collect());
            let field = Field {
                name: text(&config["field_name"]),
                kind: text(&config["field_type"]),
                target: settings["target_type"].as_str().map(Into::into),
                is_multiple: storage["cardinality"] != 1,
                is_needed: config["required"] == true && config["default_value"][0].is_null(),
                is_kept: config["field_type"] == "comment",
                settings,
            };
            if let Some(bundle) = self.bundle_mut(&config["entity_type"], &config["bundle"]) {
                bundle.fields.insert(field.name.clone(), field);
            }
        }
        Ok(())
    }

    fn read_workflows(&mut self, api: &Api) -> Result<()> {
        for workflow in self.config(api, "workflow")?.0 {
            for (entity_type, names) in
                workflow["type_settings"]["entity_types"].as_object().into_iter().flatten()
            {
                for name in names.as_array().into_iter().flatten() {
                    self.bundle_mut(&entity_type.as_str().into(), name)
                        .into_iter()
                        .for_each(|it| it.is_moderated = true);
                }
            }
        }
        Ok(())
    }

    fn read_languages(&mut self, api: &Api, usual: Text) -> Result<()> {
        let languages = self.config(api, "configurable_language")?.0;
        self.languages = languages
            .iter()
            .filter(|it| it["locked"] != true)
            .map(|it| text(&it["drupal_internal__id"]))
            .collect();
        let (settings, is_unknown) = self.config(api, "language_content_settings")?;
        if is_unknown {
            return Ok(());
        }
        for bundle in self.bundles.values_mut() {
            let is_neutral = matches!(&*bundle.entity_type, "path_alias" | "redirect");
            bundle.fixed_language = Some(if is_neutral { "und".into() } else { usual.clone() });
        }
        for setting in settings {
            if let Some(bundle) =
                self.bundle_mut(&setting["target_entity_type_id"], &setting["target_bundle"])
            {
                let language = match text(&setting["default_langcode"]) {
                    rule if rule.contains('_') => usual.clone(),
                    code => code,
                };
                bundle.fixed_language = (setting["language_alterable"] != true).then_some(language);
            }
        }
        Ok(())
    }

    pub(crate) fn all(&self) -> impl Iterator<Item = &Bundle> + Clone {
        self.bundles.values()
    }

    pub(crate) fn of<'a>(&'a self, entity_type: &str) -> impl Iterator<Item = &'a Bundle> + Clone {
        self.all().filter(move |it| it.entity_type == entity_type)
    }

    /// The bundles of a type that have one of these names, or all if there are no names.
    pub(crate) fn among(&self, entity_type: &str, names: &[Text]) -> Result<Vec<&Bundle>> {
        if self.of(entity_type).next().is_none() {
            let error =
                Error::config(format!("the site's JSON:API has no entity type `{entity_type}`"));
            return Err(error.suggest(entity_type, self.all().map(|it| &*it.entity_type)));
        }
        Ok(self.of(entity_type).filter(|it| names.is_empty() || names.contains(&it.name)).collect())
    }

    /// The bundle of this name, which may be left out where there is only one.
    pub(crate) fn bundle(&self, entity_type: &str, name: Option<&str>) -> Result<&Bundle> {
        match (name, &self.among(entity_type, &[])?[..]) {
            (None, &[only]) => Ok(only),
            (_, &[only]) if only.name == entity_type => Ok(only),
            (None, _) => Err(Error::row("the row has no bundle").with_hint("set `default_bundle`")),
            (Some(name), all) => all.iter().copied().find(|it| it.name == name).ok_or_else(|| {
                Error::row(format!("the site has no `{entity_type}` bundle `{name}`"))
                    .suggest(name, all.iter().map(|it| &*it.name))
            }),
        }
    }
}
