//! A parsed expression.

use crate::Kind;
use crate::axis::Axis;
use crate::functions::Function;

#[derive(Debug, Clone)]
pub(crate) enum Expr {
    Text(String),
    Number(f64),
    Negate(Box<Expr>),
    Binary(Operator, Box<[Expr; 2]>),
    Call(Function, Vec<Expr>),
    Path(Start, Vec<Step>),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Operator {
    Or,
    And,
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    Add,
    Subtract,
    Multiply,
    Divide,
    Modulo,
    Union,
}

/// The nodes that a path's first step starts from.
#[derive(Debug, Clone)]
pub(crate) enum Start {
    Root,
    Context,
    /// Those of an expression that pass some predicates.
    Filter(Box<Expr>, Vec<Expr>),
}

#[derive(Debug, Clone)]
pub(crate) struct Step {
    pub axis: Axis,
    pub test: Test,
    pub predicates: Vec<Expr>,
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Test {
    /// A name, where no local part is `*`.
    Name {
        space: Space,
        local: Option<String>,
    },
    /// `text()`, `comment()` or `processing-instruction()`, the last perhaps with a target.
    Kind(Kind, Option<String>),
    Node,
}

/// The namespace that a name test asks for.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Space {
    Any,
    None,
    Prefix(usize),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Type {
    Nodes,
    Text,
    Number,
    Boolean,
}

impl Step {
    pub fn new(axis: Axis, test: Test) -> Self {
        Self { axis, test, predicates: Vec::new() }
    }

    /// The local name that it asks for, if it names one.
    pub fn local_name(&self) -> Option<&str> {
        match &self.test {
            Test::Name { local, .. } => local.as_deref(),
            _ => None,
        }
    }

    /// Whether it is the step that `//` stands for.
    pub fn is_any_depth(&self) -> bool {
        self.axis == Axis::DescendantOrSelf && self.test == Test::Node && self.predicates.is_empty()
    }

    /// Whether a node's place among the others decides if it passes.
    pub fn is_positional(&self) -> bool {
        self.predicates.iter().any(|test| test.ty() == Type::Number || test.uses_position())
    }
}

impl Expr {
    pub fn ty(&self) -> Type {
        use Operator::{Add, Divide, Modulo, Multiply, Subtract, Union};
        match self {
            Self::Text(_) => Type::Text,
            Self::Path(..) | Self::Binary(Union, _) => Type::Nodes,
            Self::Number(_)
            | Self::Negate(_)
            | Self::Binary(Add | Subtract | Multiply | Divide | Modulo, _) => Type::Number,
            Self::Binary(..) => Type::Boolean,
            Self::Call(function, _) => function.signature().result,
        }
    }

    /// The expressions within it that have the same context node.
    pub fn operands(&self) -> &[Self] {
        match self {
            Self::Negate(inner) | Self::Path(Start::Filter(inner, _), _) => {
                std::slice::from_ref(inner)
            }
            Self::Binary(_, sides) => &sides[..],
            Self::Call(_, arguments) => arguments,
            _ => &[],
        }
    }

    pub fn operands_mut(&mut self) -> &mut [Self] {
        match self {
            Self::Negate(inner) | Self::Path(Start::Filter(inner, _), _) => {
                std::slice::from_mut(inner)
            }
            Self::Binary(_, sides) => &mut sides[..],
            Self::Call(_, arguments) => arguments,
            _ => &mut [],
        }
    }

    fn uses_position(&self) -> bool {
        matches!(self, Self::Call(Function::Last | Function::Position, _))
            || self.operands().iter().any(Self::uses_position)
    }
}
