//! A stand-in for a gateway in front of a struggling Solr.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, Ordering};

use super::Scratch;

/// A URL for `collection` that wants the bearer token `letmein`, answers every third request with
/// 503 or 500 in turn, and cuts off the first long answer.
pub fn unreliable(collection: &Scratch) -> String {
    let (solr, path) = collection.url.trim_start_matches("http://").split_once('/').unwrap();
    let (listener, solr) = (TcpListener::bind("127.0.0.1:0").unwrap(), solr.to_owned());
    let url = format!("http://{}/{path}", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        let has_cut = AtomicBool::new(false);
        for (client, number) in listener.incoming().flatten().zip(1..) {
            // A client that has gone is no concern of the test's.
            let _ = relay(&client, &solr, failure(number), &has_cut);
        }
    });
    url
}

fn failure(request: u32) -> Option<u16> {
    request.is_multiple_of(3).then_some(if request.is_multiple_of(2) { 500 } else { 503 })
}

fn relay(
    mut client: &TcpStream,
    solr: &str,
    failure: Option<u16>,
    has_cut: &AtomicBool,
) -> io::Result<()> {
    let (mut request, mut head) = (BufReader::new(client), String::new());
    while request.read_line(&mut head)? > "\r\n".len() {}
    let length = head.lines().find_map(|line| line.strip_prefix("Content-Length: ")?.parse().ok());
    let mut body = vec![0; length.unwrap_or(0)];
    request.read_exact(&mut body)?;
    if failure.is_some() || !head.contains("Authorization: Bearer letmein") {
        let status = failure.unwrap_or(401);
        return write!(
            client,
            "HTTP/1.1 {status} No\r\nContent-Length: 0\r\nConnection: close\r\n\r\n"
        );
    }
    let (mut server, mut answer) = (TcpStream::connect(solr)?, Vec::new());
    write!(server, "{}\r\nConnection: close\r\n\r\n", head.trim_end())?;
    server.write_all(&body)?;
    server.read_to_end(&mut answer)?;
    if answer.len() > 200_000 && !has_cut.swap(true, Ordering::Relaxed) {
        answer.truncate(answer.len() / 2);
    }
    client.write_all(&answer)
}
