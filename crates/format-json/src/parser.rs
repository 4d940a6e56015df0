//! The parser `json`.

use mig_core::{Build, Emitter, Error, Page, Parser, Probed, Result, Schema, Selectors, Value};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::{Found, Items, JsonReader, Kind, Path, Picker, read_items};

/// Reads items from JSON. A field that an item lacks is the empty string.
///
/// ```yaml
/// source:
///   plugin: url
///   data_parser_plugin: json
///   urls: articles.json
///   item_selector: data
///   fields: [{name: id, selector: id}, {name: title, selector: attributes/title}]
///   ids: {id: {type: integer}}
/// files:
///   articles.json: '{"data": [{"id": 1, "attributes": {"title": "Tea"}}]}'
/// output: [{id: 1, title: Tea}]
/// ```
#[derive(Deserialize, JsonSchema)]
pub(crate) struct Options {
    /// The path, such as `data/items`, of the list or object whose members are the items. Empty or
    /// `/` is the document. A number selects every list and object at that depth.
    #[serde(default)]
    item_selector: String,
    /// The fields, each with a path from the item as its `selector`.
    #[serde(default)]
    fields: Selectors,
    /// Adds the whole item as the field `raw`.
    #[serde(default)]
    include_raw_data: bool,
}

pub(crate) fn build(options: Options, _: &mut Build<'_>) -> Result<Box<dyn Parser>> {
    let Options { item_selector, fields: Selectors(mut fields), include_raw_data } = options;
    if include_raw_data {
        fields.shift_remove("raw");
    }
    // As in Drupal, an empty field selector is the empty key and not the item.
    let path = |selector: &String| Path::from_keys(selector.trim_matches('/').split('/'));
    let paths = fields.values().map(path).chain(include_raw_data.then(Path::default));
    let names = fields.keys().map(|name| name.as_str()).chain(include_raw_data.then_some("raw"));
    let under = |_| Items::Under(Path::new(&item_selector));
    Ok(Box::new(JsonParser {
        items: item_selector.parse().map_or_else(under, Items::AtDepth),
        picker: Picker::new(paths, Value::from("")),
        schema: Schema::untyped(names),
        item_selector,
    }))
}

struct JsonParser {
    item_selector: String,
    items: Items,
    picker: Picker,
    schema: Schema,
}

impl Parser for JsonParser {
    fn schema(&self) -> Schema {
        self.schema.clone()
    }

    fn can_probe(&self) -> bool {
        true
    }

    fn parse(&self, page: Page<'_>, out: &mut Emitter<'_>) -> Result<Vec<Probed>> {
        let name = page.fetched.name.clone();
        let probes: Vec<_> = page.probes.iter().map(|probe| Path::new(probe)).collect();
        let mut row = vec![Value::Null; self.picker.width()];
        let (mut number, mut any_field) = (0, false);
        let found = read_items(JsonReader::new(page.fetched), &self.items, &probes, |item| {
            any_field |= item.pick(&self.picker, &mut row)?;
            number += 1;
            out.row(number, row.iter_mut().map(Value::take))
        })?;
        if !any_field {
            self.check_holder(&found).map_err(|error| error.context(name))?;
        }
        Ok(found.probes)
    }
}

impl JsonParser {
    /// Refuses data that would otherwise pass for a list with nothing in it.
    fn check_holder(&self, found: &Found) -> Result<()> {
        let what = match (found.holder, &self.items) {
            (Some(Kind::Scalar), _) => "a single value",
            (Some(Kind::Object), Items::Under(_)) if found.scalars > 0 => "a single object",
            _ => return Ok(()),
        };
        let selector = &self.item_selector;
        Err(Error::fatal(format!(
            "`item_selector: '{selector}'` finds {what}, not a list of items"
        ))
        .with_hint("select the list or object that holds the items, even if there is only one"))
    }
}
