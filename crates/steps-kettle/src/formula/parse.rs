use mig_core::{Decimal, Error, Result, Value};

use super::functions::FUNCTIONS;

const DEEPEST: usize = 200;
/// From the loosest binding to the tightest.
const OPERATORS: [&[&str]; 5] =
    [&["<>", "<=", ">=", "=", "<", ">"], &["&"], &["+", "-"], &["*", "/"], &["^"]];

pub enum Expression {
    Constant(Value),
    Field(usize),
    /// A function, or an operator.
    Call(&'static str, Vec<Self>),
}

struct Parser<'a> {
    rest: &'a str,
    index_of: &'a dyn Fn(&str) -> Result<usize>,
}

impl Expression {
    pub fn parse(text: &str, index_of: &dyn Fn(&str) -> Result<usize>) -> Result<Self> {
        let mut parser = Parser { rest: text.trim().trim_start_matches('='), index_of };
        let parsed = parser.operation(0, 0).and_then(|it| {
            if parser.rest.trim().is_empty() { Ok(it) } else { Err(parser.unexpected()) }
        });
        parsed.map_err(|error| {
            error.context(format_args!("the formula {}", Value::from(text.trim()).brief()))
        })
    }
}

impl<'a> Parser<'a> {
    fn unexpected(&self) -> Error {
        match self.rest.trim() {
            "" => Error::config("it ends too soon"),
            rest => Error::config(format!("{} is not expected", Value::from(rest).brief())),
        }
    }

    fn take(&mut self, token: &str) -> bool {
        self.rest.trim_start().strip_prefix(token).map(|rest| self.rest = rest).is_some()
    }

    fn take_while(&mut self, wanted: impl Fn(char) -> bool) -> &'a str {
        let (taken, rest) =
            self.rest.split_at(self.rest.find(|it| !wanted(it)).unwrap_or(self.rest.len()));
        self.rest = rest;
        taken
    }

    fn expect(&mut self, token: &str) -> Result<()> {
        if self.take(token) { Ok(()) } else { Err(self.unexpected()) }
    }

    fn operation(&mut self, level: usize, mut depth: usize) -> Result<Expression> {
        let Some(operators) = OPERATORS.get(level) else { return self.operand(depth + 1) };
        let mut left = self.operation(level + 1, depth)?;
        while let Some(operator) = operators.iter().find(|it| self.take(it)) {
            depth += 1;
            left = Expression::Call(operator, vec![left, self.operation(level + 1, depth)?]);
        }
        Ok(left)
    }

    fn operand(&mut self, depth: usize) -> Result<Expression> {
        let number = |text: &str| Expression::Constant(Decimal::parse(text).into());
        let operand = if depth > DEEPEST {
            return Err(Error::config(format!("it is nested more than {DEEPEST} deep")));
        } else if self.take("-") {
            Expression::Call("-", vec![number("0"), self.operand(depth + 1)?])
        } else if self.take("(") {
            let inner = self.operation(0, depth + 3)?;
            self.expect(")").map(|()| inner)?
        } else if self.take("[") {
            let name = self.take_while(|it| it != ']');
            self.expect("]")?;
            Expression::Field((self.index_of)(name.trim_matches('"'))?)
        } else if self.take("\"") {
            Expression::Constant(self.string()?.into())
        } else {
            self.rest = self.rest.trim_start();
            match self.take_while(|it| it.is_ascii_alphanumeric() || it == '.') {
                "" => return Err(self.unexpected()),
                word if Decimal::parse(word).is_some() => number(word),
                name => self.call(name, depth + 3)?,
            }
        };
        Ok(if self.take("%") {
            Expression::Call("/", vec![operand, number("100")])
        } else {
            operand
        })
    }

    fn string(&mut self) -> Result<String> {
        let mut text = String::new();
        loop {
            text += self.take_while(|it| it != '"');
            self.expect("\"")?;
            let Some(rest) = self.rest.strip_prefix('"') else { return Ok(text) };
            text.push('"');
            self.rest = rest;
        }
    }

    fn call(&mut self, name: &str, depth: usize) -> Result<Expression> {
        let known = FUNCTIONS.iter().find_map(|(names, counts)| {
            Some((names.iter().find(|it| it.eq_ignore_ascii_case(name))?, counts))
        });
        let (name, counts) =
            known.ok_or_else(|| Error::config(format!("the function {name} is not supported")))?;
        let mut arguments = Vec::new();
        self.expect("(")?;
        while !self.take(")") {
            if !arguments.is_empty() {
                self.expect(";")?;
            }
            arguments.push(self.operation(0, depth)?);
        }
        match counts.contains(&arguments.len()) {
            true => Ok(Expression::Call(name, arguments)),
            false => {
                Err(Error::config(format!("{name} cannot take {} arguments", arguments.len())))
            }
        }
    }
}
