use mig_core::{ErrorKind, Result, Type, Value};
use mig_format_json::JsonReader;
use mig_kettle::options::{Code, Password, Var};
use mig_kettle::{Context, Field, Format, Kind, Opened, Out, Row, Site, Step, options};

use super::{Security, Server};
use crate::fields::Input;
use crate::input::json::zip;
use crate::input::json_path::JsonPath;
use crate::script::Scripts;

options! {
    pub struct Picked {
        /// Name
        name: String = "field_name",
        /// Path
        path: Var = "field_path",
        /// Type
        kind: Kind = "field_type" new "String",
    }

    pub struct MongoDbInput {
        /// Hosts
        hosts: Var = "hostname" or "localhost",
        /// Port
        port: Var = "port" or "27017",
        /// User
        user: Var = "auth_user",
        /// Password
        password: Password = "auth_password",
        /// The user's database
        user_database: Var = "auth_database",
        /// Security
        security: Security = "",
        /// Database
        database: Var = "db_name",
        /// Collection
        collection: Var = "collection",
        /// Query
        query: Code = "json_query",
        /// It is a pipeline
        is_pipeline: bool = "query_is_pipeline",
        /// Projection
        projection: Var = "fields_name",
        /// Run for each row, with ?{field} replaced
        is_per_row: bool = "execute_for_each_row",
        /// Give each document as JSON
        gives_json: bool = "output_json" or "Y",
        /// Field for that JSON
        json_field: Var = "json_field_name" or "json",
        /// Otherwise, these fields
        fields: Vec<Picked> = "mongo_fields/mongo_field",
    }
}

impl MongoDbInput {
    /// The command, for a query in the shell's loose syntax.
    fn command(&self, query: &str, context: &Context) -> Result<String> {
        let collection = serde_json::Value::from(&*self.collection);
        let or_all =
            |text: &str| if text.trim().is_empty() { "{}".to_owned() } else { text.to_owned() };
        let loose = match self.is_pipeline {
            true => format!(
                "{{\"aggregate\": {collection}, \"allowDiskUse\": true, \"pipeline\": [{}\n]}}",
                query.trim().trim_start_matches('[').trim_end_matches(']')
            ),
            false => format!(
                "{{\"find\": {collection}, \"filter\": {}\n, \"projection\": {}\n}}",
                or_all(query),
                or_all(&self.projection)
            ),
        };
        if serde_json::from_str::<&serde_json::value::RawValue>(&loose).is_ok() {
            return Ok(loose);
        }
        Ok(Scripts::new(context)?
            .call("mongoJson", &[&loose.into()])
            .map_err(|error| error.context("the query"))?
            .to_string())
    }
}

/// What Extended JSON wraps, as a value of a field.
fn unwrapped(value: &Value, format: &Format) -> Result<Value> {
    let kind = format.field.kind;
    let wrapper =
        if let Value::Map(map) = value { map.first().filter(|_| map.len() == 1) } else { None };
    match wrapper.map(|(key, inner)| (key.as_str(), inner)) {
        Some(("$date", Value::Map(millis))) => {
            format.converted(&format.at_millis(format.int(&millis[0])?)?, kind)
        }
        Some(("$date", inner)) => {
            let mut instant = inner.clone();
            Type::Instant(9).fit(&mut instant).and_then(|()| format.converted(&instant, kind))
        }
        Some(("$oid" | "$numberLong" | "$numberDecimal" | "$numberDouble" | "$uuid", inner)) => {
            format.converted(inner, kind)
        }
        _ if matches!(value, Value::Map(_) | Value::List(_)) => {
            format.converted(&value.to_string().into(), kind)
        }
        _ => format.converted(value, kind),
    }
}

fn emit(json: String, picks: &(Vec<JsonPath>, Vec<Format>), out: &mut Out<'_>) -> Result<()> {
    out.lines().input += 1;
    if picks.0.is_empty() {
        return out.emit([json.into()]);
    }
    let document = JsonReader::new(crate::input::in_memory("a document", &json)).value()?;
    // A plain path repeats beside a list that is spread over rows.
    let spread: Vec<_> = picks.0.iter().filter(|path| !path.is_definite()).cloned().collect();
    let lists = zip(&spread, &document)?;
    for at in 0..lists.iter().map(Vec::len).max().unwrap_or(0).max(1) {
        let mut lists = lists.iter();
        let value = |path: &JsonPath| {
            if path.is_definite() {
                path.find(&document).pop()
            } else {
                lists.next()?.get(at).copied()
            }
        };
        let values = picks
            .0
            .iter()
            .map(value)
            .zip(&picks.1)
            .map(|(found, format)| found.map_or(Ok(Value::Null), |it| unwrapped(it.0, format)));
        out.emit(values.collect::<Result<Row>>()?)?;
    }
    Ok(())
}

impl Step for MongoDbInput {
    fn open(&self, site: &Site) -> Result<Opened> {
        let Self { hosts, port, user, password, user_database, database, collection, .. } = self;
        let documents = Server { hosts, port, user, password, user_database, database, collection }
            .open(site, &self.security)?;
        let picked: &[Picked] = if self.gives_json { &[] } else { &self.fields };
        let fields: Vec<_> = picked.iter().map(|it| Field::new(&it.name, it.kind)).collect();
        let picks = (
            picked.iter().map(|it| JsonPath::parse(&it.path)).collect::<Result<_>>()?,
            site.formats(&fields),
        );
        let fields = if fields.is_empty() {
            vec![Field::new(&self.json_field, Kind::String)]
        } else {
            fields
        }
        .into_iter()
        .collect();
        let query = site.variables.substitute(&self.query);
        if !self.is_per_row {
            let command =
                self.command(&query, site).map_err(|error| error.with_kind(ErrorKind::Config))?;
            return Opened::source(fields, move |out| {
                documents.read(&command, |json| emit(json, &picks, out))
            });
        }
        let (options, context, inputs) = (self.clone(), site.context.clone(), Input::every(site));
        Opened::each(fields, move |row, out| {
            let mut query = query.clone();
            for input in &inputs {
                // Escaped, so that a value within quotes stays text.
                let quoted = serde_json::Value::from(input.text(row)?)
                    .to_string()
                    .replace('\'', "\\u0027")
                    .replace('?', "\\u003f");
                query = query.replace(
                    &format!("?{{{}}}", input.format.field.name),
                    &quoted[1..quoted.len() - 1],
                );
            }
            documents.read(&options.command(&query, &context)?, |json| emit(json, &picks, out))
        })
    }
}
