//! Keeps what servers sent, for a source that is read more than once.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::ops::Range;
use std::sync::Arc;

use mig_core::{Error, Fetched, Fetcher, Meter, Reply, Request, Result};
use parking_lot::Mutex;

/// A service that says whether sources will be read more than once in this run. If so, each keeps
/// remote data in a temporary file, so that it is fetched once and every pass sees the same rows.
#[derive(Debug, Clone, Copy, Default)]
pub struct Reread(pub bool);

pub(crate) struct Spool {
    fetcher: Box<dyn Fetcher>,
    store: Arc<Mutex<Store>>,
}

/// All bodies share one file, as a source may have more pages than a process may have open files.
#[derive(Default)]
struct Store {
    file: Option<File>,
    answers: HashMap<Request, Answer>,
}

#[derive(Clone)]
struct Answer {
    name: String,
    reply: Option<Reply>,
    bytes: Range<u64>,
}

impl Store {
    fn file(&mut self) -> io::Result<&mut File> {
        let file = self.file.take().map_or_else(tempfile::tempfile, Ok)?;
        Ok(self.file.insert(file))
    }

    fn append(&mut self, body: &mut dyn Read) -> io::Result<Range<u64>> {
        let file = self.file()?;
        let start = file.seek(SeekFrom::End(0))?;
        Ok(start..start + io::copy(body, file)?)
    }
}

impl Spool {
    pub(crate) fn new(fetcher: Box<dyn Fetcher>) -> Self {
        Self { fetcher, store: Arc::default() }
    }

    fn replay(&self, Answer { name, reply, bytes }: Answer) -> Fetched {
        let meter = Meter::new(Some(bytes.end - bytes.start));
        let body = Box::new(meter.watch(Replay { store: self.store.clone(), bytes }));
        Fetched { name, body, meter, reply }
    }
}

impl Fetcher for Spool {
    fn send(&self, request: &Request) -> Result<Fetched> {
        let mut store = self.store.lock();
        if let Some(answer) = store.answers.get(request) {
            return Ok(self.replay(answer.clone()));
        }
        let mut fetched = self.fetcher.send(request)?;
        if fetched.reply.as_ref().is_none_or(|reply| reply.status >= 500) {
            return Ok(fetched);
        }
        let bytes = store.append(&mut fetched.body);
        let bytes = bytes.map_err(|error| Error::from(error).context(&fetched.name))?;
        let answer = Answer { name: fetched.name, reply: fetched.reply, bytes };
        store.answers.insert(request.clone(), answer.clone());
        Ok(self.replay(answer))
    }

    fn check(&self, location: &str) -> Result<()> {
        self.fetcher.check(location)
    }
}

struct Replay {
    store: Arc<Mutex<Store>>,
    bytes: Range<u64>,
}

impl Read for Replay {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let mut store = self.store.lock();
        let file = store.file()?;
        file.seek(SeekFrom::Start(self.bytes.start))?;
        let count = file.take(self.bytes.end - self.bytes.start).read(buffer)?;
        self.bytes.start += count as u64;
        Ok(count)
    }
}
