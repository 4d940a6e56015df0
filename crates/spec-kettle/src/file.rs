//! A transformation or a job, as it is stored.

use std::path::Path;
use std::sync::{Arc, LazyLock};

use mig_core::{Document, Error, Place, Result};
use mig_java::{Flags, Regex};
use mig_kettle::{Element, files};
use serde::Serialize;

use crate::xml;

/// Real files stay below a few megabytes.
const LARGEST: u64 = 64 << 20;

/// What a file holds.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum FileKind {
    /// Steps that run at once.
    Transformation,
    /// Entries that run in turn.
    Job,
}

impl FileKind {
    /// The kind that a file's name shows.
    pub fn of(path: &Path) -> Option<Self> {
        let extension = path.extension()?;
        [Self::Transformation, Self::Job]
            .into_iter()
            .find(|kind| extension.eq_ignore_ascii_case(kind.extension()))
    }

    /// `ktr` or `kjb`.
    pub fn extension(self) -> &'static str {
        if self == Self::Job { "kjb" } else { "ktr" }
    }
}

/// A parameter that a file declares.
#[derive(Debug, Clone, Serialize)]
pub struct Parameter {
    /// Its name.
    pub name: String,
    /// Its value if none is given.
    pub default: String,
    /// What it is for.
    pub description: String,
}

/// A file's whole content. Saving it loses nothing but its indentation.
#[derive(Clone)]
pub struct KettleFile {
    /// What it holds.
    pub kind: FileKind,
    /// The document, whose child is `<transformation>` or `<job>`.
    pub tree: Element,
    /// Its path, and its text with the passwords blanked, for errors to quote.
    pub(crate) document: Arc<Document>,
}

/// Keeps every offset as it is.
fn without_passwords(text: &str) -> String {
    static SECRET: LazyLock<Regex> = LazyLock::new(|| {
        let pattern = r"(?:<\w*(?:password|connection_string)>|password(?:=|&#x3d;))([^<]+)";
        Regex::new(pattern, Flags { ignore_case: true, ..Flags::default() }).expect("it is valid")
    });
    let (mut blanked, mut rest) = (String::with_capacity(text.len()), text);
    while let Some(secret) = SECRET.groups(rest).ok().flatten().and_then(|groups| groups[0]) {
        let start = secret.as_ptr().addr() - rest.as_ptr().addr();
        blanked.push_str(&rest[..start]);
        blanked.extend(secret.bytes().map(|byte| if byte == b'\n' { '\n' } else { '*' }));
        rest = &rest[start + secret.len()..];
    }
    blanked + rest
}

/// Any XML file of Kettle's, with the text that its errors quote.
pub(crate) fn read_tree(path: &Path) -> Result<(Element, Arc<Document>)> {
    if path.metadata().is_ok_and(|it| it.len() > LARGEST) {
        return Err(files::failure(
            "read",
            path,
            format_args!("it has more than {} MiB", LARGEST >> 20),
        ));
    }
    parse_tree(path, &files::read_text(path)?)
}

fn parse_tree(path: &Path, text: &str) -> Result<(Element, Arc<Document>)> {
    let text = text.trim_start_matches('\u{feff}');
    let document = Arc::new(Document { path: path.into(), text: without_passwords(text) });
    let invalid = |(cause, at)| {
        Error::config(format!("invalid XML: {cause}"))
            .at(&Place { document: document.clone(), span: at..at })
    };
    Ok((xml::parse(text).map_err(invalid)?, document))
}

impl KettleFile {
    /// Reads a file.
    pub fn read(path: &Path) -> Result<Self> {
        Self::of(read_tree(path)?)
    }

    /// Reads the text of a file that is, or will be, at `path`.
    pub fn parse(path: &Path, text: &str) -> Result<Self> {
        Self::of(parse_tree(path, text)?)
    }

    /// The file that an edited tree would be saved as.
    pub fn from_tree(path: &Path, tree: &Element) -> Result<Self> {
        Self::parse(path, &xml::write(tree))
    }

    fn of((tree, document): (Element, Arc<Document>)) -> Result<Self> {
        let kind = match (tree.find("transformation"), tree.find("job")) {
            (Some(_), _) => FileKind::Transformation,
            (_, Some(_)) => FileKind::Job,
            _ => {
                return Err(Error::config("it holds neither a <transformation> nor a <job>")
                    .at(&Place { document, span: 0..0 }));
            }
        };
        Ok(Self { kind, tree, document })
    }

    /// Its text.
    pub fn to_xml(&self) -> String {
        xml::write(&self.tree)
    }

    /// Where it is.
    pub fn path(&self) -> &Path {
        &self.document.path
    }

    /// Its `<transformation>` or `<job>`.
    pub fn top(&self) -> &Element {
        self.tree
            .find(if self.kind == FileKind::Job { "job" } else { "transformation" })
            .expect("its kind was told from that")
    }

    /// The element that holds its name and parameters.
    pub(crate) fn info(&self) -> &Element {
        self.top().find("info").unwrap_or(self.top())
    }

    /// Its own name, else that of its file.
    pub fn name(&self) -> String {
        let own = Some(self.info().text_at("name")).filter(|name| !name.is_empty());
        own.map_or_else(
            || self.path().file_stem().unwrap_or_default().to_string_lossy().into(),
            Into::into,
        )
    }

    /// The parameters that it declares.
    pub fn parameters(&self) -> Vec<Parameter> {
        let parameter = |it: &Element| Parameter {
            name: it.text_at("name").into(),
            default: it.text_at("default_value").into(),
            description: it.text_at("description").into(),
        };
        self.info().all("parameters/parameter").map(parameter).collect()
    }

    pub(crate) fn place(&self, element: &Element) -> Place {
        Place { document: self.document.clone(), span: element.span.clone() }
    }

    /// A warning for each log table, none of which is written.
    pub(crate) fn log_tables(&self) -> impl Iterator<Item = Error> {
        let all = self.info().find("log").unwrap_or(self.info()).children.iter();
        let used = all.filter(|it| {
            it.name.ends_with("-log-table")
                && !it.text_at("connection").is_empty()
                && !it.text_at("table").is_empty()
        });
        used.map(|it| {
            Error::config(format!("the log table `{}` is not written", it.text_at("table")))
                .at(&self.place(it))
        })
    }
}
