//! `solrcp` beside its peers, on one and on two shards.

use anyhow::Result;
use mig_testkit::built;
use mig_testkit::servers::{Running, SOLR_CLOUD};

use super::Args;
use crate::workspace::{python, shared, succeed};

const DOCUMENTS: u64 = 100_000;

pub fn run(args: &Args) -> Result<()> {
    let (script, servers) = (shared("solr/bench.py")?, Running::start(&[&SOLR_CLOUD])?);
    let sizes = format!("--docs {} --repeat {} --shards", args.scaled(DOCUMENTS), args.runs);
    ["1", "2"].into_iter().try_for_each(|shards| {
        let mut command = python();
        command.arg(&script).arg("--solr").arg(servers.url(&SOLR_CLOUD)?);
        succeed(command.arg("--solrcp").arg(built("solrcp")).args(sizes.split(' ')).arg(shards))
    })
}
