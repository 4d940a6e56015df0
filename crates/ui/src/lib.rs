//! `mig ui`: a page for designing, previewing, running and watching, and the loopback server behind
//! it. It calls what the command line calls, and knows nothing of what a step or a plugin does.
//!
//! ```
//! use mig_ui::{Server, Workspace};
//!
//! let workspace = Workspace::new(".".as_ref(), Default::default(), mig_app::registry())?;
//! let server = Server::bind(workspace, 0)?;
//! assert!(server.url().starts_with("http://127.0.0.1:"));
//! std::thread::spawn(move || server.serve());
//! # Ok::<(), mig_core::Error>(())
//! ```

mod api;
mod assets;
mod folder;
mod runs;
mod server;
mod shown;
mod vault;

use std::path::Path;

use mig_app::{KettleOptions, Project, Settings};
use mig_core::{Registry, Result};
use mig_engine::Engine;
use mig_spec_kettle::Session;
pub use server::Server;

use crate::folder::Folder;
use crate::runs::Runs;
use crate::vault::Vault;

/// A project's folder, and what the page has started in it.
pub struct Workspace {
    folder: Folder,
    settings: Settings,
    registry: Registry,
    vault: Vault,
    runs: Runs,
}

impl Workspace {
    /// The files under `folder`. They are read afresh for each request.
    pub fn new(folder: &Path, settings: Settings, registry: Registry) -> Result<Self> {
        let folder = Folder::new(folder)?;
        Ok(Self { folder, settings, registry, vault: Vault::default(), runs: Runs::default() })
    }

    fn project(&self, engine: Engine, adjust: impl FnOnce(&mut Settings)) -> Result<Project> {
        let mut settings = self.settings.clone();
        adjust(&mut settings);
        Project::open(self.folder.root(), settings, self.registry.clone(), engine)
    }

    fn session(&self, engine: Engine, options: KettleOptions) -> Result<Session> {
        let (settings, registry) = (self.settings.clone(), self.registry.clone());
        mig_app::kettle_session(self.folder.root(), settings, registry, engine, options)
    }
}
