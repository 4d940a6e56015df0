//! An upgrade while it is being drafted.

use std::collections::BTreeMap;

use mig_core::{Map, Result, Text, Value};
use mig_source_drupal7::{Query, Site};

use crate::{NewSite, Options, Upgrade};

/// The most characters in the name of a bundle or field.
const LONGEST_NAME: usize = 32;

pub(crate) struct Draft {
    pub old: Site,
    pub new: NewSite,
    pub options: Options,
    pub out: Upgrade,
    /// The new id of each old role.
    pub roles: BTreeMap<i64, Text>,
}

/// A bundle in both sites.
pub(crate) struct Bundle {
    pub entity_type: &'static str,
    pub old: Text,
    pub new: Text,
    /// The name of the configuration that makes it, unless its module does.
    pub config: Option<Text>,
}

impl Draft {
    pub(crate) fn new(old: Site, new: NewSite, options: Options) -> Self {
        Self { old, new, options, out: Upgrade::default(), roles: BTreeMap::new() }
    }

    /// Every row of an old table, or none if its module is off.
    pub(crate) fn rows(&mut self, module: &str, table: &str, order: &str) -> Result<Vec<Map>> {
        if !self.old.has_module(module) {
            return Ok(Vec::new());
        }
        let query = self.old.all_of(table, "t")?;
        self.old.records(&query.sorted_by(order))
    }

    /// How many rows of an old table, called `t`, meet a condition; none if there is no such table.
    pub(crate) fn count(&mut self, table: &str, condition: &str, values: &[&str]) -> Result<u64> {
        let query = Query::new(table, "t").filter_with(condition, values);
        if self.old.has_table(table) { self.old.count(&query) } else { Ok(0) }
    }

    pub(crate) fn need(&mut self, module: &str) {
        if module != "core" && !self.new.has_module(module) {
            self.out.modules.insert(module.into());
        }
    }

    pub(crate) fn will_have_module(&self, module: &str) -> bool {
        self.new.has_module(module) || self.out.modules.contains(module)
    }

    pub(crate) fn note(&mut self, note: String) {
        if !self.out.notes.contains(&note) {
            self.out.notes.push(note);
        }
    }

    /// Configuration as it will be after the import.
    pub(crate) fn config(&self, name: &str) -> Option<&Map> {
        self.out.config.get(name).or_else(|| self.new.config.get(name))
    }

    /// Adds configuration, unless there is some of that name.
    pub(crate) fn add(&mut self, name: &str, dependencies: Value, settings: Map) {
        if self.config(name).is_none() {
            let language = self.new.default_language();
            let mut config =
                map!("langcode": language, "status": true, "dependencies": dependencies);
            config.extend(settings);
            self.out.config.insert(name.into(), config);
        }
    }

    /// Configuration that was added or that the new site has, to be changed.
    pub(crate) fn change(&mut self, name: &str) -> &mut Map {
        let existing = || self.new.config.get(name).cloned().unwrap_or_default();
        self.out.config.entry(name.into()).or_insert_with(existing)
    }

    /// A source or process plugin that reads the old site.
    pub(crate) fn plugin(&self, name: &str, options: Map) -> Map {
        let mut plugin = map!("plugin": name);
        plugin.extend(self.options.prefix.iter().map(|it| ("prefix".into(), tree!(it))));
        plugin.extend(options);
        plugin
    }

    /// Adds a migration that runs after the earlier ones whose ids start with one of `after`.
    pub(crate) fn migrate(&mut self, id: &str, label: &str, parts: [Map; 3], after: &[&str]) {
        let [source, process, destination] = parts;
        let is_needed = |other: &&Text| after.iter().any(|start| other.starts_with(start));
        let required: Vec<_> = self.out.migrations.keys().filter(is_needed).collect();
        let migration = map!(
            "id": id, "label": label, "migration_group": "drupal7",
            "source": source, "process": process, "destination": destination,
            "migration_dependencies": {"required": required},
        );
        self.out.migrations.insert(id.into(), migration);
    }
}

/// Properties that have the same name in both sites, given with spaces between them.
pub(crate) fn copied(names: &str) -> Map {
    names.split_whitespace().map(|name| (name.into(), name.into())).collect()
}

pub(crate) fn constant(value: &str) -> Value {
    tree!({"plugin": "default_value", "default_value": value})
}

/// The value of `source`, or `default` if that is empty.
pub(crate) fn or_else(source: &str, default: &str) -> Value {
    tree!({"plugin": "default_value", "source": source, "default_value": default})
}

/// The value of `source`, or null if that is empty, as an id of 0 is.
pub(crate) fn unless_empty(source: &str) -> Value {
    tree!({"plugin": "skip_on_empty", "method": "process", "source": source})
}

/// A machine name that Drupal takes. One that has to be cut ends in a number that keeps it apart.
pub(crate) fn machine_name(name: &str) -> Text {
    let plain = mig_php::transliterate(name, "_").to_lowercase();
    let words = plain.split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
    let name = words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join("_");
    if name.len() <= LONGEST_NAME {
        return name.into();
    }
    format!("{}_{:04x}", &name[..LONGEST_NAME - 5], crc32fast::hash(name.as_bytes()) as u16).into()
}
