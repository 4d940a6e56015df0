//! A source that is being worked out, and the migration around it.

use std::collections::HashSet;

use indexmap::IndexMap;
use mig_core::{
    Batch, Build, Config, Emitter, Error, ErrorKind, Map, Place, Registry, Result, Source, Text,
    Type, Value,
};
use mig_idmap::IdHash;
use mig_sql::Table;

/// How many rows must tell each other apart by the id that is chosen.
const SAMPLED_ROWS: usize = 10_000;
/// Pairs are looked for among the first fields only.
const PAIRED_FIELDS: usize = 8;
const LONGEST_NAME: usize = 48;
pub(super) const RECORD_NUMBER: &str = "record_number";

pub(super) struct Draft {
    /// The source's options, with ids that serve for a first reading.
    pub source: Map,
    /// The options that hold its location, and its ids.
    pub location_option: &'static str,
    pub ids_option: &'static str,
    /// The options that number its rows, if it can. They stay if no field will do for an id.
    pub numbering: Option<&'static str>,
    pub fields: Vec<Text>,
}

pub(super) fn map<const N: usize>(entries: [(&str, Value); N]) -> Map {
    entries.into_iter().map(|(key, value)| (key.into(), value)).collect()
}

pub(super) fn typed_ids<'a>(ids: impl IntoIterator<Item = (&'a str, bool)>) -> Value {
    let typed = |is_integer| map([("type", if is_integer { "integer" } else { "string" }.into())]);
    ids.into_iter()
        .map(|(name, is_integer)| (name.into(), typed(is_integer).into()))
        .collect::<Map>()
        .into()
}

/// Names of letters, digits and `_`, all different.
pub(super) fn machine_names<'a>(labels: impl IntoIterator<Item = &'a str>) -> Vec<Text> {
    let mut taken = HashSet::new();
    let name = |label: &str| {
        let plain = mig_php::transliterate(label, "_").to_lowercase();
        let words: Vec<_> =
            plain.split(|c: char| !c.is_ascii_alphanumeric()).filter(|it| !it.is_empty()).collect();
        let mut stem = if words.is_empty() { "column".into() } else { words.join("_") };
        stem.truncate(LONGEST_NAME);
        let mut names =
            std::iter::once(stem.clone()).chain((2..).map(|number| format!("{stem}_{number}")));
        names.find(|name| taken.insert(name.clone())).expect("they never end").into()
    };
    labels.into_iter().map(name).collect()
}

impl Draft {
    /// The source `url`. Each field is given as its selector, and a label to name it by.
    pub(super) fn of_items(
        fetcher: &str,
        parser: &str,
        items: &str,
        fields: IndexMap<String, String>,
    ) -> Result<Self> {
        let names = machine_names(fields.values().map(String::as_str));
        let first =
            names.first().ok_or_else(|| Error::config("found no list of records in the data"))?;
        let field = |(name, selector): (&Text, String)| {
            map([("name", name.clone().into()), ("selector", selector.into())]).into()
        };
        let source = map([
            ("plugin", "url".into()),
            ("urls", Value::Null),
            ("data_fetcher_plugin", fetcher.into()),
            ("data_parser_plugin", parser.into()),
            ("item_selector", items.into()),
            ("fields", Value::List(names.iter().zip(fields.into_keys()).map(field).collect())),
            ("ids", typed_ids([(first.as_str(), false)])),
        ]);
        Ok(Self {
            source,
            location_option: "urls",
            ids_option: "ids",
            numbering: None,
            fields: Vec::new(),
        })
    }

    pub(super) fn of_table(mut source: Map, table: &Table) -> Result<Self> {
        let unique =
            || table.names().find(|name| table.is_unique(&[name])).map(|name| vec![name.into()]);
        let key = Some(table.primary_key.clone()).filter(|key| !key.is_empty()).or_else(unique);
        let key = key.ok_or_else(|| {
            Error::config(format!("`{}` has no key to identify its rows by", table.name))
        })?;
        let is_integer =
            |name| table.column(name).is_some_and(|it| matches!(it.ty, Type::Int { .. }));
        source.insert(
            "id_fields".into(),
            typed_ids(key.iter().map(|name| (name.as_str(), is_integer(name)))),
        );
        let fields = table.names().map(Text::from).collect();
        Ok(Self {
            source,
            location_option: "table_name",
            ids_option: "id_fields",
            numbering: None,
            fields,
        })
    }

    /// Reads the first rows as an import would, and picks the fields that tell them apart.
    pub(super) fn choose_ids(&mut self, location: &str, registry: &Registry) -> Result<()> {
        self.source.insert(self.location_option.into(), location.into());
        let rows = self.sample(registry)?;
        self.fields.truncate(self.fields.len() - usize::from(self.numbering.is_some()));
        let Some(key) = find_key(&self.fields, &rows) else {
            let none = || Error::config("no field, and no pair of them, tells the records apart");
            return self.numbering.map(drop).ok_or_else(none);
        };
        self.numbering.map(|option| self.source.shift_remove(option));
        let is_integer = |at: usize| rows.iter().all(|row| row[at].as_int().is_some());
        let ids = key.iter().map(|&at| (self.fields[at].as_str(), is_integer(at)));
        let slot = &mut self.source[self.ids_option];
        *slot = match slot {
            Value::List(_) => Value::List(ids.map(|(name, _)| name.into()).collect()),
            _ => typed_ids(ids),
        };
        Ok(())
    }

    fn sample(&mut self, registry: &Registry) -> Result<Vec<Vec<Value>>> {
        let config = Config::from_value(self.source.clone().into(), &Place::default());
        let unplaced = |error: Error| Error::config(error.message());
        let reader = Build::new(registry)
            .plugin::<dyn Source>(&config, "plugin")
            .map_err(unplaced)?
            .open()?;
        self.fields = reader.schema().names().map(Text::from).collect();
        let mut rows = Vec::new();
        let mut keep = |batch: Batch| {
            // Only short values can be ids, so the sample stays small.
            let short =
                |value: &Value| if value.weight() < 256 { value.clone() } else { Value::Null };
            rows.extend(batch.rows().iter().map(|row| row.values.iter().map(short).collect()));
            if rows.len() < SAMPLED_ROWS { Ok(()) } else { Err(Error::stopped()) }
        };
        let mut out = Emitter::new(reader.schema(), &mut keep);
        let read = reader.read(&mut out).and_then(|()| out.flush());
        drop(out);
        read.or_else(|error| if error.kind() == ErrorKind::Stopped { Ok(()) } else { Err(error) })?;
        Ok(rows)
    }

    pub(super) fn into_migration(self, id: &str) -> Map {
        let names = machine_names(self.fields.iter().map(Text::as_str));
        let title = ["title", "name", "label"]
            .into_iter()
            .find(|wanted| names.iter().any(|it| it == wanted));
        let rule = |(name, field): (&Text, &Text)| {
            let property =
                if Some(name.as_str()) == title { "title".into() } else { format!("field_{name}") };
            let marks = field.len() - field.trim_start_matches('@').len();
            (property.into(), format!("{}{field}", "@".repeat(marks)).into())
        };
        let readable = names.iter().zip(&self.fields).filter(|(_, field)| !field.contains('/'));
        map([
            ("id", id.into()),
            ("label", id.replace('_', " ").into()),
            ("source", self.source.clone().into()),
            ("process", readable.map(rule).collect::<Map>().into()),
            (
                "destination",
                map([("plugin", "entity:node".into()), ("default_bundle", id.into())]).into(),
            ),
        ])
    }
}

/// The field, or else the pair, that every row has and no two share. One named like an id wins.
fn find_key(fields: &[Text], rows: &[Vec<Value>]) -> Option<Vec<usize>> {
    let mut order: Vec<_> = (0..fields.len()).collect();
    order.sort_by_key(|&at| {
        let name = fields[at].trim().to_lowercase();
        (
            name != "id",
            !["id", "key", "code", "sku", "upc", "isbn"].iter().any(|end| name.ends_with(end)),
        )
    });
    let first = &order[..order.len().min(PAIRED_FIELDS)];
    let pairs =
        (0..first.len()).flat_map(|one| (0..one).map(move |other| vec![first[other], first[one]]));
    let is_usable = |part: &Value| {
        !part.to_string().trim().is_empty() && !matches!(part, Value::List(_) | Value::Map(_))
    };
    order.iter().map(|&at| vec![at]).chain(pairs).find(|key| {
        let mut seen = HashSet::new();
        rows.iter().all(|row| {
            let parts = key.iter().map(|&at| &row[at]);
            parts.clone().all(is_usable) && IdHash::of(parts).is_ok_and(|hash| seen.insert(hash))
        })
    })
}
