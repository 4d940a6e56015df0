//! Searches of one core that no setting of its handler can narrow unnoticed.

use mig_core::{Error, ErrorKind, Probed, Result, Value};
use mig_format_json::{Items, JsonReader, Path, read_items};
use serde_json::Value as Json;

use crate::{Ask, Index, Location, Query};

/// What overrides a handler's defaults.
const NEUTRAL: [(&str, &str); 19] = [
    ("q", "{!cache=false}*:*"),
    ("defType", "lucene"),
    ("start", "0"),
    ("distrib", "false"),
    ("expandMacros", "false"),
    ("timeAllowed", "-1"),
    ("minExactCount", "2147483647"),
    ("segmentTerminateEarly", "false"),
    ("shards.tolerant", "false"),
    ("enableElevation", "false"),
    ("json.nl", "flat"),
    ("group", "false"),
    ("expand", "false"),
    ("hl", "false"),
    ("mlt", "false"),
    ("stats", "false"),
    ("spellcheck", "false"),
    ("facet", "false"),
    ("sort", "_docid_ asc"),
];

/// A search in the making. Unless told otherwise, documents come in the order of the index.
#[must_use]
#[derive(Clone)]
pub struct Search<'a> {
    core: &'a Location,
    handler: &'a str,
    params: Vec<(String, String)>,
}

impl<'a> Search<'a> {
    /// A search for everything in `core`.
    pub fn new(core: &'a Location, handler: &'a str) -> Self {
        Self { core, handler, params: Vec::new() }
    }

    /// Sets a parameter.
    pub fn with(mut self, name: &str, value: impl ToString) -> Self {
        self.params.push((name.into(), value.to_string()));
        self
    }

    /// Sets a parameter to a query.
    pub fn with_query(mut self, name: &str, query: &Query) -> Self {
        let text = query.render(&mut self.params);
        self.with(name, text)
    }

    /// Leaves out the documents that fail any of `filters`.
    pub fn filtered(self, filters: &[Query]) -> Self {
        filters.iter().fold(self, |search, filter| search.with_query("fq", filter))
    }

    fn ask(&self, rows: u64) -> Ask<'a> {
        let is_unset = |(name, _): &(&str, &str)| self.params.iter().all(|(set, _)| set != name);
        let rest = NEUTRAL.into_iter().chain([("fq", ""), ("fl", "*"), ("echoParams", "none")]);
        let ask = self.core.ask(self.handler).as_form().param("rows", rows);
        ask.params(rest.filter(is_unset)).params(self.params.iter().cloned())
    }

    /// The whole answer, with at most `rows` documents.
    pub fn answer(&self, rows: u64) -> Result<Json> {
        let answer = self.ask(rows).json()?;
        let is_whole = answer["response"]["numFound"].is_u64()
            && answer["responseHeader"]["partialResults"].is_null();
        if is_whole { Ok(answer) } else { Err(self.partial()) }
    }

    /// How many documents match.
    pub fn count(&self) -> Result<u64> {
        Ok(self.answer(0)?["response"]["numFound"].as_u64().unwrap_or_default())
    }

    /// Gives each match to `each` as it is written. If there are more than about `expected`, or the
    /// answer is incomplete in any other way, the error is a transient one.
    pub fn stream(&self, expected: u64, mut each: impl FnMut(&str) -> Result<()>) -> Result<()> {
        let reader = JsonReader::new(self.ask(expected + expected / 4 + 1000).stream()?);
        let probes = ["response/numFound", "responseHeader/partialResults", "error"].map(Path::new);
        let (mut seen, mut is_ours) = (0, false);
        let found =
            read_items(reader, &Items::Under(Path::new("response/docs")), &probes, |item| {
                seen += 1;
                each(item.raw()?).inspect_err(|_| is_ours = true)
            });
        let found = found
            .map_err(|error| if is_ours { error } else { error.with_kind(ErrorKind::Transient) })?;
        let whole = [Value::Int(seen), Value::Null, Value::Null].map(Probed::Value);
        if found.probes == whole { Ok(()) } else { Err(self.partial()) }
    }

    fn partial(&self) -> Error {
        Error::transient(format!("{}/{} gave only part of an answer", self.core, self.handler))
    }

    /// Refuses a handler whose `appends`, `invariants` or components hide documents or fields.
    pub(crate) fn check_handler(self, index: &Index) -> Result<()> {
        let hides = |how: String| {
            Error::config(format!(
                "{}/{} {how}, so it cannot give all there is",
                self.core, self.handler
            ))
            .with_hint("name a search handler that has no such setting with --handler")
        };
        let answer = self.clone().with("echoParams", "all").answer(1)?;
        let echoed = &answer["responseHeader"]["params"];
        let decisive = ["q", "defType", "start", "sort", "group", "distrib"];
        let sent = NEUTRAL.into_iter().filter(|(name, _)| decisive.contains(name));
        for (name, value) in sent.chain([("fq", ""), ("fl", "*"), ("rows", "1")]) {
            if echoed.get(name).is_some_and(|echo| echo != value) {
                return Err(hides(format!("always sets `{name}` to {}", echoed[name])));
            }
        }
        let found = &answer["response"]["numFound"];
        if *found != index.num_docs && Index::of(self.core)?.version == index.version {
            return Err(hides(format!("finds {found} of {} documents", index.num_docs)));
        }
        Ok(())
    }
}
