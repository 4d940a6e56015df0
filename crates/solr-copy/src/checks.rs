//! What is refused before anything is written.

use std::collections::{BTreeSet, HashMap};

use itertools::Itertools;
use mig_core::{Error, Result};
use mig_driver_solr::{Changes, Collection, Extract, Index, ROUTE, Target};

use crate::input::Input;

pub(crate) fn list<'a>(names: impl IntoIterator<Item = &'a String>) -> String {
    names.into_iter().map(|name| format!("`{name}`")).join(", ")
}

/// Refuses values that are in the index only.
pub(crate) fn readable(extract: &Extract, changes: &Changes) -> Result<()> {
    let wanted = extract.contents.unreadable.iter().filter(|name| changes.apply(name).is_some());
    let lost = extract.in_use(wanted);
    if lost.is_empty() {
        return Ok(());
    }
    let (place, names) = (&extract.collection.location, list(&lost));
    Err(Error::config(format!(
        "{place} indexes {names} without storing the values, so they cannot be read back"
    ))
    .with_hint(format!("to copy the rest and lose these, add --exclude {}", lost.iter().join(","))))
}

/// Refuses renamings that would merge two fields.
pub(crate) fn distinct_names(input: &Input, changes: &Changes) -> Result<()> {
    let mut taken = HashMap::new();
    for old in input.fields() {
        if let Some(new) = changes.apply(old)
            && let Some(other) = taken.insert(new, old)
        {
            return Err(Error::config(format!(
                "`{other}` and `{old}` would both be called `{new}`"
            )));
        }
    }
    Ok(())
}

/// Refuses to copy an index onto itself, whatever the URLs and aliases.
pub(crate) fn apart(input: &Input, target: &Collection, held: &[Index]) -> Result<()> {
    let shares = |extract: &&std::sync::Arc<Extract>| {
        let is_held = |index: &Index| held.iter().any(|it| it.directory == index.directory);
        extract.contents.indexes.iter().any(is_held)
    };
    match input.extracts().iter().any(|extract| shares(&extract)) {
        true => {
            Err(Error::config(format!("the source and the target are both {}", target.location)))
        }
        false => Ok(()),
    }
}

/// Refuses documents that the target could not keep as they are.
pub(crate) fn fits(input: &Input, target: &Target, changes: &Changes) -> Result<()> {
    let is_lacking = |name: &&String| changes.apply(name).is_some_and(|name| target.lacks(name));
    let lacking: BTreeSet<String> = match input {
        Input::File(file) => {
            target.check_nesting(file.is_nested, file.is_labelled)?;
            file.fields.iter().filter(is_lacking).cloned().collect()
        }
        Input::Solr(extracts) => {
            let mut nesting =
                extracts.iter().map(|it| (it.contents.is_nested, it.contents.is_labelled));
            nesting.try_for_each(|(is_nested, is_labelled)| {
                target.check_nesting(is_nested, is_labelled)
            })?;
            extracts
                .iter()
                .flat_map(|it| it.in_use(it.contents.fields.iter().filter(is_lacking)))
                .collect()
        }
    };
    let renamed = lacking.iter().filter_map(|name| changes.apply(name)).map(String::from).collect();
    target.refuse_lacking(&renamed).map_err(|error| {
        let names = lacking.iter().join(",");
        error.with_hint(format!(
            "add them to its schema, --rename them, or lose them with --exclude {names}"
        ))
    })?;
    let (fields, key) = (input.fields(), target.key.as_str());
    if !fields.is_empty() && !fields.iter().any(|name| changes.apply(name) == Some(key)) {
        let error = Error::config(format!(
            "the documents lack `{key}`, the uniqueKey of {}",
            target.location()
        ));
        return Err(error.with_hint(format!("say which field it is with --rename FIELD:{key}")));
    }
    routable(input, target)
}

/// Where no rule finds a document's shard, the source must name one that the target has.
fn routable(input: &Input, target: &Target) -> Result<()> {
    let has_shard = |name: &String| target.collection.shards.iter().any(|it| it.name == *name);
    let is_routed = match input {
        Input::File(file) => file.has_routes || file.documents == 0,
        Input::Solr(extracts) => extracts.iter().all(|extract| {
            let Collection { shards, .. } = &extract.collection;
            extract.collection.is_routed_by_hand() && shards.iter().all(|it| has_shard(&it.name))
        }),
    };
    if is_routed || !target.collection.is_routed_by_hand() {
        return Ok(());
    }
    let place = target.location();
    Err(Error::config(format!(
        "{place} has the router `implicit`, and the source does not name its shards"
    ))
    .with_hint(format!("give each document a `{ROUTE}`, or copy to the core of one shard")))
}
