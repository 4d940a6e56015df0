//! Reads documents as rows, straight from the bytes of each reply.

use std::sync::Arc;

use futures_util::StreamExt;
use mig_core::{Emitter, Error, Origin, Reader, Result, Schema, Type, Value};
use mig_sql::{Scan, TableColumn, outgrown};
use mongodb::Database;
use mongodb::bson::{Document, RawBsonRef, RawDocument, doc};
use mongodb::raw_batch_cursor::RawBatchCursor;

use crate::decode;
use crate::encode::Style;
use crate::from_json::{Reading, from_json};
use crate::kind::Kinds;
use crate::server::{RUNTIME, call, convert, malformed};
use crate::survey::{Fields, Survey};
use crate::to_json::to_json;

/// The server also ends a reply at 16 MB.
const REPLY_DOCUMENTS: u32 = 4096;

/// Runs a command that gives a cursor. The next reply is fetched while one is worked through.
pub(crate) fn each_document(
    db: &Database,
    command: Document,
    mut each: impl FnMut(&RawDocument) -> Result<()>,
) -> Result<()> {
    let fetch =
        |mut cursor: RawBatchCursor| RUNTIME.spawn(async move { (cursor.next().await, cursor) });
    let mut run = db.run_cursor_command(command).batch_size(REPLY_DOCUMENTS);
    if let Some(criteria) = db.selection_criteria() {
        run = run.selection_criteria(criteria.clone());
    }
    let mut next = fetch(call(run.batch())?);
    loop {
        let (reply, cursor) =
            RUNTIME.block_on(next).map_err(|error| Error::fatal(error.to_string()))?;
        let Some(reply) = reply.transpose().map_err(convert)? else { return Ok(()) };
        next = fetch(cursor);
        for item in reply.doc_slices().map_err(convert)? {
            let document = item.ok().and_then(RawBsonRef::as_document);
            each(document.ok_or_else(|| Error::fatal("the server's reply is malformed"))?)?;
        }
    }
}

fn parse(json: &str, what: &str, example: &str) -> Result<Document> {
    let parsed = from_json(json, Reading::Query).and_then(|bson| {
        let document = bson.as_document().ok_or_else(|| Error::row("it is not a JSON object"))?;
        Document::try_from(document).map_err(malformed)
    });
    parsed.map_err(|error| {
        Error::config(format!("the {what} cannot be read: {}", error.message()))
            .with_hint(format!("write it as JSON: {example}"))
    })
}

/// A user's `find` or `aggregate` command.
pub(crate) fn query_command(query: &str) -> Result<Document> {
    const EXAMPLE: &str = r#"{"aggregate": "orders", "pipeline": [{"$unwind": "$items"}]}"#;
    let mut command = parse(query, "query", EXAMPLE)?;
    let mut stages =
        command.get_array("pipeline").into_iter().flatten().filter_map(|it| it.as_document());
    if stages.any(|stage| stage.contains_key("$out") || stage.contains_key("$merge")) {
        return Err(Error::config("the query must not write, as $out and $merge do"));
    }
    match command.keys().next().map(String::as_str) {
        Some("find") => {}
        Some("aggregate") => drop(command.insert("cursor", doc! {})),
        _ => {
            return Err(
                Error::config("the query must be a find or aggregate command").with_hint(EXAMPLE)
            );
        }
    }
    Ok(command)
}

/// The command that reads a scan. Documents come in their stored order.
fn command(scan: &Scan, is_whole: bool) -> Result<Document> {
    let mut conditions = Vec::new();
    if let Some(filter) = &scan.filter {
        conditions.push(parse(filter, "condition", r#"{"status": {"$ne": "new"}}"#)?);
    }
    if let Some(query) = &scan.query {
        if !conditions.is_empty() {
            return Err(Error::config("a MongoDB query takes no further condition")
                .with_hint("add a $match stage"));
        }
        return query_command(query);
    }
    conditions.extend(not_below(scan));
    let mut command = doc! { "find": scan.table.name.name.as_str() };
    if !conditions.is_empty() {
        command.insert("filter", doc! { "$and": conditions });
    }
    if let Some(limit) = scan.limit.and_then(|limit| i64::try_from(limit).ok()) {
        command.insert("limit", limit);
    }
    if !is_whole && scan.table.names().all(is_path_safe) {
        command.insert(
            "projection",
            Document::from_iter(scan.table.names().map(|it| (it.into(), 1.into()))),
        );
    }
    Ok(command)
}

/// Only for dates and integers, whose order no collation changes. Other types pass `$not`.
fn not_below(scan: &Scan) -> Option<Document> {
    let (name, lowest) = scan.since.as_ref().filter(|(name, _)| is_path_safe(name))?;
    let is_ordered = matches!(scan.table.column(name)?.ty, Type::Int { .. } | Type::Instant(_));
    let lowest = Style::default().encode(lowest).ok().filter(|_| is_ordered)?;
    Some(
        doc! { name.as_str(): { "$not": { "$lt": mongodb::bson::Bson::try_from(lowest.get()).ok()? } } },
    )
}

/// Whether a query or an update would take the name for just this field.
pub(crate) fn is_path_safe(name: &str) -> bool {
    !name.is_empty() && !name.contains('.') && !name.starts_with('$')
}

/// Where a field goes in a row.
struct Slot {
    index: usize,
    ty: Type,
    kinds: Kinds,
    is_verbatim: bool,
}

impl Slot {
    fn new(index: usize, column: &TableColumn, scan: &Scan) -> Self {
        let is_compared = scan.since.as_ref().is_some_and(|(name, _)| *name == column.name);
        let kinds = Kinds::declared(column).unwrap_or_default();
        Self {
            index,
            ty: column.ty.clone(),
            kinds,
            is_verbatim: scan.for_same_engine && !is_compared,
        }
    }

    #[inline]
    fn covers(&self, kind: Kinds) -> bool {
        self.kinds.contains(kind) || self.kinds.and(kind).ty() == self.kinds.ty()
    }

    #[inline(always)]
    fn read(&self, field: RawBsonRef<'_>, kind: Kinds, out: &mut Value) -> Result<()> {
        let is_plain = || {
            kind.stored() == self.kinds.stored()
                && ![Kinds::default(), Kinds::OBJECT, Kinds::DECIMAL].contains(&kind)
        };
        match field {
            _ if self.is_verbatim && !is_plain() => *out = decode::verbatim(field),
            // In a column that was written from JSON, a SQL null left the field out.
            RawBsonRef::Null if self.ty != Type::Json || self.kinds.contains(Kinds::ABSENT) => {}
            _ if self.ty == Type::Json => *out = Value::Json(to_json(field)?.into()),
            _ => decode::read(field, out)?,
        }
        Ok(())
    }
}

pub(crate) struct DocumentReader {
    db: Database,
    command: Document,
    schema: Arc<Schema>,
    origin: String,
    slots: Fields<Slot>,
    /// Whether every field is wanted, so that one without a column would be lost.
    is_whole: bool,
    is_guessed: bool,
}

impl DocumentReader {
    /// `survey` is what the scan's columns were picked from.
    pub(crate) fn new(db: Database, scan: &Scan, survey: Option<&Survey>) -> Result<Self> {
        let columns = scan.table.columns.iter().enumerate();
        let slots = Fields(
            columns.map(|(index, it)| (it.name.clone(), Slot::new(index, it, scan))).collect(),
        );
        let is_whole = survey.is_some_and(|it| it.0.keys().all(|name| slots.0.contains_key(name)));
        let command = command(scan, is_whole)?;
        let origin =
            if scan.query.is_some() { "the query".into() } else { scan.table.name.to_string() };
        let schema = scan.table.schema().into();
        Ok(Self { db, command, schema, origin, slots, is_whole, is_guessed: scan.guessed })
    }

    /// Fills in what it can, and gives the first cause why the row is not whole.
    fn fill(&self, document: &RawDocument, row: &mut [Value]) -> Result<Option<Error>> {
        let (mut expected, mut fault) = (0, None);
        for element in document.iter_elements() {
            let element = match element {
                Ok(element) => element,
                Err(error) => return Ok(Some(malformed(error))),
            };
            let name = element.key().as_str();
            let Some(index) = self.slots.find(name, expected) else {
                if self.is_whole && self.is_guessed {
                    return Err(outgrown());
                } else if self.is_whole {
                    let error = Error::row(format!(
                        "the field `{name}` appeared after the columns were settled"
                    ));
                    fault = fault.or(Some(error));
                }
                continue;
            };
            let slot = &self.slots.0[index];
            expected = index + 1;
            let read = match element.value().map(|field| (field, Kinds::of(field))) {
                Ok((_, kind)) if self.is_guessed && !slot.covers(kind) => return Err(outgrown()),
                Ok(_) if !row[slot.index].is_null() => Err(Error::row("the document has it twice")),
                Ok((field, kind)) => slot.read(field, kind, &mut row[slot.index]),
                Err(error) => Err(malformed(error)),
            };
            if let Err(error) = read {
                fault = fault.or(Some(error.context(format_args!("`{name}`"))));
            }
        }
        Ok(fault)
    }
}

impl Reader for DocumentReader {
    fn schema(&self) -> Arc<Schema> {
        self.schema.clone()
    }

    fn read(self: Box<Self>, out: &mut Emitter<'_>) -> Result<()> {
        out.start(Origin { name: self.origin.clone(), unit: "document" })?;
        let mut row = vec![Value::Null; self.schema.columns.len()];
        each_document(&self.db, self.command.clone(), |document| {
            let number = out.emitted() + 1;
            let fault = self.fill(document, &mut row)?;
            let values = row.iter_mut().map(Value::take);
            match fault {
                None => out.row(number, values),
                Some(cause) => out.bad_row(number, values, cause),
            }
        })
    }
}
