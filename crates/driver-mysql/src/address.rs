//! From a URL to the client's options.

use std::path::PathBuf;

use mig_core::{Error, Result};
use mysql_async::{ClientIdentity, Opts, OptsBuilder, SslOpts};
use percent_encoding::percent_decode_str;
use url::Url;

const PARAMETERS: [&str; 6] = ["ssl-mode", "ssl-ca", "ssl-cert", "ssl-key", "socket", "charset"];

/// The protocol's own limit. The server's is checked before each write, and must not stop a read.
const LARGEST_PACKET: usize = 1 << 30;

/// How far the connection is protected, in the words of the `mysql` client.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum SslMode {
    Disabled,
    Preferred,
    Required,
    Verified,
}

/// Where a server is and how to log in.
#[derive(Clone)]
pub(crate) struct Address {
    pub options: Opts,
    /// Whether to go on without TLS if the server offers none.
    pub tls_is_optional: bool,
}

impl Address {
    pub(crate) fn parse(url: &str) -> Result<Self> {
        let url = Url::parse(url).map_err(|error| {
            Error::config(format!("the URL is not valid: {error}")).with_hint(
                "write mysql://USER:PASSWORD@HOST:PORT/DATABASE, with / ? # as %2F %3F %23",
            )
        })?;
        let [mode, authority, certificate, key, socket, _] = parameters(&url)?;
        let mode = match mode {
            Some(mode) => ssl_mode(&mode)?,
            None if authority.is_some() => SslMode::Verified,
            None if socket.is_some() => SslMode::Disabled,
            None => SslMode::Preferred,
        };
        let database = decode(url.path().trim_start_matches('/'))?;
        let host = url.host_str().filter(|host| !host.is_empty());
        let host = host.ok_or_else(|| Error::config("the URL names no host"))?;
        if database.is_empty() {
            return Err(Error::config("the URL names no database").with_hint("end it with /NAME"));
        }
        let password = url.password().map(decode).transpose()?;
        let options = OptsBuilder::default()
            .ip_or_hostname(host.trim_matches(['[', ']']))
            .tcp_port(url.port().unwrap_or(3306))
            .user(Some(decode(url.username())?))
            .pass(password.or_else(|| std::env::var("MYSQL_PWD").ok()))
            .db_name(Some(database))
            .socket(socket)
            // Otherwise it would move to whichever local socket the server names.
            .prefer_socket(false)
            .client_found_rows(true)
            // A batch of entities repeats a few statements for each of their tables.
            .stmt_cache_size(256)
            .max_allowed_packet(Some(LARGEST_PACKET))
            .ssl_opts(tls(mode, authority, certificate, key)?);
        Ok(Self { options: options.into(), tls_is_optional: mode == SslMode::Preferred })
    }

    pub(crate) fn without_tls(&self) -> Self {
        let options = OptsBuilder::from_opts(self.options.clone()).ssl_opts(None).into();
        Self { options, tls_is_optional: false }
    }

    pub(crate) fn database(&self) -> &str {
        self.options.db_name().unwrap_or_default()
    }
}

fn decode(part: &str) -> Result<String> {
    let text = percent_decode_str(part).decode_utf8();
    text.map(Into::into).map_err(|_| Error::config("a %-escape in the URL is not UTF-8"))
}

/// The value of each of [`PARAMETERS`], also spelled `sslmode`, `ssl_mode` or `sslMode`.
/// `charset` is taken and has no effect: the server converts all text to UTF-8.
fn parameters(url: &Url) -> Result<[Option<String>; 6]> {
    let plain = |name: &str| name.to_lowercase().replace(['-', '_'], "");
    let mut values = [const { None }; 6];
    for (name, value) in url.query_pairs() {
        let index = PARAMETERS.iter().position(|known| plain(known) == plain(&name));
        let index = index.ok_or_else(|| {
            Error::config(format!("the URL has the unknown parameter `{name}`"))
                .with_hint(format!("the known ones are {}", PARAMETERS.join(", ")))
        })?;
        values[index] = Some(value.into_owned());
    }
    Ok(values)
}

fn ssl_mode(word: &str) -> Result<SslMode> {
    Ok(match word.to_lowercase().replace('-', "_").as_str() {
        "disabled" | "disable" => SslMode::Disabled,
        "preferred" | "prefer" => SslMode::Preferred,
        "required" | "require" => SslMode::Required,
        "verify_ca" | "verify_identity" | "verify_full" => SslMode::Verified,
        _ => {
            return Err(Error::config(format!("`{word}` is not an ssl-mode"))
                .with_hint("use disabled, preferred, required or verify_identity"));
        }
    })
}

fn tls(
    mode: SslMode,
    authority: Option<String>,
    certificate: Option<String>,
    key: Option<String>,
) -> Result<Option<SslOpts>> {
    if mode == SslMode::Disabled {
        return Ok(None);
    }
    let read = |path: String| {
        let path = PathBuf::from(path);
        let unreadable = |error| Error::config(format!("cannot read {}: {error}", path.display()));
        std::fs::read(&path).map_err(unreadable)
    };
    let identity = match (certificate, key) {
        (Some(certificate), Some(key)) => {
            Some(ClientIdentity::new(read(certificate)?.into(), read(key)?.into()))
        }
        (None, None) => None,
        _ => return Err(Error::config("ssl-cert and ssl-key must be given together")),
    };
    let mut options = SslOpts::default()
        .with_client_identity(identity)
        .with_danger_accept_invalid_certs(mode != SslMode::Verified && authority.is_none());
    if let Some(path) = authority {
        options =
            options.with_root_certs(vec![read(path)?.into()]).with_disable_built_in_roots(true);
    }
    Ok(Some(options))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_each_part() {
        let Address { options, tls_is_optional } =
            Address::parse("mariadb://a%40b:p%2Fw@[::1]:3307/my%20shop?sslMode=REQUIRED").unwrap();
        assert_eq!((options.user(), options.pass()), (Some("a@b"), Some("p/w")));
        assert_eq!((options.ip_or_hostname(), options.tcp_port()), ("::1", 3307));
        assert_eq!(options.db_name(), Some("my shop"));
        assert!(options.ssl_opts().is_some() && !tls_is_optional);
    }

    #[test]
    fn a_wrong_url_is_explained_without_its_password() {
        for (url, cause) in [
            ("mysql://ann:hunter2@db", "no database"),
            ("mysql://ann:hunter2/x@db/shop", "not valid"),
            ("mysql://ann:hunter2@db/shop?tls=1", "`tls`"),
            ("mysql://ann:hunter2@db/shop?ssl-mode=yes", "`yes`"),
            ("mysql://ann:hunter2@db/shop?ssl-key=a.pem", "together"),
            ("mysql://ann:hunter2@db/shop?ssl-ca=missing.pem", "missing.pem"),
        ] {
            let message = Address::parse(url).err().unwrap().to_string();
            assert!(message.contains(cause) && !message.contains("hunter2"), "{message}");
        }
    }
}
