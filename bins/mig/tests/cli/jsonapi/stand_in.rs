//! A stand-in for a Drupal site's JSON:API, with articles, tags and files.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard};

use mig_testkit::web::{Server, answer};
use serde_json::{Value as Json, json};

const LOGIN: &str = "Authorization: Basic YW5uOmh1bnRlcjI=";
const BASE_FIELDS: [&str; 8] =
    ["title", "name", "status", "created", "parent", "uri", "langcode", "moderation_state"];
const TYPES: [&str; 7] = [
    "node--article",
    "node--page",
    "taxonomy_term--tags",
    "file--file",
    "field_config--field_config",
    "field_storage_config--field_storage_config",
    "workflow--workflow",
];

/// Is given each request with its answer, once it has had its effect, and gives the answer to send.
type Meddler = Arc<dyn Fn(&str, String) -> String + Send + Sync>;

#[derive(Default)]
pub struct State {
    pub resources: Vec<Json>,
    pub is_read_only: bool,
    pub refuses_filters: bool,
    pub meddler: Option<Meddler>,
    last_id: u64,
}

pub struct StandIn {
    pub server: Server,
    state: Arc<Mutex<State>>,
}

impl StandIn {
    pub fn new() -> Self {
        let state = Arc::new(Mutex::new(State { resources: configuration(), ..State::default() }));
        let shared = state.clone();
        let server = Server::concurrent(move |request| {
            let mut state = shared.lock().unwrap();
            let ((status, body), meddler) = (state.handle(request), state.meddler.clone());
            drop(state);
            let sent = answer(status, "", &body.as_str().map_or(body.to_string(), Into::into));
            meddler.map_or(sent.clone(), |meddle| meddle(request, sent))
        });
        Self { server, state }
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    pub fn meddle(&self, meddler: impl Fn(&str, String) -> String + Send + Sync + 'static) {
        self.state().meddler = Some(Arc::new(meddler));
    }

    /// The resources of a type, by their title or name.
    pub fn all(&self, kind: &str) -> Vec<Json> {
        let mut all: Vec<_> =
            self.state().resources.iter().filter(|it| it["type"] == kind).cloned().collect();
        all.sort_by_key(label);
        all
    }

    pub fn labels(&self, kind: &str) -> String {
        self.all(kind).iter().map(label).collect::<Vec<_>>().join(" ")
    }
}

fn label(resource: &Json) -> String {
    ["title", "name", "filename"]
        .iter()
        .find_map(|key| resource["attributes"][key].as_str())
        .unwrap_or_default()
        .into()
}

fn configuration() -> Vec<Json> {
    let fields = [
        ("body", "text_long", 1, json!({})),
        ("field_when", "datetime", 1, json!({})),
        (
            "field_tags",
            "entity_reference",
            -1,
            json!({"target_type": "taxonomy_term", "handler_settings": {"target_bundles": {"tags": "tags"}}}),
        ),
        (
            "field_file",
            "file",
            1,
            json!({"target_type": "file", "uri_scheme": "public", "file_extensions": "txt"}),
        ),
    ];
    let resource = |kind: &str, attributes: &Json| json!({"type": format!("{kind}--{kind}"), "id": "c", "attributes": attributes});
    let field = |(name, kind, cardinality, settings)| {
        let attributes = json!({
            "entity_type": "node", "bundle": "article", "field_name": name, "field_type": kind,
            "cardinality": cardinality, "settings": settings,
        });
        ["field_config", "field_storage_config"].map(|kind| resource(kind, &attributes))
    };
    let workflow =
        resource("workflow", &json!({"type_settings": {"entity_types": {"node": ["page"]}}}));
    fields.into_iter().flat_map(field).chain([workflow]).collect()
}

fn refusal(status: u16, detail: &str) -> (u16, Json) {
    (status, json!({"errors": [{"detail": detail}]}))
}

impl State {
    fn handle(&mut self, request: &str) -> (u16, Json) {
        let (head, body) = request.split_once("\r\n\r\n").unwrap();
        let url =
            url::Url::parse(&format!("http://site{}", mig_testkit::web::target(head))).unwrap();
        let (method, path) =
            (head.split(' ').next().unwrap(), Vec::from_iter(url.path_segments().unwrap()));
        let document = serde_json::from_str::<Json>(body).unwrap_or_default();
        let at = self.resources.iter().position(|it| path.last().is_some_and(|id| it["id"] == *id));
        match (method, &path[..], at) {
            _ if !head.contains(LOGIN) => refusal(401, "No authentication credentials provided."),
            ("GET", ["files", _], Some(at)) => (200, self.resources[at]["content"].clone()),
            ("GET", ["jsonapi"], _) => (
                200,
                json!({"links": Json::from_iter(TYPES.map(|it| (it, ""))), "meta": {"links": {"me": {}}}}),
            ),
            ("GET", ["jsonapi", kind, bundle], _) => {
                self.list(&format!("{kind}--{bundle}"), url.query_pairs().into_owned().collect())
            }
            ("GET", _, Some(at)) => (200, json!({"data": self.resources[at]})),
            ("POST" | "PATCH" | "DELETE", ..) if self.is_read_only => {
                refusal(405, "JSON:API accepts only read operations.")
            }
            ("POST", ["jsonapi", _, _], _) => self.save(None, &document["data"]),
            ("POST", ["jsonapi", _, _, "field_file"], _) => {
                let (name, id) = (head.split('"').nth(1), format!("file-{}", self.last_id));
                let attributes = json!({"filename": name, "filesize": body.len(), "status": 0, "uri": {"url": format!("/files/{id}")}});
                self.save(None, &json!({"type": "file--file", "id": id, "attributes": attributes, "content": body}))
            }
            ("PATCH", _, Some(at)) => self.save(Some(at), &document["data"]),
            ("DELETE", _, Some(at)) => (204, json!(self.resources.remove(at)["none"])),
            _ => refusal(404, "Not Found"),
        }
    }

    /// Two resources to a page, so that paging is needed.
    fn list(&self, kind: &str, query: BTreeMap<String, String>) -> (u16, Json) {
        let mut filters: Vec<_> = query
            .iter()
            .filter_map(|(key, it)| Some((key.strip_prefix("filter[")?.strip_suffix(']')?, it)))
            .collect();
        if let Some(path) = query.get("filter[a][condition][path]") {
            filters = vec![(path, &query["filter[a][condition][value]"])];
        }
        if let Some(name) = filters.first().and_then(|(path, _)| path.strip_suffix(".mig_probe")) {
            let missing = if BASE_FIELDS.contains(&name) { "other" } else { name };
            return refusal(
                400,
                &format!("The field `{missing}`, given in the path, does not exist."),
            );
        }
        let has = |it: &Json, (name, value): &(&str, &String)| {
            it["attributes"][name].to_string().trim_matches('"').eq_ignore_ascii_case(value)
        };
        let found = self.resources.iter().filter(|it| {
            it["type"] == kind
                && filters.iter().all(|filter| !self.refuses_filters && has(it, filter))
        });
        let rest: Vec<_> = found
            .skip(query.get("page[offset]").map_or(0, |it| it.parse::<usize>().unwrap() / 25))
            .collect();
        (
            200,
            json!({"data": rest[..rest.len().min(2)], "links": {"next": (rest.len() > 2).then_some("more")}}),
        )
    }

    pub fn save(&mut self, at: Option<usize>, data: &Json) -> (u16, Json) {
        let Some(kind) = data["type"].as_str() else {
            return refusal(400, "Resource object must include a type.");
        };
        let mut resource = at.map_or(data.clone(), |at| self.resources[at].clone());
        for part in ["attributes", "relationships"] {
            for (name, value) in data[part].as_object().into_iter().flatten() {
                resource[part][name] = value.clone();
            }
        }
        if kind == "node--page" && !data["attributes"]["status"].is_null() {
            return refusal(403, "Cannot edit the published field of moderated entities.");
        }
        if label(&resource).is_empty() {
            return refusal(422, "title: This value should not be null.");
        }
        match at {
            Some(at) => self.resources[at] = resource.clone(),
            None if self.resources.iter().any(|it| it["id"] == data["id"]) => {
                return refusal(409, "Entity already exists.");
            }
            None => {
                self.last_id += 1;
                resource["attributes"][format!("drupal_internal__{}id", &kind[..1])] =
                    self.last_id.into();
                self.resources.push(resource.clone());
            }
        }
        (if at.is_some() { 200 } else { 201 }, json!({"data": resource}))
    }
}
