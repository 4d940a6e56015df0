use mig_core::{Error, Reply, Request, Result, redact};
use url::Url;

use crate::is_remote;

/// Where a link leads that was found in the answer to `request`, which has a `reply` unless it is a
/// file. A server's document can never lead to a local file.
pub fn resolve_link(request: &Request, reply: Option<&Reply>, link: &str) -> Result<String> {
    match reply {
        None if link.contains("://") || link.starts_with('/') => Ok(link.into()),
        None => {
            let folder = request.location.trim_end_matches(|last| !matches!(last, '/' | '\\'));
            Ok(format!("{folder}{link}"))
        }
        Some(reply) => {
            let target = Url::parse(&reply.reached).and_then(|base| base.join(link)).ok();
            let invalid =
                || Error::fatal(format!("the link `{}` is not an HTTP URL", redact(link)));
            target.map(String::from).filter(|target| is_remote(target)).ok_or_else(invalid)
        }
    }
}
