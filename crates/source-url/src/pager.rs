//! Finds the pages that follow a page.

use mig_core::{Build, Error, Probed, Result, Value, nearest};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::address::Address;

#[derive(Deserialize, JsonSchema)]
pub(crate) struct PagerOptions {
    /// `urls`, `cursor`, `page` or `paginator`. Any other type, and any pager on XML, follows the
    /// `Link` header's `rel="next"`.
    r#type: Option<String>,
    /// The path in each page of the next links (`urls`), the cursor (`cursor`), this page's number
    /// (`page`), or the list or count of its items (`paginator`).
    selector: Option<String>,
    /// For `page`, the path of the last page's number. Without it, an empty page is the end.
    selector_max: Option<String>,
    /// For `cursor` and `page`, the query parameter to set; the type's name by default.
    key: Option<String>,
    /// For `paginator`, the number of items on a full page.
    default_num_items: Option<u32>,
    /// For `paginator`, the query parameter that says where a page starts; `page` by default.
    page_key: Option<String>,
    /// For `paginator`, the query parameter for the size of a page; `pagesize` by default.
    size_key: Option<String>,
    /// For `paginator`, what `page_key` counts: `page_number` (the default) or `starting_item`.
    paginator_type: Option<Counting>,
}

#[derive(Deserialize, PartialEq, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Counting {
    PageNumber,
    StartingItem,
}

pub(crate) struct Pager {
    style: Style,
    /// `selector` and then `selector_max`, as far as the style has them.
    probes: Vec<String>,
}

enum Style {
    LinkHeader,
    Links,
    Cursor { key: String },
    Numbered { key: String },
    Paginator { page_key: String, size_key: String, size: i64, step: i64 },
}

/// A page to fetch.
pub(crate) struct Next {
    pub location: String,
    /// The statuses which mean that there is no such page, and not that something failed.
    ended_by: &'static [u16],
    /// The number that the page must say it has.
    number: Option<i64>,
}

const NO_SUCH_PAGE: &[u16] = &[204, 404];
/// A refusal of the credentials, or of the pace, says nothing about where the data ends.
const PAST_THE_END: &[u16] = &[204, 400, 404, 405, 406, 409, 410, 412, 413, 414, 416, 417, 422];

impl Next {
    /// A page that must be there.
    pub fn certain(location: String) -> Self {
        Self { location, ended_by: &[], number: None }
    }

    pub fn is_ended_by(&self, status: u16) -> bool {
        self.ended_by.contains(&status)
    }
}

/// A page that was read.
pub(crate) struct Visited<'a> {
    pub address: Address<'a>,
    pub asked_as: &'a Next,
    pub probed: Vec<Probed>,
    pub items: u64,
    /// Whether an earlier page had the same bytes.
    pub is_repeat: bool,
}

impl Pager {
    pub fn new(options: PagerOptions, can_probe: bool, build: &mut Build<'_>) -> Result<Self> {
        let given = |text: Option<String>| text.filter(|text| !text.is_empty());
        let or = |text, default: &str| given(text).unwrap_or_else(|| default.into());
        let missing = |option| build.invalid("pager", format!("this pager needs `{option}`"));
        let mut probes = Vec::from_iter(given(options.selector));
        let style = match options.r#type.as_deref().filter(|_| can_probe).unwrap_or_default() {
            "urls" | "cursor" | "page" if probes.is_empty() => return Err(missing("selector")),
            "urls" => Style::Links,
            "cursor" => Style::Cursor { key: or(options.key, "cursor") },
            "page" => {
                probes.extend(given(options.selector_max));
                Style::Numbered { key: or(options.key, "page") }
            }
            "paginator" => {
                let size = options.default_num_items.filter(|&size| size > 0);
                let size = size.ok_or_else(|| missing("default_num_items"))?.into();
                let by_item = options.paginator_type == Some(Counting::StartingItem);
                Style::Paginator {
                    page_key: or(options.page_key, "page"),
                    size_key: or(options.size_key, "pagesize"),
                    size,
                    step: if by_item { size } else { 1 },
                }
            }
            other => {
                if let Some(near) = nearest(other, ["urls", "cursor", "page", "paginator"]) {
                    let message = format!("a pager of type `{other}` follows only `Link` headers");
                    let hint = format!("did you mean `{near}`?");
                    build.warn(build.invalid("pager", message).with_hint(hint));
                }
                probes.clear();
                Style::LinkHeader
            }
        };
        Ok(Self { style, probes })
    }

    pub fn probes(&self) -> &[String] {
        &self.probes
    }

    /// The pages to read next, in order.
    pub fn after(&self, page: &Visited<'_>) -> Result<Vec<Next>> {
        let next = match &self.style {
            // These make up the next URL, so a server that ignores it would be asked for ever.
            Style::Numbered { key } | Style::Paginator { page_key: key, .. }
                if page.is_repeat && page.items > 0 =>
            {
                return Err(Error::fatal("an earlier page came again")
                    .with_hint(format!("the server may not know the parameter `{key}`")));
            }
            Style::LinkHeader => Vec::new(),
            Style::Links => self.linked(page)?,
            Style::Cursor { key } => Vec::from_iter(self.at_cursor(page, key)?),
            Style::Numbered { key } => Vec::from_iter(self.numbered(page, key)?),
            Style::Paginator { page_key, size_key, size, step } => {
                let Some(ended_by) = self.may_go_on(page, *size)? else { return Ok(Vec::new()) };
                let start = page.address.parameter(page_key).filter(|start| !start.is_empty());
                let start = start.map_or(Ok(0), |start| start.parse::<i64>());
                let start =
                    start.map_err(|_| Error::fatal(format!("`{page_key}` is no number")))?;
                let start = (page_key.as_str(), start.saturating_add(*step).to_string());
                let location =
                    page.address.with_parameters(&[start, (size_key, size.to_string())])?;
                vec![Next { location, ended_by, number: None }]
            }
        };
        // Drupal follows the header beside any pager. Following both could read a page twice.
        match page.address.next_link() {
            Some(link) if next.is_empty() && (page.items > 0 || self.probes.is_empty()) => {
                Ok(vec![Next::certain(page.address.resolve(link)?)])
            }
            _ => Ok(next),
        }
    }

    fn unusable(&self, probe: usize, wanted: &str) -> Error {
        Error::fatal(format!(
            "the pager's selector `{}` does not find {wanted}",
            self.probes[probe]
        ))
    }

    fn linked(&self, page: &Visited<'_>) -> Result<Vec<Next>> {
        let mut links = Vec::new();
        match &page.probed[0] {
            Probed::Value(value) if gather_links(value, &mut links) => {}
            _ => return Err(self.unusable(0, "a link or a list of links")),
        }
        links.into_iter().map(|link| page.address.resolve(link).map(Next::certain)).collect()
    }

    fn at_cursor(&self, page: &Visited<'_>, key: &str) -> Result<Option<Next>> {
        match &page.probed[0] {
            Probed::Value(value) if is_nothing(value) => Ok(None),
            Probed::Value(Value::List(_) | Value::Map(_)) | Probed::Members(_) => {
                Err(self.unusable(0, "a cursor"))
            }
            Probed::Value(cursor) => {
                Ok(Some(Next::certain(page.address.with_parameters(&[(key, cursor.to_string())])?)))
            }
        }
    }

    fn numbered(&self, page: &Visited<'_>, key: &str) -> Result<Option<Next>> {
        let number = |probe| match whole_number(&page.probed[probe]) {
            None if page.items > 0 => Err(self.unusable(probe, "a page number")),
            number => Ok(number),
        };
        let Some(this) = number(0)? else { return Ok(None) };
        let last = if self.probes.len() > 1 { number(1)? } else { None };
        if last.map_or(page.items == 0, |last| this >= last) {
            return Ok(None);
        }
        if let Some(asked) = page.asked_as.number.filter(|&asked| this < asked && last.is_some()) {
            let error = Error::fatal(format!("page {asked} was asked for, but page {this} came"));
            return Err(error.with_hint("the pager's `key` must name the page parameter"));
        }
        let next = this.saturating_add(1);
        Ok(Some(Next {
            location: page.address.with_parameters(&[(key, next.to_string())])?,
            // An API that counts from 0 has no page with the last number.
            ended_by: if last.is_none_or(|last| last == next) { NO_SUCH_PAGE } else { &[] },
            number: Some(next),
        }))
    }

    /// For a paginator, the statuses that would end it at the next page, unless it ends here.
    fn may_go_on(&self, page: &Visited<'_>, size: i64) -> Result<Option<&'static [u16]>> {
        let goes_on = match page.probed.first() {
            None => return Ok((page.items > 0).then_some(PAST_THE_END)),
            Some(Probed::Members(count)) => *count > 0,
            Some(Probed::Value(Value::List(list))) => !list.is_empty(),
            Some(Probed::Value(Value::Map(map))) => !map.is_empty(),
            Some(_) if page.items == 0 => false,
            Some(count) => whole_number(count).ok_or_else(|| self.unusable(0, "a count"))? >= size,
        };
        Ok(goes_on.then_some(NO_SUCH_PAGE))
    }
}

fn is_nothing(value: &Value) -> bool {
    matches!(value, Value::Null | Value::Bool(false)) || value.as_str() == Some("")
}

fn whole_number(probed: &Probed) -> Option<i64> {
    match probed {
        Probed::Value(value) => value.to_string().trim().parse().ok(),
        Probed::Members(_) => None,
    }
}

/// Returns false if `value` holds something that is not a link.
fn gather_links<'a>(value: &'a Value, links: &mut Vec<&'a str>) -> bool {
    match value {
        _ if is_nothing(value) => true,
        Value::Text(link) => {
            links.push(link);
            true
        }
        Value::List(list) => list.iter().all(|item| gather_links(item, links)),
        // A link object of JSON:API or HAL has other members beside its target.
        Value::Map(map) => match map.get("href") {
            Some(target) => gather_links(target, links),
            None => map.values().all(|item| gather_links(item, links)),
        },
        _ => false,
    }
}
