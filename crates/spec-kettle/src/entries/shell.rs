use std::io::{BufRead, BufReader, Write};
use std::process::{Command, Stdio};
use std::sync::mpsc::{RecvTimeoutError, sync_channel};
use std::time::Duration;

use mig_core::{Error, Result};
use mig_kettle::options::{Code, Var};
use mig_kettle::{Level, options};

use super::children::{Arguments, LogFile};
use super::{Entry, Turn};

options! {
    pub struct Shell {
        /// Program or script file
        file: Var = "filename",
        /// Run the script below instead
        is_inline: bool = "insertScript",
        /// Script
        script: Code = "script",
        /// Working folder
        folder: Var = "work_directory",
        /// First argument
        arguments: Arguments = "argument0",
        /// Take the arguments from the result rows
        has_row_arguments: bool = "arg_from_previous",
        /// Run for each result row
        is_per_row: bool = "exec_per_row",
        /// Log
        log: LogFile = "",
    }
}

impl Shell {
    /// Arguments reach the program as they are: no shell reads them.
    fn command(&self, turn: &Turn<'_>, script: Option<&std::path::Path>) -> Result<Command> {
        let mut command = match script {
            Some(path) => {
                let first = self.script.lines().next().and_then(|line| line.strip_prefix("#!"));
                let mut words =
                    first.unwrap_or(if cfg!(windows) { "cmd /C" } else { "sh" }).split_whitespace();
                let mut command = Command::new(words.next().unwrap_or("sh"));
                command.args(words).arg(path);
                command
            }
            None => Command::new(turn.path(&self.file)?),
        };
        if !self.folder.is_empty() {
            command.current_dir(turn.path(&self.folder)?);
        }
        command
            .envs(turn.variables.all().into_iter().filter(|(name, _)| !name.contains('=')))
            .stdin(Stdio::null());
        Ok(command)
    }
}

/// Logs what a command prints, and ends it if the run is stopped.
fn watch(mut command: Command, turn: &Turn<'_>, log: &mut Option<std::fs::File>) -> Result<i64> {
    let (output, input) = std::io::pipe()?;
    let child = command.stdout(input.try_clone()?).stderr(input).spawn();
    let mut child = child.map_err(|error| {
        Error::fatal(format!("cannot run {}: {error}", command.get_program().display()))
    })?;
    drop(command);
    let (sender, lines) = sync_channel(64);
    std::thread::spawn(move || {
        BufReader::new(output)
            .split(b'\n')
            .map_while(std::io::Result::ok)
            .try_for_each(|line| sender.send(line))
    });
    loop {
        if let Err(stopped) = turn.run.go_on() {
            child.kill().and_then(|()| child.wait())?;
            return Err(stopped);
        }
        match lines.recv_timeout(Duration::from_millis(100)) {
            Ok(line) => {
                let line = String::from_utf8_lossy(&line);
                turn.log(Level::Basic, line.trim_end());
                log.iter_mut().try_for_each(|file| writeln!(file, "{line}"))?;
            }
            // Something that it left running may keep the output open.
            Err(RecvTimeoutError::Timeout) if child.try_wait()?.is_none() => {}
            Err(_) => return Ok(child.wait()?.code().map_or(-1, Into::into)),
        }
    }
}

impl Entry for Shell {
    fn run(&self, turn: &Turn<'_>) -> Result<bool> {
        let write = || {
            let mut file = tempfile::Builder::new()
                .suffix(if cfg!(windows) { ".bat" } else { ".sh" })
                .tempfile()?;
            let text = turn.variables.substitute(&self.script);
            file.write_all(if cfg!(windows) { text } else { text.replace("\r\n", "\n") }.as_bytes())
                .map(|()| file.into_temp_path())
        };
        let (script, mut log) = (self.is_inline.then(write).transpose()?, self.log.open(turn)?);
        let of_rows = turn.rows().iter().map(|row| turn.texts(row)).collect::<Result<Vec<_>>>()?;
        let runs = match (self.is_per_row, self.has_row_arguments) {
            (true, true) => of_rows,
            (true, false) => vec![self.arguments.0.clone(); of_rows.len()],
            (false, true) => vec![of_rows.concat()],
            (false, false) => vec![self.arguments.0.clone()],
        };
        for arguments in runs {
            let mut command = self.command(turn, script.as_deref())?;
            command.args(arguments);
            let status = watch(command, turn, &mut log)?;
            turn.run.outcome.lock().exit_status = status;
            if status != 0 {
                return Err(Error::fatal(format!("it ended with the status {status}")));
            }
        }
        Ok(true)
    }
}
