//! Refuses, before the first row, what JSON:API cannot do.

use mig_core::{Error, ErrorKind, Result};
use mig_store::{EntityDestination, Property};
use reqwest::Method;

use crate::base_fields::{is_read_only, keys};
use crate::catalog::Bundle;
use crate::site::Site;

impl Site {
    pub(crate) fn check(
        &self,
        destination: &EntityDestination,
        properties: &[Property],
        warnings: &mut Vec<Error>,
    ) -> Result<()> {
        let EntityDestination { entity_type, options, place, .. } = destination;
        let refusal = |error: Error| error.with_kind(ErrorKind::Config).at(place);
        self.refuse_read_only(destination, properties)?;
        let (catalog, keys) = (self.catalog()?, keys(entity_type));
        let sets = |name: &str| {
            properties.iter().any(|it| it.name == name) && !self.omits(entity_type, name)
        };
        let bundles = if sets(keys.bundle) {
            catalog.among(entity_type, &[])
        } else {
            catalog.bundle(entity_type, options.default_bundle.as_deref()).map(|it| vec![it])
        };
        let bundles = bundles.map_err(refusal)?;
        if !sets(keys.id) && entity_type != "file" {
            self.refuse_if_none_can_be_made(&bundles).map_err(refusal)?;
        }
        if sets("status") && !sets("moderation_state") && bundles.iter().any(|it| it.is_moderated) {
            let warning = Error::config("under a workflow, `status` has no effect").at(place);
            warnings.push(warning.with_hint("set `moderation_state`"));
        }
        if catalog.has_hidden_fields {
            let warning = Error::config(
                "the account may not see how some fields are set up, so references and times in those will be refused",
            );
            warnings.push(warning.with_hint(format!("grant it `administer {entity_type} fields`")));
        }
        let is_special = |name: &str| {
            [keys.id, keys.bundle, "uuid"].contains(&name) || self.omits(entity_type, name)
        };
        for Property { name, place, .. } in
            properties.iter().filter(|it| !it.scratch && !is_special(&it.name))
        {
            let mut fields = bundles.iter().filter_map(|it| self.field(it, name).transpose());
            if bundles.iter().all(|it| !it.fields.contains_key(name))
                && fields.next().transpose()?.is_none()
            {
                let known = bundles.iter().flat_map(|it| it.fields.keys()).map(|it| &**it);
                warnings.push(
                    Error::config(format!(
                        "the site has no field `{name}` here, so this is not saved"
                    ))
                    .at(place)
                    .suggest(name, known),
                );
            }
        }
        Ok(())
    }

    pub(crate) fn refuse_read_only(
        &self,
        destination: &EntityDestination,
        properties: &[Property],
    ) -> Result<()> {
        let (entity_type, keys) = (&destination.entity_type, keys(&destination.entity_type));
        let is_refused = |Property { name, .. }: &&Property| match &**name {
            _ if self.omits(entity_type, name) => false,
            id if id == keys.id => destination.options.overwrite_properties.is_empty(),
            _ => is_read_only(entity_type, name),
        };
        let refused: Vec<_> = properties.iter().filter(is_refused).collect();
        let Some(first) = refused.first() else { return Ok(()) };
        let names: Vec<_> = refused.iter().map(|it| &*it.name).collect();
        let mut hint = format!(
            "to let the site choose, add --site-omit {entity_type}.{}",
            names.join(&format!(",{entity_type}."))
        );
        if names.contains(&keys.id) {
            hint += "; if the rows only update entities that exist, list `overwrite_properties`";
        }
        Err(Error::config(format!("JSON:API cannot set `{}`", names.join("`, `")))
            .with_hint(hint)
            .at(&first.place))
    }

    /// Drupal checks access before it reads a document, and refuses this one for its lack of a type.
    fn refuse_if_none_can_be_made(&self, bundles: &[&Bundle]) -> Result<()> {
        let mut refusal = Ok(());
        for Bundle { entity_type, name, .. } in bundles {
            let url = self.api.address(None, &[entity_type, name]);
            let answer =
                self.api.send(Method::POST, url, Some(&serde_json::json!({"data": {}})))?;
            let hint = match (answer.status, &**entity_type) {
                (405, _) => "allow all operations at /admin/config/services/jsonapi",
                (403, "paragraph") => {
                    "enable the module paragraphs_type_permissions, and grant its permissions"
                }
                (403, _) => "grant the account that permission",
                _ => return Ok(()),
            };
            refusal = Err(answer
                .error()
                .context(format_args!("no {entity_type} can be created"))
                .with_hint(hint));
        }
        refusal
    }
}
