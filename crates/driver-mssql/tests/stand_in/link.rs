use std::io::{Read, Write};
use std::net::TcpListener;
use std::thread;

use crate::{connect, start};

#[track_caller]
fn check(location: &str, refusal: Option<&str>) {
    let answer = connect(location).and_then(|mut db| db.value("SELECT @P1 + 1", &[41.into()]));
    match (answer, refusal) {
        (Ok(value), None) => assert_eq!(value, 42.into()),
        (Err(error), Some(text)) => {
            assert!(error.to_string().contains(text), "{location}: {error}")
        }
        (other, _) => panic!("{location}: {other:?}"),
    }
}

fn port(url: &str) -> u16 {
    url.split([':', '/']).find_map(|part| part.parse().ok()).unwrap()
}

#[test]
fn a_certificate_is_checked_unless_that_is_waived() {
    let (_folder, trusted) = start();
    let (unknown, _) = trusted.split_once('?').unwrap();
    check(&trusted, None);
    check(&format!("{trusted}&encrypt=strict"), None);
    check(&format!("{trusted}&HostNameInCertificate=other"), Some("not valid for name"));
    check(unknown, Some("TrustServerCertificate=true"));
    check(&format!("{unknown}?TrustServerCertificate=true"), None);
    check(&format!("{unknown}?TrustServerCertificate=true&encrypt=strict"), Some("certificate"));
    check(&format!("{unknown}?encrypt=false"), None);
    check(&format!("{unknown}?encrypt=DANGER_PLAINTEXT"), None);
}

#[test]
fn each_form_logs_in_and_a_refusal_says_why() {
    let (_folder, url) = start();
    let (port, login) = (port(&url), "user=dbcopy;password=Test_pw_1;encrypt=false");
    check(&format!("Server=127.0.0.1,{port};Database=dbcopy;{login}"), None);
    check(&format!(r"jdbc:sqlserver://127.0.0.1\ANY:{port};databaseName=dbcopy;{login}"), None);
    check(&format!("jdbc:jtds:sqlserver://127.0.0.1:{port}/dbcopy;{login}"), None);
    check(
        &url.replace("Test_pw_1", "wrong"),
        Some("Login failed for user 'dbcopy'. (error 18456)"),
    );
    check(&url.replace("/dbcopy?", "/missing?"), Some("(error 4060)"));
}

/// A server that gives each client these replies, one for each packet, and then falls silent.
fn scripted(replies: Vec<Vec<u8>>) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("mssql://dbcopy:Test_pw_1@{}/dbcopy", listener.local_addr().unwrap());
    thread::spawn(move || {
        for mut socket in listener.incoming().flatten() {
            let mut replies = replies.iter();
            while socket.read(&mut [0; 4096]).is_ok_and(|length| length > 0) {
                if let Some(reply) = replies.next() {
                    let header = [4, 1, 0, 8 + reply.len() as u8, 0, 0, 1, 0];
                    socket.write_all(&[&header[..], reply].concat()).unwrap();
                }
            }
        }
    });
    url
}

const NO_TLS: [u8; 7] = [1, 0, 6, 0, 1, 0xff, 2];
const DONE: [u8; 13] = [0xfd, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0];

#[test]
fn a_redirect_is_followed_and_tls_is_never_dropped_unasked() {
    let (_folder, url) = start();
    let [low, high] = port(&url).to_le_bytes();
    let host = "127.0.0.1".encode_utf16().flat_map(u16::to_le_bytes);
    let change = [0xe3, 28, 0, 20, 23, 0, 0, low, high, 9, 0].into_iter().chain(host);
    let gateway = scripted(vec![NO_TLS.into(), change.chain([0, 0]).chain(DONE).collect()]);
    check(&format!("{gateway}?encrypt=false"), None);
    check(&gateway, Some("does not offer TLS"));
}

#[test]
fn a_silent_server_runs_into_the_time_limits() {
    let late = Some("did not answer in time");
    check(&format!("{}?loginTimeout=1", scripted(Vec::new())), late);
    let logs_in = scripted(vec![NO_TLS.into(), DONE.into(), DONE.into()]);
    check(&format!("{logs_in}?encrypt=false&queryTimeout=1"), late);
}
