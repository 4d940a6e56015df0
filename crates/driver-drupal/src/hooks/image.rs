//! Reads an image's width and height from its file.

use foldhash::HashMap;
use mig_core::{Result, Value};
use mig_php::{is_empty, to_int};

use super::Hook;
use crate::site::{Kind, Site};
use crate::work::{ShelfId, Tx};

pub(super) struct Images;

/// The width and the height, or nulls if the URI is not that of an image on this machine.
pub(super) fn size(site: &Site, uri: &str) -> [Value; 2] {
    let size = site.local_path(uri).and_then(|path| imagesize::size(path).ok());
    size.map(|it| [it.width, it.height].map(|pixels| Value::from(pixels as u64)))
        .unwrap_or_default()
}

/// Shows `each` the file's id, the width and the height of every image that lacks its size.
fn each_unmeasured(
    tx: &mut Tx<'_>,
    shelf: ShelfId,
    ids: &[i64],
    mut each: impl FnMut(i64, [&mut Value; 2]),
) {
    for id in ids {
        let versions = tx.work[shelf].get_mut(*id).into_iter().flat_map(|it| &mut it.versions);
        for revision in versions.map(|it| &mut it.now) {
            let bundle = &revision.bundle;
            for (list, field) in bundle
                .lists
                .iter()
                .map(|it| &bundle.kind.fields[*it])
                .enumerate()
                .filter(|(_, it)| it.ty == "image")
            {
                let (Some(width), Some(height)) = (field.part("width"), field.part("height"))
                else {
                    continue;
                };
                for item in revision
                    .translations
                    .iter_mut()
                    .flat_map(|it| it.lists[list].chunks_mut(field.parts.len()))
                {
                    let file = to_int(&item[field.main]);
                    if let Ok(size) = item.get_disjoint_mut([width, height])
                        && size.iter().any(|it| is_empty(it))
                    {
                        each(file, size);
                    }
                }
            }
        }
    }
}

impl Hook for Images {
    fn applies(&self, _: &Site, kind: &Kind) -> bool {
        kind.has_field_of(&["image"])
    }

    fn settle(&self, tx: &mut Tx<'_>, shelf: ShelfId, ids: &[i64]) -> Result<()> {
        let mut sizes = HashMap::default();
        each_unmeasured(tx, shelf, ids, |file, _| {
            drop(sizes.insert(file, <[Value; 2]>::default()))
        });
        if sizes.is_empty() {
            return Ok(());
        }
        let (files, site) = (tx.shelf("file")?, tx.site);
        tx.work[files].wanted.extend(sizes.keys());
        for (file, found) in &mut sizes {
            *found = tx
                .entity(files, *file)?
                .map(|it| size(site, it.now().text("uri")))
                .unwrap_or_default();
        }
        each_unmeasured(tx, shelf, ids, |file, [width, height]| {
            if !sizes[&file][0].is_null() {
                [*width, *height] = sizes[&file].clone();
            }
        });
        Ok(())
    }
}
