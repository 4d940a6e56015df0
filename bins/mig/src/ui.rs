//! `mig ui`.

use std::path::Path;

use mig_app::Settings;
use mig_cli::{Console, Exit, print};
use mig_core::{Registry, Result};
use mig_ui::{Server, Workspace};

pub fn serve(
    folder: &Path,
    settings: Settings,
    registry: Registry,
    port: Option<u16>,
    console: &Console,
) -> Result<Exit> {
    let server = Server::bind(Workspace::new(folder, settings, registry)?, port.unwrap_or(0))?;
    print(server.url())?;
    console
        .note("Open that address in a browser, and keep it to yourself. Ctrl+C ends the server.");
    server.serve();
    Ok(Exit::Success)
}
