//! Transformations and jobs. The page edits a file's whole tree, and sends it with each call.

use std::path::PathBuf;
use std::sync::Arc;

use mig_app::KettleOptions;
use mig_core::{Error, Result};
use mig_engine::Engine;
use mig_kettle::db::Definition;
use mig_kettle::options::Setting;
use mig_kettle::{Condition, Element, ErrorHop};
use mig_spec_kettle::{ENTRIES, Ended, FileKind, KettleFile, Problems, Request, Session};
use mig_steps_kettle::{Plugin, steps};
use serde::Deserialize;
use serde_json::{Value as Json, json};

use super::Reply;
use crate::{Workspace, folder, shown};

const PREVIEWED_ROWS: usize = 200;

#[derive(Deserialize)]
pub struct Named {
    path: String,
}

/// A file as it stands in the page, and what is asked about it.
#[derive(Deserialize)]
pub struct Draft {
    path: String,
    tree: Element,
    /// The version that was opened, unless the file is new.
    version: Option<String>,
    #[serde(default)]
    parameters: Vec<(String, String)>,
    #[serde(default)]
    step: String,
}

pub struct Loaded {
    pub session: Session,
    pub file: KettleFile,
    pub request: Request,
}

fn locate(workspace: &Workspace, name: &str) -> Result<PathBuf> {
    FileKind::of(name.as_ref())
        .ok_or_else(|| Error::config(format!("{name} does not end with .ktr or .kjb")))?;
    workspace.folder.path(name)
}

impl Draft {
    pub fn load(&mut self, workspace: &Workspace) -> Result<Loaded> {
        let session = workspace.session(Engine::default(), KettleOptions::default())?;
        workspace.vault.restore_tree(&mut self.tree, session.variables())?;
        let file = KettleFile::from_tree(&locate(workspace, &self.path)?, &self.tree)?;
        Ok(Loaded {
            session,
            file,
            request: Request { parameters: self.parameters.clone(), ..Request::default() },
        })
    }
}

fn described<T: ?Sized + 'static>(plugins: impl IntoIterator<Item = &'static Plugin<T>>) -> Json {
    plugins.into_iter().map(|it| json!({"id": it.id, "title": it.title, "category": it.category, "shape": (it.shape)()})).collect()
}

pub fn catalog(workspace: &Workspace) -> Json {
    json!({
        "steps": described(steps(&workspace.registry)),
        "entries": described(ENTRIES),
        "connection": Definition::shape(),
        "databases": Definition::KINDS,
        "errorHop": ErrorHop::shape(),
        "condition": Condition::terms(),
    })
}

pub fn open(workspace: &Workspace, Named { path }: Named) -> Reply {
    let path = locate(workspace, &path)?;
    // In this order, a change between the two readings makes the save fail, and is not lost.
    let version = folder::version(&folder::read(&path)?);
    let mut tree = KettleFile::read(&path)?.tree;
    workspace.vault.withhold_tree(&mut tree);
    Ok(json!({"tree": tree, "version": version}))
}

pub fn save(workspace: &Workspace, mut draft: Draft) -> Reply {
    let xml = draft.load(workspace)?.file.to_xml();
    Ok(json!({"version": workspace.folder.save(&draft.path, &xml, draft.version.as_deref())?}))
}

pub fn check(workspace: &Workspace, mut draft: Draft) -> Reply {
    let Loaded { session, file, request } = draft.load(workspace)?;
    let Problems { errors, warnings } = session.check(&file, &request);
    Ok(shown::problems(&workspace.folder, &errors, &warnings).into())
}

pub fn inputs(workspace: &Workspace, mut draft: Draft) -> Reply {
    let Loaded { session, file, request } = draft.load(workspace)?;
    let inputs = session.inputs(&file, &request, &draft.step)?;
    let sides: Vec<_> = inputs.sides.iter().flat_map(|side| side.1.iter().cloned()).collect();
    Ok(json!({"main": shown::fields(&inputs.main), "sides": shown::fields(&sides)}))
}

pub fn preview(workspace: &Workspace, mut draft: Draft) -> Reply {
    let Loaded { session, file, request } = draft.load(workspace)?;
    let preview = session.preview(&file, &request, &draft.step, PREVIEWED_ROWS)?;
    let texts = session.texts(&preview.fields);
    let cells =
        |row: &Vec<_>| texts(row).into_iter().map(|text| text.map(shown::cut)).collect::<Json>();
    let rows: Json = preview.rows.iter().map(cells).collect();
    Ok(
        json!({"fields": shown::fields(&preview.fields), "rows": rows, "more": preview.rows.len() >= PREVIEWED_ROWS}),
    )
}

pub fn run(workspace: &Arc<Workspace>, mut draft: Draft) -> Reply {
    let Loaded { file, request, .. } = draft.load(workspace)?;
    let started = workspace.start("run", draft.path, move |workspace, run| {
        let options =
            KettleOptions { observer: run.kettle_observer(file.kind), ..KettleOptions::default() };
        Ok(workspace.session(run.engine.clone(), options)?.run(&file, &request) == Ended::Done)
    })?;
    Ok(started.into())
}
