//! Ways to log in.

mod basic;
mod digest;
mod jwt;
mod oauth2;

use mig_core::{Build, Config, Error, Map, PluginKind, Registry, Result};
use reqwest::header::{AUTHORIZATION, HeaderMap, HeaderValue};

use crate::options::Options;
use crate::{Call, Client};

/// Proves who is asking. It sees only requests to the origin of the configured URL.
pub trait Authentication: Send + Sync {
    /// Adds credentials to a request that is about to be sent.
    fn authorize(&self, call: &mut Call, client: &Client) -> Result<()>;

    /// Is given the headers of a 401 answer, and tells whether a second try would differ.
    fn renew(&self, _headers: &HeaderMap) -> Result<bool> {
        Ok(false)
    }
}

impl PluginKind for dyn Authentication {
    const NAME: &str = "authentication plugin";
}

pub(crate) fn register(registry: &mut Registry) {
    registry.add("basic", basic::build);
    registry.add("digest", digest::build);
    registry.add("oauth2", oauth2::build);
}

/// The plugin that `authentication` or Guzzle's `auth` asks for.
pub(crate) fn configured(
    options: &Options,
    build: &mut Build<'_>,
) -> Result<Option<Box<dyn Authentication>>> {
    let config = build.config();
    let full = options.authentication.and(config.get("authentication"));
    if let Some(full) = full.filter(|full| full.as_str().is_some() || full.items().next().is_some())
    {
        return build.plugin(full, "plugin").map(Some);
    }
    let [username, password, rest @ ..] = &options.request_options.auth[..] else {
        return Ok(None);
    };
    let login = [("username", username), ("password", password)];
    let login: Map =
        login.into_iter().map(|(key, text)| (key.into(), text.as_str().into())).collect();
    let place = config.place_of("request_options");
    let name = rest.first().map_or("basic".into(), |name| name.to_lowercase());
    let built = build.plugin_named(&name, &Config::from_value(login.into(), place));
    built.map(Some).map_err(|error| error.at(place))
}

fn set_authorization(call: &mut Call, credentials: &str) -> Result<()> {
    let invalid = |_| Error::fatal("the credentials hold a character that a header cannot");
    let mut value = HeaderValue::from_str(credentials).map_err(invalid)?;
    value.set_sensitive(true);
    call.headers.insert(AUTHORIZATION, value);
    Ok(())
}
