//! Text on its way into a file.

use std::fs::{File, OpenOptions};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use encoding_rs::{UTF_8, UTF_16BE, UTF_16LE};
use flate2::write::GzEncoder;
use mig_core::{Error, Result};
use mig_kettle::options::Charset;
use mig_kettle::{choices, files};
use zip::ZipWriter;
use zip::write::SimpleFileOptions;

const BUFFER: usize = 64 << 10;

choices! {
    pub enum Packing { None = "None", Gzip = "GZip", Zip = "Zip", }
}

enum Bytes {
    Plain(File),
    Gzip(Box<GzEncoder<File>>),
    Zip(Box<ZipWriter<File>>),
}

pub struct Sink {
    /// What has not been written yet. Add to it, and then call [`Sink::added`].
    pub text: String,
    /// Whether the file had something in it before.
    pub is_appended: bool,
    path: PathBuf,
    charset: Charset,
    bytes: Bytes,
}

impl Sink {
    pub fn create(path: &Path, charset: Charset, packing: Packing, appends: bool) -> Result<Self> {
        let entry = path.file_name().unwrap_or_default().to_string_lossy();
        let path = match packing {
            Packing::None => path.into(),
            Packing::Gzip if path.extension().is_some_and(|it| it == "gz") => path.into(),
            Packing::Gzip => path.with_added_extension("gz"),
            Packing::Zip => path.with_extension("zip"),
        };
        let open = || {
            let file = OpenOptions::new()
                .create(true)
                .write(true)
                .append(appends)
                .truncate(!appends)
                .open(&path)?;
            let is_appended = file.metadata()?.len() > 0;
            let bytes = match packing {
                Packing::None => Bytes::Plain(file),
                Packing::Gzip => Bytes::Gzip(GzEncoder::new(file, Default::default()).into()),
                Packing::Zip if is_appended => {
                    return Err(io::Error::other("nothing can be appended to a zip file"));
                }
                Packing::Zip => {
                    let mut zip = ZipWriter::new(file);
                    zip.start_file(&*entry, SimpleFileOptions::default().large_file(true))?;
                    Bytes::Zip(zip.into())
                }
            };
            Ok((bytes, is_appended))
        };
        let (bytes, is_appended) = open().map_err(|error| files::failure("write", &path, error))?;
        Ok(Self { text: String::new(), is_appended, path, charset, bytes })
    }

    /// Takes what was added since `start`, or takes it back if the encoding lacks a character of it.
    #[inline]
    pub fn added(&mut self, start: usize) -> Result<()> {
        let encoding = self.charset.0.output_encoding();
        if encoding != UTF_8 && encoding.encode(&self.text[start..]).2 {
            let lacking = self.text[start..]
                .chars()
                .find(|it| encoding.encode(&it.to_string()).2)
                .unwrap_or_default();
            self.text.truncate(start);
            return Err(Error::row(format!(
                "the encoding {} has no character {lacking:?}",
                encoding.name()
            )));
        }
        if self.text.len() >= BUFFER { self.flush() } else { Ok(()) }
    }

    fn flush(&mut self) -> Result<()> {
        let units = |bytes: fn(u16) -> [u8; 2]| self.text.encode_utf16().flat_map(bytes).collect();
        let encoded = match self.charset.0 {
            it if it == UTF_16LE => units(u16::to_le_bytes),
            it if it == UTF_16BE => units(u16::to_be_bytes),
            it => it.encode(&self.text).0,
        };
        let written = match &mut self.bytes {
            Bytes::Plain(file) => file.write_all(&encoded),
            Bytes::Gzip(file) => file.write_all(&encoded),
            Bytes::Zip(file) => file.write_all(&encoded),
        };
        self.text.clear();
        written.map_err(|error| files::failure("write", &self.path, error))
    }

    pub fn close(mut self) -> Result<()> {
        self.flush()?;
        let closed = match self.bytes {
            Bytes::Plain(file) => Ok(file),
            Bytes::Gzip(file) => file.finish(),
            Bytes::Zip(file) => file.finish().map_err(Into::into),
        };
        closed.map(drop).map_err(|error| files::failure("write", &self.path, error))
    }
}
