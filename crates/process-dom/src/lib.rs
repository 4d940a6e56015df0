//! migrate_plus's DOM plugins, on a [`Document`] that can be queried with XPath and changed.
//!
//! ```
//! use mig_process_dom::{Document, Syntax};
//! use mig_xpath::XPath;
//!
//! let mut document = Document::parse("<p>one<p class=x>two", Syntax::Html, true)?;
//! for node in document.select(&XPath::parse("//p[@class]")?, Document::ROOT)? {
//!     document.rename(node, "h2")?;
//! }
//! assert_eq!(document.inner_html(document.body()), r#"<p>one</p><h2 class="x">two</h2>"#);
//! # Ok::<(), mig_core::Error>(())
//! ```

mod document;
mod edit;
mod html;
mod plugins;
mod tags;
mod write;
mod xml;

pub use document::{Document, DomNode, NodeId, Syntax};
pub use plugins::register;
