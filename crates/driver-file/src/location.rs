//! A path, the format that its ending names, and the options that follow it.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use mig_core::{Error, Fetched, Result};
use mig_fetch_file::Compression;
use mig_text::Encoding;
use percent_encoding::percent_decode_str;

use crate::typing::{Dates, Mark, Spelling};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Format {
    /// With the delimiter that the ending suggests.
    Csv(u8),
    Json,
    JsonLines,
    Xml,
    Xlsx,
    Parquet,
}

impl Format {
    fn of(path: &Path) -> Option<Self> {
        Some(match without_compression(path).extension()?.to_ascii_lowercase().to_str()? {
            "csv" => Self::Csv(b','),
            "tsv" => Self::Csv(b'\t'),
            "json" => Self::Json,
            "jsonl" | "ndjson" => Self::JsonLines,
            "xml" => Self::Xml,
            "xlsx" => Self::Xlsx,
            "parquet" => Self::Parquet,
            _ => return None,
        })
    }

    fn options(self) -> Vec<&'static str> {
        let own: &[_] = match self {
            Self::Csv(_) => &["delimiter", "quote", "encoding", "header", "short_rows"],
            Self::Json | Self::Xml => &["items"],
            Self::JsonLines => &[],
            Self::Xlsx => &["sheet", "header"],
            Self::Parquet => return Vec::new(),
        };
        [own, &["null", "decimal", "dates", "types"]].concat()
    }
}

fn without_compression(path: &Path) -> PathBuf {
    if Compression::of(path) == Compression::None { path.into() } else { path.with_extension("") }
}

#[derive(Debug, Clone, Default)]
pub(crate) struct Options {
    pub delimiter: Option<u8>,
    pub quote: Option<u8>,
    pub encoding: Option<&'static Encoding>,
    /// The header's line, or 0 if there is none.
    pub header: Option<u64>,
    pub pads_short_rows: bool,
    pub items: Option<String>,
    pub sheet: Option<String>,
    pub null: Option<String>,
    pub spelling: Spelling,
    pub is_all_text: bool,
    /// The names of those that were given.
    pub given: Vec<String>,
}

impl Options {
    fn parse(query: &str, format: Format) -> Result<Self> {
        let (mut options, known) = (Self::default(), format.options());
        for pair in query.split('&').filter(|pair| !pair.is_empty()) {
            let (name, value) = pair.split_once('=').unwrap_or((pair, ""));
            if !known.contains(&name) {
                return Err(Error::config(format!("this format has no option `{name}`"))
                    .with_hint(format!("its options are {known:?}"))
                    .suggest(name, known));
            }
            options.set(name, &percent_decode_str(value).decode_utf8_lossy())?;
            options.given.push(name.into());
        }
        Ok(options)
    }

    fn set(&mut self, name: &str, value: &str) -> Result<()> {
        let wrong = |right: &str| Err(Error::config(format!("`{name}` must be {right}")));
        match (name, value) {
            ("delimiter", "tab" | "\\t") => self.delimiter = Some(b'\t'),
            // No text starts with this.
            ("quote", "none") => self.quote = Some(0),
            ("delimiter" | "quote", _) => match (name, value.as_bytes()) {
                ("delimiter", &[byte]) if !b"\"\r\n".contains(&byte) => self.delimiter = Some(byte),
                ("quote", &[byte @ (b'"' | b'\'' | b'`')]) => self.quote = Some(byte),
                ("quote", _) => return wrong("a quotation mark or `none`"),
                _ => return wrong("one ASCII character or `tab`"),
            },
            ("encoding", _) => self.encoding = Some(mig_text::encoding(value)?),
            ("header", "none") => self.header = Some(0),
            ("header", _) if let Ok(line @ 1..) = value.parse() => self.header = Some(line),
            ("header", _) => return wrong("the number of a line, from 1, or `none`"),
            ("short_rows", "pad") => self.pads_short_rows = true,
            ("short_rows", _) => return wrong("`pad`"),
            ("decimal", "point") => self.spelling.mark = Mark::Point,
            ("decimal", "comma") => self.spelling.mark = Mark::Comma,
            ("decimal", _) => return wrong("`point` or `comma`"),
            ("dates", "dmy") => self.spelling.dates = Dates::DayFirst,
            ("dates", "mdy") => self.spelling.dates = Dates::MonthFirst,
            ("dates", _) => return wrong("`dmy` or `mdy`"),
            ("types", "text") => self.is_all_text = true,
            ("types", _) => return wrong("`text`"),
            ("items", _) => self.items = Some(value.into()),
            ("sheet", _) => self.sheet = Some(value.into()),
            _ => self.null = Some(value.into()),
        }
        Ok(())
    }
}

#[derive(Debug, Clone)]
pub(crate) struct Location {
    pub path: PathBuf,
    pub format: Format,
    pub options: Options,
    /// As it was given.
    pub text: String,
}

/// A file's length and the time of its last change.
pub(crate) type Stamp = (u64, Option<SystemTime>);

impl Location {
    pub fn parse(text: &str) -> Option<Result<Self>> {
        let local = text.strip_prefix("file://").unwrap_or(text);
        if local.contains("://") {
            return None;
        }
        let splits = local.match_indices('?').map(|(at, _)| (&local[..at], &local[at + 1..]));
        let (path, format, query) = (splits.chain([(local, "")]))
            .find_map(|(path, query)| Some((path, Format::of(path.as_ref())?, query)))?;
        let options = Options::parse(query, format).map_err(|error| error.context(path));
        Some(options.map(|options| Self { path: path.into(), format, options, text: text.into() }))
    }

    /// What messages call the file.
    pub fn name(&self) -> String {
        self.path.display().to_string()
    }

    /// The file's name without its endings.
    pub fn stem(&self) -> String {
        without_compression(&self.path).file_stem().unwrap_or_default().to_string_lossy().into()
    }

    /// None if there is no such file.
    pub fn stamp(&self) -> Option<Stamp> {
        fs::metadata(&self.path).ok().map(|found| (found.len(), found.modified().ok()))
    }

    pub fn fetch(&self) -> Result<Fetched> {
        mig_fetch_file::open(&self.path)
    }

    /// This location with one more option, as a hint shows it.
    pub fn with(&self, option: &str) -> String {
        let joint = if self.options.given.is_empty() { '?' } else { '&' };
        format!("'{}{joint}{option}'", self.text.trim_end_matches('?'))
    }
}
