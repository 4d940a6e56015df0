//! What the page can ask for. Each call takes one JSON object and gives one back; `web/types.d.ts`
//! has their shapes.

mod kettle;
mod migrations;
mod tables;

use std::sync::Arc;

use mig_core::Error;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value as Json, json};

use crate::Workspace;

/// Every reason why a call failed.
pub struct Refusal(pub Vec<Error>);

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        Self(vec![error])
    }
}

type Reply = Result<Json, Refusal>;

#[derive(Deserialize)]
struct RunId {
    started: i64,
    /// How many lines of its log the page has.
    #[serde(default)]
    seen: usize,
    #[serde(default)]
    step: String,
}

fn parse<T: DeserializeOwned>(body: &[u8]) -> Result<T, Error> {
    serde_json::from_slice(body)
        .map_err(|error| Error::config(format!("the request is not understood: {error}")))
}

pub fn call(workspace: &Arc<Workspace>, name: &str, body: &[u8]) -> Reply {
    let run = || parse(body).and_then(|id: RunId| Ok((workspace.runs.find(id.started)?, id)));
    match name {
        "project" => Ok(project(workspace)),
        "kettle/catalog" => Ok(kettle::catalog(workspace)),
        "kettle/open" => kettle::open(workspace, parse(body)?),
        "kettle/save" => kettle::save(workspace, parse(body)?),
        "kettle/check" => kettle::check(workspace, parse(body)?),
        "kettle/inputs" => kettle::inputs(workspace, parse(body)?),
        "kettle/preview" => kettle::preview(workspace, parse(body)?),
        "kettle/run" => kettle::run(workspace, parse(body)?),
        "kettle/tables" => tables::list(workspace, parse(body)?),
        "kettle/table" => tables::describe(workspace, parse(body)?),
        "kettle/file-fields" => tables::file_fields(workspace, parse(body)?),
        "migrations/status" => migrations::status(workspace, parse(body)?),
        "migrations/run" => migrations::run(workspace, parse(body)?),
        "migrations/stop" => migrations::stop(workspace, parse(body)?),
        "migrations/reset" => migrations::reset(workspace, parse(body)?),
        "migrations/messages" => migrations::messages(workspace, parse(body)?),
        "migrations/look-up" => migrations::look_up(workspace, parse(body)?),
        "migrations/trace" => migrations::trace(workspace, parse(body)?),
        "migrations/open" => migrations::open(workspace, parse(body)?),
        "migrations/check" => migrations::check(workspace, parse(body)?),
        "migrations/save" => migrations::save(workspace, parse(body)?),
        "runs" => Ok(json!(workspace.runs.list(&workspace.folder)?)),
        "runs/watch" => Ok(run().map(|(run, id)| run.watch(id.seen))?),
        "runs/rejected" => Ok(run().map(|(run, id)| run.rejected(&id.step))?),
        "runs/stop" => Ok(run().map(|(run, _)| run.engine.cancel())?.into()),
        _ => Err(Error::config(format!("there is no call `{name}`")).into()),
    }
}

fn project(workspace: &Workspace) -> Json {
    let folder = &workspace.folder;
    let names = mig_app::kettle_files(folder.root()).into_iter().map(|path| folder.name(&path));
    let files: Vec<_> = names.filter(|name| folder.path(name).is_ok()).collect();
    json!({"name": folder.root().file_name().unwrap_or_default().to_string_lossy(), "files": files})
}
