use anyhow::Result;

use super::{Home, Server};

/// A standalone MongoDB.
pub const MONGODB: Server =
    Server { variable: "MONGO_URL", install: "MongoDB (conda-forge: mongodb)", start };

fn start(home: &mut Home) -> Result<String> {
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
    home.serve(server.args(["--wiredTigerCacheSizeGB", "1"]), "Waiting for connections")?;
    Ok(format!("mongodb://127.0.0.1:{port}/dbcopy"))
}
