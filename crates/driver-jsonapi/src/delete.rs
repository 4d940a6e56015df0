//! Deleting entities, several at a time.

use mig_core::{Error, ErrorKind, Result, Text};
use reqwest::Method;

use crate::resource::{Handle, Resource};
use crate::site::Site;

/// An entity to delete: by its UUID if that is known, else by its id.
pub(crate) enum Doomed {
    Known(Handle),
    Numbered { entity_type: Text, id: Text, likely: Option<Text> },
}

impl Site {
    /// For each entity, why it could not be deleted. One that is gone is no failure.
    pub(crate) fn delete_all(&self, all: &[Doomed], is_tree: bool) -> Result<Vec<Option<Error>>> {
        self.catalog()?;
        self.forget();
        let attempt = &|doomed: &Doomed| match self.delete(doomed) {
            Err(error) if error.kind() != ErrorKind::Row => Err(error),
            outcome => Ok(outcome.err()),
        };
        // Deleting a parent deletes its children, or moves them.
        let share = all.len().div_ceil(if is_tree { 1 } else { self.jobs }).max(1);
        std::thread::scope(|scope| {
            let threads: Vec<_> = all
                .chunks(share)
                .map(|part| {
                    scope.spawn(move || part.iter().map(attempt).collect::<Result<Vec<_>>>())
                })
                .collect();
            let ends = threads
                .into_iter()
                .map(|it| it.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
            Ok(ends.collect::<Result<Vec<_>>>()?.concat())
        })
    }

    fn delete(&self, doomed: &Doomed) -> Result<()> {
        let found = match doomed {
            Doomed::Known(handle) => self.fetch(handle)?,
            Doomed::Numbered { entity_type, id, likely } => {
                self.with_id(entity_type, id, likely.as_slice())?
            }
        };
        let Some(resource) = found.map(|it| self.original(it)).transpose()? else { return Ok(()) };
        let is_user = resource.handle.entity_type == "user";
        if is_user {
            self.refuse_owner(&resource)?;
        }
        match self.change(Method::DELETE, &resource, None)? {
            answer if answer.status == 404 => Ok(()),
            answer if answer.status == 405 => Err(answer.error().with_kind(ErrorKind::Fatal)),
            answer
                if is_user && answer.status == 204 && self.fetch(&resource.handle)?.is_some() =>
            {
                Err(Error::row("the site blocked the account, and did not delete it").with_hint(
                    "choose a way of cancelling that deletes, at /admin/config/people/accounts",
                ))
            }
            answer => answer.accepted().map(drop),
        }
    }

    /// Cancelling an account deletes, hides or disowns its content.
    fn refuse_owner(&self, user: &Resource) -> Result<()> {
        for bundle in self
            .catalog()?
            .all()
            .filter(|it| ["comment", "media", "node"].contains(&&*it.entity_type))
        {
            let mut url = self.api.address(None, &[&bundle.entity_type, &bundle.name]);
            url.query_pairs_mut()
                .append_pair("filter[uid.id]", &user.handle.uuid)
                .append_pair("page[limit]", "1");
            let document = self.api.get(url)?.accepted()?;
            let owned = match document["data"].get(0) {
                Some(data) => {
                    format!("the {} {}", bundle.entity_type, Resource::new(data.clone())?.id())
                }
                None if document["meta"]["omitted"].is_null() => continue,
                None => format!("a {}", bundle.entity_type),
            };
            return Err(Error::row(format!("the user {} owns {owned}", user.id()))
                .with_hint("roll that content back first"));
        }
        Ok(())
    }
}
