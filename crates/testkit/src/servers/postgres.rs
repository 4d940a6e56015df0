use std::path::PathBuf;

use anyhow::Result;

use super::{Home, Server};

/// PostgreSQL, in a zone other than UTC so that code which relies on one fails its tests.
pub const POSTGRES: Server = Server {
    variable: "PG_URL",
    install: "PostgreSQL (Debian: postgresql)",
    start: |home| start(home, &[]),
};

/// A PostgreSQL that offers TLS. Its URL ends with its certificate, as the only parameter.
pub const POSTGRES_TLS: Server =
    Server { variable: "PG_TLS_URL", start: start_with_tls, ..POSTGRES };

fn start_with_tls(home: &mut Home) -> Result<String> {
    let [certificate, identity] = home.certificate()?;
    // The server wants a key that is its own and private.
    home.run(home.command("install", &[])?.args(["-m", "600", &identity, "key.pem"]))?;
    let files = [
        format!("--ssl_cert_file={certificate}"),
        format!("--ssl_key_file={}/key.pem", home.path().display()),
    ];
    Ok(format!("{}?sslrootcert={certificate}", start(home, &["--ssl=on", &files[0], &files[1]])?))
}

fn start(home: &mut Home, more: &[&str]) -> Result<String> {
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
    server.args(more);
    home.serve(server, "ready to accept connections")?;
    Ok(format!("postgres://dbcopy:dbcopy@127.0.0.1:{port}/postgres"))
}
