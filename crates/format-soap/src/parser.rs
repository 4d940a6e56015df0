//! The parser `soap`.

use std::io::Cursor;

use mig_core::{Build, Emitter, Fetched, Page, Parser, Probed, Result, Schema, Selectors, Value};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::answer::{self, Answer};
use crate::decode::Decoder;
use crate::operation::Operation;
use crate::schema::Types;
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
        let tree = answer::read(page.fetcher.send(&request)?)?;
        let body = answer::body(&tree)?;
        let answer =
            Answer::new(Decoder::new(&types, body, operation.is_encoded), body, &operation)?;
        let Some(inner) = &self.inner else { return self.emit(&answer, out).map(|()| Vec::new()) };
        // The mark wins over an encoding that the document may still declare.
        let text = format!("\u{feff}{}", answer.document()?.trim_start_matches('\u{feff}'));
        let fetched =
            Fetched::local(format!("the answer to {}", operation.name), Cursor::new(text));
        inner.parse(Page { fetched, ..page }, out)
    }
}

impl SoapParser {
    fn emit(&self, answer: &Answer<'_, '_>, out: &mut Emitter<'_>) -> Result<()> {
        let (mut row, mut found) = (Vec::new(), Vec::new());
        for (number, item) in (1..).zip(answer.items(&self.items)?) {
            let mut fault = None;
            for path in &self.fields {
                found.clear();
                answer.descend(item, path, &mut found);
                row.push(
                    answer.decoder.field(&found).map_err(|at| fault = Some(at)).unwrap_or_default(),
                );
            }
            match fault {
                Some(cause) => out.bad_row(number, row.drain(..), cause)?,
                None => out.row(number, row.drain(..))?,
            }
        }
        Ok(())
    }
}
