//! Reads XML into a compact [`Tree`] that XPath can run on, and that can be pruned as it grows.
//!
//! A document must be whole and well formed. No external entity or DTD is ever loaded.
//!
//! ```
//! use mig_core::Fetched;
//! use mig_xml::XmlReader;
//!
//! let xml = r#"<!DOCTYPE r [<!ENTITY tea "茶">]><r><i n="1">&tea; &amp; cake</i></r>"#;
//! let tree = XmlReader::new(Fetched::local("menu.xml", xml.as_bytes()))?.read_all()?;
//! let item = tree.top().child("i").unwrap();
//! assert_eq!((item.attribute("n"), &*item.content()), (Some("1"), "茶 & cake"));
//! # Ok::<(), mig_core::Error>(())
//! ```

mod entities;
mod input;
mod node;
mod reader;
mod tree;

pub use node::XmlNode;
pub use reader::{DEEPEST, Event, LARGEST_TREE, XmlReader};
pub use tree::{NodeId, Tree};
