use mig_core::{Build, Error, Map, Result, Text, Value};
use mig_php::{array, is_string, to_text};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::{Halt, Name, Operator, ProcessPlugin, Row, Search, Uses};

/// The properties that name the bundle in core's entity types.
const BUNDLE_KEYS: [&str; 3] = ["@type", "@bundle", "@vid"];

/// Gives the id of the first entity whose field has the value, or null. A list gives every match.
/// In a Drupal site, what is left out is taken from the reference field that is being filled.
///
/// ```yaml
/// process:
///   uid: {plugin: entity_lookup, source: author, entity_type: user, value_key: mail, ignore_case: true}
/// input: {author: Ann@example.org}
/// setup: CREATE TABLE user AS SELECT 7 AS uid, 'ann@example.org' AS mail
/// output: {uid: "7"}
/// ```
#[derive(Deserialize, JsonSchema)]
pub struct Options {
    /// The type of the entities.
    entity_type: Option<Text>,
    /// The field to compare, or a property of it as in `field_link.uri`.
    value_key: Option<Text>,
    /// The field that holds the bundle.
    bundle_key: Option<Text>,
    /// The bundle, or a list of them.
    #[serde(default)]
    bundle: Vec<Text>,
    /// Ignore letter case. Without this the number 2 does not match the text "2" either.
    #[serde(default)]
    ignore_case: bool,
    /// How to compare; `=` by default.
    #[serde(default)]
    operator: Operator,
    /// For a list, give each id under this key.
    destination_field: Option<Text>,
    /// Has no effect: every entity is searched.
    #[serde(rename = "access_check")]
    _access_check: Option<Value>,
}

pub(super) struct EntityLookup {
    /// What the options give of the search.
    given: Search,
    bundles: Vec<Text>,
    destination_field: Option<Text>,
    /// Where the row may name its own bundle, if the search has to be completed from that.
    bundle_names: Vec<Name>,
}

pub fn build(options: Options, build: &mut Build<'_>) -> Result<Box<dyn ProcessPlugin>> {
    Ok(Box::new(EntityLookup::new(options, build)))
}

impl EntityLookup {
    pub(super) fn new(options: Options, build: &Build<'_>) -> Self {
        let Options { operator, bundle, destination_field, .. } = options;
        let is_whole = options.entity_type.is_some() && options.value_key.is_some();
        let names = BUNDLE_KEYS.iter().filter(|_| !is_whole);
        let bundle_names = names.map(|name| Name::parse(name, build.config().place())).collect();
        let given = Search {
            entity_type: options.entity_type.unwrap_or_default(),
            field: options.value_key.unwrap_or_default(),
            operator,
            ignore_case: options.ignore_case || operator != Operator::Equal,
            within: options.bundle_key.map(|key| (key, bundle.clone())),
        };
        Self { given, bundles: bundle, destination_field, bundle_names }
    }

    /// The search, completed from the field that is being filled.
    pub(super) fn search(&self, row: &mut Row<'_>) -> Result<std::borrow::Cow<'_, Search>> {
        if self.bundle_names.is_empty() {
            return Ok(std::borrow::Cow::Borrowed(&self.given));
        }
        let bundle = self.bundle_names.iter().find_map(|name| row.get(name).as_str());
        let (bundle, field) = (bundle.map(Text::from), row.property.split('/').next());
        let guess =
            row.session.entities()?.referable(field.unwrap_or_default(), bundle.as_deref())?;
        let mut guess = guess.ok_or_else(|| {
            Error::row("`entity_type` and `value_key` are needed, as this is no reference field")
        })?;
        let mut search = self.given.clone();
        for (given, guessed) in
            [(&mut search.entity_type, guess.entity_type), (&mut search.field, guess.field)]
        {
            *given = if given.is_empty() { guessed } else { given.clone() };
        }
        if let Some((_, bundles)) = guess.within.as_mut().filter(|_| !self.bundles.is_empty()) {
            bundles.clone_from(&self.bundles);
        }
        search.within = search.within.filter(|(_, it)| !it.is_empty()).or(guess.within);
        Ok(std::borrow::Cow::Owned(search))
    }

    /// The ids of the entities that have one value, each with what it has.
    pub(super) fn find(
        search: &Search,
        value: &Value,
        row: &mut Row<'_>,
    ) -> Result<Vec<(Text, Text)>> {
        // Drupal compares strictly with what it has loaded, which is always text.
        if value.is_null() || !(search.ignore_case || is_string(value)) {
            return Ok(Vec::new());
        }
        row.session.entities()?.find(search, &to_text(value)?)
    }
}

impl ProcessPlugin for EntityLookup {
    fn transform(&self, value: Value, row: &mut Row<'_>) -> Result<Value, Halt> {
        let search = self.search(row)?;
        if !array::is_array(&value) {
            return Ok(Self::find(&search, &value, row)?.into_iter().next().map(|it| it.0).into());
        }
        let mut found = Vec::new();
        for one in array::values(&value) {
            found.extend(Self::find(&search, one, row)?);
        }
        if found.is_empty() && array::len(&value) > 0 {
            return Ok(Value::Null);
        }
        found.sort_by_cached_key(|(_, value)| std::cmp::Reverse(value.to_lowercase()));
        let ids: indexmap::IndexSet<_> = found.into_iter().map(|(id, _)| id).collect();
        let item = |id: Text| match &self.destination_field {
            Some(key) => Map::from_iter([(key.clone(), id.into())]).into(),
            None => id.into(),
        };
        Ok(Value::List(ids.into_iter().map(item).collect()))
    }

    fn takes_lists(&self) -> bool {
        true
    }

    fn uses(&self) -> Uses {
        Uses { names: self.bundle_names.clone(), lookup_rounds: 1, ..Uses::default() }
    }
}
