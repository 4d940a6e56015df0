//! Fetches URLs, with authentication, redirects and retries. Bodies stream, and what is in them is
//! not this crate's concern. Credentials go to no origin but that of the configured URL.
//!
//! ```
//! use mig_core::{Build, Config, Fetcher, Place, Registry, Value};
//!
//! let mut registry = Registry::default();
//! mig_fetch_http::register(&mut registry);
//! let options = Config::from_value(Value::Null, &Place::default());
//! let http = Build::new(&registry).plugin_named::<dyn Fetcher>("http", &options)?;
//! assert!(http.check("https://example.org/feed.json").is_ok());
//! assert!(http.check("feed.json").is_err());
//! # Ok::<(), mig_core::Error>(())
//! ```

mod auth;
mod client;
mod fetcher;
mod form;
mod link;
mod options;

pub use auth::Authentication;
pub use client::{Call, Client, ClientOptions, describe};

/// Offers the fetcher `http` and its kinds of authentication.
pub fn register(registry: &mut mig_core::Registry) {
    registry.add("http", fetcher::build);
    auth::register(registry);
}
