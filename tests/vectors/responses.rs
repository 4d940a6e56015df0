//! Serves a case's `responses`: a map from path and query to `{status, headers, body, require}`.

use std::sync::{Arc, Mutex};

use mig_testkit::web::{Server, answer, target};
use serde_json::Value as Json;
use url::Url;

pub struct Responses {
    server: Server,
    current: Arc<Mutex<Json>>,
}

impl Responses {
    pub fn serve() -> Self {
        let current = Arc::<Mutex<Json>>::default();
        let responses = current.clone();
        Self {
            server: Server::of_bytes(move |request, _| {
                respond(request, &responses.lock().unwrap())
            }),
            current,
        }
    }

    pub fn url(&self) -> &str {
        &self.server.url
    }

    pub fn answer_with(&self, responses: Json) {
        *self.current.lock().unwrap() = responses;
    }
}

fn respond(request: &str, responses: &Json) -> Vec<u8> {
    match members(responses).find(|(path, _)| route(path) == route(target(request))) {
        None => answer(404, "", "").into(),
        Some((_, response)) if !meets(request, &response["require"]) => answer(401, "", "").into(),
        Some((_, response)) => {
            let headers: String = members(&response["headers"])
                .map(|(name, value)| format!("{name}: {}\r\n", value.as_str().unwrap()))
                .collect();
            let head = answer(response["status"].as_u64().unwrap_or(200) as u16, &headers, "");
            [head.into_bytes(), crate::bytes(&response["body"])].concat()
        }
    }
}

fn members(object: &Json) -> impl Iterator<Item = (&String, &Json)> {
    object.as_object().into_iter().flatten()
}

/// Neither the order of parameters nor their escaping matters.
fn route(target: &str) -> (String, Vec<(String, String)>) {
    let url = Url::parse(&format!("http://127.0.0.1{target}")).unwrap();
    let mut query: Vec<_> = url.query_pairs().into_owned().collect();
    query.sort();
    (url.path().into(), query)
}

fn meets(request: &str, require: &Json) -> bool {
    let (head, body) = request.split_once("\r\n\r\n").unwrap();
    let has_header = |(name, value): (&String, &Json)| {
        let mut sent = head.lines().filter_map(|line| line.split_once(": "));
        sent.any(|(sent_name, sent)| sent_name.eq_ignore_ascii_case(name) && value == sent)
    };
    let matches =
        |pattern: &Json| regex_lite::Regex::new(pattern.as_str().unwrap()).unwrap().is_match(body);
    head.starts_with(require["method"].as_str().unwrap_or_default())
        && members(&require["headers"]).all(has_header)
        && require["body_matches"].as_array().into_iter().flatten().all(matches)
}
