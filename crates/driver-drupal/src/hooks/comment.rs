//! Comments: their authors, their places in a thread, and their replies.

use foldhash::HashMap;
use mig_core::{Result, Text};
use mig_php::{array, to_int};

use super::{Hook, comment_statistics};
use crate::draft::Draft;
use crate::entity::{Entity, Revision};
use crate::site::{Dig, Kind, Site};
use crate::work::{Gone, ShelfId, Tx, integers};

pub(super) const DATA: &str = "comment_field_data";

/// The entity type, the entity's id and the field that a comment is on.
pub(super) type Host = (Text, i64, Text);

fn host(comment: &Revision) -> Host {
    (
        comment.text("entity_type").into(),
        comment.number("entity_id"),
        comment.text("field_name").into(),
    )
}

/// A number in base 36, after a digit that says how many more digits it has than one, so that it sorts.
fn sortable(mut number: i64) -> String {
    let mut digits = Vec::new();
    while digits.is_empty() || number > 0 {
        digits.extend(char::from_digit((number % 36) as u32, 36));
        number /= 36;
    }
    digits.push(char::from(b'0' + digits.len() as u8 - 1));
    digits.into_iter().rev().collect()
}

/// For each host and each beginning of a thread there, the highest number that follows it.
#[derive(Default)]
struct Threads(HashMap<(Host, Text), i64>);

impl Threads {
    fn note(&mut self, host: &Host, thread: &str) {
        let mut start = Text::default();
        for level in thread.trim_end_matches('/').split('.') {
            let Some(number) = level.get(1..).and_then(|it| i64::from_str_radix(it, 36).ok())
            else {
                return;
            };
            let highest = self.0.entry((host.clone(), start.clone())).or_insert(number);
            *highest = number.max(*highest);
            start.extend([level, "."]);
        }
    }

    /// Comments count from 1, and the replies to one from 0.
    fn next(&mut self, host: Host, parent: Option<&str>) -> String {
        let start = parent.map(|it| format!("{}.", it.trim_end_matches('/'))).unwrap_or_default();
        let highest = self.0.entry((host, start.as_str().into())).or_insert(if parent.is_some() {
            -1
        } else {
            0
        });
        *highest = highest.saturating_add(1);
        format!("{start}{}/", sortable(*highest))
    }
}

pub(super) struct Comments;

impl Hook for Comments {
    fn applies(&self, _: &Site, kind: &Kind) -> bool {
        kind.name == "comment"
    }

    fn prepare(&self, _: &mut Tx<'_>, draft: &mut Draft) -> Result<()> {
        let (comment, at) = (&mut draft.revision, draft.at);
        if to_int(comment.get(at, "uid")) != 0 {
            ["name", "mail"].into_iter().for_each(|name| comment.put(at, name, None::<i64>));
        }
        if comment.get(at, "uid").is_null() {
            comment.put(at, "uid", 0);
        }
        if comment.get(0, "thread").is_null() {
            comment.put(0, "thread", "");
        }
        Ok(())
    }

    fn settle(&self, tx: &mut Tx<'_>, shelf: ShelfId, ids: &[i64]) -> Result<()> {
        // A stub has a place before it is known what it is on, or what it answers.
        let has_moved = |it: &Entity| {
            it.before().is_some_and(|before| {
                before.text("thread") == it.now().text("thread")
                    && (host(before), before.number("pid"))
                        != (host(it.now()), it.now().number("pid"))
            })
        };
        let unplaced = tx.work[shelf]
            .each(ids)
            .filter(|it| it.now().text("thread").is_empty() || has_moved(it));
        let unplaced: Vec<_> =
            unplaced.map(Entity::now).map(|it| (it.id(), it.number("pid"), host(it))).collect();
        let mut threads = Threads::default();
        tx.work[shelf]
            .each(ids)
            .for_each(|it| threads.note(&host(it.now()), it.now().text("thread")));
        let hosts = Some(integers(unplaced.iter().map(|(.., host)| host.1)));
        for [id, entity_type, field, thread] in
            tx.select(DATA, ["entity_id", "entity_type", "field_name", "thread"], &[], hosts)?
        {
            threads.note(
                &(entity_type.to_string().into(), to_int(&id), field.to_string().into()),
                &thread.to_string(),
            );
        }
        tx.work[shelf].wanted.extend(unplaced.iter().map(|(_, parent, _)| parent));
        for (id, parent, host) in unplaced {
            let parent = tx
                .entity(shelf, parent)?
                .map(|it| it.now().text("thread"))
                .filter(|it| !it.is_empty());
            let thread = threads.next(host, parent);
            if let Some(entity) = tx.work[shelf].get_mut(id) {
                entity.versions[entity.current].now.put(0, "thread", thread);
            }
        }
        Ok(())
    }

    fn written(&self, tx: &mut Tx<'_>, entities: &[Entity]) -> Result<()> {
        let hosts = entities
            .iter()
            .flat_map(|it| it.before().into_iter().chain([it.now()]))
            .map(host)
            .collect();
        comment_statistics::recount_later(tx, hosts);
        Ok(())
    }

    fn deleting(&self, tx: &mut Tx<'_>, gone: &Gone) -> Result<()> {
        let rows = tx.select(
            DATA,
            ["cid", "entity_type", "entity_id", "field_name"],
            &[],
            Some(gone.keys()),
        )?;
        let hosts = rows.iter().map(|[_, kind, id, field]| {
            (kind.to_string().into(), to_int(id), field.to_string().into())
        });
        comment_statistics::recount_later(tx, hosts.collect());
        let replies = tx.select(DATA, ["pid", "cid"], &[], Some(gone.keys()))?;
        tx.doom("comment", replies.iter().map(|[_, id]| to_int(id)).filter(|id| !gone.has(*id)))
    }
}

/// Whether a comment that sets no status is published: drush runs as the anonymous user.
pub(crate) fn is_approved(site: &Site, db: &mut dyn mig_sql::Connection) -> Result<bool> {
    let role = site.config(db, "user.role.anonymous")?;
    Ok(array::values(role.at("permissions")).any(|it| it.as_str() == Some("skip comment approval")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn threads_go_on_from_the_highest_and_sort_as_text() {
        let (mut threads, host) = (Threads::default(), Host::default());
        ["0z/", "02.00/", "02.0a.03/"].into_iter().for_each(|it| threads.note(&host, it));
        assert_eq!(threads.next(host.clone(), None), "110/");
        assert_eq!(threads.next(host.clone(), Some("02/")), "02.0b/");
        assert_eq!(threads.next(host, Some("0z/")), "0z.00/");
        assert!((0..2000).map(sortable).is_sorted());
    }
}
