//! XPath's grammar.

use crate::ast::{Expr, Operator, Space, Start, Step, Test, Type};
use crate::axis::Axis;
use crate::functions::Function;
use crate::lexer::{Token, tokens};
use crate::{Kind, XPath};

/// These two bound the depth of the tree, and so of every recursion over it.
const MOST_TOKENS: usize = 1000;
const DEEPEST: usize = 32;

/// The binary operators but `|`, from the loosest to the tightest.
const LEVELS: [&[(&str, Operator)]; 6] = [
    &[("or", Operator::Or)],
    &[("and", Operator::And)],
    &[("=", Operator::Equal), ("!=", Operator::NotEqual)],
    &[
        ("<", Operator::Less),
        ("<=", Operator::LessOrEqual),
        (">", Operator::Greater),
        (">=", Operator::GreaterOrEqual),
    ],
    &[("+", Operator::Add), ("-", Operator::Subtract)],
    &[("*", Operator::Multiply), ("div", Operator::Divide), ("mod", Operator::Modulo)],
];

type Parsed<T> = Result<T, String>;

pub(crate) fn parse(text: &str) -> Parsed<XPath> {
    let tokens = tokens(text)?;
    if tokens.len() > MOST_TOKENS {
        return Err(format!("it has more than {MOST_TOKENS} tokens"));
    }
    let mut parser = Parser { tokens: &tokens, depth: 0, prefixes: Vec::new() };
    let expr = parser.expression()?;
    if !parser.tokens.is_empty() {
        return Err(parser.expected("an operator"));
    }
    Ok(XPath { expr, prefixes: parser.prefixes })
}

struct Parser<'a> {
    tokens: &'a [(Token<'a>, &'a str)],
    depth: usize,
    prefixes: Vec<String>,
}

impl<'a> Parser<'a> {
    fn peek(&self, ahead: usize) -> Option<Token<'a>> {
        self.tokens.get(ahead).map(|(token, _)| *token)
    }

    fn advance(&mut self, count: usize) {
        self.tokens = &self.tokens[count..];
    }

    fn accept(&mut self, wanted: &str) -> bool {
        let found =
            matches!(self.peek(0), Some(Token::Symbol(at) | Token::Name(at)) if at == wanted);
        self.advance(usize::from(found));
        found
    }

    fn expect(&mut self, wanted: &str) -> Parsed<()> {
        if self.accept(wanted) { Ok(()) } else { Err(self.expected(&format!("`{wanted}`"))) }
    }

    fn expected(&self, what: &str) -> String {
        match self.tokens.first() {
            Some((_, rest)) => format!("expected {what} at `{rest:.20}`"),
            None => format!("expected {what} at the end"),
        }
    }

    fn expression(&mut self) -> Parsed<Expr> {
        self.depth += 1;
        if self.depth > DEEPEST {
            return Err(format!("it is nested more than {DEEPEST} levels deep"));
        }
        let expr = self.binary(0)?;
        self.depth -= 1;
        Ok(expr)
    }

    fn binary(&mut self, level: usize) -> Parsed<Expr> {
        let Some(operators) = LEVELS.get(level) else { return self.unary() };
        let mut left = self.binary(level + 1)?;
        while let Some((_, operator)) = operators.iter().find(|(text, _)| self.accept(text)) {
            left = Expr::Binary(*operator, [left, self.binary(level + 1)?].into());
        }
        Ok(left)
    }

    fn unary(&mut self) -> Parsed<Expr> {
        let signs = std::iter::repeat_with(|| self.accept("-")).take_while(|&sign| sign).count();
        let mut expr = self.path()?;
        while self.accept("|") {
            expr = Expr::Binary(Operator::Union, [nodes(expr)?, nodes(self.path()?)?].into());
        }
        Ok((0..signs).fold(expr, |expr, _| Expr::Negate(expr.into())))
    }

    fn path(&mut self) -> Parsed<Expr> {
        let mut steps = Vec::new();
        let start = if let Some(primary) = self.primary()? {
            if !matches!(self.peek(0), Some(Token::Symbol("[" | "/" | "//"))) {
                return Ok(primary);
            }
            Start::Filter(nodes(primary)?.into(), self.predicates()?)
        } else if self.is_at_step(0) {
            steps.push(self.step()?);
            Start::Context
        } else {
            match self.peek(0) {
                Some(Token::Symbol("/")) if !self.is_at_step(1) => self.advance(1),
                Some(Token::Symbol("/" | "//")) => {}
                _ => return Err(self.expected("an expression")),
            }
            Start::Root
        };
        self.further_steps(&mut steps)?;
        Ok(Expr::Path(start, steps))
    }

    fn is_at_step(&self, ahead: usize) -> bool {
        matches!(self.peek(ahead), Some(Token::Name(_) | Token::Symbol("." | ".." | "@" | "*")))
    }

    fn further_steps(&mut self, steps: &mut Vec<Step>) -> Parsed<()> {
        while let Some(Token::Symbol(slashes @ ("/" | "//"))) = self.peek(0) {
            self.advance(1);
            let mut step = self.step()?;
            // One walk down gives the same nodes as the two steps, and already in order.
            if slashes == "//" && step.axis == Axis::Child && !step.is_positional() {
                step.axis = Axis::Descendant;
            } else if slashes == "//" {
                steps.push(Step::new(Axis::DescendantOrSelf, Test::Node));
            }
            steps.push(step);
        }
        Ok(())
    }

    fn step(&mut self) -> Parsed<Step> {
        let (axis, test) = match (self.peek(0), self.peek(1)) {
            _ if self.accept(".") => (Axis::Itself, Test::Node),
            _ if self.accept("..") => (Axis::Parent, Test::Node),
            _ if self.accept("@") => (Axis::Attribute, self.test()?),
            (Some(Token::Name(name)), Some(Token::Symbol("::"))) => {
                self.advance(2);
                (Axis::named(name).ok_or(format!("there is no axis `{name}`"))?, self.test()?)
            }
            _ => (Axis::Child, self.test()?),
        };
        Ok(Step { axis, test, predicates: self.predicates()? })
    }

    fn test(&mut self) -> Parsed<Test> {
        if self.accept("*") {
            return Ok(Test::Name { space: Space::Any, local: None });
        }
        let Some(Token::Name(name)) = self.peek(0) else { return Err(self.expected("a name")) };
        self.advance(1);
        if self.accept("(") {
            let mut test = kind_test(name).ok_or(format!("`{name}()` cannot be a step"))?;
            if let (Test::Kind(Kind::Instruction, target), Some(Token::Text(text))) =
                (&mut test, self.peek(0))
            {
                *target = Some(text.into());
                self.advance(1);
            }
            return self.expect(")").map(|()| test);
        }
        let (space, local) = name.split_once(':').map_or((Space::None, name), |(prefix, local)| {
            self.prefixes.push(prefix.into());
            (Space::Prefix(self.prefixes.len() - 1), local)
        });
        Ok(Test::Name { space, local: (local != "*").then(|| local.into()) })
    }

    fn predicates(&mut self) -> Parsed<Vec<Expr>> {
        let mut predicates = Vec::new();
        while self.accept("[") {
            predicates.push(self.expression()?);
            self.expect("]")?;
        }
        Ok(predicates)
    }

    fn primary(&mut self) -> Parsed<Option<Expr>> {
        let literal = match (self.peek(0), self.peek(1)) {
            (Some(Token::Text(text)), _) => Expr::Text(text.into()),
            (Some(Token::Number(number)), _) => Expr::Number(number),
            (Some(Token::Name(name)), Some(Token::Symbol("("))) if kind_test(name).is_none() => {
                self.advance(2);
                return self.call(name).map(Some);
            }
            _ if self.accept("(") => {
                let inner = self.expression()?;
                return self.expect(")").map(|()| Some(inner));
            }
            _ => return Ok(None),
        };
        self.advance(1);
        Ok(Some(literal))
    }

    fn call(&mut self, name: &str) -> Parsed<Expr> {
        let function = Function::named(name).ok_or(format!("XPath 1.0 has no `{name}()`"))?;
        let signature = function.signature();
        let mut arguments = Vec::new();
        while !self.accept(")") {
            if !arguments.is_empty() && !self.accept(",") {
                return Err(self.expected("`,` or `)`"));
            }
            let argument = self.expression()?;
            arguments.push(if signature.takes_nodes { nodes(argument)? } else { argument });
        }
        if !signature.arguments.contains(&arguments.len()) {
            return Err(format!("`{name}()` has the wrong number of arguments"));
        }
        if arguments.is_empty() && signature.arguments.contains(&1) {
            arguments.push(Expr::Path(Start::Context, Vec::new()));
        }
        Ok(Expr::Call(function, arguments))
    }
}

fn kind_test(name: &str) -> Option<Test> {
    Some(match name {
        "node" => Test::Node,
        "text" => Test::Kind(Kind::Text, None),
        "comment" => Test::Kind(Kind::Comment, None),
        "processing-instruction" => Test::Kind(Kind::Instruction, None),
        _ => return None,
    })
}

fn nodes(expr: Expr) -> Parsed<Expr> {
    if expr.ty() == Type::Nodes { Ok(expr) } else { Err("a value stands where nodes must".into()) }
}
