use anyhow::Result;

use super::{Home, Server};

/// A standalone MongoDB.
pub const MONGODB: Server = Server {
    variable: "MONGO_URL",
    install: "MongoDB (conda-forge: mongodb)",
    start: |home| start(home, &[]),
};

/// A MongoDB that insists on TLS. Its URL ends with its certificate, as the only parameter.
pub const MONGODB_TLS: Server =
    Server { variable: "MONGO_TLS_URL", start: start_with_tls, ..MONGODB };

fn start_with_tls(home: &mut Home) -> Result<String> {
    let [certificate, identity] = home.certificate()?;
    let tls = ["--tlsMode=requireTLS", "--tlsAllowConnectionsWithoutCertificates"];
    let files = ["--tlsCAFile", &certificate, "--tlsCertificateKeyFile", &identity];
    Ok(format!("{}?tlsCAFile={certificate}", start(home, &[&tls[..], &files].concat())?))
}

fn start(home: &mut Home, more: &[&str]) -> Result<String> {
    let port = Home::free_port()?;
    let mut server = home.command("mongod", &[])?;
    server.args([
        "--dbpath",
        ".",
        "--bind_ip",
        "127.0.0.1",
        "--port",
        &port.to_string(),
        "--nounixsocket",
    ]);
    server.args(["--wiredTigerCacheSizeGB", "1"]).args(more);
    home.serve(server, "Waiting for connections")?;
    Ok(format!("mongodb://127.0.0.1:{port}/dbcopy"))
}
