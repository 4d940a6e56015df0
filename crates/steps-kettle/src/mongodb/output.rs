use base64::Engine;
use mig_core::{Batch, Error, Map, Result, Value};
use mig_driver_mongodb::Documents;
use mig_kettle::options::{FieldName, Password, Var};
use mig_kettle::{Kind, Opened, Operator, Out, Row, Site, Step, choices, options};

use super::{Security, Server};
use crate::fields::Input;

choices! {
    pub enum Modifier { Set = "$set" | "N/A", Increment = "$inc", Push = "$push", }
    pub enum Policy { Always = "Insert&Update", OnInsert = "Insert", }
}

options! {
    pub struct Placed {
        /// Field
        field: FieldName = "incoming_field_name",
        /// Path in the document
        path: Var = "mongo_doc_path",
        /// End the path with the field's name
        is_named: bool = "use_incoming_field_name_as_mongo_field_name" new "Y",
        /// It holds JSON
        is_json: bool = "json_field",
        /// Write null too
        keeps_null: bool = "allow_null",
        /// Match updates by it
        is_key: bool = "update_match_field",
        /// Modifier
        modifier: Modifier = "modifier_update_operation",
        /// It applies on
        policy: Policy = "modifier_policy",
    }

    pub struct Indexed {
        /// Paths, as a:1,b:-1
        paths: Var = "path_to_fields",
        /// Drop it
        drops: bool = "drop",
        /// Unique
        is_unique: bool = "unique",
        /// Sparse
        is_sparse: bool = "sparse",
    }

    pub struct MongoDbOutput {
        /// Hosts
        hosts: Var = "mongo_host" or "localhost",
        /// Port
        port: Var = "mongo_port" or "27017",
        /// User
        user: Var = "mongo_user",
        /// Password
        password: Password = "mongo_password",
        /// The user's database
        user_database: Var = "mongo_auth_database",
        /// Security
        security: Security = "",
        /// Database
        database: Var = "mongo_db",
        /// Collection
        collection: Var = "mongo_collection",
        /// Empty it first
        truncates: bool = "truncate",
        /// Update
        updates: bool = "update",
        /// Upsert
        upserts: bool = "upsert",
        /// Update every match
        is_multi: bool = "multi",
        /// Change only these fields
        modifies: bool = "modifier_update",
        /// Fields
        fields: Vec<Placed> = "mongo_fields/mongo_field",
        /// Indexes
        indexes: Vec<Indexed> = "mongo_indexes/mongo_index",
    }
}

fn object<const N: usize>(members: [(&str, Value); N]) -> Value {
    members.into_iter().map(|(name, value)| (name.into(), value)).collect::<Map>().into()
}

impl Placed {
    /// Its names and indexes, with dots between them.
    fn dotted(&self) -> String {
        let path = format!("{}.{}", &*self.path, if self.is_named { &self.field } else { "" })
            .replace(['[', ']'], ".");
        path.split('.').filter(|part| !part.is_empty()).collect::<Vec<_>>().join(".")
    }

    /// The value in Extended JSON, with the BSON type that Kettle gives it.
    fn value(&self, input: &Input, row: &[Value]) -> Result<Value> {
        let (value, format) = (&row[input.index], &input.format);
        Ok(match (value, Kind::of(value)) {
            _ if input.is_null(row) => Value::Null,
            (Value::Bool(_), _) => value.clone(),
            (Value::Int(number), _) => object([("$numberLong", number.to_string().into())]),
            (Value::Float(_), _) => object([("$numberDouble", value.to_string().into())]),
            (Value::Bytes(bytes), _) => object([(
                "$binary",
                object([
                    ("base64", base64::engine::general_purpose::STANDARD.encode(bytes).into()),
                    ("subType", "00".into()),
                ]),
            )]),
            (_, Kind::Date) => object([(
                "$date",
                object([("$numberLong", format.int(value)?.to_string().into())]),
            )]),
            (Value::Text(_) | Value::Json(_), _) if self.is_json => {
                let mut json = value.clone();
                mig_core::Type::Json
                    .fit(&mut json)
                    .map_err(|error| format.blame(error))
                    .map(|()| json)?
            }
            _ => value.to_string().into(),
        })
    }
}

/// Puts a value at a path, in which a number is a place in a list.
fn place(target: &mut Value, path: &str, value: Value) {
    if path.is_empty() {
        return *target = value;
    }
    let (part, rest) = path.split_once('.').unwrap_or((path, ""));
    match (part.parse::<u16>().map(usize::from), &mut *target) {
        (Ok(at), Value::List(items)) => {
            items.resize(items.len().max(at + 1), Value::Null);
            place(&mut items[at], rest, value);
        }
        (_, Value::Map(map)) => place(map.entry(part.into()).or_default(), rest, value),
        (index, _) => {
            *target = if index.is_ok() { Value::List(Vec::new()) } else { object([]) };
            place(target, path, value);
        }
    }
}

struct Writer {
    options: MongoDbOutput,
    documents: Documents,
    /// The input and the path of each field.
    inputs: Vec<(Input, String)>,
    has_begun: bool,
}

impl Writer {
    /// The document to insert, or the item of an update.
    fn item(&self, row: &[Value]) -> Result<String> {
        let options = &self.options;
        let (mut document, mut key) = (object([]), Map::default());
        let is_update = options.updates || options.upserts;
        for (field, (input, path)) in options.fields.iter().zip(&self.inputs) {
            let value = field.value(input, row)?;
            if is_update && field.is_key {
                key.insert(path.into(), object([("$eq", value.clone())]));
            }
            match &mut document {
                _ if value.is_null() && !field.keeps_null => {}
                Value::Map(_) if is_update && options.modifies && field.is_key => {}
                Value::Map(modifiers) if is_update && options.modifies => {
                    let name = if field.policy == Policy::OnInsert {
                        "$setOnInsert".into()
                    } else {
                        field.modifier.to_string()
                    };
                    if let Value::Map(changes) =
                        modifiers.entry(name.into()).or_insert_with(|| object([]))
                    {
                        changes.insert(path.into(), value);
                    }
                }
                _ => place(&mut document, path, value),
            }
        }
        // With no modifier left, an update would replace the document by an empty one.
        if is_update && options.modifies && document == object([]) {
            document = object([("$set", object([]))]);
        }
        let update = |document| {
            object([
                ("q", key.into()),
                ("u", document),
                ("upsert", options.upserts.into()),
                ("multi", (options.is_multi && options.modifies).into()),
            ])
        };
        Ok(if is_update { update(document) } else { document }.to_string())
    }

    fn begin(&mut self) -> Result<()> {
        if !std::mem::replace(&mut self.has_begun, true) && self.options.truncates {
            self.documents.clear()
        } else {
            Ok(())
        }
    }
}

impl Operator for Writer {
    fn row(&mut self, row: &mut Row, out: &mut Out<'_>) -> Result<()> {
        out.lines().output += 1;
        out.push(row)
    }

    fn batch(&mut self, batch: Batch, out: &mut Out<'_>) -> Result<()> {
        self.begin()?;
        let items =
            batch.rows().iter().map(|row| self.item(row.values)).collect::<Result<Vec<_>>>()?;
        let refused = if self.options.updates || self.options.upserts {
            self.documents.update(&items)
        } else {
            self.documents.insert(&items)
        }?;
        let mut places = 0..;
        out.each_row(batch, |row, out| {
            let place = places.next();
            refused
                .iter()
                .find(|it| Some(it.0) == place)
                .map_or_else(|| self.row(row, out), |it| Err(it.1.clone()))
        })
    }

    fn finish(&mut self, _: &mut Out<'_>) -> Result<()> {
        let collection = Value::from(&*self.options.collection);
        self.options.indexes.iter().try_for_each(|index| {
            let parts =
                index.paths.split(',').map(|part| part.split_once(':').unwrap_or((part, "1")));
            let key: Map = parts
                .map(|(path, order)| {
                    (path.trim().into(), if order.trim() == "-1" { -1 } else { 1 }.into())
                })
                .collect();
            let name = key
                .iter()
                .map(|(path, order)| format!("{path}_{order}"))
                .collect::<Vec<_>>()
                .join("_");
            let definition = object([
                ("key", key.clone().into()),
                ("name", name.into()),
                ("unique", index.is_unique.into()),
                ("sparse", index.is_sparse.into()),
            ]);
            let command = match index.drops {
                true => object([("dropIndexes", collection.clone()), ("index", key.into())]),
                false => object([
                    ("createIndexes", collection.clone()),
                    ("indexes", vec![definition].into()),
                ]),
            };
            self.documents.run(&command.to_string())
        })
    }
}

impl Step for MongoDbOutput {
    fn validate(&self) -> Result<()> {
        let lacks_key =
            (self.updates || self.upserts) && self.fields.iter().all(|field| !field.is_key);
        if lacks_key {
            Err(Error::config("it updates, but no field is marked to match by"))
        } else {
            Ok(())
        }
    }

    fn writes(&self) -> bool {
        true
    }

    fn has_one_copy(&self) -> bool {
        self.truncates
    }

    fn open(&self, site: &Site) -> Result<Opened> {
        let Self { hosts, port, user, password, user_database, database, collection, .. } = self;
        let documents = Server { hosts, port, user, password, user_database, database, collection }
            .open(site, &self.security)?;
        let inputs = self
            .fields
            .iter()
            .map(|it| Ok((Input::new(site, &it.field)?, it.dotted())))
            .collect::<Result<_>>()?;
        Opened::new(
            site.input.clone(),
            Writer { options: self.clone(), documents, inputs, has_begun: false },
        )
    }
}
