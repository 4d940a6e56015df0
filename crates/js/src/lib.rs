//! A JavaScript sandbox with limits on time and memory. A script reaches no file, network or
//! process: only the modules that it is given, and its [`Host`], as `callHost(name, ...arguments)`.
//!
//! ```
//! use mig_core::{Document, Error, Value};
//! use mig_js::{Limits, Sandbox};
//!
//! let text = "export const add = (a, b) => a + b + callHost('bonus');";
//! let modules = |name: &str| Ok(Document { path: name.into(), text: text.into() }.into());
//! let mut host = |_: &str, _| Ok(Value::Int(100));
//! let sandbox = Sandbox::new("sum.js", modules, Limits::default())?;
//! assert_eq!(sandbox.call("add", &[&1.into(), &2.into()], &mut host)?, Value::Int(103));
//! # Ok::<(), Error>(())
//! ```

mod convert;
mod modules;
mod sandbox;

use std::time::Duration;

use mig_core::{Result, Value};

pub use sandbox::Sandbox;

/// What a script may use.
#[derive(Debug, Clone, Copy)]
pub struct Limits {
    /// The longest that one call may take, without its long waits for the host.
    pub time: Duration,
    /// The most bytes that it may hold.
    pub memory: usize,
}

impl Default for Limits {
    fn default() -> Self {
        Self { time: Duration::from_secs(5), memory: 256 << 20 }
    }
}

/// What a script can ask of the program that runs it.
pub trait Host {
    /// Answers `callHost`. A script can catch a `Row` error. Any other ends the call, as it is.
    fn call(&mut self, name: &str, arguments: Vec<Value>) -> Result<Value>;
}

impl<F: FnMut(&str, Vec<Value>) -> Result<Value>> Host for F {
    fn call(&mut self, name: &str, arguments: Vec<Value>) -> Result<Value> {
        self(name, arguments)
    }
}
