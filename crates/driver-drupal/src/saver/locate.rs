//! Which entity, revision and translation a row is saved to.

use mig_core::{Error, Result, Text, Type, Value};
use mig_php::{array, is_empty, to_text};
use mig_store::{Property, Role, RowIs};

use super::EntitySaver;
use crate::draft::Draft;
use crate::search::by;
use crate::site::{Dig, Kind};
use crate::store::{IdPart, id_part, id_parts};
use crate::work::{ShelfId, Tx};

/// The indexes of the properties that tell which entity a row is.
pub(super) struct KeyProperties {
    pub id: Option<usize>,
    pub revision: Option<usize>,
    bundle: Option<usize>,
    langcode: Option<usize>,
    /// A file's URI.
    pub uri: Option<usize>,
    /// The entity type and the field that a comment is on, which imply its bundle.
    commented: Option<(usize, usize)>,
}

pub(super) struct Located {
    pub draft: Draft,
    /// Whether what the row stands for was there already.
    pub existed: bool,
    /// Whether the row only takes its id, and changes nothing.
    pub is_left_alone: bool,
}

/// The one value of a key, which may be given as a field's items.
fn scalar(values: &[Value], property: Option<usize>) -> Option<&Value> {
    let innermost =
        std::iter::successors(values.get(property?), |it| array::values(it).next()).last();
    innermost.filter(|it| !is_empty(it))
}

fn number(values: &[Value], property: Option<usize>) -> Result<Option<i64>> {
    let mut value = scalar(values, property).cloned().unwrap_or_default();
    Type::BIGINT.fit(&mut value).map_err(|error| error.context("the id"))?;
    Ok(value.as_int())
}

fn text(values: &[Value], property: Option<usize>) -> Result<Option<Text>> {
    scalar(values, property).map(|it| to_text(it).map(Text::from)).transpose()
}

impl KeyProperties {
    pub(super) fn new(kind: &Kind, properties: &[Property]) -> Self {
        let named = |name: &str| properties.iter().position(|it| it.name == name);
        let [id, revision, bundle, langcode] =
            ["id", "revision", "bundle", "langcode"].map(|role| named(kind.key_name(role)?));
        let commented =
            named("entity_type").zip(named("field_name")).filter(|_| kind.name == "comment");
        Self {
            id,
            revision,
            bundle,
            langcode,
            uri: named("uri").filter(|_| kind.name == "file"),
            commented,
        }
    }

    pub(super) fn foresee(&self, tx: &mut Tx<'_>, shelf: ShelfId, values: &[Value]) -> Result<()> {
        tx.work[shelf].wanted.extend(number(values, self.id).unwrap_or_default());
        tx.work[shelf].wanted_revisions.extend(number(values, self.revision).unwrap_or_default());
        text(values, self.uri)
            .unwrap_or_default()
            .map(|uri| tx.find(&by("file", "uri"), &uri))
            .transpose()
            .map(drop)
    }
}

impl EntitySaver {
    pub(super) fn locate(
        &self,
        tx: &mut Tx<'_>,
        shelf: ShelfId,
        values: &[Value],
        role: Role<'_>,
    ) -> Result<Located> {
        let previous = if let Role::Row(previous) = role { previous } else { &[] };
        let is_stub = matches!(role, Role::Stub);
        let bundle = text(values, self.keys.bundle)?;
        let mut found = self.existing(tx, shelf, values, previous)?;
        let mut is_left_alone = is_stub;
        // A URI has one file entity, and Drupal leaves one that is not the row's own as it is.
        if let Some(uri) =
            text(values, self.keys.uri)?.filter(|_| found.is_none() || previous.is_empty())
            && let Some((id, _)) = tx.find(&by("file", "uri"), &uri)?.first()
        {
            (found, is_left_alone) = (tx.edit(shelf, *id)?, true);
        }
        let Some(mut draft) = found else {
            let draft = self.start(tx, shelf, values, bundle, is_stub)?;
            return Ok(Located { draft, existed: false, is_left_alone: false });
        };
        if let Some(name) = bundle.filter(|it| *it != draft.revision.bundle.name && !is_left_alone)
        {
            if previous.is_empty() {
                let (kind, id, was) =
                    (&self.kind.name, draft.revision.id(), &draft.revision.bundle.name);
                return Err(Error::row(format!(
                    "`{kind}` {id} exists, and is of the bundle `{was}`, not `{name}`"
                )));
            }
            draft.rebundle(&tx.bundle_for_new(shelf, Some(&name))?);
        }
        let langcode = text(values, self.keys.langcode)?.filter(|_| !is_left_alone);
        let is_added =
            langcode.map(|it| self.turn_to(tx, &mut draft, &it)).transpose()?.unwrap_or(false);
        let existed = !is_added || self.destination.row_is == RowIs::NextRevision;
        Ok(Located { draft, existed, is_left_alone })
    }

    fn existing(
        &self,
        tx: &mut Tx<'_>,
        shelf: ShelfId,
        values: &[Value],
        previous: &[Value],
    ) -> Result<Option<Draft>> {
        let (parts, row_is) = (id_parts(&self.destination), self.destination.row_is);
        if let Some(draft) = tx.edit_saved(shelf, parts, previous)? {
            return Ok(Some(draft));
        }
        let (given_id, revision_id) =
            (number(values, self.keys.id)?, number(values, self.keys.revision)?);
        if let Some(revision_id) = revision_id.filter(|_| row_is != RowIs::Entity)
            && let Some(draft) = tx.edit_revision(shelf, revision_id)?
        {
            return match draft.revision.id() {
                owner if given_id.is_none_or(|id| id == owner) => Ok(Some(draft)),
                owner => Err(Error::row(format!(
                    "the revision {revision_id} belongs to `{}` {owner}",
                    self.kind.name
                ))),
            };
        }
        let id = given_id.or(id_part(parts, previous, IdPart::Entity).and_then(Value::as_int));
        let Some(draft) = id.map(|id| tx.edit(shelf, id)).transpose()?.flatten() else {
            return Ok(None);
        };
        Ok(Some(match row_is {
            RowIs::OldRevision => draft.into_new_revision(false),
            RowIs::NextRevision => draft.into_new_revision(true),
            RowIs::ReferredRevision
                if self.destination.options.new_revisions || revision_id.is_some() =>
            {
                draft.into_new_revision(true)
            }
            RowIs::Entity | RowIs::ReferredRevision => draft,
        }))
    }

    fn start(
        &self,
        tx: &mut Tx<'_>,
        shelf: ShelfId,
        values: &[Value],
        bundle: Option<Text>,
        is_stub: bool,
    ) -> Result<Draft> {
        if self.destination.row_is == RowIs::OldRevision {
            let id = number(values, self.keys.id)?.map_or("the row".into(), |id| id.to_string());
            return Err(Error::row(format!(
                "there is no `{}` for {id} to add the revision to",
                self.kind.name
            )));
        }
        let mut bundle = bundle.or_else(|| self.destination.options.default_bundle.clone());
        if let (None, Some((entity_type, field))) = (&bundle, self.keys.commented)
            && let (Some(entity_type), Some(field)) =
                (text(values, Some(entity_type))?, text(values, Some(field))?)
        {
            let commented = tx.site.kind(tx.db, &entity_type)?;
            bundle = commented
                .fields
                .get(&field)
                .and_then(|it| it.settings.text("comment_type"))
                .map(Text::from);
        }
        let any = self.kind.bundles.iter().flatten().next().filter(|_| is_stub);
        Ok(Draft::new(
            tx.bundle_for_new(shelf, bundle.as_ref().or(any).map(Text::as_str))?,
            tx.work.now,
        ))
    }

    /// Chooses the translation that a row's language means, and says whether it was added.
    fn turn_to(&self, tx: &mut Tx<'_>, draft: &mut Draft, langcode: &str) -> Result<bool> {
        let (found, original) = (draft.revision.translation(langcode), draft.revision.langcode(0));
        let refuse = |why: &str| {
            Error::row(format!(
                "`{}` {} cannot take the language `{langcode}`: {why}",
                self.kind.name,
                draft.revision.id()
            ))
        };
        match (self.destination.options.translations, found) {
            (false, Some(1..)) => Err(refuse("it has such a translation")
                .with_hint("set `translations: true` in the destination")),
            (false, _) => Ok(false),
            (true, Some(_)) => Ok(draft.translate(langcode, tx.work.now)),
            _ if self.kind.current.len() == 1 || ["und", "zxx"].contains(&original) => {
                Err(refuse("it cannot be translated"))
            }
            _ if tx
                .site
                .configs(tx.db, "language.entity.")?
                .get(langcode)
                .is_none_or(|it| it.is("locked")) =>
            {
                Err(refuse("the site has no such language"))
            }
            _ => Ok(draft.translate(langcode, tx.work.now)),
        }
    }
}
