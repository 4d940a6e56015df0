//! File entities: what follows from the URI and the disk, and the file itself when one is deleted.

use mig_core::{Error, Result};
use mig_php::to_int;

use super::Hook;
use crate::draft::Draft;
use crate::site::{Kind, Site};
use crate::work::{Gone, Tx, texts};

pub(super) struct Files;

impl Hook for Files {
    fn applies(&self, _: &Site, kind: &Kind) -> bool {
        kind.name == "file"
    }

    fn prepare(&self, tx: &mut Tx<'_>, draft: &mut Draft) -> Result<()> {
        let (file, uri) = (&draft.revision, draft.revision.text("uri"));
        if uri.is_empty() {
            return Err(Error::row("a file needs a value for `uri`"));
        }
        let name = uri.trim_end_matches('/').rsplit('/').next().unwrap_or(uri);
        let size = tx.site.local_path(uri).and_then(|path| path.metadata().ok()).map(|it| it.len());
        let mut values = Vec::from_iter(size.map(|size| ("filesize", size.into())));
        if file.get(0, "filename").is_null() {
            values.push(("filename", name.into()));
        }
        if file.get(0, "filemime").is_null() {
            values.push((
                "filemime",
                mime_guess::from_path(name)
                    .first_raw()
                    .unwrap_or("application/octet-stream")
                    .into(),
            ));
        }
        draft.set_all(tx.db.dialect(), values)
    }

    fn deleting(&self, tx: &mut Tx<'_>, gone: &Gone) -> Result<()> {
        let mut uris: foldhash::HashSet<_> = tx
            .select("file_managed", ["fid", "uri"], &[], Some(gone.keys()))?
            .iter()
            .map(|[_, uri]| uri.to_string())
            .collect();
        // A file stays on the disk for as long as some other entity has it.
        for [uri, id] in tx.select("file_managed", ["uri", "fid"], &[], Some(texts(&uris)))? {
            if !gone.has(to_int(&id)) {
                uris.remove(&uri.to_string());
            }
        }
        tx.work.orphaned.extend(uris.iter().filter_map(|uri| tx.site.local_path(uri)));
        tx.delete("file_usage", "fid", &[], gone.keys())
    }
}
