//! What a location says: where the server is, who logs in, and how the link is protected.
//!
//! tiberius reads such strings too, but refuses some common ones and silently drops settings.

mod syntax;

use std::path::PathBuf;
use std::time::Duration;

use mig_core::{Error, Result};

/// The settings that we act on, each with every spelling that it has in ADO.NET, ODBC, JDBC and
/// jTDS, as [`fold`] leaves it.
const SETTINGS: [(Setting, &[&str]); 16] = [
    (Setting::Server, &["server", "datasource", "address", "addr", "networkaddress", "servername"]),
    (Setting::Port, &["port", "portnumber"]),
    (Setting::Instance, &["instance", "instancename"]),
    (Setting::Database, &["database", "initialcatalog", "databasename"]),
    (Setting::User, &["user", "userid", "uid", "username"]),
    (Setting::Password, &["password", "pwd"]),
    (Setting::Domain, &["domain"]),
    (Setting::Integrated, &["integratedsecurity", "trustedconnection"]),
    (Setting::Encrypt, &["encrypt", "ssl"]),
    (Setting::Trust, &["trustservercertificate"]),
    (Setting::Authority, &["trustservercertificateca", "sslrootcert"]),
    (Setting::CertificateName, &["hostnameincertificate"]),
    (Setting::LoginTimeout, &["connecttimeout", "connectiontimeout", "timeout", "logintimeout"]),
    (Setting::ReplyTimeout, &["commandtimeout", "querytimeout"]),
    (Setting::Application, &["applicationname", "app", "appname"]),
    (Setting::Intent, &["applicationintent"]),
];

/// Settings that tune another client, and change nothing about what is read or written.
const IGNORED: &str = "asynchronousprocessing connectionlifetime connectretrycount \
    connectretryinterval driver enlist lastupdatecount loadbalancetimeout marsconnection \
    maxpoolsize minpoolsize multipleactiveresultsets multisubnetfailover packetsize \
    persistsecurityinfo pooling preparesql progname provider responsebuffering selectmethod \
    sendstringparametersasunicode sendtimeasdatetime socketkeepalive sockettimeout tds usecursors \
    uselobs usentlmv2 workstationid wsid";

#[derive(Clone, Copy)]
enum Setting {
    Server,
    Port,
    Instance,
    Database,
    User,
    Password,
    Domain,
    Integrated,
    Encrypt,
    Trust,
    Authority,
    CertificateName,
    LoginTimeout,
    ReplyTimeout,
    Application,
    Intent,
}

/// How the link is protected.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Encryption {
    /// Not at all.
    Plaintext,
    /// By TLS if the server has it, whatever its certificate.
    Optional,
    /// By TLS, agreed on in TDS.
    #[default]
    Required,
    /// By TLS from the first byte: TDS 8.0.
    Strict,
}

/// It has no `Debug`, as it holds the password.
#[derive(Clone, Default)]
pub(crate) struct Location {
    pub host: String,
    pub port: Option<u16>,
    pub instance: Option<String>,
    pub database: Option<String>,
    pub user: String,
    pub password: String,
    pub domain: Option<String>,
    pub integrated: bool,
    pub encryption: Encryption,
    pub trusts_any_certificate: bool,
    pub authority: Option<PathBuf>,
    pub certificate_name: Option<String>,
    pub login_timeout: Option<Duration>,
    pub reply_timeout: Option<Duration>,
    pub application: Option<String>,
    pub read_only: bool,
}

impl Location {
    pub(crate) fn parse(text: &str) -> Result<Self> {
        let mut location = Self { login_timeout: Some(Duration::from_secs(15)), ..Self::default() };
        for (name, value) in syntax::pairs(text)? {
            let folded = fold(&name);
            match setting(&folded) {
                Some(setting) => location
                    .set(setting, value)
                    .map_err(|it| it.context(format_args!("`{name}`")))?,
                None if IGNORED.split(' ').any(|ignored| ignored == folded) => {}
                None => {
                    let known = SETTINGS.iter().flat_map(|(_, names)| names.iter().copied());
                    let error = Error::config(format!("the setting `{name}` is not supported"));
                    return Err(error.suggest(&folded, known));
                }
            }
        }
        if location.host.is_empty() {
            return Err(Error::config("the location names no server"));
        }
        if location.authority.is_some() && location.trusts_any_certificate {
            return Err(Error::config(
                "give a certificate authority or trust any server, not both",
            ));
        }
        Ok(location)
    }

    fn set(&mut self, setting: Setting, value: String) -> Result<()> {
        match setting {
            Setting::Server => self.set_server(&value)?,
            Setting::Port => self.port = Some(port(&value)?),
            Setting::Instance => self.instance = Some(value),
            Setting::Database => self.database = Some(value),
            Setting::User => self.user = value,
            Setting::Password => self.password = value,
            Setting::Domain => self.domain = Some(value),
            Setting::Integrated => self.integrated = fold(&value) == "sspi" || flag(&value)?,
            Setting::Encrypt => self.set_encryption(&value)?,
            Setting::Trust => self.trusts_any_certificate = flag(&value)?,
            Setting::Authority => self.authority = Some(value.into()),
            Setting::CertificateName => self.certificate_name = Some(value),
            Setting::LoginTimeout => self.login_timeout = seconds(&value)?,
            Setting::ReplyTimeout => self.reply_timeout = seconds(&value)?,
            Setting::Application => self.application = Some(value),
            Setting::Intent => self.read_only = fold(&value) == "readonly",
        }
        Ok(())
    }

    /// Reads `tcp:host\instance,port`, where only the host is needed and `:` may stand for `,`.
    fn set_server(&mut self, value: &str) -> Result<()> {
        let lower = value.to_lowercase();
        if ["np:", "lpc:", "(localdb)"].iter().any(|protocol| lower.starts_with(protocol)) {
            return Err(Error::config("only TCP is supported, not named pipes or LocalDB"));
        }
        let address = if lower.starts_with("tcp:") { &value[4..] } else { value };
        let is_port_colon = address.matches(':').count() == 1 || address.contains("]:");
        let separator = if is_port_colon { ':' } else { ',' };
        let (address, number) = address.rsplit_once(separator).unwrap_or((address, ""));
        if !number.is_empty() {
            self.port = Some(port(number)?);
        }
        let (host, instance) = address.split_once('\\').unwrap_or((address, ""));
        if !instance.is_empty() {
            self.instance = Some(instance.trim().into());
        }
        self.host = match host.trim() {
            "." | "(local)" => "localhost".into(),
            other => other.trim_matches(['[', ']']).into(),
        };
        Ok(())
    }

    fn set_encryption(&mut self, value: &str) -> Result<()> {
        self.encryption = match fold(value).as_str() {
            "true" | "yes" | "mandatory" | "authenticate" => Encryption::Required,
            "false" | "no" | "optional" | "off" | "request" => Encryption::Optional,
            "strict" => Encryption::Strict,
            "dangerplaintext" => Encryption::Plaintext,
            // jTDS's word for TLS with no check of the certificate.
            "require" => {
                self.trusts_any_certificate = true;
                Encryption::Required
            }
            _ => return Err(Error::config("it must be true, false, strict or DANGER_PLAINTEXT")),
        };
        Ok(())
    }
}

/// Whether `text` is a list of settings that names a server, as ADO.NET and ODBC write it.
pub(crate) fn is_setting_list(text: &str) -> bool {
    let mut names = text.split(';').filter_map(|pair| Some(fold(pair.split_once('=')?.0)));
    names.any(|name| matches!(setting(&name), Some(Setting::Server))) && !text.starts_with("jdbc:")
}

fn setting(folded: &str) -> Option<Setting> {
    SETTINGS.iter().find(|(_, names)| names.contains(&folded)).map(|(setting, _)| *setting)
}

/// Makes `Trust Server Certificate` and `trust_server_certificate` one name.
fn fold(name: &str) -> String {
    name.to_lowercase().replace(|it: char| it.is_whitespace() || it == '_', "")
}

// No error below shows the value, which may be a stray piece of the password.

fn flag(value: &str) -> Result<bool> {
    match fold(value).as_str() {
        "true" | "yes" | "1" => Ok(true),
        "false" | "no" | "0" => Ok(false),
        _ => Err(Error::config("it must be true or false")),
    }
}

fn port(value: &str) -> Result<u16> {
    value.trim().parse().map_err(|_| Error::config("the port must be a number up to 65535"))
}

/// Zero means no limit, and so does JDBC's -1.
fn seconds(value: &str) -> Result<Option<Duration>> {
    let seconds: i32 =
        value.parse().map_err(|_| Error::config("it must be a number of seconds"))?;
    Ok((seconds > 0).then(|| Duration::from_secs(seconds as u64)))
}

#[cfg(test)]
mod tests;
