//! A stand-in for a web server.

use std::fs::File;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::path::PathBuf;
use std::sync::Arc;

use parking_lot::Mutex;

/// Listens on loopback. `{base}` in an answer stands for its URL.
pub struct Server {
    /// Its URL, with no path.
    pub url: String,
    requests: Arc<Mutex<Vec<String>>>,
}

impl Server {
    /// Answers each request, which is given whole, as `handle` says.
    pub fn new(mut handle: impl FnMut(&str) -> String + Send + 'static) -> Self {
        Self::of_bytes(move |request, base| handle(request).replace("{base}", base).into())
    }

    /// As [`Server::new`], for answers that need not be text. `handle` also gets the server's URL.
    pub fn of_bytes(mut handle: impl FnMut(&str, &str) -> Vec<u8> + Send + 'static) -> Self {
        Self::accepting(move |mut stream, request, base| {
            drop(stream.write_all(&handle(&request, base)))
        })
    }

    /// As [`Server::new`], with a thread for each request.
    pub fn concurrent(handle: impl Fn(&str) -> String + Send + Sync + 'static) -> Self {
        let handle = Arc::new(handle);
        Self::accepting(move |mut stream, request, _| {
            let handle = handle.clone();
            std::thread::spawn(move || stream.write_all(handle(&request).as_bytes()));
        })
    }

    /// Streams the file that `locate` names for each target, with a thread for each request.
    pub fn of_files(locate: impl Fn(&str) -> PathBuf + Send + 'static) -> Self {
        Self::accepting(move |mut stream, request, _| {
            let file = File::open(locate(target(&request)));
            std::thread::spawn(move || {
                stream
                    .write_all(answer(if file.is_ok() { 200 } else { 404 }, "", "").as_bytes())?;
                std::io::copy(&mut file?, &mut stream)
            });
        })
    }

    fn accepting(mut serve: impl FnMut(TcpStream, String, &str) + Send + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let requests = Arc::<Mutex<Vec<String>>>::default();
        let (log, base) = (requests.clone(), url.clone());
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let request = read_request(&stream);
                log.lock().push(request.clone());
                serve(stream, request, &base);
            }
        });
        Self { url, requests }
    }

    /// Gives these answers to these targets, and 404 to any other.
    pub fn of(routes: Vec<(&'static str, String)>) -> Self {
        Self::new(move |request| {
            let found = routes.iter().find(|(route, _)| *route == target(request));
            found.map_or(answer(404, "", ""), |(_, answer)| answer.clone())
        })
    }

    /// The requests so far, each whole.
    pub fn requests(&self) -> Vec<String> {
        self.requests.lock().clone()
    }
}

/// The path and query that a request asks for.
pub fn target(request: &str) -> &str {
    request.split(' ').nth(1).unwrap()
}

/// An answer that ends with its connection. Each of `headers` ends in CRLF.
pub fn answer(status: u16, headers: &str, body: &str) -> String {
    format!("HTTP/1.1 {status} X\r\nConnection: close\r\n{headers}\r\n{body}")
}

fn read_request(stream: &TcpStream) -> String {
    let (mut input, mut request) = (BufReader::new(stream), String::new());
    while !request.ends_with("\r\n\r\n") && input.read_line(&mut request).unwrap() > 0 {}
    let length = request.lines().find_map(|line| line.strip_prefix("Content-Length: "));
    let length = length.map_or(0, |length| length.parse().unwrap());
    input.take(length).read_to_string(&mut request).unwrap();
    request
}
