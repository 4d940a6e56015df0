//! The values of an entity's fields, fetched with one query for each field and batch.

use foldhash::{HashMap, HashSet};
use indexmap::IndexMap;
use mig_core::{Map, Result, Text, Value};
use mig_php::{array, is_empty, to_int};

use crate::batch::{Batch, Record};
use crate::site::text;
use crate::{Query, Site};

/// An entity type, a field of the Title module, its column, and the property that it replaces.
const TITLE_FIELDS: [(&str, &str, &str, &str); 5] = [
    ("node", "title_field", "value", "title"),
    ("comment", "subject_field", "value", "subject"),
    ("taxonomy_term", "name_field", "value", "name"),
    ("taxonomy_term", "description_field", "value", "description"),
    ("taxonomy_term", "description_field", "format", "format"),
];

/// The columns that every query for items starts with.
const ITEM_KEYS: [&str; 4] = ["entity_id", "revision_id", "language", "delta"];

/// The fields of one entity type.
pub(crate) struct Fields {
    entity_type: &'static str,
    fields: IndexMap<Text, Field>,
    /// Whether Entity Translation is on for the type.
    pub is_translated: bool,
}

#[derive(Default)]
struct Field {
    is_translatable: bool,
    bundles: HashSet<Text>,
    /// For current values and for revisions, once they have been read.
    queries: [Option<Query>; 2],
}

/// Whose values a row gets.
pub(crate) struct Owner {
    pub bundle: Text,
    pub id: i64,
    /// Without one, the current values.
    pub revision: Option<i64>,
    /// The language of translatable fields. Without one, items of all languages mix.
    pub language: Option<Text>,
}

/// An entity's id and revision.
type OwnerKey = (i64, Option<i64>);

#[derive(Clone)]
struct Item {
    language: Text,
    delta: i64,
    columns: Value,
}

impl Fields {
    /// The fields of these bundles, or of all.
    pub(crate) fn of(site: &mut Site, entity_type: &'static str, bundles: &[Text]) -> Result<Self> {
        let query = Query::new("field_config_instance", "i")
            .left_join("field_config", "f", "f.id = i.field_id")
            .columns("i", "field_name bundle")
            .columns("f", "translatable")
            .filter_with("i.entity_type = ? AND i.deleted = 0", &[entity_type])
            .among("i.bundle", bundles);
        let mut fields = IndexMap::<Text, Field>::new();
        site.each(&query.sorted_by("field_name"), |row| {
            let field = fields.entry(text(&row[0]).into()).or_default();
            field.bundles.insert(text(&row[1]).into());
            field.is_translatable = !is_empty(&row[2]);
        })?;
        let is_translated = site.variable_lists("entity_translation_entity_types", entity_type);
        Ok(Self { entity_type, fields, is_translated })
    }

    pub(crate) fn names(&self) -> Vec<Text> {
        self.fields.keys().cloned().collect()
    }

    /// The language that each of these entities was first written in, where that is recorded.
    pub(crate) fn originals(&self, site: &mut Site, ids: Vec<i64>) -> Result<HashMap<i64, Text>> {
        let mut languages = HashMap::default();
        if self.is_translated && site.has_table("entity_translation") {
            let query = Query::new("entity_translation", "t")
                .columns("t", "entity_id language")
                .filter_with("t.entity_type = ? AND t.source = ''", &[self.entity_type])
                .with_ids("t.entity_id", ids);
            site.each(&query, |row| {
                languages.insert(to_int(&row[0]), text(&row[1]).into());
            })?;
        }
        Ok(languages)
    }

    /// Gives each row the fields of its owner's bundle.
    pub(crate) fn fill(
        &mut self,
        site: &mut Site,
        batch: &mut Batch<'_>,
        owner: impl FnMut(Record<'_>) -> Owner,
    ) -> Result<()> {
        let owners: Vec<_> = batch.records().map(owner).collect();
        // Translations share their items, so only the last of them may take these.
        let last_rows: HashMap<_, _> = owners.iter().map(Owner::key).zip(0..).collect();
        for (name, field) in &mut self.fields {
            let concerned = owners.iter().enumerate();
            let (rows, owners): (Vec<_>, Vec<_>) =
                concerned.filter(|(_, it)| field.bundles.contains(&it.bundle)).unzip();
            let (current, revisions): (Vec<_>, Vec<_>) =
                owners.iter().partition(|it| it.revision.is_none());
            let mut items = HashMap::default();
            for alike in [current, revisions].iter().filter(|it| !it.is_empty()) {
                let fetched = field.fetch(site, self.entity_type, name, alike);
                items.extend(fetched.map_err(|error| error.context(format_args!("`{name}`")))?);
            }
            for (row, owner) in rows.into_iter().zip(owners) {
                let key = owner.key();
                let is_last = last_rows[&key] == row;
                let own = if is_last { items.remove(&key) } else { items.get(&key).cloned() };
                let language = owner.language.as_ref().filter(|_| field.is_translatable);
                batch.record(row).set(name, by_delta(own.unwrap_or_default(), language));
            }
        }
        if site.has_module("title") {
            batch.records().for_each(|mut record| self.replace_titles(&mut record));
        }
        Ok(())
    }

    fn replace_titles(&self, record: &mut Record<'_>) {
        for (_, field, column, property) in
            TITLE_FIELDS.iter().filter(|it| it.0 == self.entity_type)
        {
            let item = array::get(record.get(field), "0");
            if let Some(value) =
                item.and_then(|it| array::get(it, column)).filter(|it| !it.is_null())
            {
                record.set(property, value.clone());
            }
        }
    }
}

impl Owner {
    fn key(&self) -> OwnerKey {
        (self.id, self.revision)
    }
}

impl Field {
    fn fetch(
        &mut self,
        site: &mut Site,
        entity_type: &str,
        name: &str,
        owners: &[&Owner],
    ) -> Result<HashMap<OwnerKey, Vec<Item>>> {
        let has_revisions = owners[0].revision.is_some();
        let query = match &mut self.queries[usize::from(has_revisions)] {
            Some(query) => query,
            unknown => unknown.insert(items_query(site, entity_type, name, has_revisions)?),
        };
        let columns: Vec<Text> =
            query.names().skip(ITEM_KEYS.len()).map(|it| it[name.len() + 1..].into()).collect();
        let mut query = query.clone().with_ids("t.entity_id", owners.iter().map(|it| it.id));
        if has_revisions {
            // Through the index, every id would be tried with every revision.
            query = query.with_ids("t.revision_id + 0", owners.iter().flat_map(|it| it.revision));
        }
        let mut items = HashMap::<_, Vec<_>>::default();
        site.each(&query, |row| {
            let key = (to_int(&row[0]), has_revisions.then(|| to_int(&row[1])));
            let (language, delta) = (text(&row[2]).into(), to_int(&row[3]));
            let values = row[ITEM_KEYS.len()..].iter_mut().map(Value::take);
            let columns = columns.iter().cloned().zip(values).collect::<Map>().into();
            items.entry(key).or_default().push(Item { language, delta, columns });
        })?;
        Ok(items)
    }
}

fn items_query(site: &mut Site, entity_type: &str, field: &str, revisions: bool) -> Result<Query> {
    // That module leaves the revision tables empty, so only current values are left.
    let is_kept = revisions && !site.has_module("field_sql_norevisions");
    let table = format!("field_{}_{field}", if is_kept { "revision" } else { "data" });
    let mut query = Query::new(&table, "t").columns("t", &ITEM_KEYS.join(" "));
    let start = format!("{field}_");
    for column in site.columns(&table)?.iter().filter(|column| column.starts_with(&start)) {
        query = query.column("t", column, column);
    }
    Ok(query.filter_with("t.entity_type = ? AND t.deleted = 0", &[entity_type]))
}

/// PHP's array of items: a list, unless a delta is missing. Of two languages, the later one wins.
fn by_delta(mut items: Vec<Item>, language: Option<&Text>) -> Value {
    items.retain(|item| language.is_none_or(|it| it.is_empty() || *it == item.language));
    items.sort_by(|a, b| (a.delta, &b.language).cmp(&(b.delta, &a.language)));
    items.dedup_by_key(|item| item.delta);
    if (0..).zip(&items).all(|(index, item)| item.delta == index) {
        return Value::List(items.into_iter().map(|item| item.columns).collect());
    }
    items.into_iter().map(|it| (it.delta.to_string().into(), it.columns)).collect::<Map>().into()
}
