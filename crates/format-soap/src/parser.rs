//! The parser `soap`.

use std::io::Cursor;

use mig_core::{
    Build, Emitter, Error, Fetched, Page, Parser, Probed, Result, Schema, Selectors, Value,
};
use mig_xml::XmlReader;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::answer::{self, Answer};
use crate::decode::Typed;
use crate::operation::Operation;
use crate::schema::Types;
use crate::stream::Stream;
use crate::wsdl::{self, Definitions};

/// Calls an operation of the service whose WSDL is in `urls`. The first member of the answer is
/// the payload.
///
/// ```yaml
/// source:
///   plugin: url
///   data_fetcher_plugin: http
///   data_parser_plugin: soap
///   urls: https://example.org/shop.wsdl
///   function: List
///   response_type: object
///   item_selector: item
///   fields: [{name: sku, selector: sku}]
///   ids: {sku: {type: string}}
/// server:
///   /shop.wsdl:
///     body: |
///       <definitions xmlns="http://schemas.xmlsoap.org/wsdl/" targetNamespace="urn:shop"
///           xmlns:shop="urn:shop" xmlns:soap="http://schemas.xmlsoap.org/wsdl/soap/">
///         <message name="Nothing"/>
///         <portType name="Shop"><operation name="List">
///           <input message="shop:Nothing"/><output message="shop:Nothing"/>
///         </operation></portType>
///         <binding name="Rpc" type="shop:Shop"><soap:binding style="rpc"/>
///           <operation name="List"><input><soap:body namespace="urn:shop"/></input></operation>
///         </binding>
///         <service><port binding="shop:Rpc">
///           <soap:address location="https://example.org/shop"/>
///         </port></service>
///       </definitions>
///   /shop:
///     body: |
///       <s:Envelope xmlns:s="http://schemas.xmlsoap.org/soap/envelope/"><s:Body>
///         <ListResponse><items><item><sku>T1</sku></item></items></ListResponse>
///       </s:Body></s:Envelope>
/// output: [{sku: T1}]
/// ```
#[derive(Deserialize, JsonSchema)]
pub(crate) struct Options {
    /// The operation's name, in any letter case.
    function: String,
    /// Its parameters, by name.
    #[serde(default)]
    parameters: Value,
    /// `object` (or `array`) if the payload is elements, and `xml` if it is a document in a string.
    response_type: ResponseType,
    /// For `object`, the name of the items' element in the payload, or a path of names. For `xml`,
    /// an XPath.
    #[serde(default)]
    item_selector: String,
    /// The fields, each with a `selector` of the same sort that starts at the item.
    #[serde(default)]
    fields: Selectors,
}

#[derive(Deserialize, PartialEq, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum ResponseType {
    Object,
    Array,
    Xml,
}

pub(crate) fn build(options: Options, build: &mut Build<'_>) -> Result<Box<dyn Parser>> {
    let path =
        |text: &String| text.split('/').filter(|name| !name.is_empty()).map(String::from).collect();
    let is_xml = options.response_type == ResponseType::Xml;
    Ok(Box::new(SoapParser {
        inner: is_xml.then(|| build.plugin_named("simple_xml", &build.config())).transpose()?,
        items: path(&options.item_selector),
        fields: options.fields.0.values().map(path).collect(),
        options,
    }))
}

struct SoapParser {
    options: Options,
    /// What reads a document in a string.
    inner: Option<Box<dyn Parser>>,
    items: Vec<String>,
    fields: Vec<Vec<String>>,
}

impl Parser for SoapParser {
    fn schema(&self) -> Schema {
        self.options.fields.schema()
    }

    fn parse(&self, page: Page<'_>, out: &mut Emitter<'_>) -> Result<Vec<Probed>> {
        let documents = wsdl::load(page.fetched, page.request, page.fetcher)?;
        let types = Types::new(Definitions::new(&documents));
        let operation = Operation::find(&self.options.function, &documents, &types)?;
        let request = crate::envelope::request(&operation, &self.options.parameters, &types)?;
        let fetched = page.fetcher.send(&request)?;
        let Some(inner) = &self.inner else {
            let (mut row, mut number) = (Vec::new(), 0);
            let stream = Stream { documents: &documents, operation: &operation, path: &self.items };
            stream.read(fetched, &mut |answer, item| {
                number += 1;
                match self.fill(answer, item, &mut row) {
                    Some(cause) => out.bad_row(number, row.drain(..), cause),
                    None => out.row(number, row.drain(..)),
                }
            })?;
            return Ok(Vec::new());
        };
        let tree = answer::read(fetched, XmlReader::read_all)?;
        let answer = Answer::new(&types, &tree, &operation)?;
        // The mark wins over an encoding that the document may still declare.
        let text = format!("\u{feff}{}", answer.document()?.trim_start_matches('\u{feff}'));
        let fetched =
            Fetched::local(format!("the answer to {}", operation.name), Cursor::new(text));
        inner.parse(Page { fetched, ..page }, out)
    }
}

impl SoapParser {
    /// Adds an item's fields to `row`, and returns what is wrong with any.
    fn fill<'a>(
        &self,
        answer: &Answer<'a, '_>,
        item: Typed<'a>,
        row: &mut Vec<Value>,
    ) -> Option<Error> {
        let (mut found, mut fault) = (Vec::new(), None);
        // Sorted once, since a pass for each field would be quadratic in a wide item.
        let mut children: Vec<_> = item.node.elements().map(|it| (it.local_name(), it)).collect();
        children.sort_by_key(|it| it.0);
        for path in &self.fields {
            found.clear();
            if let [name] = &path[..] {
                let from = &children[children.partition_point(|it| it.0 < name.as_str())..];
                let ty = answer.decoder.types.shape(item.ty).type_of(name);
                found.extend(
                    from.iter()
                        .take_while(|it| it.0 == name)
                        .map(|it| answer.decoder.typed(it.1, ty)),
                );
            }
            if found.is_empty() {
                answer.descend(item, path, &mut found);
            }
            row.push(
                answer.decoder.field(&found).map_err(|at| fault = Some(at)).unwrap_or_default(),
            );
        }
        fault
    }
}
