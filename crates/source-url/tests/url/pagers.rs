use serde_json::{Value as Json, json};

use crate::{page, read};
use mig_testkit::web::{Server, answer};

/// Reads from `/`, and expects these ids or an error with this text.
fn check(pager: Json, routes: Vec<(&'static str, String)>, expected: Result<&str, &str>) {
    let options = json!({"pager": pager, "request_options": {"retries": 0}});
    match (read(&Server::of(routes).url, options), expected) {
        (Ok(ids), Ok(expected)) => assert_eq!(ids, expected),
        (Err(error), Err(cause)) => assert!(error.to_string().contains(cause), "{error}"),
        (read, expected) => panic!("expected {expected:?}, got {read:?}"),
    }
}

#[test]
fn links_are_followed_in_order_until_they_lead_back() {
    let pager = || json!({"type": "urls", "selector": "next"});
    let routes = vec![
        ("/", page(&[1], json!({"next": ["a/b", "{base}/d"]}))),
        ("/a/b", page(&[], json!({"next": {"href": "c", "title": "more"}}))),
        ("/a/c", page(&[2], json!({"next": "/"}))),
        ("/d", page(&[3], json!({"next": ""}))),
    ];
    check(pager(), routes, Ok("1 2 3"));
    check(pager(), vec![("/", page(&[1], json!({"next": "/gone"})))], Err("404"));
    check(pager(), vec![("/", page(&[1], json!({"next": "file:///a.json"})))], Err("not an HTTP"));
    let linked = answer(200, "Link: </b>; rel=next\r\n", r#"{"items": [{"id": 1}]}"#);
    check(json!({"type": "link"}), vec![("/", linked), ("/b", page(&[2], json!({})))], Ok("1 2"));
}

#[test]
fn a_cursor_is_encoded_and_ends_when_it_repeats() {
    let routes = vec![
        ("/", page(&[1], json!({"at": "a+b="}))),
        ("/?after=a%2Bb%3D", page(&[2], json!({"at": "a+b="}))),
    ];
    check(json!({"type": "cursor", "selector": "at", "key": "after"}), routes, Ok("1 2"));
}

#[test]
fn numbered_pages_run_to_the_last_and_no_earlier() {
    let pager = || json!({"type": "page", "selector": "n", "selector_max": "of"});
    let nth = |id, n, of| page(&[id], json!({"n": n, "of": of}));
    check(pager(), vec![("/", nth(1, 1, 2)), ("/?page=2", nth(2, 2, 2))], Ok("1 2"));
    check(pager(), vec![("/", nth(1, 0, 2)), ("/?page=1", nth(2, 1, 2))], Ok("1 2"));
    check(pager(), vec![("/", nth(1, 1, 3))], Err("404"));
    check(pager(), vec![("/", nth(1, 1, 3)), ("/?page=2", nth(2, 1, 3))], Err("page 1 came"));
    check(pager(), vec![("/", page(&[1], json!({})))], Err("`n` does not find a page number"));
}

#[test]
fn a_paginator_does_not_take_a_failure_for_the_end() {
    for (status, expected) in
        [(400, Ok("1")), (401, Err("401")), (429, Err("429")), (500, Err("500"))]
    {
        let routes =
            vec![("/", page(&[1], json!({}))), ("/?page=1&pagesize=1", answer(status, "", ""))];
        check(json!({"type": "paginator", "default_num_items": 1}), routes, expected);
    }
}

#[test]
fn a_server_that_ignores_the_page_number_is_not_asked_for_ever() {
    let server = Server::new(|_| page(&[1], json!({})));
    let options = json!({"pager": {"type": "paginator", "default_num_items": 1}});
    assert!(read(&server.url, options).unwrap_err().message().contains("came again"));
}
