//! A collection's schema, with the defaults that Solr leaves unsaid filled in.

mod kind;
mod xml;

use std::collections::HashMap;
use std::path::Path;

pub use kind::Kind;
use mig_core::{Error, Result};
use serde_json::Value as Json;

use crate::Location;

/// Holds the number that Solr gives each write, which rises with its time.
pub const VERSION: &str = "_version_";
pub(crate) const ROOT: &str = "_root_";
pub(crate) const NEST_PATH: &str = "_nest_path_";
/// Holds the children that have no label.
pub const CHILDREN: &str = "_childDocuments_";
/// Names a document's shard, where no rule does.
pub const ROUTE: &str = "_route_";

/// Whether Solr fills this field by itself.
pub fn is_internal(name: &str) -> bool {
    matches!(name, VERSION | ROOT | NEST_PATH | "_nest_parent_")
}

/// A field, or a pattern for fields.
#[derive(Debug, Clone)]
pub struct Field {
    /// What its values are.
    pub kind: Kind,
    /// The name of its type.
    pub type_name: String,
    /// Whether it can be searched.
    pub indexed: bool,
    /// Whether its values are kept as they were given.
    pub stored: bool,
    /// Whether they are kept by column, which sorts them.
    pub doc_values: bool,
    /// Whether it takes several.
    pub multi_valued: bool,
}

impl Field {
    /// Whether its values can be read back.
    pub fn is_readable(&self) -> bool {
        self.stored || self.doc_values
    }

    /// Whether Solr throws its values away.
    pub fn is_ignored(&self) -> bool {
        !self.is_readable() && !self.indexed
    }
}

/// A `copyField` rule. Either name may be a pattern.
#[derive(Debug, Clone)]
struct CopyRule {
    source: String,
    dest: String,
    max_chars: Option<usize>,
}

/// A field that Solr copies another's values to.
#[derive(Debug, Clone)]
pub(crate) struct Copied {
    pub dest: String,
    pub max_chars: Option<usize>,
}

/// A collection's fields and the rules between them.
#[derive(Debug, Clone)]
pub struct Schema {
    /// The field that identifies a document.
    pub key: Option<String>,
    /// All of it, as Solr's schema API gives it.
    pub definition: Json,
    fields: HashMap<String, Field>,
    /// The longest first, as Solr tries them.
    patterns: Vec<(String, Field)>,
    copies: Vec<CopyRule>,
}

impl Schema {
    /// Asks Solr. Where that is forbidden, `stand_in` is taken for the answer.
    pub fn fetch(location: &Location, stand_in: Option<&Path>) -> Result<Self> {
        match (location.ask("schema").try_json()?, stand_in) {
            (Err(refusal), Some(file)) if refusal.is_forbidden() => Self::load(file),
            (Err(refusal), None) if refusal.is_forbidden() => Err(refusal
                .error
                .with_hint("grant `schema-read`, or give solrcp the schema with --schema FILE")),
            (answer, _) => Self::new(answer?["schema"].take()),
        }
    }

    /// Reads a saved answer of `/schema`, or a schema's XML file.
    pub fn load(file: &Path) -> Result<Self> {
        let text = std::fs::read_to_string(file).map_err(|error| Error::config(error.to_string()));
        text.and_then(|text| Self::parse(&text)).map_err(|error| error.context(file.display()))
    }

    /// Reads a schema in JSON or XML.
    pub fn parse(text: &str) -> Result<Self> {
        let text = text.trim_start_matches('\u{feff}').trim_start();
        if text.starts_with('<') {
            return Self::new(xml::to_json(text)?);
        }
        let json: Json =
            serde_json::from_str(text).map_err(|error| Error::config(error.to_string()))?;
        Self::new(json.get("schema").unwrap_or(&json).clone())
    }

    fn new(definition: Json) -> Result<Self> {
        let list = |name: &str| definition[name].as_array().into_iter().flatten();
        let text = |json: &Json| json.as_str().unwrap_or_default().to_owned();
        let version = number(&definition["version"]).unwrap_or(1.0);
        let field = |entry: &Json| {
            let name = text(&entry["name"]);
            let ty = list("fieldTypes").find(|ty| ty["name"] == entry["type"]);
            let ty =
                ty.ok_or_else(|| Error::config(format!("the schema lacks the type of `{name}`")))?;
            Ok((name, resolve(entry, ty, version)))
        };
        let fields: HashMap<_, _> = list("fields").map(field).collect::<Result<_>>()?;
        let mut patterns: Vec<_> = list("dynamicFields").map(field).collect::<Result<_>>()?;
        if fields.is_empty() && patterns.is_empty() {
            return Err(Error::config("this is not a Solr schema: it defines no field"));
        }
        patterns.sort_by_key(|(pattern, _)| std::cmp::Reverse(pattern.len()));
        let rule = |entry: &Json| CopyRule {
            source: text(&entry["source"]),
            dest: text(&entry["dest"]),
            max_chars: number(&entry["maxChars"])
                .filter(|&most| most > 0.0)
                .map(|most| most as usize),
        };
        let copies = list("copyFields").map(rule).collect();
        let key = definition["uniqueKey"].as_str().map(String::from);
        Ok(Self { key, definition, fields, patterns, copies })
    }

    /// The field of this name, or the pattern that covers it.
    pub fn field(&self, name: &str) -> Option<&Field> {
        let by_pattern = || self.patterns.iter().find(|(pattern, _)| stem(pattern, name).is_some());
        self.fields.get(name).or_else(|| by_pattern().map(|(_, field)| field))
    }

    /// Whether the field is declared by name, as those that Solr fills must be.
    pub fn declares(&self, name: &str) -> bool {
        self.fields.contains_key(name)
    }

    /// The names of the fields that are not patterns.
    pub fn declared(&self) -> impl Iterator<Item = &str> {
        self.fields.keys().map(String::as_str)
    }

    /// The patterns of its dynamic fields.
    pub(crate) fn patterns(&self) -> impl Iterator<Item = &str> {
        self.patterns.iter().map(|(pattern, _)| pattern.as_str())
    }

    /// Whether documents carry the version that Solr gave them, in a form that can be read.
    pub fn has_versions(&self) -> bool {
        self.fields.get(VERSION).is_some_and(Field::is_readable)
    }

    /// Where Solr copies the values that are given for `name`.
    pub(crate) fn copies_of(&self, name: &str) -> Vec<Copied> {
        let copied = |rule: &CopyRule| {
            let dest = rule.dest.replacen('*', stem(&rule.source, name)?, 1);
            Some(Copied { dest, max_chars: rule.max_chars })
        };
        self.copies.iter().filter_map(copied).collect()
    }

    /// Whether some rule may copy values to `name`.
    pub fn receives_copies(&self, name: &str) -> bool {
        self.copies.iter().any(|rule| stem(&rule.dest, name).is_some())
    }

    /// Whether `name` is copied to from a field that keeps nothing itself.
    pub(crate) fn receives_from_ignored(&self, name: &str) -> bool {
        let is_ignored = |source: &str| self.field(source).is_some_and(Field::is_ignored);
        self.copies.iter().any(|rule| stem(&rule.dest, name).is_some() && is_ignored(&rule.source))
    }

    /// Whether `name` is a part that Solr makes of `whole`, as it does of a price or a point.
    pub(crate) fn is_part_of(&self, name: &str, whole: &str) -> bool {
        let suffix = name.strip_prefix(whole).and_then(|rest| rest.strip_prefix('_'));
        suffix.is_some_and(|suffix| suffix.starts_with(|c: char| c == '_' || c.is_ascii_digit()))
            && self.field(whole).is_some_and(|field| field.kind == Kind::Compound)
    }
}

/// What the `*` of a pattern stands for in `name`, if it matches. Without one, all of the name.
pub(crate) fn stem<'a>(pattern: &str, name: &'a str) -> Option<&'a str> {
    match pattern.split_once('*') {
        Some((prefix, suffix)) => name.strip_prefix(prefix)?.strip_suffix(suffix),
        None => (pattern == name).then_some(name),
    }
}

fn number(json: &Json) -> Option<f64> {
    json.as_f64().or_else(|| json.as_str()?.parse().ok())
}

/// A property is the field's, else its type's, else the default of its class and schema version.
fn resolve(field: &Json, ty: &Json, version: f64) -> Field {
    let flag = |name: &str, default: bool| {
        let given = field.get(name).or(ty.get(name));
        given.map_or(default, |flag| *flag == true || *flag == "true")
    };
    let class = ty["class"].as_str().unwrap_or_default().rsplit('.').next().unwrap_or_default();
    let kind = Kind::of_class(class);
    let by_column = match class {
        "SortableTextField" | "NestPathField" => true,
        "LatLonPointSpatialField" | "EnumFieldType" => version > 1.65,
        _ => version > 1.65 && kind.is_primitive(),
    };
    Field {
        kind,
        type_name: ty["name"].as_str().unwrap_or_default().into(),
        indexed: flag("indexed", true),
        stored: flag("stored", class != "NestPathField"),
        doc_values: flag("docValues", by_column),
        multi_valued: flag("multiValued", version < 1.05),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn schema(version: &str) -> Schema {
        let xml = format!(
            r#"<schema version="{version}"><types>
            <fieldType name="s" class="solr.StrField" stored="false"/>
            <fieldType name="t" class="solr.TextField" stored="false"/></types>
            <field name="id" type="s" stored="true"/><uniqueKey> id </uniqueKey>
            <dynamicField name="*_s" type="s"/><dynamicField name="*_long_s" type="t"/>
            <copyField source="*_s" dest="raw_*" maxChars="3"/></schema>"#
        );
        Schema::parse(&xml).unwrap()
    }

    #[test]
    fn defaults_follow_the_type_and_the_version() {
        for (version, name, readable) in [
            ("1.6", "id", true),
            ("1.6", "a_s", false),
            ("1.7", "a_s", true),
            ("1.7", "a_long_s", false),
        ] {
            assert_eq!(schema(version).field(name).unwrap().is_readable(), readable, "{name}");
        }
    }

    #[test]
    fn a_pattern_carries_its_stem_to_the_copy() {
        let schema = schema("1.6");
        let [Copied { dest, max_chars }] = &schema.copies_of("name_s")[..] else { panic!() };
        assert_eq!((dest.as_str(), *max_chars), ("raw_name", Some(3)));
        assert_eq!(schema.key.as_deref(), Some("id"));
    }
}
