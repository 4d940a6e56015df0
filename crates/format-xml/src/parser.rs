//! The parsers `xml` and `simple_xml`, which differ only in how they read their selectors.

use std::collections::BTreeMap;

use mig_core::{Build, Config, Emitter, Page, Parser, Probed, Result, Schema, Selectors, Value};
use mig_xml::XmlReader;
use mig_xpath::XPath;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::ItemReader;

/// Reads items from XML. A field with no match is unset, one match is text and several are a list.
///
/// ```yaml
/// source:
///   plugin: url
///   data_parser_plugin: xml
///   urls: stock.xml
///   item_selector: /stock/item
///   fields: [{name: id, selector: "@id"}, {name: tags, selector: tag}]
///   ids: {id: {type: integer}}
/// files:
///   stock.xml: <stock><item id="1"><tag>green</tag><tag>loose</tag></item></stock>
/// output: [{id: "1", tags: [green, loose]}]
/// ```
#[derive(Deserialize, JsonSchema)]
pub(crate) struct Options {
    /// The XPath of the items. In `xml` it starts at the root and a name without a prefix matches
    /// in any namespace; in `simple_xml` a relative one starts at the top element.
    item_selector: String,
    /// The fields, each with an XPath from the item as its `selector`.
    #[serde(default)]
    fields: Selectors,
    /// The URI of each prefix, beside those that the document declares.
    #[serde(default)]
    namespaces: BTreeMap<String, String>,
}

pub(crate) fn build_xml(options: Options, build: &mut Build<'_>) -> Result<Box<dyn Parser>> {
    let items = item_path(options.item_selector.trim_end_matches('/'), build)?.in_any_namespace();
    // Drupal copies each item into a document of its own.
    let fields = field_paths(&options, build)?.into_iter().map(|field| field.within_item(&items));
    Ok(parser(fields.collect(), items, options))
}

pub(crate) fn build_simple_xml(options: Options, build: &mut Build<'_>) -> Result<Box<dyn Parser>> {
    let items = item_path(&options.item_selector, build)?.at_top_element();
    Ok(parser(field_paths(&options, build)?, items, options))
}

fn parser(fields: Vec<XPath>, items: XPath, options: Options) -> Box<dyn Parser> {
    let reader = ItemReader::new(items, fields, options.namespaces);
    Box::new(XmlParser { reader, schema: options.fields.schema() })
}

fn item_path(text: &str, build: &Build<'_>) -> Result<XPath> {
    let path =
        XPath::parse(text).map_err(|error| build.invalid("item_selector", error.message()))?;
    let not_nodes = || build.invalid("item_selector", "`item_selector` must select nodes");
    path.selects_nodes().then_some(path).ok_or_else(not_nodes)
}

fn field_paths(options: &Options, build: &Build<'_>) -> Result<Vec<XPath>> {
    let config = build.config();
    let written = |text: &str| {
        let entries = config.get("fields").into_iter().flat_map(Config::items);
        entries.filter_map(|field| field.get("selector")).find(|at| at.as_str() == Some(text))
    };
    let parse = |text: &String| {
        XPath::parse(text).map_err(|error| error.at(written(text).unwrap_or(&config).place()))
    };
    options.fields.0.values().map(parse).collect()
}

struct XmlParser {
    reader: ItemReader,
    schema: Schema,
}

impl Parser for XmlParser {
    fn schema(&self) -> Schema {
        self.schema.clone()
    }

    fn parse(&self, page: Page<'_>, out: &mut Emitter<'_>) -> Result<Vec<Probed>> {
        let mut number = 0;
        self.reader.read(XmlReader::new(page.fetched)?, |row| {
            number += 1;
            out.row(number, row.iter_mut().map(Value::take))
        })?;
        Ok(Vec::new())
    }
}
