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
        // All are found first, as a list that is read while it shrinks would skip some.
        let found = in_parallel(all.iter().collect(), self.jobs, |doomed| self.find(doomed))?;
        // Deleting a parent deletes its children, or moves them.
        let jobs = if is_tree { 1 } else { self.jobs };
        let outcomes =
            in_parallel(found, jobs, |found| found?.map_or(Ok(()), |it| self.delete(&it)))?;
        Ok(outcomes.into_iter().map(Result::err).collect())
    }

    fn find(&self, doomed: &Doomed) -> Result<Option<Resource>> {
        let found = match doomed {
            Doomed::Known(handle) => self.fetch(handle)?,
            Doomed::Numbered { entity_type, id, likely } => {
                self.with_id(entity_type, id, likely.as_slice())?
            }
        };
        found.map(|it| self.original(it)).transpose()
    }

    fn delete(&self, resource: &Resource) -> Result<()> {
        let is_user = resource.handle.entity_type == "user";
        if is_user {
            self.refuse_owner(resource)?;
        }
        match self.change(Method::DELETE, resource, None)? {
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

/// The outcome for each item, in order, unless an error is not just one row's.
fn in_parallel<I: Send, T: Send>(
    mut items: Vec<I>,
    jobs: usize,
    work: impl Fn(I) -> Result<T> + Sync,
) -> Result<Vec<Result<T>>> {
    let attempt = &|item| match work(item) {
        Err(error) if error.kind() != ErrorKind::Row => Err(error),
        outcome => Ok(outcome),
    };
    let share = items.len().div_ceil(jobs);
    std::thread::scope(|scope| {
        let mut threads = Vec::new();
        while !items.is_empty() {
            let part: Vec<_> = items.drain(..share.min(items.len())).collect();
            threads.push(
                scope.spawn(move || part.into_iter().map(attempt).collect::<Result<Vec<_>>>()),
            );
        }
        let ends = threads
            .into_iter()
            .map(|it| it.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
        Ok(ends.collect::<Result<Vec<_>>>()?.into_iter().flatten().collect())
    })
}
