use serde_json::json;

use crate::{failure, page, read};
use mig_testkit::web::{Server, answer, target};

#[test]
fn one_digest_challenge_serves_every_page() {
    let challenge = "WWW-Authenticate: Digest realm=\"r\", nonce=\"n\", qop=\"auth\"\r\n";
    let server = Server::new(move |request| match target(request) {
        _ if !request.contains("Authorization: Digest") => answer(401, challenge, ""),
        "/" => page(&[1], json!({"next": "/b?x=1"})),
        _ => page(&[2], json!({})),
    });
    let login = json!({"plugin": "digest", "username": "ann", "password": "hunter2"});
    let options = json!({"authentication": login, "pager": {"type": "urls", "selector": "next"}});
    assert_eq!(read(&server.url, options).unwrap(), "1 2");
    let [_, _, last] = &server.requests()[..] else { panic!("{:?}", server.requests()) };
    assert!(
        last.contains(r#"uri="/b?x=1""#)
            && last.contains("nc=00000002")
            && !last.contains("hunter2")
    );
}

#[test]
fn a_token_is_refreshed_when_it_expires_and_when_it_is_refused() {
    let mut issued = 0;
    let tokens = Server::new(move |_| {
        issued += 1;
        let lifetime = if issued == 1 { "0" } else { "600" };
        let token = json!({"access_token": format!("t{issued}"), "refresh_token": format!("r{issued}"), "expires_in": lifetime});
        answer(200, "", &token.to_string())
    });
    let data = Server::new(|request| match target(request) {
        "/" if request.contains("Bearer t1") => page(&[1], json!({"next": "/b"})),
        "/b" if request.contains("Bearer t2") => page(&[2], json!({"next": "/c"})),
        "/c" if request.contains("Bearer t3") => page(&[3], json!({})),
        _ => answer(401, "", ""),
    });
    let login = json!({
        "plugin": "oauth2", "base_uri": tokens.url, "grant_type": "password", "client_id": "ann",
        "client_secret": "example", "username": "u", "password": "p&q",
    });
    let options = json!({"authentication": login, "pager": {"type": "urls", "selector": "next"}});
    assert_eq!(read(&data.url, options).unwrap(), "1 2 3");
    let expected =
        ["grant_type=password&password=p%26q&username=u", "refresh_token=r1", "refresh_token=r2"];
    assert_eq!(tokens.requests().len(), expected.len());
    for (request, end) in tokens.requests().iter().zip(expected) {
        assert!(request.starts_with("POST /oauth2/token ") && request.ends_with(end), "{request}");
        assert!(request.contains("Basic YW5uOmV4YW1wbGU="));
    }
}

#[test]
fn a_refused_grant_names_its_code_and_no_secret() {
    let refusal = r#"{"error": "invalid_client", "error_description": "hunter2 is wrong"}"#;
    let server = Server::new(move |_| answer(400, "", refusal));
    let login = json!({
        "plugin": "oauth2", "token_url": server.url, "grant_type": "client_credentials",
        "client_id": "c", "client_secret": "hunter2", "auth_location": "body",
    });
    let error = failure(&server.url, json!({"authentication": login}));
    assert!(error.contains("invalid_client") && !error.contains("hunter2"), "{error}");
    assert!(server.requests()[0].ends_with("client_id=c&client_secret=hunter2"));
}
