//! Makes the target from the source's configuration. The two share no file afterwards.

use std::io::{Cursor, Write};
use std::path::Path;

use itertools::Itertools;
use mig_core::{Error, Result};
use mig_driver_solr::{Collection, Location};
use zip::write::SimpleFileOptions;

use crate::{Copy, configset};

/// It may mark a configset as one that cannot be changed or deleted.
const PROPERTIES: &str = "configsetprops.json";

type Files = Vec<(String, Vec<u8>)>;

impl Copy<'_> {
    pub(crate) fn create(&self, source: &Collection, target: &Location) -> Result<()> {
        if Collection::find(target)?.is_some() {
            (self.say)(&format!("{target} exists already, and is used as it is."));
            return Ok(());
        }
        if !target.name.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c))
            || target.name.starts_with(['.', '-'])
        {
            return Err(Error::config(format!("Solr does not allow the name `{}`", target.name)));
        }
        let core = source.shards[0].leader();
        let paths = configset::list(core)?.into_iter().filter(|path| path != PROPERTIES);
        let files: Files =
            paths.map(|path| configset::read(core, &path).map(|it| (path, it))).try_collect()?;
        let system = target.solr.ask("admin/info/system").json()?;
        match system["mode"] == "solrcloud" {
            true => in_cluster(source, target, &files)?,
            false => as_core(target, system["solr_home"].as_str().unwrap_or_default(), &files)?,
        }
        (self.say)(&format!("Created {target} from the configuration of {}.", source.location));
        Ok(())
    }
}

fn in_cluster(source: &Collection, target: &Location, files: &Files) -> Result<()> {
    let configs = |action| target.solr.ask("admin/configs").param("action", action);
    let collections = |action| target.solr.ask("admin/collections").param("action", action);
    let taken = configs("LIST").needing("config-read").json()?["configSets"].take();
    let is_free =
        |name: &String| !taken.as_array().is_some_and(|all| all.iter().any(|it| it == name));
    let numbered = (2..).map(|number| format!("{}_{number}", target.name));
    let name =
        [target.name.clone()].into_iter().chain(numbered).find(is_free).expect("names never end");
    let nodes = collections("CLUSTERSTATUS").json()?["cluster"]["live_nodes"]
        .as_array()
        .map_or(1, Vec::len);
    let archive = zip(files).map_err(|error| Error::fatal(error.to_string()))?;
    configs("UPLOAD")
        .param("name", &name)
        .content("application/octet-stream", archive)
        .unhurried()
        .json()?;
    let create = collections("CREATE").needing("collection-admin-edit").unhurried();
    let create = create.params([("name", &target.name), ("collection.configName", &name)]);
    let created = create.params(layout(source, nodes)).json().and_then(|answer| {
        match answer.get("failure") {
            Some(failure) => Err(Error::fatal(format!("cannot create {target}: {failure}"))),
            None => Ok(()),
        }
    });
    // The error that matters is the one that is returned.
    created.inspect_err(|_| _ = configs("DELETE").param("name", &name).unhurried().json())
}

/// The source's shards and router, and as many of its replicas as have a node to themselves.
fn layout(source: &Collection, nodes: usize) -> Vec<(&'static str, String)> {
    let replicas = source.shards[0].replicas.len().min(nodes);
    // Solr 8 would otherwise put only one shard on a node.
    let mut layout =
        vec![("replicationFactor", replicas.to_string()), ("maxShardsPerNode", "-1".into())];
    let router = source.cloud.as_ref().map(|cloud| &cloud.router);
    layout.push(match router {
        Some(router) if router.name == "implicit" => {
            ("shards", source.shards.iter().map(|it| &it.name).join(","))
        }
        _ => ("numShards", source.shards.len().to_string()),
    });
    layout.extend(router.map(|router| ("router.name", router.name.clone())));
    layout.extend(router.and_then(|router| Some(("router.field", router.field.clone()?))));
    layout
}

fn zip(files: &Files) -> zip::result::ZipResult<Vec<u8>> {
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (path, content) in files {
        archive.start_file(
            path,
            SimpleFileOptions::default().compression_method(zip::CompressionMethod::Stored),
        )?;
        archive.write_all(content)?;
    }
    Ok(archive.finish()?.into_inner())
}

/// A standalone Solr takes no configuration over HTTP, so this writes it into Solr's home.
fn as_core(target: &Location, home: &str, files: &Files) -> Result<()> {
    let folder = Path::new(home).join(&target.name);
    let refuse = |cause: &dyn std::fmt::Display| {
        Error::config(format!("cannot create {target} in {}: {cause}", folder.display()))
            .with_hint("run solrcp on that machine as Solr's user, or make the core with `solr create -d CONF`")
    };
    if !target.solr.is_local() {
        return Err(refuse(&"a standalone Solr takes no configuration from another machine"));
    }
    std::fs::create_dir(&folder).map_err(|error| refuse(&error))?;
    let write = |(path, content): &(String, Vec<u8>)| {
        let path = folder.join("conf").join(path);
        path.parent()
            .map_or(Ok(()), std::fs::create_dir_all)
            .and_then(|()| std::fs::write(&path, content))
    };
    let written =
        files.iter().try_for_each(write).and_then(|()| hand_over(&folder, Path::new(home)));
    let create =
        target.solr.ask("admin/cores").params([("action", "CREATE"), ("name", &target.name)]);
    let created = written.map_err(|error| refuse(&error)).and_then(|()| create.unhurried().json());
    created.map(drop).inspect_err(|_| _ = std::fs::remove_dir_all(&folder))
}

/// Gives what was written to the owner of Solr's home, who must be able to add an index to it.
#[cfg(unix)]
fn hand_over(path: &Path, home: &Path) -> std::io::Result<()> {
    use std::os::unix::fs::{MetadataExt, lchown};
    let (ours, owner) = (path.symlink_metadata()?, home.metadata()?.uid());
    if ours.uid() != 0 {
        return Ok(());
    } else if ours.is_dir() {
        path.read_dir()?.try_for_each(|entry| hand_over(&entry?.path(), home))?;
    }
    lchown(path, Some(owner), None)
}

/// Elsewhere, rights are inherited from the folder.
#[cfg(not(unix))]
fn hand_over(_: &Path, _: &Path) -> std::io::Result<()> {
    Ok(())
}
