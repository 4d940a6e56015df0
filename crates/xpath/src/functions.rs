//! The core function library.

use std::iter::successors;
use std::ops::RangeInclusive;

use crate::ast::{Expr, Type};
use crate::eval::Context;
use crate::lexer::is_space;
use crate::node::local_part;
use crate::object::number;
use crate::{Kind, Node, Object};

pub(crate) struct Signature {
    /// A function that takes one argument or none takes the context node for none.
    pub arguments: RangeInclusive<usize>,
    pub takes_nodes: bool,
    pub result: Type,
}

macro_rules! functions {
    ($($variant:ident $name:literal ($arguments:expr, $takes_nodes:literal) $result:ident,)*) => {
        #[derive(Debug, Clone, Copy, PartialEq, Eq)]
        pub(crate) enum Function {
            $($variant),*
        }

        impl Function {
            pub fn named(name: &str) -> Option<Self> {
                match name {
                    $($name => Some(Self::$variant),)*
                    _ => None,
                }
            }

            pub fn signature(self) -> Signature {
                let (arguments, takes_nodes, result) = match self {
                    $(Self::$variant => ($arguments, $takes_nodes, Type::$result)),*
                };
                Signature { arguments, takes_nodes, result }
            }
        }
    };
}

functions! {
    Last "last" (0..=0, false) Number,
    Position "position" (0..=0, false) Number,
    Count "count" (1..=1, true) Number,
    Id "id" (1..=1, false) Nodes,
    LocalName "local-name" (0..=1, true) Text,
    NamespaceUri "namespace-uri" (0..=1, true) Text,
    Name "name" (0..=1, true) Text,
    String "string" (0..=1, false) Text,
    Concat "concat" (2..=usize::MAX, false) Text,
    StartsWith "starts-with" (2..=2, false) Boolean,
    Contains "contains" (2..=2, false) Boolean,
    SubstringBefore "substring-before" (2..=2, false) Text,
    SubstringAfter "substring-after" (2..=2, false) Text,
    Substring "substring" (2..=3, false) Text,
    StringLength "string-length" (0..=1, false) Number,
    NormalizeSpace "normalize-space" (0..=1, false) Text,
    Translate "translate" (3..=3, false) Text,
    Boolean "boolean" (1..=1, false) Boolean,
    Not "not" (1..=1, false) Boolean,
    True "true" (0..=0, false) Boolean,
    False "false" (0..=0, false) Boolean,
    Lang "lang" (1..=1, false) Boolean,
    Number "number" (0..=1, false) Number,
    Sum "sum" (1..=1, true) Number,
    Floor "floor" (1..=1, false) Number,
    Ceiling "ceiling" (1..=1, false) Number,
    Round "round" (1..=1, false) Number,
}

impl<N: Node> Context<'_, N> {
    pub fn call(&self, function: Function, arguments: &[Expr]) -> Object<N> {
        use Function as F;
        use Object::{Boolean, Nodes, Number, Text};
        let argument = |index: usize| self.evaluate(&arguments[index]);
        let text = |index| argument(index).into_text();
        let numeric = |index| argument(index).to_number();
        let nodes = || argument(0).into_nodes();
        let of_first = |part: fn(&N) -> String| Text(nodes().first().map(part).unwrap_or_default());
        let around = |side: for<'a> fn((&'a str, &'a str)) -> &'a str| {
            Text(text(0).split_once(&text(1)).map_or("", side).into())
        };
        match function {
            F::Last => Number(self.size as f64),
            F::Position => Number(self.position as f64),
            F::Count => Number(nodes().len() as f64),
            F::Id => Nodes(self.with_ids(argument(0))),
            F::LocalName => of_first(|node| local_part(node, &node.name()).into()),
            F::NamespaceUri => of_first(|node| node.namespace().into()),
            F::Name => of_first(|node| node.name().into()),
            F::String => Text(text(0)),
            F::Concat => Text((0..arguments.len()).map(text).collect()),
            F::StartsWith => Boolean(text(0).starts_with(&text(1))),
            F::Contains => Boolean(text(0).contains(&text(1))),
            F::SubstringBefore => around(|(before, _)| before),
            F::SubstringAfter => around(|(_, after)| after),
            F::Substring => {
                Text(substring(&text(0), numeric(1), (arguments.len() > 2).then(|| numeric(2))))
            }
            F::StringLength => Number(text(0).chars().count() as f64),
            F::NormalizeSpace => Text(Vec::from_iter(words(&text(0))).join(" ")),
            F::Translate => Text(translate(&text(0), &text(1), &text(2))),
            F::Boolean => Boolean(argument(0).to_boolean()),
            F::Not => Boolean(!argument(0).to_boolean()),
            F::True => Boolean(true),
            F::False => Boolean(false),
            F::Lang => Boolean(self.is_in_language(&text(0))),
            F::Number => Number(numeric(0)),
            F::Sum => Number(nodes().iter().fold(0.0, |sum, at| sum + number(&at.string_value()))),
            F::Floor => Number(numeric(0).floor()),
            F::Ceiling => Number(numeric(0).ceil()),
            F::Round => Number(round(numeric(0))),
        }
    }

    /// No DTD is read, so the ids are the attributes `id` and `xml:id`.
    fn with_ids(&self, ids: Object<N>) -> Vec<N> {
        let ids = match ids {
            Object::Nodes(nodes) => Vec::from_iter(nodes.iter().map(N::string_value)).join(" "),
            other => other.into_text(),
        };
        let is_wanted = |attribute: N| {
            matches!(&*attribute.name(), "id" | "xml:id")
                && words(&ids).any(|id| id == attribute.text())
        };
        self.root().descendants().filter(|node| node.attributes().any(is_wanted)).collect()
    }

    fn is_in_language(&self, wanted: &str) -> bool {
        let is_language = |at: &N| at.kind() == Kind::Attribute && at.name() == "xml:lang";
        let mut lineage = successors(Some(self.node.clone()), N::parent);
        lineage.find_map(|node| node.attributes().find(is_language)).is_some_and(|language| {
            let (language, wanted) = (language.text().to_lowercase(), wanted.to_lowercase());
            language
                .strip_prefix(&wanted)
                .is_some_and(|rest| rest.is_empty() || rest.starts_with('-'))
        })
    }
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(is_space).filter(|word| !word.is_empty())
}

/// Halves go up, even below zero.
fn round(number: f64) -> f64 {
    if number - number.floor() == 0.5 { number.ceil() } else { number.round() }
}

fn substring(text: &str, start: f64, length: Option<f64>) -> String {
    let start = round(start);
    let kept = start..length.map_or(f64::INFINITY, |length| start + round(length));
    let numbered = text.chars().zip(1u32..);
    numbered
        .filter(|(_, at)| kept.contains(&f64::from(*at)))
        .map(|(character, _)| character)
        .collect()
}

fn translate(text: &str, from: &str, to: &str) -> String {
    let replace = |character| match from.chars().position(|other| other == character) {
        Some(index) => to.chars().nth(index),
        None => Some(character),
    };
    text.chars().filter_map(replace).collect()
}
