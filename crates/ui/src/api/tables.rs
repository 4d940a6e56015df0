//! What a connection or a data file holds.

use mig_core::{Error, Result, Type};
use mig_kettle::db::Link;
use mig_kettle::{Field, Kind};
use mig_sql::{Openers, Table, TableColumn};
use serde::Deserialize;
use serde_json::{Value as Json, json};

use super::Reply;
use super::kettle::{Draft, Loaded};
use crate::{Workspace, shown};

#[derive(Deserialize)]
pub struct Browsed {
    #[serde(flatten)]
    draft: Draft,
    connection: String,
    #[serde(default)]
    schema: String,
    #[serde(default)]
    table: String,
    /// How many of its rows are wanted.
    #[serde(default)]
    rows: u8,
}

#[derive(Deserialize)]
pub struct DataFile {
    #[serde(flatten)]
    draft: Draft,
    file: String,
    /// As they follow the path of a file in `dbcopy`.
    options: String,
}

pub fn list(workspace: &Workspace, mut asked: Browsed) -> Reply {
    let Loaded { session, file, request } = asked.draft.load(workspace)?;
    let tables = session.connect(&file, &request, &asked.connection)?.session().db.list()?.tables;
    Ok(tables
        .iter()
        .map(|it| json!({"schema": it.schema.as_deref().unwrap_or_default(), "name": it.name}))
        .collect())
}

pub fn describe(workspace: &Workspace, mut asked: Browsed) -> Reply {
    let Loaded { session, file, request } = asked.draft.load(workspace)?;
    let (link, variables) = (
        session.connect(&file, &request, &asked.connection)?,
        session.variables_of(&file, &request)?,
    );
    let table =
        link.table(&variables.substitute(&asked.schema), &variables.substitute(&asked.table))?;
    let select = format!(
        "SELECT {}\nFROM {}",
        link.dialect.list(table.names()),
        link.dialect.table(&table.name)
    );
    let rows =
        if asked.rows == 0 { Vec::new() } else { first_rows(&link, &table, asked.rows.into())? };
    let field = |column: &TableColumn| {
        let declared =
            column.native.as_ref().and_then(|it| it.declaration.split(" COLLATE ").next());
        json!({"name": column.name, "type": declared.map_or_else(|| column.ty.to_string(), Into::into)})
    };
    let fields: Json = table.columns.iter().map(field).collect();
    Ok(json!({"fields": fields, "rows": rows, "select": select}))
}

fn first_rows(link: &Link, table: &Table, most: usize) -> Result<Vec<Json>> {
    let (columns, name) =
        (link.dialect.select_list(&table.columns), link.dialect.table(&table.name));
    let mut rows = Vec::new();
    let scanned = link.session().db.scan(
        &format!("SELECT {columns} FROM {name}"),
        &table.columns,
        &mut |row| {
            rows.push(row.iter().map(shown::cell).collect());
            if rows.len() < most { Ok(()) } else { Err(Error::stopped()) }
        },
    );
    scanned.or_else(|error| if rows.len() == most { Ok(()) } else { Err(error) })?;
    Ok(rows)
}

/// Dates are left as text, since their masks are not learned.
pub fn file_fields(workspace: &Workspace, mut asked: DataFile) -> Reply {
    let Loaded { session, file, request } = asked.draft.load(workspace)?;
    let path = session.path(&session.variables_of(&file, &request)?.substitute(&asked.file))?;
    let missing = || Error::config(format!("there is no file {}", path.display()));
    let path = workspace
        .folder
        .path(&workspace.folder.name(&path.canonicalize().map_err(|_| missing())?))?;
    let (registry, location) =
        (&workspace.registry, format!("{}?{}", path.display(), asked.options));
    let opened = registry.service::<Openers>().0.iter().find_map(|open| open(&location, registry));
    let store = opened
        .ok_or_else(|| Error::config("fields are found only in .csv, .tsv and .xlsx files"))??;
    let table = store.describe(&store.only_table().unwrap_or_default())?.ok_or_else(missing)?;
    let field = |column: &TableColumn| {
        let kind = match column.ty {
            Type::Int { unsigned: false, .. } => Kind::Integer,
            Type::Int { .. } | Type::Decimal(_) => Kind::BigNumber,
            Type::Float | Type::Float32 => Kind::Number,
            _ => Kind::String,
        };
        Field::new(&column.name, kind)
    };
    Ok(shown::fields(&table.columns.iter().map(field).collect::<Vec<_>>()))
}
