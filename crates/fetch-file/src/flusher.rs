//! Sends a file to disk while it is being written, so that a checkpoint finds little to wait for.

use std::fs::File;
use std::io;
use std::sync::Arc;
use std::thread::{self, JoinHandle};

const BYTES_PER_FLUSH: usize = 8 << 20;

#[derive(Default)]
pub(crate) struct Flusher {
    unflushed: usize,
    running: Option<JoinHandle<io::Result<()>>>,
}

impl Flusher {
    /// Notes that bytes were written, and starts a flush if they are many and none is running.
    pub(crate) fn count(&mut self, bytes: usize, file: &Arc<File>) -> io::Result<()> {
        self.unflushed += bytes;
        if self.unflushed >= BYTES_PER_FLUSH && self.running.iter().all(JoinHandle::is_finished) {
            self.wait()?;
            let file = file.clone();
            self.running = Some(thread::spawn(move || file.sync_data()));
        }
        Ok(())
    }

    /// Gives the outcome of the last flush. A disk reports each failure only once, so this one
    /// must not be lost.
    pub(crate) fn wait(&mut self) -> io::Result<()> {
        self.unflushed = 0;
        self.running.take().map_or(Ok(()), |flush| flush.join().expect("a flush does not panic"))
    }
}

/// The file's lock lasts as long as a flush has the file.
impl Drop for Flusher {
    fn drop(&mut self) {
        let _ = self.wait();
    }
}
