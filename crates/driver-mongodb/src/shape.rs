//! From rows to documents.

use mig_core::{Error, Result, Text, Value};
use mig_sql::Table;
use mongodb::bson::oid::ObjectId;
use mongodb::bson::raw::{CString, cstr};
use mongodb::bson::{RawBsonRef, RawDocumentBuf};

use crate::encode::{Field, Style};
use crate::server::malformed;

const LARGEST_DOCUMENT: usize = 16 << 20;

/// Where each document's `_id` comes from. The same row gets the same one again, or one by which
/// it can be found and removed.
pub(crate) enum Ids {
    /// One column's value, or a document of several.
    Columns(Vec<usize>),
    /// ObjectIds that count up. This is the next.
    Counted(ObjectId),
}

/// The ObjectId that is `steps` higher.
pub(crate) fn after(id: ObjectId, steps: u32) -> ObjectId {
    let number = id.bytes().iter().fold(0, |number, &byte| number << 8 | u128::from(byte));
    let bytes = (number + u128::from(steps)).to_be_bytes();
    ObjectId::from_bytes(std::array::from_fn(|index| bytes[index + 4]))
}

pub(crate) struct Shape {
    /// Each column's name and style.
    pub columns: Vec<(CString, Style)>,
    pub ids: Ids,
}

/// The positions of columns.
pub(crate) fn positions(table: &Table, names: &[Text]) -> Result<Vec<usize>> {
    let position = |name: &Text| {
        let name = &table.require(name)?.name;
        Ok(table.names().take_while(|other| other != name).count())
    };
    names.iter().map(position).collect()
}

impl Shape {
    pub(crate) fn new(table: &Table, ids: Ids) -> Result<Self> {
        let column = |it: &mig_sql::TableColumn| {
            let name = CString::try_from(it.name.as_str());
            let name =
                name.map_err(|_| Error::config(format!("{:?} cannot be a field's name", it.name)))?;
            Ok((name, Style::of(it)))
        };
        Ok(Self { columns: table.columns.iter().map(column).collect::<Result<_>>()?, ids })
    }

    /// An error names the column.
    #[inline]
    pub(crate) fn field<'a>(&self, column: usize, value: &'a Value) -> Result<Field<'a>> {
        let (name, style) = &self.columns[column];
        style.encode(value).map_err(|error| error.context(format_args!("`{name}`")))
    }

    /// Whether a column's value leaves its field out.
    #[inline]
    pub(crate) fn omits(&self, column: usize, value: &Value) -> bool {
        value.is_null() && self.columns[column].1.omits_null
    }

    pub(crate) fn document(&mut self, values: &[Value]) -> Result<RawDocumentBuf> {
        let mut empty = Vec::with_capacity(values.iter().map(Value::weight).sum::<usize>() + 32);
        empty.extend([5, 0, 0, 0, 0]);
        let mut document = RawDocumentBuf::from_bytes(empty).map_err(malformed)?;
        self.append_id(&mut document, values)?;
        for (index, (value, (name, _))) in values.iter().zip(&self.columns).enumerate() {
            if name.as_str() != "_id" && !self.omits(index, value) {
                document.append(name, self.field(index, value)?.get());
            }
        }
        if document.as_bytes().len() > LARGEST_DOCUMENT {
            let largest = values.iter().zip(&self.columns).max_by_key(|(value, _)| value.weight());
            let name = largest.map_or("", |(_, (name, _))| name.as_str());
            return Err(Error::row(format!(
                "`{name}` makes the document larger than MongoDB's 16 MB"
            )));
        }
        Ok(document)
    }

    fn append_id(&mut self, document: &mut RawDocumentBuf, values: &[Value]) -> Result<()> {
        match &self.ids {
            &Ids::Counted(next) => {
                document.append(cstr!("_id"), RawBsonRef::ObjectId(next));
                self.ids = Ids::Counted(after(next, 1));
            }
            Ids::Columns(columns) if let [only] = columns[..] => {
                document.append(cstr!("_id"), self.field(only, &values[only])?.get());
            }
            Ids::Columns(columns) => {
                let mut parts = RawDocumentBuf::new();
                for &column in columns {
                    parts.append(
                        &self.columns[column].0,
                        self.field(column, &values[column])?.get(),
                    );
                }
                document.append(cstr!("_id"), parts);
            }
        }
        Ok(())
    }
}
