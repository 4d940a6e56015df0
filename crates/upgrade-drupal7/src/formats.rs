//! Text formats, under their old ids.

use mig_core::{Map, Result, Value};
use mig_source_drupal7::unpack;

use crate::draft::Draft;
use crate::tree::Tree;

/// The filters that need no settings.
const PLAIN_FILTERS: [&str; 3] = ["filter_autop", "filter_html_escape", "filter_htmlcorrector"];
/// Drupal 7 let any harmless attribute through. Now each has to be listed.
const ATTRIBUTES: [(&str, &str); 7] = [
    ("a", "href hreflang name rel target title"),
    ("abbr", "title"),
    ("blockquote", "cite"),
    ("img", "src alt title width height"),
    ("ol", "start type"),
    ("td", "colspan rowspan"),
    ("th", "colspan rowspan scope"),
];
const USUAL_TAGS: &str = "<a> <blockquote> <br> <cite> <code> <dd> <div> <dl> <dt> <em> <h2> <h3> <h4> <h5> \
    <h6> <hr> <img> <li> <ol> <p> <pre> <span> <strong> <sub> <sup> <table> <tbody> <td> <th> <thead> <tr> <ul>";

impl Draft {
    pub(crate) fn formats(&mut self) -> Result<()> {
        self.need("filter");
        let filters = self.rows("system", "filter", "name")?;
        for format in
            self.rows("system", "filter_format", "format")?.iter().filter(|it| it.flag("status"))
        {
            let (id, name) =
                (format.text("format"), format!("filter.format.{}", format.text("format")));
            if self.config(&name).is_none() {
                let own = filters.iter().filter(|it| it.text("format") == id && it.flag("status"));
                let settings = map!(
                    "name": (format.text("name")), "format": id, "weight": (format.int("weight")),
                    "filters": (self.filters(&id, own)),
                );
                self.add(&name, tree!({}), settings);
            }
        }
        Ok(())
    }

    fn filters<'a>(&mut self, format: &str, old: impl Iterator<Item = &'a Map>) -> Map {
        let (mut filters, mut lost) = (Map::default(), Vec::new());
        let mut add = |id: &str, weight: i64, settings: Value| {
            let filter = tree!({"id": id, "provider": "filter", "status": true, "weight": weight, "settings": settings});
            filters.entry(id.into()).or_insert(filter);
        };
        for filter in old {
            let (id, settings) = (filter.text("name"), unpack(filter.at("settings")));
            let settings = match &*id {
                "filter_html" => limited_html(
                    &settings.text("allowed_html"),
                    settings.flag("filter_html_nofollow"),
                ),
                "filter_url" => {
                    tree!({"filter_url_length": (settings.int("filter_url_length").max(1))})
                }
                _ if PLAIN_FILTERS.contains(&&*id) => tree!({}),
                _ => {
                    lost.push(id);
                    continue;
                }
            };
            add(&id, filter.int("weight"), settings);
        }
        if !lost.is_empty() {
            // A lost filter may be the one that made the format safe, or that ran its text as code.
            add("filter_html", -50, limited_html(USUAL_TAGS, false));
            let lost = lost.join("`, `");
            self.note(format!(
                "The text format `{format}` loses the filters `{lost}`, and limits HTML."
            ));
        }
        filters
    }
}

fn limited_html(tags: &str, is_nofollow: bool) -> Value {
    let tag = |name: &str| match ATTRIBUTES.iter().find(|(tag, _)| *tag == name) {
        Some((_, attributes)) => format!("<{name} {attributes} class id>"),
        None => format!("<{name} class id>"),
    };
    let names = tags.split(|c: char| !c.is_ascii_alphanumeric()).filter(|name| !name.is_empty());
    let allowed = names.map(tag).collect::<Vec<_>>().join(" ");
    tree!({"allowed_html": allowed, "filter_html_help": true, "filter_html_nofollow": is_nofollow})
}
