//! Accounts: their roles, time zones and sessions, and the content that keeps one from being deleted.

use mig_core::{Error, Result, Value};

use super::Hook;
use crate::draft::Draft;
use crate::entity::Entity;
use crate::site::{Dig, Kind, Site};
use crate::work::{Gone, Tx, integers};

/// What Drupal would delete along with its owner: a module, its table and its id.
const OWNED: [[&str; 3]; 2] =
    [["node", "node_field_data", "nid"], ["comment", "comment_field_data", "cid"]];
const NAMED_IN_MESSAGE: usize = 5;

pub(super) struct Users;

/// Whether it is a role that an account has without its being stored.
pub(crate) fn is_implied_role(role: &Value) -> bool {
    matches!(role.as_str(), Some("anonymous" | "authenticated"))
}

impl Hook for Users {
    fn applies(&self, _: &Site, kind: &Kind) -> bool {
        kind.name == "user"
    }

    fn prepare(&self, tx: &mut Tx<'_>, draft: &mut Draft) -> Result<()> {
        let (bundle, user) = (draft.revision.bundle.clone(), &mut draft.revision);
        let field = bundle.kind.field("roles")?;
        let mut roles: Vec<_> =
            user.items(0, field).iter().filter(|it| !is_implied_role(it)).cloned().collect();
        user.set_items(0, field, &mut roles);
        let gets_default = |date: &Value| {
            date.is("timezone/user/configurable") && !date.is("timezone/user/default")
        };
        if user.text("timezone").is_empty()
            && tx.site.configs(tx.db, "system.date")?.get("").is_some_and(gets_default)
        {
            user.put(0, "timezone", tx.site.timezone.clone());
        }
        Ok(())
    }

    /// A new password, or being blocked, logs an account out.
    fn written(&self, tx: &mut Tx<'_>, entities: &[Entity]) -> Result<()> {
        let is_out = |it: &&Entity| {
            it.before().is_some_and(|before| {
                before.text("pass") != it.now().text("pass") || it.now().number("status") == 0
            })
        };
        tx.delete(
            "sessions",
            "uid",
            &[],
            integers(entities.iter().filter(is_out).map(|it| it.now().id())),
        )
    }

    fn deleting(&self, tx: &mut Tx<'_>, gone: &Gone) -> Result<()> {
        for [what, table, id] in OWNED.into_iter().filter(|[module, ..]| tx.site.has_module(module))
        {
            let rows = tx.select(table, ["uid", id], &[], Some(gone.keys()))?;
            let ids: std::collections::BTreeSet<_> =
                rows.iter().filter_map(|[_, id]| id.as_int()).collect();
            if !ids.is_empty() {
                let named: Vec<_> = ids.iter().take(NAMED_IN_MESSAGE).map(i64::to_string).collect();
                let more = if ids.len() > named.len() {
                    format!(" and {} more", ids.len() - named.len())
                } else {
                    String::new()
                };
                let error = Error::row(format!(
                    "the user owns {what} {}{more}, which Drupal would delete too",
                    named.join(", ")
                ));
                return Err(
                    error.with_hint("roll that content back, or give it another owner, first")
                );
            }
        }
        ["users_data", "sessions", "history", "shortcut_set_users", "authmap"]
            .into_iter()
            .try_for_each(|table| tx.delete(table, "uid", &[], gone.keys()))
    }
}
