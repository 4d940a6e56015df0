//! Makes a document fit for its target, in one pass that parses no value it need not.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::sync::Arc;

use foldhash::HashMap;
use mig_core::{Error, Result};

use super::copies::{Held, remove_copies};
use crate::json::{self, push_member};
use crate::schema::{CHILDREN, Copied, NEST_PATH, ROUTE, is_internal};
use crate::{Field, Kind, Schema};

const DEEPEST_CHILD: usize = 100;

/// What the user wants done to the fields.
#[derive(Debug, Clone, Default)]
pub struct Changes {
    /// The fields to leave out. A `*` stands for any text.
    pub exclude: BTreeSet<String>,
    /// Old and new names.
    pub rename: Vec<(String, String)>,
}

impl Changes {
    /// What a field is to be called, unless it is left out.
    pub fn apply<'a>(&'a self, name: &'a str) -> Option<&'a str> {
        let renamed = self.rename.iter().find(|(old, _)| old == name);
        let is_excluded = self.exclude.iter().any(|it| crate::schema::stem(it, name).is_some());
        (!is_excluded && !is_internal(name)).then(|| renamed.map_or(name, |(_, new)| new))
    }
}

/// What a [`Shaper`] makes documents for.
#[derive(Clone)]
pub enum Purpose {
    /// A file, which holds every value.
    File,
    /// A collection, which must be able to keep every value exactly.
    Writing {
        /// Its schema.
        schema: Arc<Schema>,
        /// Whether it would lose empty strings.
        drops_blanks: bool,
    },
    /// Comparing with a collection of this schema. No value is refused.
    Comparing(Arc<Schema>),
}

/// A document that is ready to go.
#[derive(Debug, Default)]
pub struct Shaped {
    /// Its JSON.
    pub document: String,
    /// Its value for the target's key.
    pub key: Option<String>,
    /// The shard that it asks for.
    pub route: Option<String>,
}

/// What becomes of the members with one name.
struct Rule {
    name: String,
    quoted: String,
    field: Option<Field>,
    copies: Vec<Copied>,
    receives_copies: bool,
    is_key: bool,
}

/// Drops, renames and checks the fields of documents.
pub struct Shaper {
    changes: Changes,
    purpose: Purpose,
    rules: Vec<Rule>,
    /// From a name as it is written to its rule. None if the field is left out.
    by_name: HashMap<Box<str>, Option<usize>>,
}

impl Shaper {
    /// A shaper that has met no field yet.
    pub fn new(changes: Changes, purpose: Purpose) -> Self {
        Self { changes, purpose, rules: Vec::new(), by_name: HashMap::default() }
    }

    fn schema(&self) -> Option<&Schema> {
        match &self.purpose {
            Purpose::File => None,
            Purpose::Writing { schema, .. } | Purpose::Comparing(schema) => Some(schema),
        }
    }

    fn rule(&mut self, written: &str) -> Option<usize> {
        if let Some(known) = self.by_name.get(written) {
            return *known;
        }
        let (name, schema) = (json::text(written), self.schema());
        let rule = self.changes.apply(&name).map(|name| Rule {
            name: name.into(),
            quoted: json::string(name),
            field: schema.and_then(|schema| schema.field(name).cloned()),
            copies: schema.map(|schema| schema.copies_of(name)).unwrap_or_default(),
            receives_copies: schema.is_some_and(|schema| schema.receives_copies(name)),
            is_key: schema.is_some_and(|schema| schema.key.as_deref() == Some(name)),
        });
        let index = rule.is_some().then_some(self.rules.len());
        self.rules.extend(rule);
        self.by_name.insert(written.into(), index);
        index
    }

    /// The key of a document that could not be shaped, if it has one.
    pub fn key_of(&mut self, document: &str) -> Option<String> {
        let mut is_key = |name| self.rule(name).is_some_and(|rule| self.rules[rule].is_key);
        json::members(document)
            .find(|(name, _)| is_key(name))
            .map(|(_, key)| json::text(key).into())
    }

    /// Shapes a valid JSON object. A `Row` error names the field that the target would not keep.
    pub fn shape(&mut self, document: &str) -> Result<Shaped> {
        let shaped = self.shape_at(document, 0)?;
        match &self.purpose {
            Purpose::Writing { schema, .. } if shaped.key.is_none() => Err(Error::row(format!(
                "it has no `{}`",
                schema.key.as_deref().unwrap_or_default()
            ))),
            _ => Ok(shaped),
        }
    }

    fn shape_at(&mut self, document: &str, depth: usize) -> Result<Shaped> {
        if depth > DEEPEST_CHILD {
            return Err(Error::row(format!("it is nested more than {DEEPEST_CHILD} levels deep")));
        }
        let mut members: Vec<(usize, Cow<'_, str>)> = Vec::with_capacity(32);
        for (name, value) in json::members(document) {
            members.extend(self.rule(name).map(|rule| (rule, value.into())));
        }
        if members.iter().any(|(rule, _)| self.rules[*rule].receives_copies) {
            self.drop_copies(&mut members);
        }
        let mut shaped =
            Shaped { document: String::with_capacity(document.len()), ..Shaped::default() };
        shaped.document.push('{');
        for (rule, value) in &members {
            if self.rules[*rule].name == ROUTE && self.schema().is_some() {
                shaped.route = Some(json::text(value).into());
                continue;
            }
            let value = match holds_objects(value) {
                true => self.children(*rule, value, depth).map(Cow::Owned),
                false => self.admit(&self.rules[*rule], value),
            };
            let Rule { name, quoted, is_key, .. } = &self.rules[*rule];
            let value = value.map_err(|error| error.context(format_args!("`{name}`")))?;
            if *is_key {
                shaped.key =
                    json::values(&value).find(|it| *it != "null").map(|it| json::text(it).into());
            }
            push_member(&mut shaped.document, quoted, &value);
        }
        shaped.document.push('}');
        Ok(shaped)
    }

    fn drop_copies(&self, members: &mut Vec<(usize, Cow<'_, str>)>) {
        let mut fields: Vec<_> = (members.iter())
            .map(|(rule, value)| {
                let Rule { name, field, copies, .. } = &self.rules[*rule];
                let kind = field.as_ref().map_or(Kind::Other, |field| field.kind);
                Held { name, kind, copies, values: json::values(value).collect() }
            })
            .collect();
        let before: Vec<_> = fields.iter().map(|field| field.values.len()).collect();
        remove_copies(&mut fields);
        let rest = |(field, before): (Held<'_>, usize)| {
            (field.values.len() < before).then(|| format!("[{}]", field.values.join(",")))
        };
        let mut rests = fields.into_iter().zip(before).map(rest).collect::<Vec<_>>().into_iter();
        members.retain_mut(|(_, value)| match rests.next().flatten() {
            Some(rest) => {
                *value = rest.into();
                value != "[]"
            }
            None => true,
        });
    }

    fn children(&mut self, rule: usize, value: &str, depth: usize) -> Result<String> {
        let mut children = Vec::new();
        for child in json::values(value) {
            if !child.starts_with('{') {
                return Err(Error::row("it holds both values and child documents"));
            }
            let shaped = self.shape_at(child, depth + 1)?;
            if let Purpose::Writing { schema, .. } = &self.purpose {
                if shaped.key.is_none() {
                    return Err(Error::row("Solr would run an object without a key as an update"));
                } else if self.rules[rule].name != CHILDREN && !schema.declares(NEST_PATH) {
                    return Err(Error::row(format!(
                        "without `{NEST_PATH}` the target loses this label"
                    )));
                }
            }
            children.push(shaped.document);
        }
        let joined = children.join(",");
        Ok(if value.starts_with('[') { format!("[{joined}]") } else { joined })
    }

    fn admit<'a>(&self, rule: &Rule, value: &'a str) -> Result<Cow<'a, str>> {
        let Purpose::Writing { drops_blanks, .. } = self.purpose else { return Ok(value.into()) };
        let kind = match &rule.field {
            Some(field) if !field.is_ignored() || !rule.copies.is_empty() => field.kind,
            _ if json::values(value).all(|it| it == "null") => Kind::Other,
            _ => return Err(Error::row("the target has no field that would keep it")),
        };
        let admit_one = |one: &'a str| match one.as_bytes() {
            [b'[' | b'{', ..] => {
                Err(Error::row("a list may hold only plain values, or only documents"))
            }
            b"\"\"" if drops_blanks => Err(Error::row(
                "the target's RemoveBlankFieldUpdateProcessor would drop its empty string",
            )),
            _ => kind.admit(one),
        };
        if !value.starts_with('[') {
            return admit_one(value);
        }
        if json::values(value).all(|one| matches!(admit_one(one), Ok(Cow::Borrowed(_)))) {
            return Ok(value.into());
        }
        let admitted = json::values(value).map(admit_one).collect::<Result<Vec<_>>>()?;
        Ok(format!("[{}]", admitted.join(",")).into())
    }
}

/// Whether a member's value is a child document, or a list of them.
pub fn holds_objects(value: &str) -> bool {
    value.strip_prefix('[').map_or(value, str::trim_start).starts_with('{')
}

#[cfg(test)]
mod tests {
    use super::*;

    const SCHEMA: &str = r#"<schema version="1.6"><uniqueKey>id</uniqueKey>
        <fieldType name="s" class="solr.StrField"/><fieldType name="d" class="solr.DoublePointField"/>
        <field name="id" type="s"/><field name="_nest_path_" type="s"/><field name="price" type="d"/>
        <dynamicField name="*_s" type="s"/>
        <copyField source="b_s" dest="c_s"/><copyField source="a_s" dest="b_s"/>
        <copyField source="long_s" dest="short_s" maxChars="2"/><copyField source="price" dest="text_s"/>
        </schema>"#;

    fn check(cases: &[(&str, Result<&str, &str>)]) {
        let changes = Changes {
            exclude: ["tmp_*".into()].into(),
            rename: vec![("old".into(), "new_s".into())],
        };
        let schema = Schema::parse(SCHEMA).unwrap().into();
        let mut shaper = Shaper::new(changes, Purpose::Writing { schema, drops_blanks: true });
        for (given, expected) in cases {
            match (shaper.shape(&format!(r#"{{"id":"1",{given}}}"#)), expected) {
                (Ok(shaped), Ok(rest)) => {
                    assert_eq!(shaped.document, format!(r#"{{"id":"1"{rest}}}"#))
                }
                (Err(error), Err(part)) => assert!(error.message().contains(part), "{error}"),
                (found, _) => panic!("{given} gave {found:?}"),
            }
        }
    }

    #[test]
    fn exactly_the_copied_values_go() {
        check(&[
            (r#""a_s":"x","b_s":["x","y","x"]"#, Ok(r#","a_s":"x","b_s":["y","x"]"#)),
            (
                r#""c_s":["x","y"],"b_s":["x","y"],"a_s":"x""#,
                Ok(r#","c_s":["x"],"b_s":["y"],"a_s":"x""#),
            ),
            (r#""long_s":"迁移了","short_s":"迁移""#, Ok(r#","long_s":"迁移了""#)),
            (r#""price":1.5,"text_s":"1.50""#, Ok(r#","price":1.5"#)),
            (r#""b_s":"own""#, Ok(r#","b_s":"own""#)),
        ]);
    }

    #[test]
    fn fields_are_dropped_renamed_or_refused() {
        check(&[
            (r#""_version_":1,"tmp_x":2,"old":3,"_route_":"east""#, Ok(r#","new_s":"3""#)),
            (r#""kid": [ {"id":"2","_root_":"1"} ]"#, Ok(r#","kid":[{"id":"2"}]"#)),
            (r#""price":{"inc":1}"#, Err("`price`")),
            (r#""a_s":{"a_s":"x"}"#, Err("as an update")),
            (r#""zip":"00742""#, Err("`zip`: the target has no field")),
            (r#""a_s":["x",""]"#, Err("`a_s`: the target's RemoveBlank")),
        ]);
    }
}
