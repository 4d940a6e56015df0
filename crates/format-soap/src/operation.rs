//! How one operation is called.

use mig_core::{Error, Request, Result};
use mig_xml::XmlNode;

use crate::schema::{Member, Types};
use crate::wsdl::{Document, target_namespace};

const BINDING_11: &str = "http://schemas.xmlsoap.org/wsdl/soap/";
const BINDING_12: &str = "http://schemas.xmlsoap.org/wsdl/soap12/";

pub(crate) struct Operation<'a> {
    pub name: &'a str,
    pub endpoint: Request,
    pub action: &'a str,
    pub is_version_12: bool,
    pub is_encoded: bool,
    /// In RPC style, the namespace of the element that wraps the parts.
    pub rpc_namespace: Option<&'a str>,
    pub input: Vec<Member<'a>>,
    pub output: Vec<Member<'a>>,
}

/// One operation of one SOAP port.
struct Offer<'a> {
    name: &'a str,
    document: &'a Document,
    address: XmlNode<'a>,
    binding: XmlNode<'a>,
    operation: XmlNode<'a>,
}

impl<'a> Operation<'a> {
    /// The operation called `function` in any letter case, over SOAP 1.1 if that is on offer.
    pub fn find(function: &str, documents: &'a [Document], types: &Types<'a>) -> Result<Self> {
        let offers: Vec<_> =
            documents.iter().flat_map(|document| offers(document, types)).collect();
        let matching = offers.iter().filter(|offer| offer.name.eq_ignore_ascii_case(function));
        let best = matching
            .min_by_key(|at| (at.name != function, at.address.namespace_uri() != BINDING_11));
        let unknown = || {
            let mut names: Vec<_> = offers.iter().map(|offer| offer.name).collect();
            names.sort_unstable();
            names.dedup();
            Error::fatal(format!("the WSDL has no SOAP operation `{function}`"))
                .with_hint(format!("it has {names:?}"))
                .suggest(function, names)
        };
        best.ok_or_else(unknown)?.describe(types)
    }
}

fn offers<'a>(document: &'a Document, types: &Types<'a>) -> Vec<Offer<'a>> {
    let mut offers = Vec::new();
    for port in document.tree.top().elements_named("service").flat_map(XmlNode::elements) {
        let binding = types.definitions.referred("binding", port, "binding");
        let (Some(address), Some(binding)) = (extension(port, "address"), binding) else {
            continue;
        };
        offers.extend(binding.elements_named("operation").filter_map(|operation| {
            Some(Offer {
                name: operation.attribute("name")?,
                document,
                address,
                binding,
                operation,
            })
        }));
    }
    offers
}

/// The child of `node` that one of the SOAP bindings defines.
fn extension<'a>(node: XmlNode<'a>, name: &str) -> Option<XmlNode<'a>> {
    node.elements_named(name)
        .find(|child| [BINDING_11, BINDING_12].contains(&child.namespace_uri()))
}

impl<'a> Offer<'a> {
    fn describe(&self, types: &Types<'a>) -> Result<Operation<'a>> {
        let setting = |node, element, attribute| extension(node, element)?.attribute(attribute);
        let style = setting(self.operation, "operation", "style").or(setting(
            self.binding,
            "binding",
            "style",
        ));
        let of_input = |attribute| setting(self.operation.child("input")?, "body", attribute);
        let namespace = of_input("namespace").unwrap_or(target_namespace(self.binding));
        let incomplete =
            || Error::fatal(format!("the WSDL does not say what `{}` sends", self.name));
        Ok(Operation {
            name: self.name,
            endpoint: self
                .document
                .follow(self.address.attribute("location").unwrap_or_default())?,
            action: setting(self.operation, "operation", "soapAction").unwrap_or_default(),
            is_version_12: self.address.namespace_uri() == BINDING_12,
            is_encoded: of_input("use") == Some("encoded"),
            rpc_namespace: (style == Some("rpc")).then_some(namespace),
            input: self.parts("input", types).ok_or_else(incomplete)?,
            output: self.parts("output", types).ok_or_else(incomplete)?,
        })
    }

    /// The parts of the `input` or `output` message that travel in the body.
    fn parts(&self, direction: &str, types: &Types<'a>) -> Option<Vec<Member<'a>>> {
        let port_type = types.definitions.referred("portType", self.binding, "type")?;
        let operation = port_type.elements().find(|at| at.attribute("name") == Some(self.name))?;
        let message =
            types.definitions.referred("message", operation.child(direction)?, "message")?;
        let bound = self.operation.child(direction);
        let listed = bound.and_then(|bound| extension(bound, "body")?.attribute("parts"));
        let is_in_body = |part: &XmlNode<'_>| {
            let name = part.attribute("name");
            let mut headers = bound.into_iter().flat_map(|bound| bound.elements_named("header"));
            match listed {
                Some(listed) => listed.split_whitespace().any(|other| Some(other) == name),
                None => !headers.any(|header| {
                    header.attribute("part") == name
                        && types.definitions.referred("message", header, "message") == Some(message)
                }),
            }
        };
        Some(
            message
                .elements_named("part")
                .filter(is_in_body)
                .map(|part| types.member(part))
                .collect(),
        )
    }
}
