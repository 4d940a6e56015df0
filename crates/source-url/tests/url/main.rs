//! The source with real fetchers and parsers, against a server on loopback.

mod auth;
mod http;
mod pagers;

use mig_core::{Batch, Build, Config, Emitter, Place, Registry, Result, Source};
use mig_source_url::Reread;
use serde_json::{Value as Json, json};

/// A source of the `id` of each of the JSON `items` at `url`, as far as `options` leave it so.
fn source(url: &str, options: Json, reread: bool) -> Result<Box<dyn Source>> {
    let mut registry = Registry::default();
    mig_fetch_file::register(&mut registry);
    mig_fetch_http::register(&mut registry);
    mig_format_json::register(&mut registry);
    mig_source_url::register(&mut registry);
    registry.provide(Reread(reread));
    let mut all = json!({
        "urls": url, "data_fetcher_plugin": "http", "data_parser_plugin": "json",
        "item_selector": "items", "fields": [{"name": "id", "selector": "id"}],
        "ids": {"id": {"type": "string"}},
    });
    all.as_object_mut().unwrap().extend(options.as_object().unwrap().clone());
    let config = Config::from_value(serde_json::from_value(all).unwrap(), &Place::default());
    Build::new(&registry).plugin_named("url", &config)
}

/// Every value of every row, joined by spaces.
fn read(url: &str, options: Json) -> Result<String> {
    let mut values = Vec::new();
    let mut keep = |batch: Batch| {
        values.extend(batch.rows().values().iter().map(ToString::to_string));
        Ok(())
    };
    let reader = source(url, options, false)?.open()?;
    let mut out = Emitter::new(reader.schema(), &mut keep);
    reader.read(&mut out)?;
    out.flush()?;
    drop(out);
    Ok(values.join(" "))
}

fn failure(url: &str, options: Json) -> String {
    read(url, options).unwrap_err().to_string()
}

/// A JSON page with items of these ids, and the members in `more`.
fn page(ids: &[u32], mut more: Json) -> String {
    more["items"] = ids.iter().map(|id| json!({"id": id})).collect();
    mig_testkit::web::answer(200, "", &more.to_string())
}
