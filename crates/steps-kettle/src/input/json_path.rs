//! JSONPath as Kettle's library has it, where a member that is missing gives null. The crates follow
//! RFC 9535, which has neither that nor its spellings.

use mig_core::{Error, Result, Text, Value};

#[derive(Debug, Clone, PartialEq)]
pub enum Segment {
    Member(Text),
    Index(i64),
    Every,
    Slice(i64, i64),
    /// The value and all that lies within it, for the next segment to choose from.
    Deep,
    /// The items for which a path exists, or compares so with a value.
    Filter(JsonPath, Option<(&'static str, Value)>),
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct JsonPath(pub Vec<Segment>);

/// A value that a path leads to, and the one that holds it.
pub type Found<'a> = (&'a Value, &'a Value);

static NULL: Value = Value::Null;

impl JsonPath {
    pub fn parse(text: &str) -> Result<Self> {
        let rooted =
            text.trim().strip_prefix('$').map_or_else(|| format!(".{}", text.trim()), Into::into);
        Self::segments(&rooted).ok_or_else(|| {
            Error::config(format!("the JSON path `{text}` is not valid, or not supported"))
        })
    }

    fn segments(mut rest: &str) -> Option<Self> {
        let mut segments = Vec::new();
        while !rest.is_empty() {
            if rest.starts_with("..") {
                segments.push(Segment::Deep);
            }
            rest = rest.trim_start_matches('.');
            let (segment, after) = match rest.strip_prefix('[') {
                Some(inside) => bracketed(inside)?,
                None if rest.is_empty() => break,
                None => match rest.split_at(rest.find(['.', '[']).unwrap_or(rest.len())) {
                    ("*", after) => (Segment::Every, after),
                    (name, _) if name.contains(['(', ')']) => return None,
                    (name, after) => (Segment::Member(name.into()), after),
                },
            };
            segments.push(segment);
            rest = after;
        }
        Some(Self(segments))
    }

    /// Whether it leads to just one value.
    pub fn is_definite(&self) -> bool {
        self.0.iter().all(|segment| matches!(segment, Segment::Member(_) | Segment::Index(_)))
    }

    pub fn find<'a>(&self, root: &'a Value) -> Vec<Found<'a>> {
        let (mut found, mut is_scanning) = (vec![(root, root)], false);
        for (at, segment) in self.0.iter().enumerate() {
            let gives_null = !is_scanning && Self(self.0[at..].to_vec()).is_definite();
            let mut next = Vec::new();
            for (value, _) in found {
                let before = next.len();
                segment.select(value, &mut |child| next.push((child, value)));
                if gives_null && next.len() == before {
                    next.push((&NULL, value));
                }
            }
            (found, is_scanning) = (next, *segment == Segment::Deep);
        }
        found
    }
}

/// The segment that follows a `[`, and what follows its `]`.
fn bracketed(text: &str) -> Option<(Segment, &str)> {
    if let Some(quote) = text.chars().next().filter(|it| "'\"".contains(*it)) {
        let (name, rest) = text[1..].split_once(quote)?;
        return Some((Segment::Member(name.into()), rest.strip_prefix(']')?));
    } else if let Some(filter) = text.strip_prefix("?(") {
        let (test, rest) = filter.split_once(")]")?;
        let test = test.trim().strip_prefix('@').filter(|it| {
            !["&&", "||", "=~", "?(", " in "].iter().any(|other| it.contains(other))
        })?;
        let comparison = ["==", "!=", "<=", ">=", "<", ">"]
            .into_iter()
            .find_map(|sign| test.split_once(sign).map(|parts| (sign, parts)));
        let Some((sign, (path, literal))) = comparison else {
            return Some((Segment::Filter(JsonPath::segments(test)?, None), rest));
        };
        let literal = match literal.trim() {
            "null" => Value::Null,
            text @ ("true" | "false") => (text == "true").into(),
            text if text.starts_with(['\'', '"']) => text.get(1..text.len() - 1)?.into(),
            number => Value::Float(number.parse().ok()?),
        };
        return Some((
            Segment::Filter(JsonPath::segments(path.trim())?, Some((sign, literal))),
            rest,
        ));
    }
    let (inside, rest) = text.split_once(']')?;
    let bound = |text: &str, open| {
        if text.trim().is_empty() { Some(open) } else { text.trim().parse().ok() }
    };
    let segment = match inside.split_once(':') {
        _ if inside.trim() == "*" => Segment::Every,
        Some((from, to)) => Segment::Slice(bound(from, 0)?, bound(to, i64::MAX)?),
        None => Segment::Index(inside.trim().parse().ok()?),
    };
    Some((segment, rest))
}

fn children(value: &Value) -> Vec<&Value> {
    match value {
        Value::List(items) => items.iter().collect(),
        Value::Map(map) => map.values().collect(),
        _ => Vec::new(),
    }
}

impl Segment {
    fn select<'a>(&self, value: &'a Value, each: &mut dyn FnMut(&'a Value)) {
        let from_end =
            |index: i64, length: usize| if index < 0 { index + length as i64 } else { index };
        match (self, value) {
            (Self::Member(name), Value::Map(map)) => map.get(name).into_iter().for_each(each),
            (Self::Index(index), Value::List(items)) => {
                items.get(from_end(*index, items.len()) as usize).into_iter().for_each(each)
            }
            (Self::Slice(from, to), Value::List(items)) => {
                let [from, to] =
                    [*from, *to].map(|index| from_end(index, items.len()).max(0) as usize);
                items.iter().take(to).skip(from).for_each(each);
            }
            (Self::Every, _) => children(value).into_iter().for_each(each),
            (Self::Deep, _) => {
                each(value);
                children(value).into_iter().for_each(|child| self.select(child, each));
            }
            (Self::Filter(path, test), Value::List(items)) => {
                items.iter().filter(|item| passes(item, path, test)).for_each(each)
            }
            (Self::Filter(path, test), Value::Map(_)) if passes(value, path, test) => each(value),
            _ => {}
        }
    }
}

fn passes(item: &Value, path: &JsonPath, test: &Option<(&str, Value)>) -> bool {
    let found = path.find(item).first().map_or(&NULL, |found| found.0);
    let Some((sign, literal)) = test else { return !found.is_null() };
    let order = match (found, literal) {
        (Value::Text(left), Value::Text(right)) => Some(left.cmp(right)),
        (_, Value::Float(right)) => {
            found.to_string().parse::<f64>().ok().and_then(|left| left.partial_cmp(right))
        }
        _ => (found == literal).then_some(std::cmp::Ordering::Equal),
    };
    match *sign {
        "!=" => order.is_none_or(|order| order.is_ne()),
        _ => order.is_some_and(|order| sign.contains(['<', '=', '>'][(order as i8 + 1) as usize])),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn paths_select_as_in_kettle() {
        let text = r#"{"a-b": [{"n": 1, "t": {"x": "p"}}, {"n": 2}, {"n": 3, "t": {"x": "q"}}]}"#;
        let document =
            mig_format_json::JsonReader::new(crate::input::in_memory("", text)).value().unwrap();
        for (path, expected) in [
            ("$.a-b[*].t.x", r#"["p",null,"q"]"#),
            ("$..x", r#"["p","q"]"#),
            ("a-b[-1].n", "[3]"),
            ("$.['a-b'][1:].n", "[2,3]"),
            ("$.a-b[?(@.n >= 2)].n", "[2,3]"),
            ("$.a-b[?(@.t.x == 'p')].n", "[1]"),
            ("$.none[*].n", "[]"),
        ] {
            let found =
                JsonPath::parse(path).unwrap().find(&document).into_iter().map(|it| it.0.clone());
            assert_eq!(Value::List(found.collect()).to_string(), expected, "{path}");
        }
        assert!(JsonPath::parse("$.a.length()").is_err());
    }
}
