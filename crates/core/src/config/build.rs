use indexmap::IndexMap;
use serde::de::DeserializeOwned;

use super::Config;
use super::de::ConfigReader;
use crate::{Error, PluginKind, Registry, Result, Text};

/// The option names that were asked of each map, which is known by its address.
#[derive(Default)]
pub(super) struct KnownOptions(IndexMap<usize, (Config, Vec<Text>)>);

impl KnownOptions {
    pub(super) fn add(&mut self, map: &Config, names: &[&str]) {
        let address = std::sync::Arc::as_ptr(&map.0).addr();
        let (_, known) = self.0.entry(address).or_insert_with(|| (map.clone(), Vec::new()));
        known.extend(names.iter().copied().map(Text::from));
    }
}

/// Turns configuration into plugins, gathering the problems on the way.
///
/// Several option types may read one map, as a source, its fetcher and its parser do. A key that
/// none of them has becomes a warning.
pub struct Build<'a> {
    /// The id of the migration that the plugins are for, if any.
    pub migration: Text,
    registry: &'a Registry,
    /// The name and configuration of each plugin being built, innermost last.
    building: Vec<(Text, Config)>,
    known: KnownOptions,
    errors: Vec<Error>,
    warnings: Vec<Error>,
}

impl<'a> Build<'a> {
    /// Starts with no problems.
    pub fn new(registry: &'a Registry) -> Self {
        let (migration, building, known, errors, warnings) = Default::default();
        Self { migration, registry, building, known, errors, warnings }
    }

    /// The plugins and services on offer.
    pub fn registry(&self) -> &'a Registry {
        self.registry
    }

    /// Builds the plugin that `config` names under `key`, from the options in `config`.
    pub fn plugin<K: PluginKind + ?Sized>(&mut self, config: &Config, key: &str) -> Result<Box<K>> {
        let missing = || Error::config(format!("`{key}` must name a {}", K::NAME));
        let place = config.place_of(key);
        let built = match config.get(key).and_then(Config::as_str) {
            Some(name) => self.plugin_named(name, config),
            None => Err(missing()),
        };
        if built.is_ok() {
            self.accept(config, &[key]);
        } else {
            self.accept_all(config);
        }
        built.map_err(|error| error.at(place))
    }

    /// Builds the plugin called `name` from the options in `config`.
    pub fn plugin_named<K: PluginKind + ?Sized>(
        &mut self,
        name: &str,
        config: &Config,
    ) -> Result<Box<K>> {
        let factory = self.registry.factory::<K>(name)?;
        self.building.push((name.into(), config.clone()));
        let built = factory(config, self);
        self.building.pop();
        built
    }

    fn current(&self) -> &(Text, Config) {
        self.building.last().expect("only a plugin's constructor asks for this")
    }

    /// The name under which the plugin being built was asked for.
    pub fn name(&self) -> Text {
        self.current().0.clone()
    }

    /// The configuration of the plugin being built, for places and for nested plugins.
    pub fn config(&self) -> Config {
        self.current().1.clone()
    }

    /// An error about one option of the plugin being built.
    pub fn invalid(&self, option: &str, message: impl Into<String>) -> Error {
        Error::config(message).at(self.current().1.place_of(option))
    }

    /// Reads typed options, as loosely as PHP would: a number serves as text, `1` as true, one
    /// value as a list of one, and a map as the list of its values. A null list or map is empty.
    ///
    /// Option types must not use `#[serde(flatten)]`, which hides their field names.
    pub fn options<O: DeserializeOwned>(&mut self, config: &Config) -> Result<O> {
        ConfigReader { config, known: &mut self.known }.read(std::marker::PhantomData)
    }

    /// Counts keys of `config` as known, although no option type has them.
    pub fn accept(&mut self, config: &Config, keys: &[&str]) {
        self.known.add(config, keys);
    }

    /// After an error there is no telling which keys the plugin would have read.
    fn accept_all(&mut self, config: &Config) {
        let keys: Vec<_> = config.entries().iter().map(|entry| entry.key.as_str()).collect();
        self.accept(config, &keys);
    }

    /// Keeps an error for the end, so that one pass can report every problem.
    pub fn keep<T>(&mut self, result: Result<T>) -> Option<T> {
        result.map_err(|error| self.errors.push(error)).ok()
    }

    /// Records a problem that does not prevent a run.
    pub fn warn(&mut self, warning: Error) {
        self.warnings.push(warning);
    }

    /// The errors that were kept, and the warnings, among them one for each unknown option.
    pub fn finish(mut self) -> (Vec<Error>, Vec<Error>) {
        for (map, known) in self.known.0.values() {
            for entry in map.entries().iter().filter(|entry| !known.contains(&entry.key)) {
                let warning = Error::config(format!("unknown option `{}` is ignored", entry.key));
                let unused = known.iter().map(Text::as_str).filter(|key| map.get(key).is_none());
                self.warnings.push(warning.at(&entry.place).suggest(&entry.key, unused));
            }
        }
        (self.errors, self.warnings)
    }
}

#[cfg(test)]
mod tests {
    use serde::Deserialize;

    use super::*;
    use crate::Place;

    #[derive(Debug, Deserialize, PartialEq)]
    struct Options {
        delimiter: String,
        strict: bool,
        urls: Vec<String>,
        limit: Option<u32>,
    }

    fn config(json: &str) -> Config {
        Config::from_value(serde_json::from_str(json).unwrap(), &Place::default())
    }

    #[test]
    fn options_are_read_loosely_and_unknown_ones_warn() {
        let registry = Registry::default();
        let mut build = Build::new(&registry);
        let read = config(r#"{"delimiter": 0, "strict": 1, "urls": "a", "limt": "3"}"#);
        let expected =
            Options { delimiter: "0".into(), strict: true, urls: vec!["a".into()], limit: None };
        assert_eq!(build.options::<Options>(&read).unwrap(), expected);
        let (_, warnings) = build.finish();
        assert_eq!(warnings.len(), 1);
        assert_eq!(warnings[0].hint(), Some("did you mean `limit`?"));
    }

    #[test]
    fn a_wrong_type_names_the_option_but_not_its_value() {
        let registry = Registry::default();
        let read = config(r#"{"delimiter": "", "strict": true, "urls": [], "limit": "hunter2"}"#);
        let error = Build::new(&registry).options::<Options>(&read).unwrap_err();
        assert_eq!(error.message(), "`limit`: expected a whole number");
    }
}
