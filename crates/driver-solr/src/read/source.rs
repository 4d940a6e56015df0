//! Slices as a source of rows, several of them being read at once.

use std::sync::Arc;
use std::sync::mpsc::{SyncSender, sync_channel};

use mig_core::{
    Batch, Column, Emitter, Error, Origin, Reader, Result, Schema, Source, Type, Value,
};
use parking_lot::Mutex;

use crate::{Extract, Slice};

/// How much a reading thread gathers before it hands it on.
const PARCEL_BYTES: usize = 128 << 10;

/// The rows of documents: one column of unparsed JSON.
pub fn document_schema() -> Arc<Schema> {
    Schema::new(vec![Column::new("document", Type::Json)]).into()
}

/// Gives `out` the row that `to_row` makes of each document. If that fails, the row is a bad one.
pub fn convert(
    documents: Box<dyn Reader>,
    out: &mut Emitter<'_>,
    mut to_row: impl FnMut(&str) -> Result<Vec<Value>>,
) -> Result<()> {
    let share = std::rc::Rc::new(std::cell::Cell::new(None));
    let (shown, mut is_first) = (share.clone(), true);
    out.estimate_with(move || shown.get());
    let mut pass_on = |batch: Batch| {
        if std::mem::take(&mut is_first) {
            out.start(Origin::clone(batch.origin()))?;
        }
        share.set(batch.progress);
        batch.rows().iter().try_for_each(|row| {
            let values = match &row.values[0] {
                Value::Json(document) if row.fault.is_none() => to_row(document),
                _ => Err(row.fault.cloned().unwrap_or_else(|| Error::row("it is no document"))),
            };
            match values {
                Ok(values) => out.row(row.position.number, values),
                Err(cause) => out.bad_row(row.position.number, [], cause),
            }
        })
    };
    let mut inner = Emitter::new(documents.schema(), &mut pass_on);
    documents.read(&mut inner).and_then(|()| inner.flush())
}

type Next = dyn FnMut() -> Result<Option<(Arc<Extract>, Slice)>> + Send;

/// The documents of some slices. It can be read once.
#[derive(Clone)]
pub struct Documents {
    next: Arc<Mutex<Box<Next>>>,
    name: String,
    /// How many slices are read at once. With one, the order is the same each time.
    pub readers: usize,
    /// How many documents came before these.
    pub before: u64,
    /// About how many there are in all.
    pub total: u64,
}

impl Documents {
    /// The documents of the slices that `next` gives. Messages call them those of `name`.
    pub fn new(
        name: impl ToString,
        next: impl FnMut() -> Result<Option<(Arc<Extract>, Slice)>> + Send + 'static,
    ) -> Self {
        let next = Arc::new(Mutex::new(Box::new(next) as Box<Next>));
        Self { next, name: name.to_string(), readers: 1, before: 0, total: 0 }
    }

    fn fetch(&self, out: &SyncSender<Result<Vec<Value>>>) -> Result<()> {
        let send = |parcel| out.send(Ok(parcel)).map_err(|_| Error::stopped());
        let next = || self.next.lock()();
        while let Some((extract, slice)) = next()? {
            let (mut parcel, mut bytes) = (Vec::new(), 0);
            extract.read(&slice, &mut |document| {
                parcel.push(Value::Json(document.into()));
                bytes += document.len();
                if bytes < PARCEL_BYTES {
                    return Ok(());
                }
                bytes = 0;
                send(std::mem::take(&mut parcel))
            })?;
            send(parcel)?;
        }
        Ok(())
    }
}

impl Source for Documents {
    fn key(&self) -> Vec<Column> {
        Vec::new()
    }

    fn open(&self) -> Result<Box<dyn Reader>> {
        Ok(Box::new(self.clone()))
    }
}

impl Reader for Documents {
    fn schema(&self) -> Arc<Schema> {
        document_schema()
    }

    fn read(self: Box<Self>, out: &mut Emitter<'_>) -> Result<()> {
        out.start(Origin { name: self.name.clone(), unit: "document" })?;
        let number = std::rc::Rc::new(std::cell::Cell::new(self.before));
        let (done, total) = (number.clone(), self.total as f64);
        out.estimate_with(move || (total > 0.0).then(|| (done.get() as f64 / total).min(1.0)));
        std::thread::scope(|scope| {
            let (sender, parcels) = sync_channel(self.readers);
            for sender in std::iter::repeat_n(sender, self.readers.max(1)) {
                let this = &self;
                scope.spawn(move || this.fetch(&sender).or_else(|error| sender.send(Err(error))));
            }
            for parcel in parcels {
                for document in parcel? {
                    number.set(number.get() + 1);
                    out.row(number.get(), [document])?;
                }
            }
            Ok(())
        })
    }
}
