//! XPath's four types, and how they convert and compare.

use crate::Node;
use crate::ast::Operator;
use crate::lexer::{is_space, number_length};

/// The result of an expression.
#[derive(Debug, Clone, PartialEq)]
pub enum Object<N> {
    /// Distinct nodes, in document order.
    Nodes(Vec<N>),
    /// Text.
    Text(String),
    /// A number.
    Number(f64),
    /// True or false.
    Boolean(bool),
}

impl<N: Node> Object<N> {
    /// As XPath's `string()`.
    pub fn into_text(self) -> String {
        match self {
            Self::Nodes(nodes) => nodes.first().map(N::string_value).unwrap_or_default(),
            Self::Text(text) => text,
            Self::Number(f64::INFINITY) => "Infinity".into(),
            Self::Number(f64::NEG_INFINITY) => "-Infinity".into(),
            // Adding zero drops the sign of a negative zero.
            Self::Number(number) => (number + 0.0).to_string(),
            Self::Boolean(flag) => flag.to_string(),
        }
    }

    /// As XPath's `number()`.
    pub fn to_number(&self) -> f64 {
        match self {
            Self::Nodes(nodes) => nodes.first().map_or(f64::NAN, |at| number(&at.string_value())),
            Self::Text(text) => number(text),
            Self::Number(number) => *number,
            Self::Boolean(flag) => u8::from(*flag).into(),
        }
    }

    /// As XPath's `boolean()`.
    pub fn to_boolean(&self) -> bool {
        match self {
            Self::Nodes(nodes) => !nodes.is_empty(),
            Self::Text(text) => !text.is_empty(),
            Self::Number(number) => *number != 0.0 && !number.is_nan(),
            Self::Boolean(flag) => *flag,
        }
    }

    pub(crate) fn into_nodes(self) -> Vec<N> {
        match self {
            Self::Nodes(nodes) => nodes,
            _ => unreachable!("the parser checks where nodes are needed"),
        }
    }

    /// Whether a comparison holds. With nodes it is enough that it holds for one.
    pub(crate) fn compare(&self, operator: Operator, right: &Self) -> bool {
        let text = |node: &N| Self::Text(node.string_value());
        let truth = |object: &Self| Self::Boolean(object.to_boolean());
        match (self, right) {
            (Self::Nodes(_), Self::Boolean(_)) | (Self::Boolean(_), Self::Nodes(_)) => {
                truth(self).compare(operator, &truth(right))
            }
            (Self::Nodes(nodes), _) => nodes.iter().any(|at| text(at).compare(operator, right)),
            (_, Self::Nodes(nodes)) => nodes.iter().any(|at| self.compare(operator, &text(at))),
            _ => match operator {
                Operator::Equal => self.equals(right),
                Operator::NotEqual => !self.equals(right),
                Operator::Less => self.to_number() < right.to_number(),
                Operator::LessOrEqual => self.to_number() <= right.to_number(),
                Operator::Greater => self.to_number() > right.to_number(),
                _ => self.to_number() >= right.to_number(),
            },
        }
    }

    fn equals(&self, right: &Self) -> bool {
        match (self, right) {
            (Self::Boolean(_), _) | (_, Self::Boolean(_)) => {
                self.to_boolean() == right.to_boolean()
            }
            (Self::Text(left), Self::Text(right)) => left == right,
            _ => self.to_number() == right.to_number(),
        }
    }
}

/// Beyond the standard, an exponent is read, as it is by the libxml2 in PHP.
pub(crate) fn number(text: &str) -> f64 {
    let text = text.trim_matches(is_space);
    let has_digits = number_length(text.strip_prefix('-').unwrap_or(text)) > 0;
    text.parse().ok().filter(|_| has_digits).unwrap_or(f64::NAN)
}
