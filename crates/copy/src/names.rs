//! What tables, columns and indexes are called in the target.

use std::collections::HashSet;

use mig_core::{Error, Result, Text};
use mig_sql::TableName;
use wildmatch::WildMatch;
use xxhash_rust::xxh3::xxh3_64;

use crate::Copier;

pub(crate) struct Naming<'a> {
    copier: &'a Copier,
    source_schema: Option<Text>,
    target_schema: Option<Text>,
    /// The names of tables, indexes and keys so far, in lower case. Engines differ in which of them
    /// may be alike, so none is.
    taken: HashSet<(Option<Text>, Text)>,
}

impl<'a> Naming<'a> {
    pub(crate) fn new(copier: &'a Copier) -> Result<Self> {
        let (source_schema, target_schema) =
            (copier.source.default_schema()?, copier.target.default_schema()?);
        Ok(Self { copier, source_schema, target_schema, taken: HashSet::new() })
    }

    pub(crate) fn fold(&self, name: &str) -> Text {
        if self.copier.options.lower_names { name.to_lowercase().into() } else { name.into() }
    }

    fn schema_of<'t>(&'t self, table: &'t TableName) -> Option<&'t Text> {
        table.schema.as_ref().or(self.source_schema.as_ref())
    }

    /// Whether a pattern fits a source table, with or without its schema.
    pub(crate) fn matches(&self, pattern: &str, table: &TableName) -> bool {
        let pattern = WildMatch::new(pattern);
        let in_schema = |schema| pattern.matches(&format!("{schema}.{}", table.name));
        pattern.matches(&table.name) || self.schema_of(table).is_some_and(in_schema)
    }

    /// Whether `--schema FROM:…` is about this table. Where there are no schemas, any is.
    pub(crate) fn is_in(&self, table: &TableName, from: &str) -> bool {
        self.schema_of(table).is_none_or(|schema| schema == from)
    }

    /// The target's name for a source table. Where it has no schemas, one becomes a prefix, unless
    /// it is mapped or the table is copied alone.
    pub(crate) fn table(&self, from: &TableName) -> TableName {
        let options = &self.copier.options;
        let mapped = options.schemas.iter().find(|(schema, _)| self.is_in(from, schema));
        let kept = from.schema.as_ref().map(|schema| self.fold(schema));
        let name = self.fold(&from.name);
        if self.copier.target.dialect().is_some_and(|dialect| dialect.has_schemas()) {
            let schema = mapped.map(|(_, to)| to.into()).or(kept);
            let is_named = |it: &Text| !it.is_empty() && Some(it) != self.target_schema.as_ref();
            return TableName { schema: schema.filter(is_named), name };
        }
        match kept.filter(|_| mapped.is_none() && options.is_all()) {
            Some(schema) => format!("{schema}_{name}").as_str().into(),
            None => name.as_str().into(),
        }
    }

    /// Notes a target table, refusing a second of the same name.
    pub(crate) fn reserve(&mut self, table: &TableName) -> Result<()> {
        if self.taken.insert((table.schema.clone(), table.name.to_lowercase())) {
            return Ok(());
        }
        let error =
            Error::config(format!("two tables would both be called `{table}`, letter case aside"));
        Err(error.with_hint("leave one out with --exclude, and copy it with --table and --into"))
    }

    /// A free name for an index or key of `table`: its own if possible.
    pub(crate) fn part_of(&mut self, table: &TableName, own: &str) -> Text {
        let longest =
            self.copier.target.dialect().map_or(usize::MAX, |dialect| dialect.longest_name());
        // SQLite keeps such names for itself.
        let own = self.fold(&own.replace("sqlite_autoindex_", "unique_"));
        let qualified = format!("{}_{own}", table.name);
        let start = &qualified[..qualified.floor_char_boundary(longest.saturating_sub(9))];
        let digested = format!("{start}_{:08x}", xxh3_64(qualified.as_bytes()) as u32);
        let mut is_free = |name: &Text| {
            name.len() <= longest && self.taken.insert((table.schema.clone(), name.to_lowercase()))
        };
        [own, qualified.into()].into_iter().find(&mut is_free).unwrap_or(digested.into())
    }
}
