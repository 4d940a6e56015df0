//! Documents as rows.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use itertools::Itertools;
use mig_core::{Emitter, Error, Reader, Result, Schema, Type, Value};
use mig_driver_solr::{
    Cursor, Documents, Extract, Field, Kind, ROUTE, SLICE_KEYS, Slicer, convert, holds_objects,
    is_internal, json,
};
use mig_sql::{Table, TableColumn};

use crate::CHILDREN;

/// The column for a field.
pub(crate) fn column(name: &str, field: Option<&Field>) -> TableColumn {
    let ty = match field {
        Some(field) if field.multi_valued => Type::List(field.kind.ty().into()),
        Some(field) => field.kind.ty(),
        None => Type::Json,
    };
    TableColumn::new(name, ty)
}

/// The key, and every other field that is declared or in use and can be read.
pub(crate) fn describe(extracts: &[Extract]) -> Table {
    let mut columns = Vec::new();
    for Extract { schema, contents, .. } in extracts {
        let is_plain =
            |name: &&str| !is_internal(name) && schema.field(name).is_some_and(Field::is_readable);
        let names =
            schema.declared().filter(is_plain).chain(contents.fields.iter().map(String::as_str));
        let names = schema.key.as_deref().into_iter().chain(names.sorted());
        columns.extend(names.map(|name| column(name, schema.field(name))));
        columns.extend(contents.is_nested.then(|| column(CHILDREN, None)));
    }
    let first = &extracts[0];
    let columns = columns.into_iter().unique_by(|column| column.name.clone()).collect();
    let mut table = Table::new(first.collection.location.name.as_str(), columns)
        .with_primary_key(&first.schema.key);
    table.columns.iter_mut().take(table.primary_key.len()).for_each(|key| key.required = true);
    let unreadable: BTreeSet<_> = extracts.iter().flat_map(|it| &it.contents.unreadable).collect();
    table.extras =
        unreadable.iter().map(|name| format!("the field `{name}`, which is not stored")).collect();
    table
}

/// One pass over collections.
pub(crate) struct Rows {
    documents: Documents,
    schema: Arc<Schema>,
    /// By field: its column, unless it is not wanted.
    places: HashMap<String, Option<(usize, Kind)>>,
}

impl Rows {
    /// Rows of `schema`, whose columns are among those that [`describe`] gives.
    pub fn new(extracts: Vec<Extract>, schema: Arc<Schema>) -> Self {
        let kind = |name: &str| {
            extracts.iter().find_map(|it| it.schema.field(name)).map_or(Kind::Other, |it| it.kind)
        };
        let known =
            extracts.iter().flat_map(|it| it.contents.fields.iter().chain(&it.contents.parts));
        let known = known.map(String::as_str).chain([ROUTE]).map(|name| (name.into(), None));
        let wanted = schema
            .names()
            .enumerate()
            .map(|(index, name)| (name.into(), Some((index, kind(name)))));
        let places = known.chain(wanted).collect();
        let extracts = extracts.into_iter().map(Arc::new).collect_vec();
        let mut slicer = Slicer::new(&extracts, SLICE_KEYS, Cursor::default());
        let mut documents =
            Documents::new(&extracts[0].collection.location, move || slicer.advance());
        documents.total = extracts.iter().map(|it| it.contents.documents()).sum();
        Self { documents, schema, places }
    }

    fn row(&self, document: &str) -> Result<Vec<Value>> {
        let (mut row, mut children) =
            (vec![Value::Null; self.schema.columns.len()], String::from("{"));
        for (quoted, written) in json::members(document) {
            let name = json::text(quoted);
            match self.places.get(&*name) {
                _ if holds_objects(written) => json::push_member(&mut children, quoted, written),
                Some(&Some((index, kind))) => {
                    row[index] = value(written, kind, &self.schema.columns[index].ty)
                }
                None if !is_internal(&name) => {
                    return Err(Error::row(format!(
                        "it has the field `{name}`, which is newer than this run"
                    )));
                }
                _ => {}
            }
        }
        if let Some(Some((index, _))) = self.places.get(CHILDREN).filter(|_| children.len() > 1) {
            row[*index] = Value::Json((children + "}").into());
        }
        Ok(row)
    }
}

fn value(written: &str, kind: Kind, ty: &Type) -> Value {
    let kind = if kind == Kind::Vector { Kind::Float } else { kind };
    match ty {
        Type::Json => Value::Json(written.into()),
        _ if written.starts_with('[') || matches!(ty, Type::List(_)) => {
            json::values(written).map(|one| kind.read(one)).collect_vec().into()
        }
        _ => kind.read(written),
    }
}

impl Reader for Rows {
    fn schema(&self) -> Arc<Schema> {
        self.schema.clone()
    }

    fn read(self: Box<Self>, out: &mut Emitter<'_>) -> Result<()> {
        convert(Box::new(self.documents.clone()), out, |document| self.row(document))
    }
}
