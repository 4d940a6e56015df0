//! From one page's location to another's.

use mig_core::{Error, Reply, Request, Result, redact};
use mig_fetch_file::is_remote;
use url::{Url, form_urlencoded};

/// Where a page was found.
pub(crate) enum Address {
    File(String),
    Web(Reply),
}

impl Address {
    pub fn new(request: &Request, reply: Option<Reply>) -> Self {
        reply.map_or_else(|| Self::File(request.location.clone()), Self::Web)
    }

    /// A text that is the same for every spelling of one URL.
    pub fn identity(location: &str) -> String {
        let Some(url) = Url::parse(location).ok().filter(|_| is_remote(location)) else {
            return location.into();
        };
        let mut query: Vec<_> = url.query_pairs().collect();
        query.sort();
        format!("{}{}{query:?}", url.origin().ascii_serialization(), url.path())
    }

    /// The target of the `Link` header's `rel="next"`.
    pub fn next_link(&self) -> Option<&str> {
        match self {
            Self::Web(reply) => reply.next.as_deref(),
            Self::File(_) => None,
        }
    }

    /// Where a link on this page leads. A server's page can never lead to a local file.
    pub fn resolve(&self, link: &str) -> Result<String> {
        match self {
            Self::File(_) if link.contains("://") || link.starts_with('/') => Ok(link.into()),
            Self::File(path) => {
                let folder = path.trim_end_matches(|character| !matches!(character, '/' | '\\'));
                Ok(format!("{folder}{link}"))
            }
            Self::Web(reply) => {
                let target = Url::parse(&reply.reached).and_then(|base| base.join(link)).ok();
                target.map(String::from).filter(|target| is_remote(target)).ok_or_else(|| {
                    Error::fatal(format!("the link `{}` is not an HTTP URL", redact(link)))
                })
            }
        }
    }

    fn asked(&self) -> Result<Url> {
        let url = match self {
            Self::Web(reply) => Url::parse(&reply.asked).ok(),
            Self::File(_) => None,
        };
        url.ok_or_else(|| Error::fatal("this type of `pager` needs a URL, not a file"))
    }

    /// The value of a query parameter of this page.
    pub fn parameter(&self, name: &str) -> Option<String> {
        let url = self.asked().ok()?;
        url.query_pairs().filter(|(other, _)| other == name).last().map(|(_, value)| value.into())
    }

    /// This page's URL with some parameters set. The others keep their spelling.
    pub fn with_parameters(&self, changed: &[(&str, String)]) -> Result<String> {
        let mut url = self.asked()?;
        let is_kept = |written: &&str| {
            let name = form_urlencoded::parse(written.as_bytes()).next();
            name.is_some_and(|(name, _)| changed.iter().all(|(other, _)| *other != name))
        };
        let kept: Vec<_> = url.query().unwrap_or_default().split('&').filter(is_kept).collect();
        let kept = kept.join("&");
        url.set_query(Some(&kept));
        url.query_pairs_mut().extend_pairs(changed);
        Ok(url.into())
    }
}
