//! From a connection in a file to a URL.

use mig_core::{Error, Result};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};

use crate::options::{At, Password, Reading, Setting, Shape, Var};

/// JDBC's options that change nothing in the rows, in lower case.
const TUNING: &[&str] = &[
    "defaultfetchsize",
    "usecursorfetch",
    "useserverprepstmts",
    "rewritebatchedstatements",
    "usecompression",
    "cacheprepstmts",
    "prepstmtcachesize",
    "prepstmtcachesqllimit",
    "autoreconnect",
    "failoverreadonly",
    "maxreconnects",
    "connecttimeout",
    "sockettimeout",
    "logintimeout",
    "tcpkeepalive",
    "useunicode",
    "characterencoding",
    "charactersetresults",
    "allowmultiqueries",
    "allowpublickeyretrieval",
    "allowloadlocalinfile",
    "applicationname",
    "nettimeoutforstreamingresults",
    "net_write_timeout",
    "defaultrowfetchsize",
    "preparethreshold",
    "rewritebatchedinserts",
    "stringtype",
    "servertimezone",
    "uselegacydatetimecode",
    "usejdbccomplianttimezoneshift",
    "useoldaliasmetadatabehavior",
    "charset",
    "date_string_format",
    "verifyservercertificate",
    "sslfactory",
];

/// What becomes of MySQL's `0000-00-00`.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum ZeroDates {
    /// It fails the step.
    #[default]
    Refuse,
    /// It is null.
    Null,
    /// It is the first day of the year 1.
    Round,
}

/// A database that a step names.
#[derive(Clone, Default)]
pub struct Connection {
    /// Its name in the file.
    pub name: String,
    /// Where it is, password included.
    pub url: String,
    /// Whether a flag goes into a text column as `true` and not as `Y`.
    pub binds_booleans: bool,
    /// Whether names are taken in the case that they are written in.
    pub quotes_all: bool,
    /// What becomes of zero dates.
    pub zero_dates: ZeroDates,
}

impl Setting for Connection {
    fn read(at: At<'_>, reading: &mut Reading<'_>) -> Self {
        let name = reading.variables.substitute(at.text());
        let found = if name.is_empty() {
            Err(Error::config("no connection is chosen"))
        } else {
            (reading.connections)(&name)
        };
        let found = found.map_err(|error| reading.report(at, error));
        reading.used.extend(found.clone());
        found.unwrap_or_default()
    }

    fn shape() -> Shape {
        Shape::Connection
    }
}

crate::options! {
    /// An option of a connection.
    pub struct Attribute {
        /// Option
        code: String = "code",
        /// Value
        value: Var = "attribute",
    }

    /// A connection as a file defines it.
    pub struct Definition {
        /// Name
        name: String = "name",
        /// Type
        kind: String = "type" new "POSTGRESQL",
        /// Access
        access: String = "access" or "Native",
        /// Host
        host: Var = "server",
        /// Port
        port: Var = "port",
        /// Database
        database: Var = "database",
        /// User
        user: Var = "username",
        /// Password
        password: Password = "password",
        /// Options
        attributes: Vec<Attribute> = "attributes/attribute",
    }
}

/// A location taken apart.
struct Address {
    scheme: &'static str,
    /// Host, port and database, or a path.
    place: String,
    options: Vec<(String, String)>,
}

fn escaped(text: &str) -> String {
    utf8_percent_encode(text, NON_ALPHANUMERIC).to_string()
}

impl Definition {
    /// The types that can be connected to.
    pub const KINDS: [&str; 7] =
        ["POSTGRESQL", "MYSQL", "MARIADB", "MSSQLNATIVE", "MSSQL", "SQLITE", "GENERIC"];

    fn attribute(&self, code: &str) -> &str {
        self.attributes
            .iter()
            .find(|it| it.code.eq_ignore_ascii_case(code))
            .map_or("", |it| &it.value)
    }

    /// The options of the connection's own type. Spoon keeps those of types that it once had, too.
    fn options(&self) -> Vec<(String, String)> {
        let prefix = format!("EXTRA_OPTION_{}.", self.kind.to_uppercase());
        let option =
            |it: &Attribute| Some((it.code.strip_prefix(&prefix)?.to_owned(), it.value.0.clone()));
        self.attributes
            .iter()
            .filter_map(option)
            .filter(|(_, value)| !["", "><EMPTY><"].contains(&value.as_str()))
            .collect()
    }

    /// Whether its database is found by name in `jdbc.properties`.
    pub fn is_jndi(&self) -> bool {
        self.access.eq_ignore_ascii_case("JNDI")
    }

    /// The connection at another URL.
    pub fn at(&self, url: String) -> Connection {
        Connection {
            name: self.name.clone(),
            url,
            binds_booleans: self.attribute("SUPPORTS_BOOLEAN_DATA_TYPE") == "Y",
            quotes_all: self.attribute("QUOTE_ALL_FIELDS") == "Y",
            zero_dates: zero_dates(&self.options()),
        }
    }

    /// The connection itself, at `jdbc_url` if that is given.
    pub fn resolve(&self, jdbc_url: Option<&str>) -> Result<Connection> {
        let mut address = match jdbc_url {
            Some(url) => Address::of_jdbc(url),
            None if self.kind.eq_ignore_ascii_case("GENERIC") => {
                Address::of_jdbc(self.attribute("CUSTOM_URL"))
            }
            None => self.address(),
        }?;
        address.options.extend(self.options());
        if !self.attribute("SQL_CONNECT").trim().is_empty() || self.attribute("IS_CLUSTERED") == "Y"
        {
            return Err(Error::config(
                "SQL to run on connecting, and clustering, are not supported",
            ));
        }
        let zero_dates = zero_dates(&address.options);
        Ok(Connection { zero_dates, ..self.at(address.url(&self.user, &self.password)?) })
    }

    /// The scheme of its type, if that is supported.
    pub fn scheme(&self) -> Result<&'static str> {
        Ok(match self.kind.to_uppercase().as_str() {
            _ if !(self.is_jndi() || self.access.eq_ignore_ascii_case("Native")) => {
                return Err(Error::config(format!("access by {} is not supported", self.access)));
            }
            "POSTGRESQL" => "postgres",
            "MYSQL" | "MARIADB" => "mysql",
            "MSSQL" | "MSSQLNATIVE" => "mssql",
            "SQLITE" => "sqlite",
            "GENERIC" => "",
            other => {
                return Err(Error::config(format!(
                    "databases of the type {other} are not supported"
                )));
            }
        })
    }

    fn address(&self) -> Result<Address> {
        let (scheme, host) =
            (self.scheme()?, if self.host.is_empty() { "localhost" } else { &self.host });
        let port = [&*self.port, self.attribute("PORT_NUMBER")]
            .into_iter()
            .find(|it| !["", "-1"].contains(it));
        let port = port.map(|port| format!(":{port}")).unwrap_or_default();
        let mut address = match scheme {
            "sqlite" => Address { scheme, place: self.database.0.clone(), options: Vec::new() },
            // People type JDBC's options after the database's name.
            _ => Address::split(scheme, &format!("{host}{port}/{}", &*self.database)),
        };
        if self.attribute("MSSQLUseIntegratedSecurity") == "true" {
            address.options.push(("integratedSecurity".into(), "true".into()));
        }
        Ok(address)
    }
}

fn zero_dates(options: &[(String, String)]) -> ZeroDates {
    let given = options.iter().rfind(|(name, _)| name.eq_ignore_ascii_case("zeroDateTimeBehavior"));
    match given.map(|(_, value)| value.to_lowercase().replace('_', "")).as_deref() {
        Some("converttonull") => ZeroDates::Null,
        Some("round") => ZeroDates::Round,
        _ => ZeroDates::Refuse,
    }
}

impl Address {
    fn of_jdbc(url: &str) -> Result<Self> {
        let kinds = [
            ("jdbc:postgresql://", "postgres"),
            ("jdbc:mysql://", "mysql"),
            ("jdbc:mariadb://", "mysql"),
            ("jdbc:sqlserver://", "mssql"),
            ("jdbc:jtds:sqlserver://", "mssql"),
            ("jdbc:sqlite:", "sqlite"),
        ];
        let known = kinds.iter().find_map(|(prefix, scheme)| {
            Some(Self::split(scheme, url.trim().strip_prefix(prefix)?))
        });
        known.ok_or_else(|| {
            match crate::Variables::first_unknown(url).filter(|_| !url.starts_with("jdbc:")) {
                Some(variable) => Error::fatal(format!("{variable} in its URL has no value")),
                None => Error::config(format!(
                    "URLs that start with `{}` are not supported",
                    url.split(':').take(2).collect::<Vec<_>>().join(":")
                )),
            }
        })
    }

    fn split(scheme: &'static str, rest: &str) -> Self {
        let separator = if scheme == "mssql" { ';' } else { '&' };
        let (place, options) =
            rest.split_once(if scheme == "mssql" { ';' } else { '?' }).unwrap_or((rest, ""));
        let pairs = options.split(separator).filter_map(|pair| pair.split_once('='));
        Self {
            scheme,
            place: place.into(),
            options: pairs.map(|(name, value)| (name.trim().into(), value.into())).collect(),
        }
    }

    fn url(self, user: &str, password: &str) -> Result<String> {
        let Self { scheme, place, options } = self;
        if let Some(variable) = [&place, user].into_iter().find_map(crate::Variables::first_unknown)
        {
            return Err(Error::fatal(format!("{variable} has no value"))
                .with_hint("set it in kettle.properties"));
        }
        let (mut login, mut query) = ([user, password].map(escaped), Vec::new());
        for (name, value) in &options {
            let is_on = value.eq_ignore_ascii_case("true");
            let value = escaped(value);
            match (scheme, name.to_lowercase().as_str()) {
                (_, "user") => login[0] = value,
                (_, "password") => login[1] = value,
                (_, "zerodatetimebehavior") => {}
                ("mssql", _) => query.push(format!("{}={value}", escaped(name))),
                (_, tuning) if TUNING.contains(&tuning) => {}
                ("postgres", "sslmode" | "sslrootcert" | "sslcert" | "sslkey") => {
                    query.push(format!("{}={value}", name.to_lowercase()))
                }
                ("postgres", "ssl") if is_on => query.insert(0, "sslmode=require".into()),
                ("postgres", "currentschema") => {
                    query.push(format!("options[search_path]={value}"))
                }
                ("mysql", "usessl" | "requiressl") if is_on => {
                    query.insert(0, "ssl-mode=required".into())
                }
                ("mysql", "sslmode") => query.push(format!("ssl-mode={}", value.to_lowercase())),
                (_, "ssl" | "usessl" | "requiressl" | "tinyint1isbit") if !is_on => {}
                _ => return Err(Error::config(format!("its option `{name}` is not supported"))),
            }
        }
        // Kettle's drivers check no certificate unless they are asked to encrypt.
        if scheme == "mssql"
            && !options
                .iter()
                .any(|(name, _)| ["encrypt", "ssl"].contains(&name.to_lowercase().as_str()))
        {
            query.push("encrypt=false".into());
        }
        let login = match login {
            _ if scheme == "sqlite" => return Ok(format!("sqlite://{place}")),
            [user, _] if user.is_empty() => String::new(),
            [user, password] if password.is_empty() => format!("{user}@"),
            [user, password] => format!("{user}:{password}@"),
        };
        Ok(format!(
            "{scheme}://{login}{place}{}{}",
            if query.is_empty() { "" } else { "?" },
            query.join("&")
        ))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn jdbc_urls_become_ours() {
        for (jdbc, expected) in [
            (
                "jdbc:postgresql://db/shop?ssl=true&currentSchema=s",
                Ok("postgres://ann:p%40ss@db/shop?sslmode=require&options[search_path]=s"),
            ),
            (
                "jdbc:mysql://db:3307/shop?useUnicode=true&useSSL=false",
                Ok("mysql://ann:p%40ss@db:3307/shop"),
            ),
            (
                "jdbc:jtds:sqlserver://db/shop;instance=A;domain=D",
                Ok("mssql://ann:p%40ss@db/shop?instance=A&domain=D&encrypt=false"),
            ),
            ("jdbc:sqlite:a.db", Ok("sqlite://a.db")),
            (
                "jdbc:mysql://db/shop?sessionVariables=x",
                Err("its option `sessionVariables` is not supported"),
            ),
            (
                "jdbc:oracle:thin:ann/secret@db",
                Err("URLs that start with `jdbc:oracle` are not supported"),
            ),
        ] {
            let url = Address::of_jdbc(jdbc).and_then(|address| address.url("ann", "p@ss"));
            assert_eq!(url.as_deref().map_err(Error::message), expected);
        }
    }
}
