//! Writes a file so that it appears whole or not at all, and so that a killed run can go on.

use std::fmt::Display;
use std::fs::{self, File};
use std::io::{self, BufWriter, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use mig_core::{Error, ErrorKind, Result};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::compress::{Compression, Member};
use crate::flusher::Flusher;
use crate::lock::{Locked, lock_file};

const SIDECAR_VERSION: u32 = 1;
/// How much of the end of a part is compared with its sidecar.
const CHECKED_BYTES: u64 = 4096;
const BUFFER: usize = 64 << 10;

/// A file in the making. Bytes go to `NAME.part`, compressed as `NAME` asks, and `NAME` itself is
/// untouched until [`PartFile::finish`]. Two runs that write one name exclude each other.
///
/// Call `resume` or `start_over` first. Dropping it keeps the part only if it has a checkpoint.
///
/// ```
/// use std::io::Write;
///
/// use mig_fetch_file::PartFile;
///
/// let folder = tempfile::tempdir()?;
/// let path = folder.path().join("ids.txt.gz");
/// let mut file = PartFile::lock(&path)?;
/// assert_eq!(file.resume::<u64>("all ids")?, None);
/// file.write_all(b"1\n")?;
/// file.checkpoint("all ids", &1)?;
/// file.write_all(b"lost")?;
/// drop(file);
///
/// let mut file = PartFile::lock(&path)?;
/// assert_eq!(file.resume::<u64>("all ids")?, Some(1));
/// file.write_all(b"2\n")?;
/// file.finish()?;
/// assert_eq!(std::io::read_to_string(mig_fetch_file::open(&path)?.body)?, "1\n2\n");
/// # Ok::<(), mig_core::Error>(())
/// ```
pub struct PartFile {
    path: PathBuf,
    part: PathBuf,
    sidecar: PathBuf,
    compression: Compression,
    member: Option<Member<BufWriter<Arc<File>>>>,
    /// The part. Its lock is the run's, and ends with the process.
    file: Arc<File>,
    flusher: Flusher,
    is_finished: bool,
}

/// `NAME.part.json`: how much of the part is durable, and where its writer stood then.
#[derive(Serialize, Deserialize)]
struct Sidecar<P> {
    version: u32,
    job: String,
    length: u64,
    tail_crc: u32,
    position: P,
}

impl<P: DeserializeOwned> Sidecar<P> {
    fn read(path: &Path, job: &str) -> Option<Self> {
        let saved: Self = serde_json::from_slice(&fs::read(path).ok()?).ok()?;
        ((saved.version, saved.job.as_str()) == (SIDECAR_VERSION, job)).then_some(saved)
    }
}

impl PartFile {
    /// The position at the last checkpoint of `job`, read without the lock.
    pub fn peek<P: DeserializeOwned>(path: &Path, job: &str) -> Option<P> {
        Sidecar::read(&path.with_added_extension("part.json"), job).map(|saved| saved.position)
    }

    /// Takes the right to write `path`, or refuses at once. Nothing is changed yet.
    pub fn lock(path: &Path) -> Result<Self> {
        let refuse = |cause: &dyn Display| cannot_write(path, cause).with_kind(ErrorKind::Config);
        let compression = Compression::of(path);
        // Renaming would replace a link, and not the file that it leads to.
        let real = if path.is_symlink() { fs::canonicalize(path) } else { Ok(path.into()) };
        let path = real.map_err(|error| refuse(&error))?;
        if path.exists() && !path.is_file() {
            return Err(refuse(&"it is not a regular file"));
        }
        let part = path.with_added_extension("part");
        let file = match lock_file(&part) {
            Ok(Locked::Ours(file)) => file,
            Ok(Locked::Held | Locked::Moved) => return Err(refuse(&"another run is writing it")),
            Err(error) => return Err(refuse(&error)),
        };
        let sidecar = part.with_added_extension("json");
        let (file, (member, flusher, is_finished)) = (file.into(), Default::default());
        let locked = Self { path, part, sidecar, compression, member, file, flusher, is_finished };
        if let Ok(old) = locked.path.metadata() {
            if old.permissions().readonly() {
                return Err(refuse(&"it is read-only"));
            }
            locked.file.set_permissions(old.permissions()).map_err(|error| refuse(&error))?;
        }
        Ok(locked)
    }

    /// Goes back to the last checkpoint of `job` and returns its position. If there is none, or the
    /// part no longer matches it, this starts over.
    pub fn resume<P: DeserializeOwned>(&mut self, job: &str) -> Result<Option<P>> {
        self.member = None;
        let is_sound =
            |saved: &Sidecar<P>| self.tail_crc(saved.length).is_ok_and(|crc| crc == saved.tail_crc);
        let Some(saved) = Sidecar::read(&self.sidecar, job).filter(is_sound) else {
            return self.start_over().map(|()| None);
        };
        self.cut(saved.length).map_err(|error| self.failed(error))?;
        Ok(Some(saved.position))
    }

    /// Where the bytes are until the file is finished.
    pub fn part(&self) -> &Path {
        &self.part
    }

    /// Empties the part and forgets its checkpoint.
    pub fn start_over(&mut self) -> Result<()> {
        self.member = None;
        self.forget().and_then(|()| self.cut(0)).map_err(|error| self.failed(error))
    }

    /// Starts over with the bytes that the finished file holds now, in order to add to them.
    pub fn start_from_existing(&mut self) -> Result<()> {
        self.start_over()?;
        let copied =
            File::open(&self.path).and_then(|mut old| io::copy(&mut old, &mut &*self.file));
        copied.map(drop).map_err(|error| self.failed(error))
    }

    /// Makes all that was written durable, and `position` with it. That costs two flushes to disk.
    ///
    /// `job` tells this run from others that write the same name. It is stored: keep secrets out.
    pub fn checkpoint(&mut self, job: &str, position: &impl Serialize) -> Result<()> {
        self.save(job, position).map_err(|error| self.failed(error))
    }

    fn save(&mut self, job: &str, position: &impl Serialize) -> io::Result<()> {
        let length = self.sync()?;
        let (job, tail_crc) = (job.into(), self.tail_crc(length)?);
        let sidecar = Sidecar { version: SIDECAR_VERSION, job, length, tail_crc, position };
        let fresh = self.fresh_sidecar();
        let mut file = File::create(&fresh)?;
        file.set_permissions(self.file.metadata()?.permissions())?;
        file.write_all(&serde_json::to_vec(&sidecar)?)?;
        file.sync_data()?;
        fs::rename(fresh, &self.sidecar)
    }

    /// Puts the file in its place.
    pub fn finish(mut self) -> Result<()> {
        self.publish().map_err(|error| self.failed(error))
    }

    fn publish(&mut self) -> io::Result<()> {
        // A file of no bytes is not valid gzip.
        if self.file.metadata()?.len() == 0 {
            self.input()?;
        }
        self.sync()?;
        self.forget()?;
        fs::rename(&self.part, &self.path)?;
        self.is_finished = true;
        Ok(())
    }

    fn input(&mut self) -> io::Result<&mut dyn Write> {
        if self.member.is_none() {
            let out = BufWriter::with_capacity(BUFFER, self.file.clone());
            self.member = Some(Member::start(self.compression, out)?);
        }
        Ok(self.member.as_mut().expect("it was just started").input())
    }

    /// Ends the member, waits for the disk, and returns the part's length.
    fn sync(&mut self) -> io::Result<u64> {
        self.member.take().map_or(Ok(()), Member::end)?;
        self.flusher.wait()?;
        self.file.sync_data()?;
        self.file.stream_position()
    }

    /// Leaves the cursor at `length`.
    fn tail_crc(&self, length: u64) -> io::Result<u32> {
        let mut tail = vec![0; length.min(CHECKED_BYTES) as usize];
        (&*self.file).seek(SeekFrom::Start(length - tail.len() as u64))?;
        (&*self.file).read_exact(&mut tail)?;
        let mut crc = flate2::Crc::new();
        crc.update(&tail);
        Ok(crc.sum())
    }

    fn cut(&mut self, length: u64) -> io::Result<()> {
        self.file.set_len(length)?;
        self.file.seek(SeekFrom::Start(length)).map(drop)
    }

    fn fresh_sidecar(&self) -> PathBuf {
        self.sidecar.with_added_extension("new")
    }

    fn forget(&self) -> io::Result<()> {
        let files = [self.fresh_sidecar(), self.sidecar.clone()];
        files.iter().filter(|file| file.exists()).try_for_each(fs::remove_file)
    }

    fn failed(&self, error: io::Error) -> Error {
        cannot_write(&self.path, &error)
    }
}

/// Its errors name the file.
impl Write for PartFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let written = self.input().and_then(|input| input.write_all(bytes));
        let written = written.and_then(|()| self.flusher.count(bytes.len(), &self.file));
        written.map(|()| bytes.len()).map_err(|error| io::Error::other(self.failed(error)))
    }

    /// Does nothing: only a checkpoint makes bytes count.
    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Drop for PartFile {
    fn drop(&mut self) {
        if !self.is_finished && !self.sidecar.exists() {
            // A part that stays is harmless: the next run empties it.
            let _ = fs::remove_file(&self.part);
        }
    }
}

fn cannot_write(path: &Path, cause: &dyn Display) -> Error {
    Error::fatal(format!("cannot write {}: {cause}", path.display()))
}
