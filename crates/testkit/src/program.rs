//! Runs a built program in a folder of its own.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Output, Stdio};

use tempfile::TempDir;

/// The program called `name` that was built along with the running test or benchmark.
pub fn built(name: &str) -> PathBuf {
    let running = std::env::current_exe().expect("the running program has a path");
    let file = format!("{name}{}", std::env::consts::EXE_SUFFIX);
    let found = running
        .ancestors()
        .skip(1)
        .take(2)
        .map(|folder| folder.join(&file))
        .find(|path| path.is_file());
    found.unwrap_or_else(|| panic!("`{name}` is not built; `cargo xtask` builds it first"))
}

/// A temporary folder to run a program in. Its methods panic, as befits a test.
pub struct Sandbox {
    program: PathBuf,
    folder: TempDir,
}

impl Sandbox {
    /// An empty folder for `program`.
    pub fn new(program: impl Into<PathBuf>) -> Self {
        Self { program: program.into(), folder: TempDir::new().expect("a temporary folder") }
    }

    /// The folder.
    pub fn path(&self) -> &Path {
        self.folder.path()
    }

    /// Writes a file, and the folders that lead to it.
    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> &Self {
        let path = self.path().join(name);
        fs::create_dir_all(path.parent().expect("it is in the folder"))
            .expect("the folder is writable");
        fs::write(path, content).expect("the folder is writable");
        self
    }

    /// The program with these arguments, its output captured.
    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(&self.program);
        command
            .args(arguments)
            .current_dir(self.path())
            .env_remove("MIG_DB")
            .env_remove("MIG_SITE");
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    /// Starts the program with arguments that are split at spaces.
    pub fn spawn(&self, arguments: &str) -> Child {
        self.command(&arguments.split_whitespace().collect::<Vec<_>>())
            .spawn()
            .expect("the program starts")
    }

    /// Runs the program to its end, with arguments that are split at spaces.
    pub fn run(&self, arguments: &str) -> Ran {
        self.spawn(arguments).into()
    }
}

/// How a program ended.
#[derive(Debug)]
pub struct Ran {
    /// Its exit code, unless a signal ended it.
    pub code: Option<i32>,
    /// Its standard output.
    pub stdout: String,
    /// Its standard error.
    pub stderr: String,
}

impl Ran {
    /// Asserts the exit code.
    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "\n{}\n{}", self.stdout, self.stderr);
        self
    }

    /// Asserts that either stream holds `text`.
    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(
            self.stdout.contains(text) || self.stderr.contains(text),
            "no {text:?} in\n{}\n{}",
            self.stdout,
            self.stderr
        );
        self
    }

    /// Asserts that neither stream holds `text`.
    #[track_caller]
    pub fn never_says(self, text: &str) -> Self {
        assert!(
            !self.stdout.contains(text) && !self.stderr.contains(text),
            "{text:?} in\n{}\n{}",
            self.stdout,
            self.stderr
        );
        self
    }
}

/// Waits for the program to end.
impl From<Child> for Ran {
    fn from(child: Child) -> Self {
        let Output { status, stdout, stderr } =
            child.wait_with_output().expect("the program can be waited for");
        let text = |bytes: Vec<u8>| String::from_utf8_lossy(&bytes).into_owned();
        Self { code: status.code(), stdout: text(stdout), stderr: text(stderr) }
    }
}
