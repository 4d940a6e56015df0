//! Plugins by kind and name.

use std::any::{Any, TypeId};
use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::de::DeserializeOwned;

use crate::{Build, Config, Error, Result};

/// A trait object that plugins implement, such as `dyn Source`. Any crate may add a kind.
pub trait PluginKind: 'static {
    /// What messages call a plugin of this kind.
    const NAME: &str;
}

pub(crate) type Factory<K> = Arc<dyn Fn(&Config, &mut Build<'_>) -> Result<Box<K>> + Send + Sync>;

type Describe = fn(&mut SchemaGenerator) -> Schema;

type Erased = Arc<dyn Any + Send + Sync>;

/// The plugins that a program offers, and the services that they share.
#[derive(Clone, Default)]
pub struct Registry {
    factories: HashMap<TypeId, BTreeMap<String, Erased>>,
    services: HashMap<TypeId, Erased>,
    /// By the name of the kind, and then of the plugin.
    descriptions: BTreeMap<(&'static str, String), Describe>,
}

impl Registry {
    /// Offers a plugin, replacing any of the same kind and name.
    ///
    /// `make` gets the plugin's options, already checked, and must do no I/O. A name such as
    /// `entity:*` stands for every name with that prefix.
    ///
    /// The doc comments of the options type are the plugin's reference. The one on the type itself
    /// ends with an example in a `yaml` block.
    pub fn add<K: PluginKind + ?Sized, O: DeserializeOwned + JsonSchema>(
        &mut self,
        name: &str,
        make: impl Fn(O, &mut Build<'_>) -> Result<Box<K>> + Send + Sync + 'static,
    ) {
        let factory: Factory<K> =
            Arc::new(move |config, build| make(build.options(config)?, build));
        self.factories.entry(TypeId::of::<K>()).or_default().insert(name.into(), Arc::new(factory));
        self.descriptions.insert((K::NAME, name.into()), O::json_schema);
    }

    /// Every plugin's kind and name, in that order, with the JSON Schema of its options.
    pub fn describe(
        &self,
        generator: &mut SchemaGenerator,
    ) -> impl Iterator<Item = (&'static str, &str, Schema)> {
        let all = self.descriptions.iter();
        all.map(|((kind, name), describe)| (*kind, name.as_str(), describe(generator)))
    }

    /// The names of every plugin of one kind, sorted.
    pub fn names<K: PluginKind + ?Sized>(&self) -> impl Iterator<Item = &str> {
        self.factories.get(&TypeId::of::<K>()).into_iter().flatten().map(|(name, _)| name.as_str())
    }

    pub(crate) fn factory<K: PluginKind + ?Sized>(&self, name: &str) -> Result<&Factory<K>> {
        let find = |name: &str| self.factories.get(&TypeId::of::<K>())?.get(name)?.downcast_ref();
        let in_family = || find(&format!("{}:*", name.split_once(':')?.0));
        find(name).or_else(in_family).ok_or_else(|| {
            let known: Vec<_> = self.names::<K>().collect();
            Error::unknown_plugin(K::NAME, name)
                .with_hint(format!("the known ones are {}", known.join(", ")))
                .suggest(name, known)
        })
    }

    /// Shares a value, such as the folders that paths start from, with every plugin.
    pub fn provide<T: Send + Sync + 'static>(&mut self, service: T) {
        self.services.insert(TypeId::of::<T>(), Arc::new(service));
    }

    /// The value of this type that was provided, else its default.
    pub fn service<T: Default + Send + Sync + 'static>(&self) -> Arc<T> {
        let provided = self.services.get(&TypeId::of::<T>()).cloned();
        provided.and_then(|service| service.downcast().ok()).unwrap_or_default()
    }
}
