//! XPath 1.0 over any tree whose nodes implement [`Node`]. It knows no XML or HTML syntax.
//!
//! An expression is checked whole when it is parsed, types included, so evaluating it fails only
//! for a prefix that has no namespace. There are no variables.
//!
//! ```
//! use mig_xpath::XPath;
//!
//! assert!(XPath::parse("item[price > 5]/@sku")?.selects_nodes());
//! assert!(!XPath::parse("count(item)")?.selects_nodes());
//! let error = XPath::parse("item[").unwrap_err();
//! assert_eq!(error.message(), "invalid XPath `item[`: expected an expression at the end");
//! # Ok::<(), mig_core::Error>(())
//! ```

mod ast;
mod axis;
mod eval;
mod evaluator;
mod functions;
mod lexer;
mod node;
mod object;
mod parser;
mod rewrite;
mod streaming;

use mig_core::{Error, Result};

use ast::{Expr, Space, Start, Step, Test};
use axis::Axis;
use functions::Function;

pub use evaluator::Evaluator;
pub use node::{Kind, Node, XML_NAMESPACE};
pub use object::Object;
pub use streaming::{Progress, Streaming};

/// A parsed expression.
#[derive(Debug, Clone)]
pub struct XPath {
    expr: Expr,
    /// The prefixes that its name tests refer to by index.
    prefixes: Vec<String>,
}

impl XPath {
    /// Parses an expression. The error is a configuration error.
    pub fn parse(text: &str) -> Result<Self> {
        let invalid = |cause| Error::config(format!("invalid XPath `{text:.200}`: {cause}"));
        parser::parse(text).map_err(invalid)
    }

    /// Whether its result is a set of nodes, and not text, a number or a boolean.
    pub fn selects_nodes(&self) -> bool {
        self.expr.ty() == ast::Type::Nodes
    }

    /// The name of the children that it reads, if it is just `name` or `string(name)`.
    pub fn child_name(&self) -> Option<&str> {
        let path = match &self.expr {
            Expr::Call(Function::String, arguments) => arguments.first()?,
            other => other,
        };
        let Expr::Path(Start::Context, steps) = path else { return None };
        match &steps[..] {
            [
                Step {
                    axis: Axis::Child,
                    test: Test::Name { space: Space::None, local },
                    predicates,
                },
            ] if predicates.is_empty() => local.as_deref(),
            _ => None,
        }
    }

    /// Its result from `context`. `namespace` gives the URI of each prefix but `xml`.
    pub fn evaluate<'a, N: Node>(
        &self,
        context: &N,
        namespace: impl Fn(&str) -> Option<&'a str>,
    ) -> Result<Object<N>> {
        Evaluator::new(self).evaluate(context, namespace)
    }

    /// The nodes that it selects from `context`, in document order.
    pub fn select<'a, N: Node>(
        &self,
        context: &N,
        namespace: impl Fn(&str) -> Option<&'a str>,
    ) -> Result<Vec<N>> {
        match self.evaluate(context, namespace)? {
            Object::Nodes(nodes) => Ok(nodes),
            _ => Err(Error::config("the XPath gives a value where nodes are needed")),
        }
    }
}
