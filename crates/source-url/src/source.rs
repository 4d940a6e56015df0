//! The source `url`.

use std::collections::HashSet;
use std::sync::Arc;

use mig_core::{
    Build, Column, Emitter, Fetched, Fetcher, Field, FieldSelector, IdFields, Origin, Page, Parser,
    Probed, Reader, Request, Result, Schema, Source,
};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::address::Address;
use crate::fingerprint::Fingerprint;
use crate::pager::{Next, Pager, PagerOptions, Visited};

/// Reads the items of files or URLs. The fetcher and the parser take their options from the same map.
///
/// ```yaml
/// source:
///   plugin: url
///   data_fetcher_plugin: http
///   data_parser_plugin: json
///   urls: https://example.org/items
///   item_selector: items
///   pager: {type: urls, selector: next}
///   fields: [{name: id, selector: id}]
///   ids: {id: {type: integer}}
/// server:
///   /items: {body: '{"items": [{"id": 1}], "next": "/items?page=2"}'}
///   /items?page=2: {body: '{"items": [{"id": 2}]}'}
/// output: [{id: 1}, {id: 2}]
/// ```
#[derive(Deserialize, JsonSchema)]
pub(crate) struct Options {
    /// One path or URL, or a list of them, read in order.
    urls: Vec<String>,
    /// What opens them: `file` (the default) or `http`.
    data_fetcher_plugin: Option<String>,
    /// What reads them: `json`, `xml`, `simple_xml` or `soap`.
    data_parser_plugin: String,
    /// The fields of a row.
    #[serde(default)]
    fields: Vec<FieldSelector>,
    /// The fields that identify a row, each with its `type`.
    ids: IdFields,
    /// How to find the pages that follow each URL.
    pager: Option<PagerOptions>,
}

pub(crate) fn build(options: Options, build: &mut Build<'_>) -> Result<Box<dyn Source>> {
    let config = build.config();
    let fetcher = options.data_fetcher_plugin.as_deref().unwrap_or("file");
    let fetcher = mig_fetch_file::fetcher_for_source(fetcher, build);
    let fetcher = fetcher.map_err(|error| error.at(config.place_of("data_fetcher_plugin")))?;
    let parser = build.plugin_named::<dyn Parser>(&options.data_parser_plugin, &config);
    let parser = parser.map_err(|error| error.at(config.place_of("data_parser_plugin")))?;
    let pager = options.pager.map(|pager| Pager::new(pager, parser.can_probe(), build));
    Ok(Box::new(UrlSource(Arc::new(Feed {
        urls: options.urls,
        fields: options.fields,
        key: options.ids.0,
        schema: parser.schema().into(),
        pager: pager.transpose()?,
        fetcher,
        parser,
    }))))
}

struct UrlSource(Arc<Feed>);

struct Feed {
    urls: Vec<String>,
    fields: Vec<FieldSelector>,
    key: Vec<Column>,
    schema: Arc<Schema>,
    fetcher: Box<dyn Fetcher>,
    parser: Box<dyn Parser>,
    pager: Option<Pager>,
}

impl Source for UrlSource {
    fn key(&self) -> Vec<Column> {
        self.0.key.clone()
    }

    fn open(&self) -> Result<Box<dyn Reader>> {
        self.check()?;
        let first = self.0.urls.first().map(|url| self.0.fetcher.fetch(url)).transpose()?;
        Ok(Box::new(Pass { feed: self.0.clone(), first, seen: HashSet::new() }))
    }

    fn check(&self) -> Result<()> {
        self.0.urls.iter().try_for_each(|url| self.0.fetcher.check(url))
    }

    fn fields(&self) -> Result<Vec<Field>> {
        let field = |name: &str| {
            let listed = self.0.fields.iter().rfind(|field| field.name == name);
            let label = listed.and_then(|field| field.label.clone());
            Field { name: name.into(), label: label.unwrap_or(name.into()) }
        };
        Ok(self.0.schema.names().map(field).collect())
    }
}

struct Pass {
    feed: Arc<Feed>,
    /// The first document, which was opened to see that it is there.
    first: Option<Fetched>,
    /// The pages that were read, so that a link back ends the source.
    seen: HashSet<String>,
}

impl Reader for Pass {
    fn schema(&self) -> Arc<Schema> {
        self.feed.schema.clone()
    }

    fn read(mut self: Box<Self>, out: &mut Emitter<'_>) -> Result<()> {
        (0..self.feed.urls.len()).try_for_each(|index| self.read_url(index, out))
    }
}

impl Pass {
    /// Reads one of the configured locations and the pages that follow it.
    fn read_url(&mut self, index: usize, out: &mut Emitter<'_>) -> Result<()> {
        let feed = self.feed.clone();
        let start = Request::new(&feed.urls[index]);
        let mut pending = vec![(start.clone(), Next::certain(start.location.clone()))];
        let mut contents = HashSet::new();
        while let Some((request, next)) = pending.pop() {
            let Some(fetched) = self.fetch(&request, &next)? else { continue };
            out.start(Origin { name: fetched.name.clone(), unit: "item" })?;
            let Some(pager) = &feed.pager else {
                let (meter, count) = (fetched.meter.clone(), feed.urls.len() as f64);
                out.estimate_with(move || Some((index as f64 + meter.share()?) / count));
                return feed.parse(fetched, &request, &[], out).map(drop);
            };
            let (name, reply) = (fetched.name.clone(), fetched.reply.clone());
            let (before, content) = (out.emitted(), Fingerprint::default());
            let probed = feed.parse(content.watch(fetched), &request, pager.probes(), out)?;
            let visited = Visited {
                address: Address { request: &request, reply },
                asked_as: &next,
                probed,
                items: out.emitted() - before,
                is_repeat: !contents.insert(content.finish()),
            };
            let following = pager.after(&visited).map_err(|error| error.context(name))?;
            pending.extend(following.into_iter().rev().map(|at| (start.follow(&at.location), at)));
        }
        Ok(())
    }

    /// The page, unless it was read before or lies past the last.
    fn fetch(&mut self, request: &Request, next: &Next) -> Result<Option<Fetched>> {
        let is_paged = self.feed.pager.is_some();
        let identity = Address::identity(&request.location);
        if is_paged && self.seen.contains(&identity) {
            return Ok(None);
        }
        let fetched = self.first.take().map_or_else(|| self.feed.fetcher.send(request), Ok)?;
        if let Some(reply) = fetched.reply.as_ref().filter(|_| is_paged) {
            self.seen.extend([&reply.asked, &reply.reached].map(|url| Address::identity(url)));
            if next.is_ended_by(reply.status) {
                return Ok(None);
            }
        }
        self.seen.insert(identity);
        fetched.accepted().map(Some)
    }
}

impl Feed {
    fn parse(
        &self,
        fetched: Fetched,
        request: &Request,
        probes: &[String],
        out: &mut Emitter<'_>,
    ) -> Result<Vec<Probed>> {
        self.parser.parse(Page { fetched, probes, request, fetcher: self.fetcher.as_ref() }, out)
    }
}
