use anyhow::Result;

use super::{Home, Server};

/// MariaDB, in a zone other than UTC so that code which relies on one fails its tests.
pub const MARIADB: Server = Server {
    variable: "MYSQL_URL",
    install: "MariaDB (Debian: mariadb-server)",
    start: |home| start(home, &[]),
};

/// A MariaDB that insists on TLS. Its URL ends with its certificate, as the only parameter.
pub const MARIADB_TLS: Server =
    Server { variable: "MYSQL_TLS_URL", start: start_with_tls, ..MARIADB };

const ACCOUNT: &str = "CREATE DATABASE dbcopy;
CREATE USER dbcopy@'127.0.0.1' IDENTIFIED BY 'dbcopy';
GRANT ALL ON *.* TO dbcopy@'127.0.0.1' WITH GRANT OPTION;
";

fn start_with_tls(home: &mut Home) -> Result<String> {
    let [certificate, identity] = home.certificate()?;
    let tls = ["--require-secure-transport", "--ssl-cert", &certificate, "--ssl-key", &identity];
    Ok(format!("{}?ssl-ca={certificate}", start(home, &tls)?))
}

fn start(home: &mut Home, more: &[&str]) -> Result<String> {
    let port = Home::free_port()?;
    let option = |name: &str, file: &str| format!("--{name}={}", home.path().join(file).display());
    let (data, init, socket) =
        (option("datadir", "data"), option("init-file", "init.sql"), option("socket", "socket"));
    std::fs::write(home.path().join("init.sql"), ACCOUNT)?;
    home.run(home.command("mariadb-install-db", &[])?.args([
        "--no-defaults",
        &data,
        "--skip-test-db",
    ]))?;
    let mut server = home.command("mariadbd", &["/usr/sbin".into()])?;
    server.args([
        "--no-defaults",
        &data,
        &init,
        &socket,
        "--bind-address=127.0.0.1",
        &format!("--port={port}"),
    ]);
    server.args(["--skip-name-resolve", "--local-infile=1", "--character-set-server=utf8mb4"]);
    server.args(["--default-time-zone=+05:30", "--innodb-buffer-pool-size=512M"]);
    server.args(more);
    home.serve(server, "ready for connections")?;
    Ok(format!("mysql://dbcopy:dbcopy@127.0.0.1:{port}/dbcopy"))
}
