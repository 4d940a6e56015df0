//! A running `mig ui`, asked as its page asks.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, Stdio};

use serde_json::Value;

use crate::Sandbox;

/// The server ends when this is dropped. Its methods panic, as befits a test.
pub struct Ui {
    /// The address that it printed.
    pub url: String,
    process: Child,
}

impl Ui {
    /// Starts it in a sandbox of `mig`, which is also its Kettle home.
    pub fn start(site: &Sandbox) -> Self {
        let mut command = site.command(&["ui"]);
        let mut process =
            command.env("KETTLE_HOME", site.path()).stderr(Stdio::inherit()).spawn().unwrap();
        let mut line = String::new();
        BufReader::new(process.stdout.take().unwrap()).read_line(&mut line).unwrap();
        Self { url: line.trim().into(), process }
    }

    /// Its host with the port, and its token.
    pub fn address(&self) -> (&str, &str) {
        self.url
            .trim_start_matches("http://")
            .trim_end_matches('/')
            .split_once('/')
            .expect("it printed its address")
    }

    /// The status and the body of the answer to a request line and headers.
    pub fn send(&self, head: &str, body: &str) -> (u16, String) {
        let mut stream = TcpStream::connect(self.address().0).unwrap();
        let request =
            format!("{head}\r\nConnection: close\r\nContent-Length: {}\r\n\r\n{body}", body.len());
        stream.write_all(request.as_bytes()).unwrap();
        let mut answer = String::new();
        stream.read_to_string(&mut answer).unwrap();
        (answer[9..12].parse().unwrap(), answer.split_once("\r\n\r\n").unwrap().1.into())
    }

    /// The answer to one of the page's calls, or the text of its refusal.
    pub fn call(&self, name: &str, body: Value) -> Result<Value, String> {
        let (host, token) = self.address();
        match self
            .send(&format!("POST /{token}/api/{name} HTTP/1.1\r\nHost: {host}"), &body.to_string())
        {
            (200, answer) => Ok(serde_json::from_str(&answer).unwrap()),
            (_, refusal) => Err(refusal),
        }
    }
}

impl Drop for Ui {
    fn drop(&mut self) {
        let _ = self.process.kill().and_then(|()| self.process.wait());
    }
}
