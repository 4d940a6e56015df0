//! Notes which tests meet which servers, so that just those can run again on another make.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;

use super::Server;

/// The environment variable that names a folder for the notes.
pub const VISITS: &str = "MIG_SERVER_VISITS";

/// With more than one test thread, each bears the name of its test.
pub(super) fn note(server: &Server) -> io::Result<()> {
    let (folder, thread) = (std::env::var_os(VISITS), std::thread::current());
    let Some((folder, test)) = folder.zip(thread.name()) else { return Ok(()) };
    let path = Path::new(&folder).join(server.variable);
    File::options().create(true).append(true).open(path)?.write_all(format!("{test}\n").as_bytes())
}

/// The tests that have asked for a server's URL.
pub fn visitors(folder: &Path, server: &Server) -> Vec<String> {
    let notes = fs::read_to_string(folder.join(server.variable)).unwrap_or_default();
    notes.lines().map(String::from).collect()
}
