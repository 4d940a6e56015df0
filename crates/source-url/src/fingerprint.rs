use std::hash::{DefaultHasher, Hasher};
use std::io::{self, Read};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use mig_core::Fetched;

/// A hash of a page's bytes, taken as they stream past.
#[derive(Clone, Default)]
pub(crate) struct Fingerprint(Arc<Mutex<DefaultHasher>>);

impl Fingerprint {
    pub fn watch(&self, fetched: Fetched) -> Fetched {
        Fetched { body: Box::new(Hashed(fetched.body, self.clone())), ..fetched }
    }

    pub fn finish(&self) -> u64 {
        self.hasher().finish()
    }

    fn hasher(&self) -> MutexGuard<'_, DefaultHasher> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

struct Hashed(Box<dyn Read + Send>, Fingerprint);

impl Read for Hashed {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.0.read(buffer)?;
        self.1.hasher().write(&buffer[..count]);
        Ok(count)
    }
}
