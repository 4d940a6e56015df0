//! The conditions of Filter rows and Join rows.

use mig_core::{Result, Value};
use mig_java::{Flags, Regex};

use crate::options::{At, FieldName, Reading, Setting, Shape};
use crate::{Context, Field, Fields, Format, Kind};

crate::choices! {
    enum Function {
        Equal = "=",
        Unequal = "<>",
        Below = "<",
        AtMost = "<=",
        Above = ">",
        AtLeast = ">=",
        Regexp = "REGEXP",
        Null = "IS NULL",
        NotNull = "IS NOT NULL",
        InList = "IN LIST",
        Contains = "CONTAINS",
        StartsWith = "STARTS WITH",
        EndsWith = "ENDS WITH",
        Like = "LIKE",
        True = "TRUE",
    }

    enum Link {
        And = "AND" | "-",
        Or = "OR",
        OrNot = "OR NOT",
        AndNot = "AND NOT",
        Xor = "XOR",
    }
}

crate::options! {
    struct Terms {
        /// Operator
        link: Link = "operator",
        /// Not
        negated: bool = "negated",
        /// Field
        left: FieldName = "leftvalue",
        /// Test
        function: Function = "function",
        /// Other field
        right: FieldName = "rightvalue",
        /// Value
        text: String = "value/text",
        /// Type
        kind: Kind = "value/type",
        /// Format
        mask: String = "value/mask",
        /// The value is null
        is_null: bool = "value/isnull",
        /// Conditions
        parts: Vec<Condition> = "conditions/condition",
    }
}

/// A comparison, or a list of conditions that is worked through from left to right.
#[derive(Clone)]
pub struct Condition(Terms);

impl Setting for Condition {
    fn read(at: At<'_>, reading: &mut Reading<'_>) -> Self {
        Self(Terms::read(at, reading))
    }

    fn shape() -> Shape {
        Shape::Condition
    }
}

/// A [`Condition`] on known fields.
pub struct Test {
    link: Link,
    negated: bool,
    comparison: Option<Comparison>,
    parts: Vec<Self>,
}

struct Comparison {
    function: Function,
    left: (usize, Format),
    /// With no index, it is the constant.
    right: (Option<usize>, Format),
    constant: Value,
    /// The constant as a pattern, or as the sorted keys of a list.
    pattern: Option<Regex>,
    list: Option<Vec<Vec<u8>>>,
}

impl Condition {
    /// The options of one condition, for a form.
    pub fn terms() -> Shape {
        Terms::shape()
    }

    /// Finds its fields. An empty condition is true.
    pub fn compile(&self, fields: &Fields, context: &Context) -> Result<Test> {
        let terms = &self.0;
        let parts = terms.parts.iter().map(|part| part.compile(fields, context));
        let is_atom =
            terms.parts.is_empty() && !terms.left.is_empty() && terms.function != Function::True;
        let comparison = is_atom.then(|| Comparison::new(terms, fields, context)).transpose()?;
        Ok(Test {
            link: terms.link,
            negated: terms.negated,
            comparison,
            parts: parts.collect::<Result<_>>()?,
        })
    }
}

impl Test {
    /// Whether a row passes.
    #[inline]
    pub fn holds(&self, row: &[Value]) -> Result<bool> {
        let mut holds = match (&self.comparison, self.parts.first()) {
            (Some(comparison), _) => comparison.holds(row)?,
            (None, first) => first.map_or(Ok(true), |first| first.holds(row))?,
        };
        for part in self.parts.iter().skip(1) {
            holds = match part.link {
                Link::And => holds && part.holds(row)?,
                Link::Or => holds || part.holds(row)?,
                Link::AndNot => holds && !part.holds(row)?,
                Link::OrNot => holds || !part.holds(row)?,
                Link::Xor => holds != part.holds(row)?,
            };
        }
        Ok(holds != self.negated)
    }
}

impl Comparison {
    fn new(terms: &Terms, fields: &Fields, context: &Context) -> Result<Self> {
        let left = fields.index(&terms.left)?;
        let is_unary = matches!(terms.function, Function::Null | Function::NotNull);
        let right = fields.optional(if is_unary { "" } else { &terms.right })?;
        let own = Field::new(&terms.left, terms.kind);
        // Spoon saves a constant with the default mask, whichever it was typed with.
        let read = |field: &Field| context.format(field).read(&terms.text);
        let constant = match terms.is_null || is_unary || right.is_some() {
            true => Value::Null,
            false => read(&own).or_else(|_| read(&own.masked(&terms.mask)))?,
        };
        let theirs = right.map_or(own.masked(&terms.mask), |index| fields[index].clone());
        let mut comparison = Self {
            function: terms.function,
            left: (left, context.format(&fields[left])),
            right: (right, context.format(&theirs)),
            constant,
            pattern: None,
            list: None,
        };
        match terms.function {
            _ if right.is_some() => {}
            Function::Regexp | Function::Like => {
                comparison.pattern = Some(comparison.pattern(&terms.text)?)
            }
            Function::InList => comparison.list = Some(comparison.list(&terms.text)?),
            _ => {}
        }
        Ok(comparison)
    }

    fn pattern(&self, text: &str) -> Result<Regex> {
        let wild = |character: char| match character {
            '%' => ".*".into(),
            '?' => ".".into(),
            other => Regex::quote(&other.to_string()),
        };
        let pattern = if self.function == Function::Like {
            text.chars().map(wild).collect()
        } else {
            text.to_owned()
        };
        Regex::new(&pattern, Flags { whole: true, ..Flags::default() })
    }

    /// A list is compared as text. `\;` is a semicolon within an item.
    fn list(&self, text: &str) -> Result<Vec<Vec<u8>>> {
        let text = text.replace("\\;", "\0");
        let mut items: Vec<Vec<u8>> =
            text.split(';').map(|item| item.replace('\0', ";").into()).collect();
        items.sort();
        Ok(items)
    }

    #[inline]
    fn holds(&self, row: &[Value]) -> Result<bool> {
        let ((index, ours), (other, theirs)) = (&self.left, &self.right);
        let (left, right) = (&row[*index], other.map_or(&self.constant, |index| &row[index]));
        let order = || ours.compare(left, theirs, right);
        Ok(match self.function {
            Function::Equal => order()?.is_eq(),
            Function::Unequal => order()?.is_ne(),
            Function::Below => order()?.is_lt(),
            Function::AtMost => order()?.is_le(),
            Function::Above => order()?.is_gt(),
            Function::AtLeast => order()?.is_ge(),
            Function::Null => ours.is_null(left),
            Function::NotNull => !ours.is_null(left),
            _ if left.is_null() || right.is_null() => false,
            _ => self.holds_for_text(&ours.text(left)?, &theirs.text(right)?)?,
        })
    }

    fn holds_for_text(&self, left: &str, right: &str) -> Result<bool> {
        let has = |list: &[Vec<u8>]| {
            list.binary_search_by(|item| item.as_slice().cmp(left.as_bytes())).is_ok()
        };
        Ok(match (self.function, &self.pattern, &self.list) {
            (Function::Contains, ..) => left.contains(right),
            (Function::StartsWith, ..) => left.starts_with(right),
            (Function::EndsWith, ..) => left.ends_with(right),
            (_, Some(pattern), _) => pattern.is_match(left)?,
            (.., Some(list)) => has(list),
            (Function::InList, ..) => has(&self.list(right)?),
            _ => self.pattern(right)?.is_match(left)?,
        })
    }
}
