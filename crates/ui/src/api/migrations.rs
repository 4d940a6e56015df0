//! Drupal's migrations.

use std::path::PathBuf;
use std::sync::Arc;

use mig_app::{
    ImportRequest, Message, MessageQuery, Outcome, PreviewRow, Project, RowOutcome, Selection,
    Status, Traced, Unsaved, id_text,
};
use mig_core::{Error, Result};
use mig_engine::Engine;
use serde::Deserialize;
use serde_json::{Value as Json, json};

use super::Reply;
use crate::{Workspace, folder, shown};

const TRACED_ROWS: u64 = 20;
const MOST_MESSAGES: u64 = 1000;

/// A migration, and what is asked about it.
#[derive(Deserialize)]
pub struct One {
    id: String,
    /// A row's id.
    row: Option<String>,
    /// Its YAML as it stands in the page.
    text: Option<String>,
    /// The version that was opened.
    #[serde(default)]
    version: String,
    #[serde(default)]
    query: MessageQuery,
}

/// Several migrations, or with no ids all of them.
#[derive(Deserialize, Default)]
#[serde(default)]
pub struct Several {
    ids: Vec<String>,
    rollback: bool,
    update: bool,
    sync: bool,
    dependencies: bool,
    limit: Option<u64>,
}

fn project(workspace: &Workspace) -> Result<Project> {
    workspace.project(Engine::default(), |_| {})
}

/// The file that defines a migration. Of several copies, it is the one that counts.
fn file_of(workspace: &Workspace, id: &str) -> Result<PathBuf> {
    let project = workspace.project(Engine::default(), |settings| settings.offline = true)?;
    let definition = project.definition(id)?;
    let chosen = definition.config.as_ref().ok().map(|config| &config.place_of("id").document.path);
    let path =
        definition.paths.iter().find(|path| Some(*path) == chosen).unwrap_or(&definition.paths[0]);
    workspace.folder.path(&workspace.folder.name(path))
}

impl One {
    /// The project as it would be once the page's text is saved.
    fn drafted(&self, workspace: &Workspace, offline: bool) -> Result<Project> {
        let unsaved = |text: &String| {
            Ok::<_, Error>(Unsaved {
                path: file_of(workspace, &self.id)?,
                text: workspace.vault.restore(text)?,
            })
        };
        let unsaved = self.text.as_ref().map(unsaved).transpose()?;
        workspace.project(Engine::default(), |settings| {
            (settings.unsaved, settings.offline) = (unsaved, offline)
        })
    }
}

pub fn status(workspace: &Workspace, Several { ids, .. }: Several) -> Reply {
    let project = project(workspace)?;
    let row = |status: Status| {
        let definition = project.definition(&status.id)?;
        let label =
            definition.config.as_ref().ok().and_then(|config| config.get("label")?.as_str());
        Ok::<_, Error>(json!({
            "id": status.id,
            "label": label,
            "group": status.group,
            "required": definition.required.iter().map(|it| &it.0).collect::<Vec<_>>(),
            "optional": definition.optional,
            "activity": status.activity.to_string(),
            "total": status.total,
            "imported": status.imported,
            "unprocessed": status.unprocessed,
            "failed": status.failed,
            "messages": status.message_count,
            "lastImported": status.last_imported.map(|time| time.as_millisecond()),
            "problems": shown::problems(&workspace.folder, status.problem.as_slice(), &[]),
        }))
    };
    Ok(project
        .status(&Selection { ids, ..Selection::all() })?
        .into_iter()
        .map(row)
        .collect::<Result<Json>>()?)
}

pub fn run(workspace: &Arc<Workspace>, asked: Several) -> Reply {
    let Several { ids, rollback, update, sync, dependencies, limit } = asked;
    let subject = if ids.is_empty() { "all migrations".into() } else { ids.join(", ") };
    let request = ImportRequest {
        update,
        sync,
        limit,
        execute_dependencies: dependencies,
        ..ImportRequest::default()
    };
    let selection = Selection { ids, ..Selection::all() };
    let started = workspace.start(
        if rollback { "rollback" } else { "import" },
        subject,
        move |workspace, run| {
            let project =
                workspace.project(run.engine.clone(), |settings| settings.reread = sync)?;
            let each = |outcome: &Outcome| run.note_outcome(outcome);
            let outcomes = if rollback {
                project.rollback(&selection, None, false, each)
            } else {
                project.import(&selection, &request, each)
            };
            Ok(outcomes?.iter().all(Outcome::is_clean))
        },
    )?;
    Ok(started.into())
}

pub fn stop(workspace: &Workspace, asked: One) -> Reply {
    Ok(project(workspace)?.stop(&asked.id)?.to_string().into())
}

pub fn reset(workspace: &Workspace, asked: One) -> Reply {
    Ok(project(workspace)?.reset_status(&asked.id)?.to_string().into())
}

pub fn messages(workspace: &Workspace, One { id, mut query, .. }: One) -> Reply {
    query.limit = query.limit.clamp(1, MOST_MESSAGES);
    let message = |it: Message| {
        json!({
            "number": it.number,
            "source": id_text(&it.source),
            "destination": id_text(&it.destination),
            "level": format!("{:?}", it.level),
            "text": shown::cut(it.text),
        })
    };
    Ok(project(workspace)?.search_messages(&id, &query)?.into_iter().map(message).collect())
}

pub fn look_up(workspace: &Workspace, asked: One) -> Reply {
    let rows = project(workspace)?.look_up(&asked.id, &asked.row.unwrap_or_default())?;
    let row = |it: &mig_app::MapRow| {
        json!({
            "source": id_text(&it.source),
            "destination": id_text(&it.entry.destination),
            "status": format!("{:?}", it.entry.status),
            "preserved": it.entry.preserve,
        })
    };
    Ok(rows.iter().map(row).collect())
}

pub fn trace(workspace: &Workspace, asked: One) -> Reply {
    let rows = asked
        .drafted(workspace, false)?
        .trace(&asked.id, asked.row.as_deref(), TRACED_ROWS)
        .map_err(super::Refusal)?;
    let step = |it: &Traced| {
        json!({
            "property": it.property,
            "plugin": it.plugin,
            "line": it.line,
            "nested": it.is_nested,
            "value": shown::literal(&it.value),
        })
    };
    let row = |PreviewRow { id, source, outcome, messages, trace }| {
        let steps: Json = trace.iter().map(step).collect();
        let mut row = json!({"id": id, "source": shown::pairs(&source), "messages": messages, "steps": steps});
        match outcome {
            RowOutcome::Destination(properties) => row["destination"] = shown::pairs(&properties),
            RowOutcome::Skipped(why) => row["skipped"] = why.into(),
            RowOutcome::Error(error) => {
                row["failed"] = shown::problems(&workspace.folder, &[error], &[]).into()
            }
        }
        row
    };
    Ok(rows.into_iter().map(row).collect())
}

pub fn open(workspace: &Workspace, asked: One) -> Reply {
    let path = file_of(workspace, &asked.id)?;
    let (bytes, name) = (folder::read(&path)?, workspace.folder.name(&path));
    let text = str::from_utf8(&bytes).map_err(|_| Error::config(format!("{name} is not UTF-8")))?;
    Ok(
        json!({"path": name, "text": workspace.vault.withhold_yaml(text), "version": folder::version(&bytes)}),
    )
}

pub fn check(workspace: &Workspace, asked: One) -> Reply {
    let project = asked.drafted(workspace, true)?;
    let gone =
        |_| Error::config(format!("this text no longer defines the migration `{}`", asked.id));
    project.definition(&asked.id).map_err(gone)?;
    let findings = project.check(&[asked.id])?;
    Ok(findings
        .iter()
        .flat_map(|it| shown::problems(&workspace.folder, &it.errors, &it.warnings))
        .collect())
}

pub fn save(workspace: &Workspace, asked: One) -> Reply {
    let name = workspace.folder.name(&file_of(workspace, &asked.id)?);
    let text = workspace
        .vault
        .restore(&asked.text.ok_or_else(|| Error::config("there is no text to save"))?)?;
    Ok(json!({"version": workspace.folder.save(&name, &text, Some(&asked.version))?}))
}
