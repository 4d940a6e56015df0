use std::fs;
use std::process::Command;

use anyhow::Result;

use super::{Home, Server, tool};

const INSTALL: &str = "Solr 9 (conda-forge: apache-solr=9.9 openjdk=21) and OpenSSL's program";

/// A SolrCloud of one node. Its URL ends in `/solr`.
pub const SOLR_CLOUD: Server = Server {
    variable: "SOLR_URL",
    install: INSTALL,
    start: |home| start(home, "solr", "-c -m 2g"),
};

/// A standalone Solr on this machine.
pub const SOLR_STANDALONE: Server = Server {
    variable: "SOLR_STANDALONE_URL",
    install: INSTALL,
    start: |home| start(home, "solr", "-m 512m"),
};

/// A standalone Solr on this machine that wants TLS, a client certificate and a login. Its URL ends
/// in `/solr?ca=FILE&cert=FILE&key=FILE`. The user `admin` may do anything, `writer` may read and
/// update, and `reader` may only read. Each has the password `SolrRocks`.
pub const SOLR_SECURED: Server = Server {
    variable: "SOLR_SECURED_URL",
    install: INSTALL,
    start: |home| start_secured(home, "solr", "-m 512m"),
};

pub(super) const SOLR_10_CLOUD: Server = Server {
    variable: "SOLR_10_URL",
    install: "Solr 10 as .ci/run does",
    start: |home| start(home, &tool("solr10", "solr"), "-m 2g"),
};

pub(super) const SOLR_10_STANDALONE: Server = Server {
    variable: "SOLR_10_STANDALONE_URL",
    start: |home| start(home, &tool("solr10", "solr"), "--user-managed -m 512m"),
    ..SOLR_10_CLOUD
};

pub(super) const SOLR_10_SECURED: Server = Server {
    variable: "SOLR_10_SECURED_URL",
    start: |home| start_secured(home, &tool("solr10", "solr"), "--user-managed -m 512m"),
    ..SOLR_10_CLOUD
};

/// Where it and its ZooKeeper listen and what it calls itself, as Solr 9 and Solr 10 name them.
const HOST_SETTINGS: [&str; 6] = [
    "SOLR_JETTY_HOST",
    "SOLR_ZK_EMBEDDED_HOST",
    "SOLR_HOST",
    "SOLR_HOST_BIND",
    "SOLR_ZOOKEEPER_EMBEDDED_HOST",
    "SOLR_HOST_ADVERTISE",
];

/// That password's hash and salt, as Solr stores them.
const CREDENTIALS: &str = "1Lw7A0w8+smKBDFVlOzgXGJ7PapT03RIG5z9Ntokm9c= dGVzdHM=";

fn start(home: &mut Home, program: &str, options: &str) -> Result<String> {
    let server = home.command(program, &[])?;
    serve(home, server, options).map(|port| format!("http://127.0.0.1:{port}/solr"))
}

fn serve(home: &mut Home, mut server: Command, options: &str) -> Result<u16> {
    let port = Home::free_port()?;
    // conda-forge keeps Java beside Solr.
    let java = std::path::Path::new(server.get_program()).with_file_name("../lib/jvm");
    server.envs(java.exists().then_some(("JAVA_HOME", java)));
    server.envs(HOST_SETTINGS.map(|name| (name, "127.0.0.1")));
    server.envs(["SOLR_LOGS_DIR", "SOLR_PID_DIR", "HOME"].map(|name| (name, home.path())));
    server.env("STOP_PORT", Home::free_port()?.to_string());
    server.args(["start", "-f", "-p", &port.to_string()]).args(options.split(' '));
    server.arg("--solr-home").arg(home.path());
    home.serve(server, "o.e.j.s.Server Started")?;
    Ok(port)
}

fn start_secured(home: &mut Home, program: &str, options: &str) -> Result<String> {
    for step in [
        "req -x509 -newkey rsa:2048 -nodes -subj /CN=tests -keyout ca.key -out ca.pem",
        "req -x509 -newkey rsa:2048 -nodes -subj /CN=127.0.0.1 -keyout node.key -out node.pem -CA ca.pem \
         -CAkey ca.key -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE",
        "pkcs12 -export -in node.pem -inkey node.key -certfile ca.pem -out node.p12 -passout pass:secret",
    ] {
        home.run(home.command("openssl", &[])?.args(step.split(' ')))?;
    }
    let rules = format!(
        r#"{{"authentication": {{"class": "solr.BasicAuthPlugin", "blockUnknown": true, "credentials":
              {{"admin": "{CREDENTIALS}", "writer": "{CREDENTIALS}", "reader": "{CREDENTIALS}"}}}},
            "authorization": {{"class": "solr.RuleBasedAuthorizationPlugin",
              "user-role": {{"admin": ["admin"], "writer": ["writer"], "reader": ["reader"]}},
              "permissions": [{{"name": "read", "role": "*"}},
                {{"name": "update", "role": ["admin", "writer"]}}, {{"name": "all", "role": "admin"}}]}}}}"#
    );
    fs::write(home.path().join("security.json"), rules)?;
    let mut server = home.command(program, &[])?;
    for store in ["SOLR_SSL_KEY_STORE", "SOLR_SSL_TRUST_STORE"] {
        server.env(store, home.path().join("node.p12")).env(format!("{store}_PASSWORD"), "secret");
    }
    server.envs([("SOLR_SSL_ENABLED", "true"), ("SOLR_SSL_NEED_CLIENT_AUTH", "true")]);
    let port = serve(home, server, options)?;
    let folder = home.path().display();
    Ok(format!(
        "https://127.0.0.1:{port}/solr?ca={folder}/ca.pem&cert={folder}/node.pem&key={folder}/node.key"
    ))
}
