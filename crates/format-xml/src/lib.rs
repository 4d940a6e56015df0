//! Reads the items of XML documents of any size. An [`ItemReader`] selects items and their fields
//! with XPath, holding only as much of the document as those expressions can reach. The parsers
//! `xml` and `simple_xml` are made of it. [`XmlWriter`] writes rows.
//!
//! ```
//! use mig_core::{Fetched, Value};
//! use mig_format_xml::ItemReader;
//! use mig_xml::XmlReader;
//! use mig_xpath::XPath;
//!
//! let xml = "<shop><item sku='A'/><item sku='B'/><city>Lyon</city></shop>";
//! let fields = vec![XPath::parse("@sku")?, XPath::parse("../city")?];
//! let items = ItemReader::new(XPath::parse("/shop/item")?, fields, Default::default());
//! let mut rows = Vec::new();
//! items.read(XmlReader::new(Fetched::local("shop.xml", xml.as_bytes()))?, |row| {
//!     rows.push(Value::List(row.to_vec()).to_string());
//!     Ok(())
//! })?;
//! assert_eq!(rows, [r#"["A","Lyon"]"#, r#"["B","Lyon"]"#]);
//! # Ok::<(), mig_core::Error>(())
//! ```

mod items;
mod parser;
mod value;
mod writer;

pub use items::ItemReader;
pub use value::{add_member, node_value};
pub use writer::XmlWriter;

/// Offers the parsers `xml` and `simple_xml`.
pub fn register(registry: &mut mig_core::Registry) {
    registry.add("xml", parser::build_xml);
    registry.add("simple_xml", parser::build_simple_xml);
}
