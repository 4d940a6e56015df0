//! The stores that a migration may name by a key.

use std::sync::Arc;

use mig_core::{Registry, Result};

use crate::{Access, Connections, Endpoint};

/// Drupal's key for the site's own database, which here holds the id maps.
const DEFAULT: &str = "default";

/// A store that a plugin names. It is reached only when it is needed.
#[derive(Clone)]
pub struct Named {
    key: String,
    registry: Registry,
}

impl Named {
    /// The store with this key among the registry's [`Connections`].
    pub fn new(key: &str, registry: &Registry) -> Self {
        Self { key: key.into(), registry: registry.clone() }
    }

    /// Whether it is the database that holds the id maps.
    pub fn is_default(&self) -> bool {
        let known = self.registry.service::<Connections>();
        self.key == DEFAULT || known.location(&self.key).is_ok_and(|it| *it == known.db)
    }

    /// Opens it.
    pub fn open(&self, access: Access) -> Result<Arc<dyn Endpoint>> {
        let known = self.registry.service::<Connections>();
        let location = if self.is_default() { &known.db } else { known.location(&self.key)? };
        crate::endpoint(location, access, &self.registry)
    }
}
