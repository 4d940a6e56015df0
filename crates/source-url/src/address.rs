//! From one page's location to another's.

use mig_core::{Error, Reply, Request, Result};
use mig_fetch_file::{is_remote, resolve_link};
use url::{Url, form_urlencoded};

/// Where a page was found.
pub(crate) struct Address<'a> {
    pub request: &'a Request,
    pub reply: Option<Reply>,
}

impl Address<'_> {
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
        self.reply.as_ref()?.next.as_deref()
    }

    /// Where a link on this page leads.
    pub fn resolve(&self, link: &str) -> Result<String> {
        resolve_link(self.request, self.reply.as_ref(), link)
    }

    fn asked(&self) -> Result<Url> {
        let url = self.reply.as_ref().and_then(|reply| Url::parse(&reply.asked).ok());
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
