//! Has the target fetch the source's index files, where that gives what indexing would give.

use std::collections::BTreeSet;

use itertools::Itertools;
use mig_core::{Error, ErrorKind, Result};
use mig_driver_solr::{Extract, Index, Location, Replica, Search, Shard, Target, VERSION};
use serde_json::Value as Json;

use crate::copy::{State, after_writing};
use crate::input::Input;
use crate::journal::Checkpoint;
use crate::{Copy, Options, Via, configset};

/// Goes on if `condition` holds, and else gives the reason as an error.
fn need(condition: bool, reason: &str) -> Result<()> {
    if condition { Ok(()) } else { Err(Error::config(reason)) }
}

impl Copy<'_> {
    /// Returns how many documents arrived, or none if they must be sent one by one.
    pub(crate) fn try_segments(
        &self,
        input: &Input,
        target: &Target,
        held: &[Index],
        checkpoint: &mut Checkpoint,
    ) -> Result<Option<u64>> {
        let is_forced = self.options.via == Some(Via::Segments);
        let attempt = suitable(&self.options, input, target, held)
            .map(|source| fetch_all(source, target, checkpoint).map_err(after_writing));
        let obstacle = match attempt {
            Ok(Ok(Ok(count))) => {
                (self.say)(
                    "Copied by segments: the target was empty and is configured as the source is.",
                );
                return Ok(Some(count));
            }
            Ok(Err(error)) => return Err(error),
            Ok(Ok(Err(obstacle))) => obstacle.with_kind(ErrorKind::Fatal),
            Err(obstacle) => obstacle.with_kind(ErrorKind::Config),
        };
        if is_forced {
            return Err(obstacle.context("cannot copy by segments"));
        }
        (self.say)(&format!("Copying by documents: {}.", obstacle.message()));
        Ok(None)
    }
}

/// The source, if its segments are what the target should hold.
fn suitable<'a>(
    options: &Options,
    input: &'a Input,
    target: &Target,
    held: &[Index],
) -> Result<&'a Extract> {
    let Options { selection, changes, via, max_rate, .. } = options;
    need(*via != Some(Via::Documents), "that way was asked for")?;
    need(matches!(input, Input::Solr(_)), "the source is a file")?;
    let [source] = input.extracts() else {
        return Err(Error::config("the source is several collections"));
    };
    need(selection.filters.is_empty(), "a query selects the documents")?;
    need(
        changes.exclude.is_empty() && changes.rename.is_empty(),
        "fields are left out or renamed",
    )?;
    need(max_rate.is_none(), "the rate is limited")?;
    need(input.documents() > 0, "the source is empty")?;
    need(held.iter().all(|index| index.num_docs == 0 && index.current), "the target is not empty")?;
    let unknown = || Error::config("the target's configuration may not be read (`config-read`)");
    let (chain, config) = target.chain.as_ref().zip(target.config.as_ref()).ok_or_else(unknown)?;
    need(
        chain.added.is_empty(),
        &format!("the target's updates must pass {}", chain.added.join(", ")),
    )?;
    same_layout(source, target)?;
    let unnamed =
        |schema: &Json| schema.as_object().cloned().map(|mut it| (it.remove("name"), it).1);
    need(
        unnamed(&source.schema.definition) == unnamed(&target.schema.definition),
        "the schemas differ",
    )?;
    need(source.schema.has_versions(), "without `_version_` the result could not be checked")?;
    same_settings(source, target, config)?;
    Ok(source)
}

fn same_layout(source: &Extract, target: &Target) -> Result<()> {
    let (from, to) = (&source.collection, &target.collection);
    let outline = |shards: &[Shard]| {
        shards.iter().map(|it| (it.name.clone(), it.range.clone())).collect_vec()
    };
    let routers = from.cloud.as_ref().zip(to.cloud.as_ref());
    let is_alike = routers.is_some_and(|(a, b)| a.router == b.router)
        && outline(&from.shards) == outline(&to.shards);
    need(
        is_alike || (from.shards.len(), to.shards.len()) == (1, 1),
        "the shards or routers differ",
    )?;
    need(
        to.cloud.is_some() || to.shards[0].name.is_empty(),
        "the target's replicas may not be listed",
    )?;
    let can_fetch = |replica: &Replica| replica.is_active && replica.kind == "NRT";
    let mut replicas = to.shards.iter().flat_map(|shard| &shard.replicas);
    need(replicas.all(can_fetch), "a replica of the target is down, or is not of the type NRT")
}

fn same_settings(source: &Extract, target: &Target, config: &Json) -> Result<()> {
    let (from, to) = (&source.collection, &target.collection);
    let is_one_node = from.location.solr.to_string() == to.location.solr.to_string();
    let source_config = from.location.ask("config").json()?["config"].take();
    for setting in ["/luceneMatchVersion", "/codecFactory", "/indexConfig/mergePolicyFactory"] {
        need(
            source_config.pointer(setting) == config.pointer(setting),
            &format!("`{}` differs", &setting[1..]),
        )?;
    }
    // Such a source would send its configuration files along.
    let replicates = |config: &Json| {
        ["leader", "follower", "master", "slave"]
            .iter()
            .any(|role| !config["requestHandler"]["/replication"][role].is_null())
    };
    need(!replicates(&source_config) && !replicates(config), "one side takes part in replication")?;
    let version = |side: &Location| {
        side.solr.ask("admin/info/system").json().map(|mut it| it["lucene"].take())
    };
    need(
        is_one_node || version(&from.location)? == version(&to.location)?,
        "the versions of Solr differ",
    )?;
    let names = from.cloud.as_ref().zip(to.cloud.as_ref());
    if is_one_node && names.is_some_and(|(a, b)| a.config_name == b.config_name) {
        return Ok(());
    }
    let (ours, theirs) = (from.shards[0].leader(), to.shards[0].leader());
    analysis_files(source, ours, theirs)?.iter().try_for_each(|path| {
        need(
            configset::read(ours, path)? == configset::read(theirs, path)?,
            &format!("{path} differs"),
        )
    })
}

/// The files that the types of the fields in use name, and those of managed word lists.
fn analysis_files(
    source: &Extract,
    ours: &Location,
    theirs: &Location,
) -> Result<BTreeSet<String>> {
    let used = source.contents.indexes.iter().flat_map(|index| &index.fields);
    let used: BTreeSet<_> =
        used.filter_map(|name| source.schema.field(name)).map(|it| &*it.type_name).collect();
    let types = source.schema.definition["fieldTypes"].as_array().into_iter().flatten();
    let settings =
        types.filter(|ty| ty["name"].as_str().is_some_and(|it| used.contains(it))).join("");
    let mut paths: BTreeSet<_> =
        configset::list(ours)?.into_iter().chain(configset::list(theirs)?).collect();
    paths.retain(|path| settings.contains(path) || path.starts_with("_schema_analysis"));
    Ok(paths)
}

/// A core's count and newest version. Any write or deletion changes one of them.
fn mark(search: Search<'_>) -> Result<(u64, i64)> {
    let answer = search.with("sort", format!("{VERSION} desc")).with("fl", VERSION).answer(1)?;
    let found = &answer["response"];
    Ok((found["numFound"].as_u64().unwrap_or(0), found["docs"][0][VERSION].as_i64().unwrap_or(0)))
}

/// The inner error says why it did not work, and then the target is empty again.
fn fetch_all(
    source: &Extract,
    target: &Target,
    checkpoint: &mut Checkpoint,
) -> Result<Result<u64>> {
    let shards = &source.collection.shards;
    let marks: Vec<_> =
        shards.iter().map(|shard| mark(source.search(shard.leader()))).try_collect()?;
    let newest = marks.iter().map(|(_, newest)| *newest).max().unwrap_or(0);
    checkpoint.save(&State::Segments(newest))?;
    let fetched = std::thread::scope(|scope| {
        let pairs = shards.iter().zip(&target.collection.shards).zip(marks);
        let fill = |from, to: &Shard, before| {
            to.replicas.iter().try_for_each(|replica| fetch(source, from, &replica.core, before))
        };
        let threads = pairs
            .map(|((from, to), before)| scope.spawn(move || fill(from, to, before)))
            .collect_vec();
        threads
            .into_iter()
            .map(|thread| thread.join().expect("a request does not panic"))
            .collect_vec()
    });
    if let Some(obstacle) = fetched.into_iter().find_map(Result::err) {
        undo(target, newest)?;
        return checkpoint.clear().map(|()| Err(obstacle));
    }
    Ok(Ok(if source.contents.is_nested { source.count(&[])? } else { source.contents.documents() }))
}

fn fetch(source: &Extract, from: &Shard, core: &Location, before: (u64, i64)) -> Result<()> {
    let url = &from.replicas[0].advertised;
    let ask = core.ask("replication").params([("command", "fetchindex"), ("wait", "true")]);
    // Solr 8 has only the second name.
    let answer = ask.params([("leaderUrl", url), ("masterUrl", url)]).unhurried().try_json()?;
    let failure = match &answer {
        Ok(answer) if answer["status"] == "OK" => None,
        Ok(answer) => Some(answer["message"].as_str().unwrap_or("its log says why")),
        Err(refusal) => Some(&*refusal.reason),
    };
    if let Some(reason) = failure {
        let reason = reason.lines().next().unwrap_or_default().trim_end_matches('.');
        return Err(Error::fatal(format!(
            "the target could not fetch the source's index: {reason}"
        )));
    }
    let after = mark(source.search(core))?;
    // A commit that is newer than the first look holds all that could be seen then.
    need(
        after == before || after.1 > before.1,
        "the source's last hard commit lacks its latest changes",
    )
}

/// Removes what a fetch may have left. Whatever others wrote since has a newer version, and stays.
pub(crate) fn undo(target: &Target, newest: i64) -> Result<()> {
    let mut cores = target.collection.shards.iter().flat_map(|shard| &shard.replicas);
    if cores.all(|replica| Index::of(&replica.core).is_ok_and(|index| index.num_docs == 0)) {
        return Ok(());
    }
    target.delete_matching(&format!("{VERSION}:[* TO {newest}]"))?;
    target.commit(true)
}
