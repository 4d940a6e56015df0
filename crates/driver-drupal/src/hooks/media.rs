//! Media: the name, the thumbnail and the mapped fields that come from a media item's source.

use mig_core::{Map, Result, Text, Value};
use mig_php::{array, to_int};

use super::{Hook, image};
use crate::draft::Draft;
use crate::entity::Revision;
use crate::search::by;
use crate::site::{Dig, Kind, Site};
use crate::work::{ShelfId, Tx};

const FILE_SOURCES: [&str; 4] = ["file", "image", "audio_file", "video_file"];

pub(super) struct Media;

/// One translation of a media item, and what it is made from.
struct Item<'a> {
    media_type: &'a Value,
    source: &'a str,
    field: &'a str,
    file: Option<Revision>,
    /// Whether it is new, or its source field has changed.
    is_fresh: bool,
}

impl Item<'_> {
    /// What the source says of it under one of its names.
    fn metadata(&self, site: &Site, name: &str) -> Value {
        let Some(file) = &self.file else { return Value::Null };
        match name {
            "name" | "default_name" => file.get(0, "filename").clone(),
            "mimetype" => file.get(0, "filemime").clone(),
            "filesize" => file.get(0, "filesize").clone(),
            "width" | "height" => {
                image::size(site, file.text("uri"))[usize::from(name == "height")].take()
            }
            _ => Value::Null,
        }
    }

    fn icon(&self, tx: &mut Tx<'_>) -> Result<String> {
        let settings = tx.site.configs(tx.db, "media.settings")?;
        let folder = settings
            .get("")
            .and_then(|it| it.text("icon_base_uri"))
            .unwrap_or("public://media-icons/generic");
        let (family, format) = self
            .file
            .as_ref()
            .and_then(|it| it.text("filemime").split_once('/'))
            .unwrap_or_default();
        let by_type = [&format!("{family}--{format}"), format, family]
            .map(|name| format!("{folder}/{name}.png"));
        let found = by_type
            .into_iter()
            .find(|uri| tx.site.local_path(uri).is_some_and(|path| path.is_file()));
        Ok(found.unwrap_or_else(|| match self.source {
            "audio_file" => format!("{folder}/audio.png"),
            "video_file" | "oembed:video" => format!("{folder}/video.png"),
            "image" => format!("{folder}/no-thumbnail.png"),
            _ => format!("{folder}/generic.png"),
        }))
    }

    fn thumbnail(&self, tx: &mut Tx<'_>, draft: &Draft) -> Result<Value> {
        let source = |part| draft.revision.part(draft.at, self.field, part).clone();
        let (id, alt, [width, height]) = match &self.file {
            Some(file) if self.source == "image" => {
                (file.id(), source("alt"), ["width", "height"].map(source))
            }
            _ => {
                let uri = self.icon(tx)?;
                let id = match tx.find(&by("file", "uri"), &uri)?.first() {
                    Some((id, _)) => *id,
                    None => {
                        tx.create(
                            "file",
                            vec![
                                ("uri", uri.as_str().into()),
                                ("uid", draft.revision.get(draft.at, "uid").clone()),
                                ("status", 1.into()),
                            ],
                        )?
                        .0
                    }
                };
                (id, "".into(), image::size(tx.site, &uri))
            }
        };
        let parts = [("target_id", id.into()), ("alt", alt), ("width", width), ("height", height)];
        Ok(parts.into_iter().map(|(name, value)| (Text::from(name), value)).collect::<Map>().into())
    }

    fn complete(&self, tx: &mut Tx<'_>, draft: &mut Draft, was_there: bool) -> Result<()> {
        let (dialect, at) = (tx.db.dialect(), draft.at);
        let is_blank =
            |draft: &Draft, name: &str| draft.revision.get(at, name).to_string().is_empty();
        for (name, field) in array::entries(self.media_type.at("field_map"))
            .filter_map(|(name, it)| Some((name, it.as_str()?)))
        {
            let value = if is_blank(draft, field) || (self.is_fresh && was_there) {
                self.metadata(tx.site, &name)
            } else {
                Value::Null
            };
            draft.set_all(dialect, (!value.is_null()).then_some((field, value)))?;
        }
        if is_blank(draft, "name") {
            let media = &draft.revision;
            let name = match self.metadata(tx.site, "name") {
                Value::Null => format!("media:{}:{}", media.bundle.name, media.text("uuid")).into(),
                name => name,
            };
            draft.set_all(dialect, [("name", name)])?;
        }
        // Drupal would fetch the thumbnail of a remote source. One that a row gives is better than an icon.
        if is_blank(draft, "thumbnail") || (self.is_fresh && FILE_SOURCES.contains(&self.source)) {
            let thumbnail = self.thumbnail(tx, draft)?;
            draft.set_all(dialect, [("thumbnail", thumbnail)])?;
            if self.source.starts_with("oembed") {
                let item = Map::from_iter([("id".into(), draft.revision.id().into())]);
                tx.site.follow_up(match tx.enqueue("media_entity_thumbnail", vec![item.into()])? {
                    true => "run `drush cron`, which fetches the thumbnails of remote media",
                    false => "update the metadata of remote media at /admin/content/media, to fetch their thumbnails",
                });
            }
        }
        Ok(())
    }
}

impl Hook for Media {
    fn applies(&self, _: &Site, kind: &Kind) -> bool {
        kind.name == "media"
    }

    fn settle(&self, tx: &mut Tx<'_>, shelf: ShelfId, ids: &[i64]) -> Result<()> {
        let (types, files) = (tx.site.configs(tx.db, "media.type.")?, tx.shelf("file")?);
        let mut items = Vec::new();
        for entity in tx.work[shelf].each(ids) {
            for (index, version) in
                entity.versions.iter().enumerate().filter(|(_, it)| it.is_changed())
            {
                let (media, before) = (&version.now, version.stored.as_ref().or(entity.before()));
                let Some(media_type) = types.get(&media.bundle.name) else { continue };
                let [source, field] = ["source", "source_configuration/source_field"]
                    .map(|it| media_type.text(it).unwrap_or_default());
                for at in 0..media.translations.len() {
                    let was = before
                        .and_then(|it| Some(it.get(it.translation(media.langcode(at))?, field)))
                        .filter(|it| !it.is_null());
                    let item = Item {
                        media_type,
                        source,
                        field,
                        file: None,
                        is_fresh: was != Some(media.get(at, field)),
                    };
                    items.push((
                        media.id(),
                        index,
                        at,
                        to_int(media.part(at, field, "target_id")),
                        was.is_some(),
                        item,
                    ));
                }
            }
        }
        tx.work[files].wanted.extend(items.iter().map(|it| it.3));
        for (id, index, at, file, was_there, mut item) in items {
            item.file = tx
                .entity(files, file)?
                .filter(|_| FILE_SOURCES.contains(&item.source))
                .map(|it| it.now().clone());
            let Some(entity) = tx.work[shelf].get(id) else { continue };
            let mut draft = Draft { at, ..Draft::of(entity.versions[index].now.clone(), false) };
            item.complete(tx, &mut draft, was_there)?;
            tx.work[shelf].get_mut(id).expect("it was just read").versions[index].now =
                draft.revision;
        }
        Ok(())
    }
}
