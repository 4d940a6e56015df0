//! Calls a SOAP operation and reads the items of its answer: SOAP 1.1 and 1.2, in document and
//! RPC style, literal or encoded, as a WSDL 1.1 document describes them. It does no HTTP itself.
//!
//! ```
//! use mig_core::{Build, Config, Parser, Place, Registry};
//!
//! let mut registry = Registry::default();
//! mig_format_soap::register(&mut registry);
//! let options = serde_json::from_str(r#"{
//!     "function": "ListBooks", "response_type": "object", "item_selector": "Book",
//!     "fields": [{"name": "title", "selector": "Title"}]
//! }"#).unwrap();
//! let config = Config::from_value(options, &Place::default());
//! let parser = Build::new(&registry).plugin_named::<dyn Parser>("soap", &config)?;
//! assert!(parser.schema().names().eq(["title"]));
//! # Ok::<(), mig_core::Error>(())
//! ```

mod answer;
mod decode;
mod envelope;
mod operation;
mod parser;
mod schema;
mod stream;
mod wsdl;

/// Offers the parser `soap`. For `response_type: xml` it needs the parser `simple_xml`.
pub fn register(registry: &mut mig_core::Registry) {
    registry.add("soap", parser::build);
}

const XSD: &str = "http://www.w3.org/2001/XMLSchema";
const XSI: &str = "http://www.w3.org/2001/XMLSchema-instance";
const ENCODING: &str = "http://schemas.xmlsoap.org/soap/encoding/";
const ENCODING_12: &str = "http://www.w3.org/2003/05/soap-encoding";
