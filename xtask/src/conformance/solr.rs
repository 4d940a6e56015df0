//! The ways in which a Solr copy silently goes wrong. The script names only the traps that fail.

use anyhow::Result;
use mig_testkit::built;
use mig_testkit::servers::{Running, SOLR_CLOUD};

use super::{Results, failure, output_of};
use crate::workspace::{python, shared};

pub fn traps() -> Result<Results> {
    let (script, servers) = (shared("solr/check_traps.py")?, Running::start(&[&SOLR_CLOUD])?);
    let mut command = python();
    command.arg(&script).arg("--solr").arg(servers.url(&SOLR_CLOUD)?);
    let output = output_of(command.arg("--solrcp").arg(built("solrcp")))?;
    let text = std::fs::read_to_string(script)?;
    let names = text.split("@trap\ndef ").skip(1).filter_map(|rest| rest.split('(').next());
    Ok(names.map(|name| (name.into(), failure(&output, name))).collect())
}
