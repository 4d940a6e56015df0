use std::hash::{DefaultHasher, Hasher};
use std::io::{self, Read};
use std::sync::Arc;

use mig_core::Fetched;
use parking_lot::Mutex;

/// A hash of a page's bytes, taken as they stream past.
#[derive(Clone, Default)]
pub(crate) struct Fingerprint(Arc<Mutex<DefaultHasher>>);

impl Fingerprint {
    pub fn watch(&self, fetched: Fetched) -> Fetched {
        Fetched { body: Box::new(Hashed(fetched.body, self.clone())), ..fetched }
    }

    pub fn finish(&self) -> u64 {
        self.0.lock().finish()
    }
}

struct Hashed(Box<dyn Read + Send>, Fingerprint);

impl Read for Hashed {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.0.read(buffer)?;
        self.1.0.lock().write(&buffer[..count]);
        Ok(count)
    }
}
