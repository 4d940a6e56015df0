//! What Drupal's entity classes and modules do when an entity is saved or deleted, one concern to a file.

pub(crate) mod alias;
mod block;
pub(crate) mod comment;
mod comment_statistics;
mod file;
mod file_usage;
mod image;
mod media;
pub(crate) mod menu_link;
mod menu_tree;
pub(crate) mod moderation;
mod node;
pub(crate) mod paragraph;
mod paragraph_revision;
pub(crate) mod password;
mod redirect;
mod term;
mod translation;
pub(crate) mod user;
mod workspace;

use mig_core::Result;

use crate::draft::Draft;
use crate::entity::{Entity, Revision};
use crate::site::{Kind, Site};
use crate::work::{Gone, ShelfId, Tx};

/// `examine`, `prepare` and `saving` are called for each row, and the others for a whole batch. None
/// may ask the database row by row.
pub(crate) trait Hook: Send + Sync {
    /// Whether it concerns this entity type.
    fn applies(&self, site: &Site, kind: &Kind) -> bool;

    /// Notes in a draft what has changed outside it, before its times of change are set.
    fn examine(&self, _tx: &mut Tx<'_>, _shelf: ShelfId, _draft: &mut Draft) -> Result<()> {
        Ok(())
    }

    /// Completes a draft that is about to be saved, or fails its row. It changes nothing else.
    fn prepare(&self, _tx: &mut Tx<'_>, _draft: &mut Draft) -> Result<()> {
        Ok(())
    }

    /// Saves what goes with a draft that can no longer fail.
    fn saving(&self, _tx: &mut Tx<'_>, _shelf: ShelfId, _draft: &mut Draft) -> Result<()> {
        Ok(())
    }

    /// Completes saved entities before they are written, and saves the others that they imply.
    fn settle(&self, _tx: &mut Tx<'_>, _shelf: ShelfId, _ids: &[i64]) -> Result<()> {
        Ok(())
    }

    /// Brings other tables in line with entities that have just been written, of which there is at least one.
    fn written(&self, _tx: &mut Tx<'_>, _entities: &[Entity]) -> Result<()> {
        Ok(())
    }

    /// Removes what belongs to entities that are about to be deleted, or refuses that.
    fn deleting(&self, _tx: &mut Tx<'_>, _gone: &Gone) -> Result<()> {
        Ok(())
    }

    /// Removes what belongs to older revisions that are being deleted, of which there is at least one.
    fn deleting_revisions(&self, _tx: &mut Tx<'_>, _revisions: &[Revision]) -> Result<()> {
        Ok(())
    }
}

const ALL: &[&dyn Hook] = &[
    &workspace::Workspaces,
    &moderation::Moderation,
    &translation::Synchronized,
    &node::Nodes,
    &term::Terms,
    &term::TermIndex,
    &user::Users,
    &password::Passwords,
    &file::Files,
    &image::Images,
    &media::Media,
    &file_usage::FileUsage,
    &comment::Comments,
    &comment_statistics::Commented,
    &paragraph::Hosts,
    &paragraph_revision::HeldRevisions,
    &alias::Aliased,
    &alias::Aliases,
    &redirect::Redirects,
    &redirect::RedirectTargets,
    &redirect::MovedAliases,
    &menu_link::MenuLinks,
    &menu_link::Linked,
    &block::Blocks,
];

pub(crate) fn of(site: &Site, kind: &Kind) -> Vec<&'static dyn Hook> {
    ALL.iter().copied().filter(|hook| hook.applies(site, kind)).collect()
}

/// The ids of the entities that the database had before.
fn updated_ids(entities: &[Entity]) -> impl Iterator<Item = i64> + Clone {
    entities.iter().filter_map(|entity| Some(entity.before()?.id()))
}

impl Kind {
    fn has_field_of(&self, types: &[&str]) -> bool {
        self.fields.values().any(|field| types.contains(&field.ty.as_str()))
    }
}

impl crate::site::Bundle {
    /// Its fields of these types, which have tables of their own.
    fn lists_of<'a>(&'a self, types: &'a [&str]) -> impl Iterator<Item = &'a crate::site::Field> {
        self.lists
            .iter()
            .map(|index| &self.kind.fields[*index])
            .filter(|field| types.contains(&field.ty.as_str()))
    }
}
