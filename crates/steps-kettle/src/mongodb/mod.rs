//! MongoDB input and output.

pub mod input;
pub mod output;

use mig_core::{ErrorKind, Result};
use mig_driver_mongodb::Documents;
use mig_kettle::Site;
use mig_kettle::options::{IfGiven, Password, Unsupported, Var};
use mig_sql::Connections;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};

mig_kettle::options! {
    /// The options whose tags the two steps share.
    pub struct Security {
        /// Connection string, in place of the host and user
        url: IfGiven<Password> = "use_connection_string?connection_string",
        /// Authentication mechanism
        mechanism: Var = "auth_mech",
        /// TLS
        has_tls: bool = "use_ssl_socket_factory",
        /// Kerberos
        _kerberos: Unsupported = "auth_kerberos",
    }
}

/// The options whose tags differ.
struct Server<'a> {
    hosts: &'a str,
    port: &'a str,
    user: &'a str,
    password: &'a str,
    user_database: &'a str,
    database: &'a str,
    collection: &'a str,
}

impl Server<'_> {
    fn url(&self, security: &Security) -> String {
        let escaped = |text| utf8_percent_encode(text, NON_ALPHANUMERIC).to_string();
        if let Some(url) = &security.url.0 {
            let (address, query) = url.split_once('?').unwrap_or((url, ""));
            let (scheme, rest) = address.split_once("://").unwrap_or(("mongodb", address));
            let (server, own) = rest.split_once('/').unwrap_or((rest, ""));
            let source = if query.contains("authSource") || !server.contains('@') {
                String::new()
            } else {
                format!("&authSource={}", if own.is_empty() { "admin" } else { own })
            };
            return format!(
                "{scheme}://{server}/{}?{}",
                self.database,
                format!("{query}{source}").trim_start_matches('&')
            );
        }
        let with_port = |host: &str| {
            if host.contains(':') {
                host.trim().into()
            } else {
                format!("{}:{}", host.trim(), self.port)
            }
        };
        let login = if self.user.is_empty() {
            String::new()
        } else {
            format!("{}:{}@", escaped(self.user), escaped(self.password))
        };
        let options = [
            ("authSource", self.user_database),
            ("authMechanism", &security.mechanism),
            ("tls", if security.has_tls { "true" } else { "" }),
        ];
        let options = options
            .into_iter()
            .filter(|(name, value)| !value.is_empty() && (*name == "tls" || !login.is_empty()));
        let query: Vec<_> =
            options.map(|(name, value)| format!("{name}={}", escaped(value))).collect();
        format!(
            "mongodb://{login}{}/{}?{}",
            self.hosts.split(',').map(with_port).collect::<Vec<_>>().join(","),
            self.database,
            query.join("&")
        )
    }

    /// These steps have no named connection, so `--connection` takes the step's name.
    fn open(&self, site: &Site, security: &Security) -> Result<Documents> {
        let given =
            site.run.host.registry.service::<Connections>().location(&site.name).ok().cloned();
        let url = given.unwrap_or_else(|| self.url(security).trim_end_matches('?').into());
        Documents::open(&url, self.collection).map_err(|error| error.with_kind(ErrorKind::Config))
    }
}
