//! Finding an entity by its id, which JSON:API has no address for.

use foldhash::HashMap;
use mig_core::{Error, Result, Text};
use serde_json::Value as Json;

use crate::base_fields::keys;
use crate::catalog::Bundle;
use crate::resource::{Handle, Resource};
use crate::site::Site;

/// The UUID of each entity of a bundle, by id.
pub(crate) type Listing = HashMap<Text, Text>;

fn id_field(bundle: &Bundle) -> String {
    format!("drupal_internal__{}", keys(&bundle.entity_type).id)
}

impl Site {
    /// The entity with this id. No collection spans bundles, so those `likely` are asked first.
    pub(crate) fn with_id(
        &self,
        entity_type: &str,
        id: &str,
        likely: &[Text],
    ) -> Result<Option<Resource>> {
        let mut bundles = self.catalog()?.among(entity_type, &[])?;
        bundles.sort_by_key(|it| !likely.contains(&it.name));
        for bundle in bundles {
            let can_filter = self.can_filter(bundle)?;
            let mut found = if can_filter { self.filtered(bundle, id)? } else { None };
            // Filters never find a private file.
            if found.is_none() && (entity_type == "file" || !can_filter) {
                found = self.listed(bundle, id)?;
            }
            if found.is_some() {
                return Ok(found);
            }
        }
        Ok(None)
    }

    fn filtered(&self, bundle: &Bundle, id: &str) -> Result<Option<Resource>> {
        let mut url = self.api.address(None, &[&bundle.entity_type, &bundle.name]);
        url.query_pairs_mut().append_pair(&format!("filter[{}]", id_field(bundle)), id);
        match self.api.collection(&url)? {
            (found, true) if found.is_empty() => {
                Err(Error::row(format!("the account may not see the {} {id}", bundle.entity_type)))
            }
            (found, _) => found.into_iter().next().map(Resource::new).transpose(),
        }
    }

    /// Where Drupal allows no filters, as for paragraphs, it does not say so: they match nothing.
    pub(crate) fn can_filter(&self, bundle: &Bundle) -> Result<bool> {
        if let Some(known) = self.filterable.get(&bundle.resource_type()) {
            return Ok(known);
        }
        let Some(id) = self.any_id(bundle)? else { return Ok(true) };
        let can = bundle.entity_type == "file" || self.filtered(bundle, &id)?.is_some();
        Ok(self.filterable.keep(bundle.resource_type(), can))
    }

    pub(crate) fn any_id(&self, bundle: &Bundle) -> Result<Option<Text>> {
        // Of users, the first is the anonymous one, which shows no id.
        Ok(self.first(bundle, 2)?.iter().map(Resource::id).find(|id| !id.is_empty()))
    }

    /// No filter finds the anonymous user, but it comes first among all.
    pub(crate) fn anonymous(&self) -> Result<Option<Resource>> {
        let first = self.first(self.catalog()?.bundle("user", None)?, 1)?.pop();
        Ok(first.filter(|it| matches!(&*it.id(), "" | "0")))
    }

    fn first(&self, bundle: &Bundle, count: usize) -> Result<Vec<Resource>> {
        let mut url = self.api.address(None, &[&bundle.entity_type, &bundle.name]);
        url.query_pairs_mut()
            .append_pair("page[limit]", &count.to_string())
            .append_pair("sort", &id_field(bundle));
        let Json::Array(found) = self.api.get(url)?.accepted()?["data"].take() else {
            return Err(self.api.not_an_api());
        };
        found.into_iter().map(Resource::new).collect()
    }

    /// Finds an entity in the list of its whole bundle, which is read once.
    fn listed(&self, bundle: &Bundle, id: &str) -> Result<Option<Resource>> {
        let (mut listings, name) = (self.listings.lock(), bundle.resource_type());
        if !listings.contains_key(&name) {
            let (mut url, mut listing) =
                (self.api.address(None, &[&bundle.entity_type, &bundle.name]), Listing::default());
            url.query_pairs_mut()
                .append_pair(&format!("fields[{name}]"), &id_field(bundle))
                .append_pair("sort", &id_field(bundle));
            self.api.each_of(&url, |data| {
                Resource::new(data).map(|it| drop(listing.insert(it.id(), it.handle.uuid)))
            })?;
            listings.insert(name.clone(), listing);
        }
        let uuid = listings[&name].get(id).cloned();
        drop(listings);
        Ok(uuid.map(|uuid| self.fetch(&Handle::new(bundle, uuid))).transpose()?.flatten())
    }
}
