//! Checks on real servers that `dbcopy` changes no value silently. This script names every case.

use anyhow::Result;
use mig_testkit::built;
use mig_testkit::servers::{MARIADB, MONGODB, POSTGRES, Running};

use super::{Results, output_of};
use crate::workspace::{python, shared};

pub fn cases() -> Result<Results> {
    let servers = Running::start(&[&POSTGRES, &MARIADB, &MONGODB])?;
    let mut script = python();
    script.arg(shared("db/check_fidelity.py")?).arg("--dbcopy").arg(built("dbcopy"));
    for (flag, server) in [("--pg", &POSTGRES), ("--mysql", &MARIADB), ("--mongo", &MONGODB)] {
        script.arg(flag).arg(servers.url(server)?);
    }
    let result = |line: &str| match line.split_once(' ')? {
        ("ok", name) => Some((name.trim().into(), None)),
        ("FAIL" | "skip", rest) => {
            rest.split_once(": ").map(|(name, why)| (name.into(), Some(why.into())))
        }
        _ => None,
    };
    Ok(output_of(&mut script)?.lines().filter_map(result).collect())
}
