//! The fetcher `file`.

use std::fs::File;
use std::io::{self, Cursor, Read};
use std::path::Path;
use std::sync::Arc;

use flate2::read::MultiGzDecoder;
use mig_core::{Build, Error, Fetched, Fetcher, Meter, Request, Result};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::{Compression, Paths, is_remote};

/// Reads a file, or an HTTP URL with the options of the `http` fetcher. Gzip and Zstandard
/// content is decompressed.
///
/// ```yaml
/// source:
///   plugin: url
///   data_fetcher_plugin: file
///   data_parser_plugin: json
///   urls: items.json
///   fields: [{name: id, selector: id}]
///   ids: {id: {type: integer}}
/// files:
///   items.json: '[{"id": 1}]'
/// output: [{id: 1}]
/// ```
#[derive(Deserialize, JsonSchema)]
pub(crate) struct Options {}

pub(crate) fn build(_: Options, build: &mut Build<'_>) -> Result<Box<dyn Fetcher>> {
    let http = build.plugin_named("http", &build.config());
    Ok(Box::new(FileFetcher { paths: build.registry().service(), http }))
}

struct FileFetcher {
    paths: Arc<Paths>,
    /// What is wrong with its options matters only once a URL is asked for.
    http: Result<Box<dyn Fetcher>>,
}

impl FileFetcher {
    fn http(&self) -> Result<&dyn Fetcher> {
        self.http.as_deref().map_err(Error::clone)
    }
}

impl Fetcher for FileFetcher {
    fn send(&self, request: &Request) -> Result<Fetched> {
        let location = self.paths.rewrite(&request.location);
        if !is_remote(&location) {
            return open(&self.paths.find(&request.location)?);
        }
        let linked_from = request.linked_from.as_deref().map(|first| self.paths.rewrite(first));
        let request = Request { location, linked_from, post: request.post.clone() };
        decompress(self.http()?.send(&request)?)
    }

    fn check(&self, location: &str) -> Result<()> {
        match self.paths.rewrite(location) {
            url if is_remote(&url) => self.http()?.check(&url),
            _ => self.paths.find(location).map(drop),
        }
    }
}

/// Opens the file at `path`, decompressing gzip and Zstandard.
pub fn open(path: &Path) -> Result<Fetched> {
    let name = path.display().to_string();
    let failed = |error: io::Error| Error::fatal(format!("cannot read {name}: {error}"));
    let file = File::open(path).map_err(failed)?;
    let meter = Meter::new(Some(file.metadata().map_err(failed)?.len()));
    decompress(Fetched { body: Box::new(meter.watch(file)), name, meter, reply: None })
}

/// Goes by the first bytes and not by the name, as a server may already have unpacked a `.gz`.
fn decompress(mut fetched: Fetched) -> Result<Fetched> {
    let failed = |error| Error::from(error).context(&fetched.name);
    let mut magic = Vec::new();
    fetched.body.by_ref().take(4).read_to_end(&mut magic).map_err(failed)?;
    let whole = Cursor::new(magic.clone()).chain(fetched.body);
    fetched.body = match Compression::of_content(&magic) {
        Compression::Gzip => Box::new(MultiGzDecoder::new(whole)),
        Compression::Zstd => Box::new(zstd::Decoder::new(whole).map_err(failed)?),
        Compression::None => Box::new(whole),
    };
    Ok(fetched)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn unpack(bytes: &[u8]) -> io::Result<String> {
        let fetched = Fetched::local("f", Cursor::new(bytes.to_vec()));
        io::read_to_string(decompress(fetched).unwrap().body)
    }

    #[test]
    fn compressed_files_are_read_whole_or_not_at_all() {
        let mut gzip = Vec::new();
        let mut encoder = flate2::read::GzEncoder::new(&b"id\n1\n"[..], Default::default());
        encoder.read_to_end(&mut gzip).unwrap();
        for packed in [gzip, zstd::encode_all(&b"id\n1\n"[..], 0).unwrap()] {
            assert_eq!(unpack(&packed.repeat(2)).unwrap(), "id\n1\nid\n1\n");
            assert!(unpack(&packed[..packed.len() - 1]).is_err());
        }
        assert_eq!(unpack(b"id").unwrap(), "id");
    }
}
