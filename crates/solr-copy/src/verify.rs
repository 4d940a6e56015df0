//! Compares the content of two sides, as the target's schema would keep it.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use itertools::Itertools;
use mig_core::{Emitter, Error, Reader, Result, Text, Value};
use mig_driver_solr::{
    Changes, Collection, Kind, Purpose, Schema, Selection, Shaper, holds_objects, json,
};
use mig_engine::{Comparison, Difference, Event, Mismatch, Side};
use serde::Serialize;

use crate::input::{Input, Position};
use crate::{Copy, Options, Outcome, Place, checks};

/// Further fields share one column, so that a row stays small however many there are.
const MOST_COLUMNS: usize = 100;
const OTHERS: &str = "children or other fields";

/// What a comparison found.
#[derive(Debug, Default, Serialize)]
pub struct Verdict {
    /// The documents in the source.
    pub source: u64,
    /// The documents in the target.
    pub target: u64,
    /// Those that only the source has.
    pub missing: u64,
    /// Those that only the target has.
    pub extra: u64,
    /// Those that both have, with other content.
    pub differing: u64,
    /// Whether the target is as it should be.
    #[serde(skip)]
    pub is_clean: bool,
}

impl Copy<'_> {
    /// Calls `each` with every difference. `after` a copy, the documents that the target had of its
    /// own are counted, but are no fault.
    pub fn verify(
        &self,
        after: Option<&Outcome>,
        each: &mut dyn FnMut(&Difference) -> Result<()>,
    ) -> Result<Verdict> {
        let after = after.filter(|_| !self.options.delete_missing);
        let may_have_own = after.is_some_and(|outcome| !outcome.was_empty);
        let found = self.differences(after.is_none(), &mut |difference| match difference.kind {
            Mismatch::Extra if may_have_own => Ok(()),
            _ => each(difference),
        })?;
        let is_clean = found.missing + found.differing == 0 && (found.extra == 0 || may_have_own);
        Ok(Verdict { is_clean, ..found })
    }

    /// The selection applies to the target too, if `both`.
    fn differences(
        &self,
        both: bool,
        each: &mut dyn FnMut(&Difference) -> Result<()>,
    ) -> Result<Verdict> {
        let Options { selection, target_schema, .. } = &self.options;
        let schema = match (&self.source, &self.target) {
            (_, Place::Solr(it)) => {
                Schema::fetch(&Collection::open_all(it)?[0].location, target_schema.as_deref())?
            }
            (Place::Solr(it), _) => {
                Schema::fetch(&Collection::open_all(it)?[0].location, selection.schema.as_deref())?
            }
            _ => return Err(Error::config("one side must be a Solr collection")),
        };
        let key = schema.key.clone().unwrap_or_default();
        let filters =
            selection.filters.iter().filter(|_| both && matches!(self.target, Place::Solr(_)));
        let of_target = Selection {
            filters: filters.cloned().collect(),
            schema: target_schema.clone(),
            ..selection.clone()
        };
        let (source, target) = (self.input(&key)?, Input::open(&self.target, &of_target, &key)?);
        let mut changes = self.changes(&source);
        let is_hidden =
            |name: &str| schema.field(name).is_some_and(|it| it.indexed && !it.is_readable());
        let hidden = source
            .fields()
            .into_iter()
            .filter(|name| changes.apply(name).is_some_and(is_hidden))
            .cloned()
            .collect_vec();
        if !hidden.is_empty() {
            (self.say)(&format!(
                "The target does not store {}, so they are not compared.",
                checks::list(&hidden)
            ));
        }
        let key = changes
            .apply(&key)
            .filter(|_| matches!(self.target, Place::File(_)))
            .unwrap_or(&key)
            .to_owned();
        changes.exclude.extend(hidden);
        let kept = Changes { rename: Vec::new(), ..self.changes(&target) };
        let rules = Arc::new(Rules::new(schema, key, [(&source, &changes), (&target, &kept)]));
        let side = |place, input, changes| Documents {
            place,
            input,
            changes,
            rules: rules.clone(),
            options: &self.options,
        };
        let (source, target) = (
            side(&self.source, &source, changes.clone()),
            side(&self.target, &target, kept.clone()),
        );
        let key: &[usize] = if rules.columns[0].is_empty() { &[] } else { &[0] };
        self.compare(
            &Comparison {
                name: "verify",
                columns: &rules.columns,
                key,
                source: &source,
                target: &target,
            },
            each,
        )
    }

    fn compare(
        &self,
        comparison: &Comparison<'_>,
        each: &mut dyn FnMut(&Difference) -> Result<()>,
    ) -> Result<Verdict> {
        let mut verdict = Verdict::default();
        self.engine.emit(Event::Started { plan: comparison.name });
        let counts = self.engine.compare(comparison, &mut |difference| {
            *match difference.kind {
                Mismatch::Missing => &mut verdict.missing,
                Mismatch::Extra => &mut verdict.extra,
                Mismatch::Changed(_) => &mut verdict.differing,
            } += 1;
            each(&difference)
        });
        self.engine.emit(Event::Finished(&mig_engine::Report {
            plan: comparison.name.into(),
            tally: Default::default(),
            ending: mig_core::Ending::Complete,
            error: None,
            elapsed: Default::default(),
        }));
        let [source, target] = counts.map_err(|error| match error.kind() {
            mig_core::ErrorKind::Stopped => Error::fatal("the comparison was stopped"),
            _ => error,
        })?;
        Ok(Verdict { source, target, ..verdict })
    }
}

/// How a document becomes a row in which equal content is equal.
struct Rules {
    schema: Arc<Schema>,
    /// The key, some fields, and one for all the rest.
    columns: Vec<Text>,
    /// The fields that either side keeps by column only, which sorts their values.
    sorted: BTreeSet<String>,
}

impl Rules {
    fn new(schema: Schema, key: String, sides: [(&Input, &Changes); 2]) -> Self {
        let (mut names, mut sorted) = (BTreeSet::new(), BTreeSet::new());
        for (input, changes) in sides {
            names.extend(input.fields().into_iter().filter_map(|name| changes.apply(name)));
            let unstored = input.extracts().iter().flat_map(|extract| extract.named_fields());
            sorted.extend(unstored.filter_map(|name| changes.apply(name)).map(String::from));
        }
        let fields = names.into_iter().filter(|name| **name != key).take(MOST_COLUMNS);
        let columns = [&*key].into_iter().chain(fields).chain([OTHERS]).map(Text::from).collect();
        Self { schema: schema.into(), columns, sorted }
    }

    fn row(&self, document: &str) -> Vec<Value> {
        let mut fields = self.fields(document);
        let named = self.columns[..self.columns.len() - 1].iter();
        let mut row = named.map(|name| fields.remove(name).unwrap_or_default()).collect_vec();
        row.push(pairs(fields));
        row
    }

    fn fields(&self, document: &str) -> BTreeMap<Text, Value> {
        let field = |(name, value)| {
            let name = json::text(name);
            self.value(&name, value).map(|value| (name.into(), value))
        };
        json::members(document).filter_map(field).collect()
    }

    /// One value is the same as a list of one, and none as an empty list.
    fn value(&self, name: &str, written: &str) -> Option<Value> {
        if holds_objects(written) {
            return Some(
                json::values(written).map(|child| pairs(self.fields(child))).collect_vec().into(),
            );
        }
        let kind = self.schema.field(name).map_or(Kind::Other, |field| field.kind);
        let mut values = json::values(written)
            .filter(|it| *it != "null")
            .map(|it| kind.canonical(it))
            .collect_vec();
        if values.len() > 1 && (self.sorted.contains(name) || self.schema.receives_copies(name)) {
            values.sort();
            // A column of strings is a set.
            values.dedup_by(|a, b| {
                a == b && self.sorted.contains(name) && matches!(kind, Kind::String | Kind::Bool)
            });
        }
        match &values[..] {
            [] => None,
            [only] => Some(Value::from(&**only)),
            several => Some(several.iter().map(|it| Value::from(&**it)).collect_vec().into()),
        }
    }
}

fn pairs(fields: BTreeMap<Text, Value>) -> Value {
    fields.into_iter().flat_map(|(name, value)| [name.into(), value]).collect::<Vec<Value>>().into()
}

struct Documents<'a> {
    place: &'a Place,
    input: &'a Input,
    changes: Changes,
    rules: Arc<Rules>,
    options: &'a Options,
}

impl Side for Documents<'_> {
    fn open(&self) -> Result<Box<dyn Reader>> {
        let mut waves = self.input.waves(self.place, &Position::default(), 1, self.options)?;
        waves.slices = u64::MAX;
        let shaper =
            Shaper::new(self.changes.clone(), Purpose::Comparing(self.rules.schema.clone()));
        Ok(Box::new(Rows { documents: waves.next(0).open()?, shaper, rules: self.rules.clone() }))
    }
}

struct Rows {
    documents: Box<dyn Reader>,
    shaper: Shaper,
    rules: Arc<Rules>,
}

impl Reader for Rows {
    fn schema(&self) -> Arc<mig_core::Schema> {
        mig_core::Schema::untyped(self.rules.columns.iter().cloned()).into()
    }

    fn read(self: Box<Self>, out: &mut Emitter<'_>) -> Result<()> {
        let Self { documents, mut shaper, rules } = *self;
        mig_driver_solr::convert(documents, out, |document| {
            Ok(rules.row(&shaper.shape(document)?.document))
        })
    }
}
