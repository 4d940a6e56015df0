//! `init` and `new`, which write a project's files.

use std::io::{self, IsTerminal};
use std::path::Path;

use mig_app::{Created, Drafted, Drupal7Options};
use mig_cli::{Console, Exit};
use mig_core::{Error, Result};

use super::{Context, say};
use crate::args::{Init, New};
use crate::listing::Format;

/// It comes before any project is opened, as the project's settings are what it makes.
pub fn init(folder: &Path, args: &Init, console: &Console, format: Format) -> Result<Exit> {
    let status = match args.status.as_deref().filter(|path| *path != "-") {
        Some(path) => Some(
            std::fs::read_to_string(path)
                .map_err(|error| Error::config(format!("{}: {error}", path.display())))?,
        ),
        None if args.status.is_some() => Some(io::read_to_string(io::stdin())?),
        None if io::stdin().is_terminal() => None,
        None => Some(io::read_to_string(io::stdin())?).filter(|piped| !piped.trim().is_empty()),
    };
    let Created { files, notes } = mig_app::init(folder, status, args.force)?;
    say(console, format, format!("Wrote {}. Try it with `mig status`.", files[0].display()));
    notes.iter().for_each(|note| console.note(note));
    if format == Format::Json {
        mig_cli::print_json(&serde_json::json!({"file": files[0], "notes": notes}))?;
    }
    Ok(Exit::Success)
}

impl Context {
    pub(super) fn create(&self, args: New) -> Result<()> {
        let created = match args {
            New { id: Some(id), from: Some(from), key, .. } => {
                let file = self.project.create(&id, &from, key.as_deref())?.display().to_string();
                self.say(format!("Wrote {file}. Try it with `mig preview {id}`."));
                serde_json::json!({"id": id, "file": file})
            }
            New { from_drupal7, drupal7_prefix: prefix, drupal7_root: root, .. } => self
                .create_upgrade(
                    &from_drupal7.unwrap_or_default(),
                    Drupal7Options { prefix, root },
                )?,
        };
        if self.format == Format::Json { mig_cli::print_json(&created) } else { Ok(()) }
    }

    fn create_upgrade(&self, url: &str, options: Drupal7Options) -> Result<serde_json::Value> {
        let Drafted { created: Created { files, notes }, modules, config } =
            self.project.create_from_drupal7(url, options)?;
        self.say(format!("Wrote {} files. Look them over, and then run:", files.len()));
        if !modules.is_empty() {
            self.say(format!("  drush pm:install {}", modules.join(" ")));
        }
        self.say(format!("  drush config:import --partial --source={config:?}"));
        self.say("  mig import --all".into());
        notes.iter().for_each(|note| self.console.note(note));
        Ok(
            serde_json::json!({"files": files, "modules": modules, "config": config, "notes": notes}),
        )
    }
}
