//! A server's folder and its processes.

use std::fs::{self, File};
use std::net::TcpListener;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use tempfile::TempDir;

const START_LIMIT: Duration = Duration::from_secs(120);
#[cfg(unix)]
const NOBODY: u32 = 65534;

/// A temporary folder and the processes that run in it. Dropping it ends them and removes it.
pub struct Home {
    /// How to stop the server, where killing its first process would leave others behind.
    pub stop: Option<Command>,
    server: Option<Served>,
    folder: TempDir,
    is_root: bool,
}

struct Served {
    process: Child,
    command: Command,
    ready: &'static str,
}

impl Home {
    /// An empty folder, with no server yet.
    pub fn new() -> Result<Self> {
        let folder = TempDir::new()?;
        // Database servers refuse to run as root, so then the folder is `nobody`'s.
        #[cfg(unix)]
        let is_root = std::os::unix::fs::chown(folder.path(), Some(NOBODY), None).is_ok();
        #[cfg(not(unix))]
        let is_root = false;
        Ok(Self { stop: None, server: None, folder, is_root })
    }

    /// The folder.
    pub fn path(&self) -> &Path {
        self.folder.path()
    }

    /// A loopback port that is free now.
    pub fn free_port() -> Result<u16> {
        Ok(TcpListener::bind("127.0.0.1:0")?.local_addr()?.port())
    }

    /// Makes a self-signed certificate for the loopback address, and returns the paths of it alone
    /// and of it with its key.
    pub fn certificate(&self) -> Result<[String; 2]> {
        let made = rcgen::generate_simple_self_signed(["127.0.0.1".into()])?;
        let paths = ["certificate.pem", "identity.pem"].map(|name| self.path().join(name));
        fs::write(&paths[0], made.cert.pem())?;
        fs::write(&paths[1], made.cert.pem() + &made.signing_key.serialize_pem())?;
        Ok(paths.map(|path| path.display().to_string()))
    }

    /// A program by its path, or from `PATH` or `elsewhere`, set to run here and to write to the log.
    pub fn command(&self, program: &str, elsewhere: &[PathBuf]) -> Result<Command> {
        let path = std::env::var_os("PATH").unwrap_or_default();
        let file = format!("{program}{}", std::env::consts::EXE_SUFFIX);
        let mut candidates = std::env::split_paths(&path)
            .chain(elsewhere.iter().cloned())
            .map(|folder| folder.join(&file));
        let found = candidates
            .find(|path| path.is_file())
            .with_context(|| format!("`{program}` is not installed"))?;
        let log = File::options().create(true).append(true).open(self.path().join("log"))?;
        let mut command = Command::new(found);
        command.current_dir(self.path()).stdin(Stdio::null()).stdout(log.try_clone()?).stderr(log);
        if self.is_root {
            #[cfg(unix)]
            std::os::unix::process::CommandExt::uid(&mut command, NOBODY);
        }
        Ok(command)
    }

    fn log(&self) -> String {
        fs::read_to_string(self.path().join("log")).unwrap_or_default()
    }

    /// Runs a step of the set-up to its end.
    pub fn run(&self, command: &mut Command) -> Result<()> {
        ensure!(command.status()?.success(), "{command:?} failed:\n{}", self.log());
        Ok(())
    }

    /// Starts the server and waits until its log says `ready`.
    pub fn serve(&mut self, mut command: Command, ready: &'static str) -> Result<()> {
        let (started, earlier) = (Instant::now(), self.log().len());
        self.server = Some(Served { process: command.spawn()?, command, ready });
        while !self.log().get(earlier..).is_some_and(|log| log.contains(ready)) {
            let Served { process, command, .. } = self.server.as_mut().expect("it was just set");
            if process.try_wait()?.is_some() || started.elapsed() > START_LIMIT {
                let failure = format!("{command:?} did not start");
                bail!("{failure}:\n{}", self.log());
            }
            std::thread::sleep(Duration::from_millis(50));
        }
        Ok(())
    }

    /// Ends the server as a crash would, and starts it again on the same data and port.
    pub(super) fn restart(&mut self) -> Result<()> {
        let Served { command, ready, .. } = self.crash().context("it has no process")?;
        self.serve(command, ready)
    }

    fn crash(&mut self) -> Option<Served> {
        // Each of these fails only if the process has already ended.
        let _ = self.stop.as_mut().map(Command::status);
        let mut server = self.server.take()?;
        let _ = server.process.kill();
        let _ = server.process.wait();
        Some(server)
    }
}

impl Drop for Home {
    fn drop(&mut self) {
        self.crash();
    }
}
