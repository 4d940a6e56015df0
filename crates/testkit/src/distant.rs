//! Makes a server seem far away, so that a query for each row shows at once.

use std::io::{self, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::mpsc::channel;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow};
use url::Url;

/// What [`distant`] adds to each exchange, and to opening a connection.
pub const ROUND_TRIP: Duration = Duration::from_millis(20);

/// The bytes under way in one direction: enough for 800 MB a second.
const WINDOW: usize = 8 << 20;

/// `url` by way of a proxy on loopback, which delays bytes without limiting how many pass.
/// The proxy lasts as long as this process.
pub fn distant(url: &str) -> Result<String> {
    let mut url = Url::parse(url)?;
    let server = url.socket_addrs(|| None).context("the server's URL needs a host and a port")?;
    let listener = TcpListener::bind("127.0.0.1:0")?;
    url.set_host(Some("127.0.0.1"))?;
    url.set_port(Some(listener.local_addr()?.port())).map_err(|()| anyhow!("it takes no port"))?;
    thread::spawn(move || {
        for client in listener.incoming().flatten() {
            let server = server.clone();
            thread::spawn(move || join(&client, &TcpStream::connect(&*server)?));
        }
    });
    Ok(url.into())
}

fn join(client: &TcpStream, server: &TcpStream) -> io::Result<()> {
    client.set_nodelay(true)?;
    server.set_nodelay(true)?;
    thread::sleep(ROUND_TRIP);
    thread::scope(|scope| {
        scope.spawn(|| carry(client, server));
        carry(server, client);
    });
    Ok(())
}

/// Passes each piece on half a round trip after it came, and reads further meanwhile.
fn carry(mut from: &TcpStream, mut to: &TcpStream) {
    let ((send, pieces), (acknowledge, delivered)) = (channel::<(Instant, Vec<u8>)>(), channel());
    thread::scope(|scope| {
        scope.spawn(move || {
            for (due, piece) in pieces {
                thread::sleep(due.saturating_duration_since(Instant::now()));
                if to.write_all(&piece).is_err() {
                    break;
                }
                acknowledge.send(piece.len()).ok();
            }
            to.shutdown(Shutdown::Write).ok();
        });
        let (send, mut buffer, mut under_way) = (send, vec![0; 1 << 16], 0);
        while let Ok(length @ 1..) = from.read(&mut buffer) {
            if send.send((Instant::now() + ROUND_TRIP / 2, buffer[..length].to_vec())).is_err() {
                break;
            }
            under_way += length;
            while under_way > WINDOW
                && let Ok(length) = delivered.recv()
            {
                under_way -= length;
            }
        }
    });
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::web::Server;

    #[test]
    fn an_answer_comes_late_and_whole_but_not_piece_by_piece() {
        const SIZE: usize = 64 << 20;
        let server = Server::of_bytes(|_, _| vec![7; SIZE]);
        let url = Url::parse(&distant(&server.url).unwrap()).unwrap();
        let (started, mut answer) = (Instant::now(), vec![0]);
        let mut stream = TcpStream::connect(url.authority()).unwrap();
        stream.write_all(b"GET / HTTP/1.1\r\n\r\n").unwrap();
        stream.read_exact(&mut answer).unwrap();
        assert!(started.elapsed() >= 2 * ROUND_TRIP);
        stream.read_to_end(&mut answer).unwrap();
        assert!(answer == vec![7; SIZE]);
        // A wait for each of its thousand pieces would take ten seconds.
        assert!(started.elapsed() < Duration::from_secs(8));
    }
}
