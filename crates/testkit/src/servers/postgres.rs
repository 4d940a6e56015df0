use std::path::PathBuf;

use anyhow::Result;

use super::{Home, Server};

/// PostgreSQL, in a zone other than UTC so that code which relies on one fails its tests.
pub const POSTGRES: Server =
    Server { variable: "PG_URL", install: "PostgreSQL (Debian: postgresql)", start };

fn start(home: &mut Home) -> Result<String> {
    let versions = std::fs::read_dir("/usr/lib/postgresql").into_iter().flatten().flatten();
    let debian: Vec<PathBuf> = versions.map(|version| version.path().join("bin")).collect();
    let port = Home::free_port()?;
    let set_up =
        ["-D", "data", "-U", "dbcopy", "-A", "trust", "-E", "UTF8", "--locale=C", "--no-sync"];
    home.run(home.command("initdb", &debian)?.args(set_up))?;
    let mut stop = home.command("pg_ctl", &debian)?;
    stop.args(["-D", "data", "-m", "immediate", "stop"]);
    home.stop = Some(stop);
    let mut server = home.command("postgres", &debian)?;
    server.args([
        "-D",
        "data",
        "-p",
        &port.to_string(),
        "--listen_addresses=127.0.0.1",
        "--unix_socket_directories=",
    ]);
    server.args(["--timezone=America/New_York", "--shared_buffers=512MB", "--max_wal_size=4GB"]);
    home.serve(&mut server, "ready to accept connections")?;
    Ok(format!("postgres://dbcopy:dbcopy@127.0.0.1:{port}/postgres"))
}
