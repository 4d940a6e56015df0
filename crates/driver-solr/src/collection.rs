//! What a name stands for: its collections, their shards, and the cores that hold them.

use std::collections::{BTreeMap, HashMap};
use std::ops::RangeInclusive;

use mig_core::{Error, Result};
use serde::Deserialize;
use serde_json::Value as Json;

use crate::{Index, Location, Solr};

const DEEPEST_ALIAS: usize = 8;

/// A collection of a cluster, or a core by itself.
#[derive(Clone)]
pub struct Collection {
    /// Its own name, on the node that the user gave.
    pub location: Location,
    /// Its active shards, by name. A core by itself is one shard with an empty name.
    pub shards: Vec<Shard>,
    /// What the cluster says of it, unless there is none or this user may not ask.
    pub cloud: Option<Cloud>,
}

/// A collection's entry in the cluster's state.
#[derive(Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Cloud {
    /// The name of its configset.
    #[serde(default)]
    pub config_name: String,
    /// How documents find their shard.
    pub router: Router,
    shards: BTreeMap<String, ShardState>,
}

/// How documents find their shard.
#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
pub struct Router {
    /// `compositeId` or `implicit`.
    pub name: String,
    /// The field that decides, in place of the key.
    pub field: Option<String>,
}

#[derive(Clone, Deserialize)]
struct ShardState {
    range: Option<String>,
    state: String,
    replicas: BTreeMap<String, ReplicaState>,
}

#[derive(Clone, Deserialize)]
struct ReplicaState {
    core: String,
    base_url: String,
    node_name: String,
    state: String,
    r#type: Option<String>,
    leader: Option<String>,
}

/// A part of a [`Collection`].
#[derive(Clone)]
pub struct Shard {
    /// Its name.
    pub name: String,
    /// The hashes of its documents, if it has a range of them.
    pub range: Option<RangeInclusive<i32>>,
    /// Its copies, the leader first.
    pub replicas: Vec<Replica>,
}

/// One copy of a [`Shard`].
#[derive(Clone)]
pub struct Replica {
    /// Where this program reaches it.
    pub core: Location,
    /// Its URL as its own cluster knows it.
    pub advertised: String,
    /// `NRT`, `TLOG` or `PULL`.
    pub kind: String,
    /// Whether it is up and current.
    pub is_active: bool,
    /// Whether the given node stands in for its own. Solr relays no update to a core.
    pub is_relayed: bool,
}

impl Shard {
    fn alone(name: &str, core: Location, is_relayed: bool) -> Self {
        let advertised = core.to_string();
        let replica = Replica { core, advertised, kind: "NRT".into(), is_active: true, is_relayed };
        Self { name: name.into(), range: None, replicas: vec![replica] }
    }

    /// The core that is read and written.
    pub fn leader(&self) -> &Location {
        &self.replicas[0].core
    }
}

impl Collection {
    /// The collections that a name stands for: an alias may list several. None if it is unknown.
    pub fn find(location: &Location) -> Result<Option<Vec<Self>>> {
        let listing = location.solr.ask("admin/collections").param("action", "LISTALIASES");
        let aliases = match listing.try_json()? {
            Ok(answer) => answer["aliases"].clone(),
            Err(refusal) if refusal.is_forbidden() => return Self::discover(location),
            Err(refusal) if matches!(refusal.status, 400 | 404) => {
                return Ok(Self::core(location)?.map(|core| vec![core]));
            }
            Err(refusal) => return Err(refusal.into()),
        };
        let mut names = Vec::new();
        resolve(&location.name, &aliases, DEEPEST_ALIAS, &mut names);
        names.iter().map(|name| Self::in_cluster(&location.beside(name))).collect()
    }

    /// As [`Collection::find`], for a name that must be known.
    pub fn open_all(location: &Location) -> Result<Vec<Self>> {
        Self::find(location)?.ok_or_else(|| missing(location))
    }

    /// The one collection that a name stands for.
    pub fn open(location: &Location) -> Result<Self> {
        <[Self; 1]>::try_from(Self::open_all(location)?).map(|[one]| one).map_err(|_| {
            Error::config(format!("{location} stands for several collections"))
                .with_hint("name the one to write to")
        })
    }

    /// The same collection as it is now, after leaders may have changed.
    pub fn again(&self) -> Result<Self> {
        if self.cloud.is_none() {
            return Ok(self.clone());
        }
        Self::in_cluster(&self.location)?.ok_or_else(|| missing(&self.location))
    }

    /// The index of each shard's leader.
    pub fn indexes(&self) -> Result<Vec<Index>> {
        self.shards.iter().map(|shard| Index::of(shard.leader())).collect()
    }

    /// Whether only the writer of a document knows which shard it belongs in.
    pub fn is_routed_by_hand(&self) -> bool {
        let by_hand =
            |cloud: &Cloud| cloud.router.name == "implicit" && cloud.router.field.is_none();
        self.shards.len() > 1 && self.cloud.as_ref().is_some_and(by_hand)
    }

    fn core(location: &Location) -> Result<Option<Self>> {
        let luke = location.ask("admin/luke").params([("show", "index"), ("numTerms", "0")]);
        match luke.try_json()? {
            Err(refusal) if refusal.status == 404 => return Ok(None),
            answer => answer?,
        };
        let shards = vec![Shard::alone("", location.clone(), false)];
        Ok(Some(Self { location: location.clone(), shards, cloud: None }))
    }

    /// Learns the cores from a search, which needs no more than the right to read.
    fn discover(location: &Location) -> Result<Option<Vec<Self>>> {
        let search = location.ask("select").params([("q", "*:*"), ("rows", "0")]);
        let everywhere =
            [("shards.info", true), ("shortCircuit", false), ("shards.tolerant", false)];
        let answer = match search.params(everywhere).try_json()? {
            Err(refusal) if refusal.status == 404 => return Ok(None),
            answer => answer?,
        };
        let Some(info) = answer["shards.info"].as_object() else {
            return Ok(Self::core(location)?.map(|core| vec![core]));
        };
        let shard = |entry: &Json| {
            let core = entry["shardAddress"].as_str()?.trim_end_matches('/').rsplit('/').next()?;
            Some(Shard::alone(
                core.rsplit_once("_replica").map_or(core, |it| it.0),
                location.beside(core),
                true,
            ))
        };
        let shards = info.values().map(shard).collect::<Option<Vec<_>>>();
        let mut shards =
            shards.ok_or_else(|| Error::transient(format!("a shard of {location} is down")))?;
        shards.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(Some(vec![Self { location: location.clone(), shards, cloud: None }]))
    }

    fn in_cluster(location: &Location) -> Result<Option<Self>> {
        let cluster = match status(&location.solr, &location.name).try_json()? {
            Err(refusal) if matches!(refusal.status, 400 | 404) => return Self::core(location),
            answer => answer?["cluster"].take(),
        };
        let cloud = Cloud::deserialize(&cluster["collections"][&location.name]);
        let cloud =
            cloud.map_err(|error| Error::fatal(format!("the state of {location}: {error}")))?;
        let mut nodes = Nodes { location, live: &cluster["live_nodes"], reached: HashMap::new() };
        let active = cloud.shards.iter().filter(|(_, shard)| shard.state == "active");
        let shards =
            active.map(|(name, state)| nodes.shard(name, state)).collect::<Result<Vec<_>>>()?;
        if shards.is_empty() {
            return Err(Error::transient(format!("{location} has no active shard")));
        }
        Ok(Some(Self { location: location.clone(), shards, cloud: Some(cloud) }))
    }
}

fn missing(location: &Location) -> Error {
    Error::config(format!("there is no collection or core at {location}"))
}

fn status<'a>(solr: &'a Solr, name: &str) -> crate::Ask<'a> {
    solr.ask("admin/collections").params([("action", "CLUSTERSTATUS"), ("collection", name)])
}

fn resolve(list: &str, aliases: &Json, depth: usize, names: &mut Vec<String>) {
    for name in list.split(',').map(str::trim) {
        match aliases[name].as_str().filter(|_| depth > 0) {
            Some(members) => resolve(members, aliases, depth - 1, names),
            None if names.iter().any(|known| known == name) => {}
            None => names.push(name.into()),
        }
    }
}

/// Finds the way to each node of a cluster.
struct Nodes<'a> {
    location: &'a Location,
    live: &'a Json,
    reached: HashMap<String, Option<Solr>>,
}

impl Nodes<'_> {
    fn shard(&mut self, name: &str, state: &ShardState) -> Result<Shard> {
        let mut states: Vec<_> = state.replicas.values().collect();
        let leads = |replica: &ReplicaState| replica.leader.as_deref() == Some("true");
        states.sort_by_key(|replica| !leads(replica));
        let replicas: Vec<_> = states.iter().map(|replica| self.replica(replica)).collect();
        if !states.first().is_some_and(|first| leads(first) && replicas[0].is_active) {
            return Err(Error::transient(format!(
                "`{name}` of {} has no active leader",
                self.location
            )));
        }
        if replicas[0].is_relayed && Collection::core(&replicas[0].core)?.is_none() {
            let (node, core) = (&self.location.solr, &replicas[0].advertised);
            return Err(Error::config(format!("{node} does not relay to {core}")).with_hint(
                "that node must be reachable from here; to let credentials go there too, \
                 add --trust-nodes, or ?nodes=trust to the URL",
            ));
        }
        let hash = |hex| u32::from_str_radix(hex, 16).ok().map(u32::cast_signed);
        let bounds = state.range.as_ref().and_then(|range| range.split_once('-'));
        let range = bounds.and_then(|(low, high)| Some(hash(low)?..=hash(high)?));
        Ok(Shard { name: name.into(), range, replicas })
    }

    fn replica(&mut self, state: &ReplicaState) -> Replica {
        let live = self.live.as_array().map_or(&[][..], Vec::as_slice);
        let is_active = state.state == "active" && live.iter().any(|node| *node == state.node_name);
        let solr = match is_active && live.len() > 1 {
            true => self.reach(&state.base_url),
            false => Some(self.location.solr.clone()),
        };
        Replica {
            is_relayed: solr.is_none(),
            core: Location {
                solr: solr.unwrap_or_else(|| self.location.solr.clone()),
                name: state.core.clone(),
            },
            advertised: format!("{}/{}", state.base_url, state.core),
            kind: state.r#type.clone().unwrap_or("NRT".into()),
            is_active,
        }
    }

    /// A node's own URL may lead nowhere from here, or elsewhere. The given node then relays.
    fn reach(&mut self, base: &str) -> Option<Solr> {
        let Location { solr: given, name } = self.location;
        let is_ours = |node: &Solr| {
            let answer = status(node, name).hasty().json();
            answer.is_ok_and(|answer| answer["cluster"]["live_nodes"] == *self.live)
        };
        let is_given = given.to_string() == base;
        let find =
            || if is_given { Some(given.clone()) } else { given.neighbour(base).filter(is_ours) };
        self.reached.entry(base.into()).or_insert_with(find).clone()
    }
}
