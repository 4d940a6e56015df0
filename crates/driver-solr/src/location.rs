//! The URL of a collection, alias or core.

use std::fmt;

use mig_core::{Error, Result, redact};
use percent_encoding::percent_decode_str;
use url::Url;

use crate::{Access, Ask, Solr};

/// A name on a node: a collection, an alias or a core. It shows itself without its password.
#[derive(Clone)]
pub struct Location {
    /// The node.
    pub solr: Solr,
    /// The name.
    pub name: String,
}

impl Location {
    /// Reads `http(s)://[USER:PASSWORD@]HOST/solr/NAME`, also as the admin page spells it, with the
    /// parameters `token`, `ca`, `cert`, `key` and `nodes=trust`. What `access` has wins. It does no I/O.
    pub fn parse(text: &str, mut access: Access) -> Result<Self> {
        let wrong = || {
            Error::config(format!("`{}` is not the URL of a Solr collection", redact(text)))
                .with_hint("it looks like http://localhost:8983/solr/NAME")
        };
        let decode = |text: &str| percent_decode_str(text).decode_utf8_lossy().into_owned();
        let mut url = Url::parse(text).ok().filter(|_| is_url(text)).ok_or_else(wrong)?;
        for (name, value) in url.query_pairs().into_owned() {
            match name.as_str() {
                "token" if access.login.is_none() => _ = access.token.get_or_insert(value),
                "token" => {}
                "ca" => _ = access.authorities.get_or_insert(value),
                "nodes" if value == "trust" => access.trust_nodes = true,
                "cert" | "key" => access.identity.push(value),
                _ => return Err(wrong()),
            }
        }
        url.set_query(None);
        if !url.username().is_empty() && access.token.is_none() {
            let login = format!("{}:{}", url.username(), url.password().unwrap_or_default());
            access.login.get_or_insert(decode(&login));
        }
        let path = url.path().trim_end_matches('/').to_owned();
        let (base, name) = match url.fragment() {
            Some(page) => (&*path, page.split('/').find(|part| !part.is_empty()).unwrap_or("")),
            None => path.rsplit_once('/').ok_or_else(wrong)?,
        };
        let name = decode(name);
        if name.is_empty() || (base.is_empty() && name == "solr") {
            return Err(wrong());
        }
        url.set_path(base);
        url.set_fragment(None);
        url.set_username("").and(url.set_password(None)).map_err(|()| wrong())?;
        Ok(Self { solr: Solr::new(url, &access)?, name })
    }

    /// Another name on the same node.
    pub fn beside(&self, name: &str) -> Self {
        Self { solr: self.solr.clone(), name: name.into() }
    }

    /// Starts a request to one of its handlers.
    pub fn ask(&self, handler: &str) -> Ask<'_> {
        self.solr.ask_in(Some(&self.name), handler)
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.solr, self.name)
    }
}

/// Whether `text` is meant as an HTTP URL, and not as a path.
pub fn is_url(text: &str) -> bool {
    let scheme = text.split_once("://").map(|(scheme, _)| scheme.to_ascii_lowercase());
    matches!(scheme.as_deref(), Some("http" | "https"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn urls_are_shown_in_one_spelling_and_without_secrets() {
        for (text, shown) in [
            ("http://h:8983/solr/books/", Some("http://h:8983/solr/books")),
            ("HTTPS://ann:hunter2@h/a/solr/books", Some("https://h/a/solr/books")),
            ("http://h:8983/solr/#/books/query?q=*:*", Some("http://h:8983/solr/books")),
            ("http://ann:hunter2@h:8983/solr/", None),
            ("http://h/solr/books/select?q=*:*", None),
            ("https://h/solr/books?token=hunter2&ca=a.pem", Some("https://h/solr/books")),
            ("ftp://h/solr/books", None),
        ] {
            let parsed = Location::parse(text, Access::default());
            assert_eq!(parsed.as_ref().ok().map(Location::to_string).as_deref(), shown);
            assert!(parsed.err().is_none_or(|error| !error.to_string().contains("hunter2")));
        }
    }
}
