//! MariaDB and MySQL, in a zone other than UTC so that code which relies on one fails its tests.

use std::process::Command;

use anyhow::Result;

use super::{Home, Server, tool};

/// MariaDB.
pub const MARIADB: Server = Server {
    variable: "MYSQL_URL",
    install: "MariaDB (Debian: mariadb-server)",
    start: |home| mariadb(home).and_then(|server| serve(home, server)),
};

/// A MariaDB that insists on TLS. Its URL ends with its certificate, as the only parameter.
pub const MARIADB_TLS: Server = Server {
    variable: "MYSQL_TLS_URL",
    start: |home| mariadb(home).and_then(|server| serve_with_tls(home, server)),
    ..MARIADB
};

pub(super) const MYSQL_8: Server = Server {
    variable: "MYSQL_8_URL",
    install: "MySQL 8 as .ci/run does",
    start: |home| mysql(home).and_then(|server| serve(home, server)),
};

pub(super) const MYSQL_8_TLS: Server = Server {
    variable: "MYSQL_8_TLS_URL",
    start: |home| mysql(home).and_then(|server| serve_with_tls(home, server)),
    ..MYSQL_8
};

const ACCOUNT: &str = "CREATE DATABASE IF NOT EXISTS dbcopy;
CREATE USER IF NOT EXISTS dbcopy@'127.0.0.1' IDENTIFIED BY 'dbcopy';
GRANT ALL ON *.* TO dbcopy@'127.0.0.1' WITH GRANT OPTION;
";

fn path_option(home: &Home, name: &str) -> String {
    format!("--{name}={}", home.path().join(name).display())
}

fn on_data(home: &Home, mut command: Command) -> Command {
    command.arg("--no-defaults").arg(path_option(home, "datadir"));
    command
}

fn mariadb(home: &Home) -> Result<Command> {
    home.run(on_data(home, home.command("mariadb-install-db", &[])?).arg("--skip-test-db"))?;
    let mut server = on_data(home, home.command("mariadbd", &["/usr/sbin".into()])?);
    server.arg("--local-infile=1");
    Ok(server)
}

/// It keeps its default of refusing `LOAD DATA LOCAL`.
fn mysql(home: &Home) -> Result<Command> {
    let program = || home.command(&tool("mysql8", "mysqld"), &[]).map(|it| on_data(home, it));
    home.run(program()?.arg("--initialize-insecure"))?;
    let mut server = program()?;
    server.arg("--mysqlx=OFF");
    Ok(server)
}

fn serve_with_tls(home: &mut Home, mut server: Command) -> Result<String> {
    let [certificate, identity] = home.certificate()?;
    server.args(["--require-secure-transport", "--ssl-cert", &certificate, "--ssl-key", &identity]);
    Ok(format!("{}?ssl-ca={certificate}", serve(home, server)?))
}

fn serve(home: &mut Home, mut server: Command) -> Result<String> {
    let port = Home::free_port()?;
    std::fs::write(home.path().join("init-file"), ACCOUNT)?;
    server.args(["init-file", "socket"].map(|name| path_option(home, name)));
    server.args(["--bind-address=127.0.0.1", &format!("--port={port}")]);
    server.args(["--skip-name-resolve", "--character-set-server=utf8mb4"]);
    server.args(["--default-time-zone=+05:30", "--innodb-buffer-pool-size=512M"]);
    home.serve(server, "ready for connections")?;
    Ok(format!("mysql://dbcopy:dbcopy@127.0.0.1:{port}/dbcopy"))
}
