//! A plugin with its options, and the sandboxes that it runs in.

use std::cell::RefCell;
use std::collections::HashSet;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Weak};

use mig_core::{Build, Config, ErrorKind, Place, Result, Value};
use mig_js::{Host, Sandbox};

use crate::Scripts;
use crate::services::no_host;

/// A script that runs into a limit for this many rows in a row would do so for all.
const MOST_OVERRUNS: u32 = 3;

thread_local! {
    /// A thread needs a second sandbox when a script's lookup makes a stub that runs a script.
    static IDLE: RefCell<Vec<Worker>> = const { RefCell::new(Vec::new()) };
}

/// A sandbox, and the keys of the instances that it has been told about.
pub(crate) struct Worker {
    scripts: Weak<Scripts>,
    sandbox: Sandbox,
    known: HashSet<u64>,
}

pub(crate) struct Instance {
    pub scripts: Arc<Scripts>,
    /// A map.
    pub options: Value,
    index: usize,
    key: u64,
    overruns: AtomicU32,
}

impl Instance {
    pub(crate) fn new(scripts: Arc<Scripts>, index: usize, options: Value) -> Self {
        static NEXT_KEY: AtomicU64 = AtomicU64::new(0);
        let key = NEXT_KEY.fetch_add(1, Relaxed);
        Self { scripts, options, index, key, overruns: 0.into() }
    }

    /// Where the plugin is registered.
    pub(crate) fn place(&self) -> &Place {
        &self.scripts.definitions[self.index].place
    }

    /// What the plugin says of itself. Any of its options may be meant for it, so none is unknown.
    pub(crate) fn describe(&self, build: &mut Build<'_>) -> Result<Config> {
        accept_all(build);
        let description = self.call("describe", &Value::Null, &mut no_host);
        Ok(Config::from_value(
            description.map_err(|it| it.with_kind(ErrorKind::Config))?,
            self.place(),
        ))
    }

    /// Calls a function of the runtime in one of this thread's sandboxes.
    pub(crate) fn call(
        &self,
        function: &str,
        argument: &Value,
        host: &mut dyn Host,
    ) -> Result<Value> {
        let mut worker = self.worker()?;
        let result = self.call_in(&mut worker, function, argument, host);
        if !worker.sandbox.is_spent() {
            self.overruns.store(0, Relaxed);
            IDLE.with_borrow_mut(|idle| idle.push(worker));
        } else if self.overruns.fetch_add(1, Relaxed) + 1 >= MOST_OVERRUNS {
            let hint = "--script-seconds and --script-memory raise the limits";
            return result.map_err(|error| error.with_kind(ErrorKind::Fatal).with_hint(hint));
        }
        result
    }

    /// A sandbox for the caller alone.
    pub(crate) fn worker(&self) -> Result<Worker> {
        let idle = IDLE.with_borrow_mut(|idle| {
            idle.retain(|worker| worker.scripts.strong_count() > 0);
            let is_ours = |worker: &Worker| worker.scripts.as_ptr() == Arc::as_ptr(&self.scripts);
            idle.iter().rposition(is_ours).map(|at| idle.remove(at))
        });
        if let Some(worker) = idle {
            return Ok(worker);
        }
        let sandbox = self.scripts.sandbox().map_err(|error| error.with_kind(ErrorKind::Fatal))?;
        Ok(Worker { scripts: Arc::downgrade(&self.scripts), sandbox, known: HashSet::new() })
    }

    pub(crate) fn call_in(
        &self,
        worker: &mut Worker,
        function: &str,
        argument: &Value,
        host: &mut dyn Host,
    ) -> Result<Value> {
        let key = Value::from(self.key);
        if !worker.known.contains(&self.key) {
            worker.sandbox.call(
                "create",
                &[&key, &(self.index as u64).into(), &self.options],
                host,
            )?;
            worker.known.insert(self.key);
        }
        worker
            .sandbox
            .call(function, &[&key, argument], host)
            .map_err(|error| error.at(self.place()))
    }
}

/// The configuration of the plugin being built, none of whose keys will be called unknown.
pub(crate) fn accept_all(build: &mut Build<'_>) -> Config {
    let config = build.config();
    build.accept(&config, &Vec::from_iter(config.entries().iter().map(|it| it.key.as_str())));
    config
}
