//! Files. JSON:API makes one only from content that is uploaded to some field.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use mig_core::{Error, ErrorKind, Map, Result, Text};
use mig_php::to_text;
use sha2::{Digest, Sha256};

use crate::catalog::{Bundle, Field, text};
use crate::resource::Resource;
use crate::site::Site;

const TRIES: usize = 3;

/// A file on this machine.
pub(crate) struct Content {
    path: PathBuf,
    size: u64,
    pub digest: Text,
    /// Whether an earlier run uploaded just this content.
    pub is_unchanged: bool,
    scheme: Text,
    pub name: Text,
    /// The entity type that it is meant for, if that is known.
    user: Option<Text>,
}

impl Content {
    /// The file that the values of a file entity name.
    pub(crate) fn of(site: &Site, values: &Map, user: Option<Text>) -> Result<Self> {
        let value = |name| {
            let value =
                std::iter::successors(values.get(name), |it| mig_php::array::values(it).next())
                    .last();
            value.map(to_text).transpose().map(|it| it.filter(|it| !it.is_empty()))
        };
        let uri = value("uri")?.ok_or_else(|| Error::row("the file has no `uri`"))?;
        let (scheme, rest) = uri
            .split_once("://")
            .ok_or_else(|| Error::row(format!("`{uri}` has no scheme, such as `public://`")))?;
        let path =
            site.paths.in_stream(scheme, rest).map_err(|error| error.with_kind(ErrorKind::Row))?;
        let unreadable =
            |why: String| Error::row(format!("cannot upload {}: {why}", path.display()));
        let metadata = File::open(&path)
            .and_then(|it| it.metadata())
            .map_err(|error| unreadable(error.to_string()))?;
        if !metadata.is_file() {
            return Err(unreadable("it is not a file".into()));
        }
        // A file's name may be a title, but the site tells its type by the extension.
        let stored = rest.rsplit('/').next().unwrap_or(rest);
        let name = value("filename")?.filter(|it| extension(it) == extension(stored));
        Ok(Self {
            size: metadata.len(),
            digest: digest(&path).map_err(|error| unreadable(error.to_string()))?,
            is_unchanged: false,
            path,
            scheme: scheme.into(),
            name: name.as_deref().unwrap_or(stored).into(),
            user,
        })
    }

    /// Uploads it, unless an earlier attempt, of which there `may_be_one`, has done so.
    pub(crate) fn upload(&self, site: &Site, mut may_be_one: bool) -> Result<Resource> {
        *site.has_uploaded.lock() |= self.user.is_none();
        let mut tries = 1..TRIES;
        loop {
            if may_be_one && let Some(found) = self.unused_twin(site)? {
                return Ok(found);
            }
            match self.upload_once(site) {
                Err(error) if error.kind() == ErrorKind::Fatal && tries.next().is_some() => {
                    may_be_one = true
                }
                outcome => return outcome,
            }
        }
    }

    fn upload_once(&self, site: &Site) -> Result<Resource> {
        let fields = site
            .catalog()?
            .all()
            .flat_map(|bundle| bundle.fields.values().map(move |field| (bundle, field)));
        let mut fields: Vec<_> = fields.filter(|(_, field)| self.suits(field)).collect();
        let is_other =
            |bundle: &Bundle| self.user.as_ref().is_some_and(|it| *it != bundle.entity_type);
        fields.sort_by_key(|(bundle, field)| {
            // A field with a largest size for images scales them down.
            (
                is_other(bundle),
                !text(&field.settings["max_resolution"]).is_empty(),
                bundle.entity_type == "user",
            )
        });
        let mut refusal = None;
        for (bundle, field) in fields {
            let url = site.api.address(None, &[&bundle.entity_type, &bundle.name, &field.name]);
            let answer = site.api.upload(url, &self.name, &self.path)?;
            if !matches!(answer.status, 403 | 422) {
                return Resource::of(answer);
            }
            refusal.get_or_insert(answer.error());
        }
        Err(refusal.unwrap_or_else(|| {
            Error::row(format!(
                "no {} file field of the site takes `{}`, and JSON:API uploads only to a field",
                self.scheme, self.name
            ))
        }))
    }

    fn suits(&self, field: &Field) -> bool {
        let allowed = text(&field.settings["file_extensions"]).to_lowercase();
        field.target.as_deref() == Some("file")
            && field.settings["uri_scheme"] == *self.scheme
            && (allowed.is_empty()
                || allowed.split([' ', ',']).any(|it| it == extension(&self.name)))
    }

    /// An uploaded file that nothing uses yet, with this name or a numbered one, and this content.
    fn unused_twin(&self, site: &Site) -> Result<Option<Resource>> {
        let mut url = site.api.address(None, &["file", "file"]);
        url.query_pairs_mut()
            .append_pair("filter[status]", "0")
            .append_pair("filter[filesize]", &self.size.to_string());
        let stem = self.name.rsplit_once('.').map_or(&*self.name, |(stem, _)| stem);
        for data in site.api.collection(&url)?.0.into_iter().rev() {
            let file = Resource::new(data)?;
            if text(file.attribute("filename")).starts_with(stem)
                && self.is_content_of(site, &file)? == Some(true)
            {
                return Ok(Some(file));
            }
        }
        Ok(None)
    }

    /// The file that is there already, which must not have changed.
    pub(crate) fn compare(&self, site: &Site, file: Resource) -> Result<Resource> {
        if self.is_unchanged {
            return Ok(file);
        }
        let problem = match self.is_content_of(site, &file)? {
            Some(true) => return Ok(file),
            Some(false) => "has other content",
            None => "cannot be read back",
        };
        Err(Error::row(format!(
            "the site's file {} {problem}, and JSON:API cannot replace it",
            file.id()
        ))
        .with_hint("roll this row back, and import it again"))
    }

    fn is_content_of(&self, site: &Site, file: &Resource) -> Result<Option<bool>> {
        if *file.attribute("filesize") != self.size {
            return Ok(Some(false));
        }
        let Some(served) = site.api.download(&text(&file.attribute("uri")["url"]))? else {
            return Ok(None);
        };
        let mut served = BufReader::new(served).bytes();
        for byte in BufReader::new(File::open(&self.path)?).bytes() {
            if served.next().transpose()? != Some(byte?) {
                return Ok(Some(false));
            }
        }
        Ok(Some(true))
    }
}

fn digest(path: &Path) -> io::Result<Text> {
    let (mut file, mut digest) = (BufReader::new(File::open(path)?), Sha256::new());
    while let part @ [_, ..] = file.fill_buf()? {
        digest.update(part);
        let length = part.len();
        file.consume(length);
    }
    Ok(const_hex::encode(digest.finalize()).into())
}

fn extension(name: &str) -> String {
    name.rsplit_once('.').map(|(_, end)| end.to_lowercase()).unwrap_or_default()
}
