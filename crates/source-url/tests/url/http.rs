use std::time::{Duration, Instant};

use serde_json::json;

use crate::{failure, page, read, source};
use mig_testkit::web::{Server, answer};

#[test]
fn the_configured_request_is_sent() {
    let server = Server::new(|_| page(&[1], json!({})));
    let options = json!({
        "method": "post", "headers": {"X-A": 1},
        "authentication": {"plugin": "basic", "username": "ann", "password": "example"},
        "request_options": {"query": {"k": "v"}, "json": {"kind": "book"}},
    });
    assert_eq!(read(&format!("{}/api?old=1", server.url), options).unwrap(), "1");
    let request = &server.requests()[0];
    for part in ["POST /api?k=v ", "X-A: 1", "Basic YW5uOmV4YW1wbGU=", r#"{"kind":"book"}"#] {
        assert!(request.contains(part), "{request}");
    }
}

#[test]
fn credentials_follow_no_redirect_or_link_to_another_origin() {
    let other = Server::new(|_| page(&[2], json!({})));
    let home = Server::of(vec![
        ("/?appid=hunter2", page(&[1], json!({"next": ["/moved", format!("{}/b", other.url)]}))),
        ("/moved?appid=hunter2", answer(302, &format!("Location: {}/a\r\n", other.url), "")),
    ]);
    let options = json!({
        "headers": {"X-Custom": "hunter2"}, "request_options": {"query": {"appid": "hunter2"}},
        "pager": {"type": "urls", "selector": "next"},
    });
    assert_eq!(read(&home.url.replace("://", "://ann:pw@"), options).unwrap(), "1 2 2");
    for (server, is_trusted) in [(home, true), (other, false)] {
        for request in server.requests() {
            assert_eq!(request.contains("hunter2"), is_trusted, "{request}");
            assert_eq!(request.contains("Authorization"), is_trusted, "{request}");
        }
    }
}

#[test]
fn failures_name_their_cause_and_no_secret() {
    for (reply, cause) in [
        (answer(403, "", "{}"), "answered 403 Forbidden"),
        (answer(200, "Content-Length: 50\r\n", r#"{"items": []}"#), "cut short"),
        (answer(302, "Location: /again\r\n", ""), "more than 5 times"),
        (answer(200, "", r#"{"items": {"id": 1, "tags": []}}"#), "a single object"),
        (String::new(), "connection closed"),
    ] {
        let server = Server::new(move |_| reply.clone());
        let url = server.url.replace("://", "://ann:hunter2@") + "/?token=hunter2";
        let error = failure(&url, json!({"request_options": {"retries": 0}}));
        assert!(error.contains(cause) && !error.contains("hunter2"), "{error}");
    }
}

#[test]
fn a_busy_server_is_asked_again_when_it_says() {
    let mut answers = vec![page(&[1], json!({})), answer(429, "Retry-After: 1\r\n", "")];
    let server = Server::new(move |_| answers.pop().unwrap());
    let start = Instant::now();
    assert_eq!(read(&server.url, json!({})).unwrap(), "1");
    assert!(start.elapsed() >= Duration::from_secs(1));
}

#[test]
fn a_silent_server_times_out() {
    let server = Server::new(|_| {
        std::thread::sleep(Duration::from_secs(5));
        String::new()
    });
    let options = json!({"request_options": {"timeout": 0.1, "retries": 0}});
    assert!(failure(&server.url, options).contains("in time"));
}

#[test]
fn a_source_that_is_read_twice_is_fetched_once() {
    let server = Server::of(vec![
        ("/", page(&[1, 2], json!({}))),
        ("/?page=1&pagesize=2", page(&[3], json!({}))),
    ]);
    let pager = json!({"type": "paginator", "default_num_items": 2});
    let options = json!({"data_fetcher_plugin": "file", "pager": pager});
    let source = source(&server.url, options, true).unwrap();
    assert_eq!((source.count().unwrap(), source.count().unwrap()), (3, 3));
    assert_eq!(server.requests().len(), 3);
}
