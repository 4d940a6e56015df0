//! `solrcp`, and Solr in `mig` and `dbcopy`, on a cluster, a standalone server and a secured one.

mod copy;
mod follow;
mod proxy;
mod secured;
mod shards;
mod tables;

use std::fmt;

use mig_driver_solr::{Access, Location};
use mig_testkit::servers::{SOLR_CLOUD, Server};
use mig_testkit::{Sandbox, built};
use serde_json::{Value as Json, json};

use crate::interrupt::eventually;

/// A collection of one test's own, which is deleted at its end.
pub struct Scratch {
    url: String,
    location: Location,
}

impl Scratch {
    /// A name that is not in use on `server`, whose user `admin` is taken if it wants one.
    pub fn unborn(server: &Server) -> Self {
        let base = server.url();
        let (base, settings) = base.split_at(base.find('?').unwrap_or(base.len()));
        let url = format!("{base}/e2e_{:x}{settings}", fastrand::u64(..));
        let login = (!settings.is_empty()).then(|| "admin:SolrRocks".into());
        Self {
            location: Location::parse(&url, Access { login, ..Access::default() }).unwrap(),
            url,
        }
    }

    /// A collection with a copy of Solr's default configset, which commits only when told to.
    fn new(shards: u32) -> Self {
        let scratch = Self::unborn(&SOLR_CLOUD);
        let create = scratch.location.solr.ask("admin/collections").param("action", "CREATE");
        create.param("name", &scratch.location.name).param("numShards", shards).json().unwrap();
        scratch
            .post("config", json!({"set-property": {"updateHandler.autoSoftCommit.maxTime": -1}}));
        scratch
    }

    pub fn filled(shards: u32, count: u32) -> Self {
        let scratch = Self::new(shards);
        scratch.add((0..count).map(document).collect());
        scratch
    }

    fn post(&self, handler: &str, body: Json) {
        self.location.ask(handler).content("application/json", body.to_string()).json().unwrap();
    }

    fn add(&self, documents: Json) {
        self.post("update", documents);
        self.post("update", json!({"commit": {}}));
    }

    fn count(&self, query: &str) -> u64 {
        let answer = self.location.ask("select").params([("q", query), ("rows", "0")]).json();
        answer.unwrap()["response"]["numFound"].as_u64().unwrap()
    }
}

impl fmt::Display for Scratch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.url)
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        let Location { solr, name } = &self.location;
        // Each server takes only one of these.
        if solr
            .ask("admin/collections")
            .params([("action", "DELETE"), ("name", name)])
            .json()
            .is_err()
        {
            let unload = [("action", "UNLOAD"), ("core", name), ("deleteInstanceDir", "true")];
            let _ = solr.ask("admin/cores").params(unload).json();
        }
    }
}

fn document(number: u32) -> Json {
    json!({"id": format!("d{number}"), "n_i": number, "name_t": format!("Name {number}")})
}

fn solrcp() -> Sandbox {
    Sandbox::new(built("solrcp"))
}

/// Whether a checkpoint below `folder` holds `text`. One that is still being written does not count.
fn is_saved(folder: &std::path::Path, text: &str) -> bool {
    folder.read_dir().into_iter().flatten().flatten().any(|entry| {
        let path = entry.path();
        let is_checkpoint = path.extension().is_some_and(|it| it == "json");
        (is_checkpoint && std::fs::read_to_string(&path).is_ok_and(|it| it.contains(text)))
            || is_saved(&path, text)
    })
}
