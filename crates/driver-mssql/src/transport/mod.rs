//! The byte stream under tiberius: TCP, then TLS.
//!
//! tiberius's own TLS needs a second cryptography library, so the greeting that agrees on
//! encryption happens here, and tiberius is handed a stream that is already protected.

mod browser;
mod tls;

use std::io::{self, Read, Write};
use std::net::{TcpStream, ToSocketAddrs};
use std::time::Duration;

use mig_core::{Error, Result};
use socket2::{SockRef, TcpKeepalive};

use crate::location::{Encryption, Location};

const DEFAULT_PORT: u16 = 1433;

/// Finds a server that has vanished, and keeps gateways from dropping a long, silent statement.
const KEEP_ALIVE: Duration = Duration::from_secs(30);

const HEADER: usize = 8;
const PRELOGIN: u8 = 0x12;
const ENCRYPTION_OPTION: u8 = 1;
const ENCRYPT_ON: u8 = 1;
const ENCRYPT_NOT_SUPPORTED: u8 = 2;
const ENCRYPT_REQUIRED: u8 = 3;

/// A reply to the greeting that has no options.
const EMPTY_REPLY: &[u8] = &[4, 1, 0, 9, 0, 0, 1, 0, 0xff];

trait Stream: Read + Write + Send {}

impl<T: Read + Write + Send> Stream for T {}

/// A link that is ready for the login. It answers tiberius's own greeting by itself.
pub(crate) struct Transport {
    stream: Box<dyn Stream>,
    unread_reply: &'static [u8],
}

impl Transport {
    /// Also gives the socket, to set time limits on.
    pub(crate) fn open(location: &Location) -> Result<(Self, TcpStream)> {
        let mut socket = dial(location)?;
        let handle = socket.try_clone()?;
        let stream: Box<dyn Stream> = match location.encryption {
            Encryption::Strict => {
                let mut stream = tls::from_the_start(location, socket)?;
                greet(&mut stream, ENCRYPT_ON)?;
                Box::new(stream)
            }
            Encryption::Plaintext => match greet(&mut socket, ENCRYPT_NOT_SUPPORTED)? {
                ENCRYPT_ON | ENCRYPT_REQUIRED => {
                    return Err(Error::fatal("the server insists on TLS")
                        .with_hint("remove encrypt=DANGER_PLAINTEXT"));
                }
                _ => Box::new(socket),
            },
            wanted => match greet(&mut socket, ENCRYPT_ON)? {
                ENCRYPT_ON | ENCRYPT_REQUIRED => Box::new(tls::within_tds(location, socket)?),
                // A server hangs up on a client that asks for more than it has.
                _ if wanted == Encryption::Optional => {
                    drop((socket, handle));
                    let encryption = Encryption::Plaintext;
                    return Self::open(&Location { encryption, ..location.clone() });
                }
                _ => {
                    return Err(Error::fatal("the server does not offer TLS")
                        .with_hint("set encrypt=false to go on without it"));
                }
            },
        };
        Ok((Self { stream, unread_reply: EMPTY_REPLY }, handle))
    }
}

impl Read for Transport {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match self.unread_reply {
            [] => match self.stream.read(buffer) {
                Ok(0) => Err(io::ErrorKind::UnexpectedEof.into()),
                other => other,
            }
            .map_err(explained),
            _ => self.unread_reply.read(buffer),
        }
    }
}

impl Write for Transport {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        match self.unread_reply {
            [] => self.stream.write(bytes).map_err(explained),
            _ => Ok(bytes.len()),
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        self.stream.flush().map_err(explained)
    }
}

/// Only an error's text gets through tiberius.
fn explained(error: io::Error) -> io::Error {
    match error.kind() {
        io::ErrorKind::Interrupted => error,
        _ => io::Error::other(lost(&error)),
    }
}

/// A port that is given wins over an instance's name, as in Microsoft's clients.
fn dial(location: &Location) -> Result<TcpStream> {
    let Location { host, login_timeout, .. } = location;
    let port = match (location.port, &location.instance) {
        (None, Some(instance)) => browser::port_of((host, browser::PORT), instance)?,
        (port, _) => port.unwrap_or(DEFAULT_PORT),
    };
    let connect = || {
        let mut failure = io::ErrorKind::NotFound.into();
        for address in (host.as_str(), port).to_socket_addrs()? {
            let limited = |limit| TcpStream::connect_timeout(&address, limit);
            match login_timeout.map_or_else(|| TcpStream::connect(address), limited) {
                Ok(socket) => return Ok(socket),
                Err(error) => failure = error,
            }
        }
        Err(failure)
    };
    let socket =
        connect().map_err(|error| Error::fatal(format!("cannot reach {host}:{port}: {error}")))?;
    socket.set_nodelay(true)?;
    socket.set_read_timeout(*login_timeout)?;
    SockRef::from(&socket).set_tcp_keepalive(&TcpKeepalive::new().with_time(KEEP_ALIVE))?;
    Ok(socket)
}

/// Says what encryption we want, and returns the server's answer.
fn greet(stream: &mut impl Stream, encryption: u8) -> Result<u8> {
    // Each option is its number, offset and length: the version, the encryption, and no MARS.
    let options = [0, 0, 16, 0, 6, ENCRYPTION_OPTION, 0, 22, 0, 1, 4, 0, 23, 0, 1, 0xff];
    send_packet(stream, &[&options[..], &[9, 0, 0, 0, 0, 0], &[encryption, 0]].concat())?;
    let reply = receive_packet(stream)?;
    let mut options = reply.chunks_exact(5).take_while(|option| option[0] != 0xff);
    let option = options.find(|option| option[0] == ENCRYPTION_OPTION);
    let answer = option.and_then(|it| reply.get(usize::from(u16::from_be_bytes([it[1], it[2]]))));
    answer.copied().ok_or_else(not_tds)
}

fn send_packet(stream: &mut impl Stream, payload: &[u8]) -> Result<()> {
    let [high, low] = ((HEADER + payload.len()) as u16).to_be_bytes();
    let packet = [&[PRELOGIN, 1, high, low, 0, 0, 1, 0], payload].concat();
    stream.write_all(&packet).and_then(|()| stream.flush()).map_err(|error| lost(&error))
}

fn receive_packet(stream: &mut impl Stream) -> Result<Vec<u8>> {
    let mut header = [0; HEADER];
    stream.read_exact(&mut header).map_err(|error| lost(&error))?;
    let length = usize::from(u16::from_be_bytes([header[2], header[3]])).checked_sub(HEADER);
    let length = length.filter(|_| matches!(header[0], 4 | PRELOGIN)).ok_or_else(not_tds)?;
    let mut payload = vec![0; length];
    stream.read_exact(&mut payload).map_err(|error| lost(&error))?;
    Ok(payload)
}

fn not_tds() -> Error {
    Error::fatal("what answers there is not SQL Server").with_hint("check the port")
}

/// The error for a link that broke or fell silent.
fn lost(error: &io::Error) -> Error {
    match error.kind() {
        io::ErrorKind::WouldBlock | io::ErrorKind::TimedOut => {
            Error::fatal("the server did not answer in time")
                .with_hint("`Connect Timeout` and `Command Timeout` set the limits, in seconds")
        }
        io::ErrorKind::UnexpectedEof => Error::fatal("the server closed the connection"),
        _ => Error::fatal(format!("the connection to the server failed: {error}")),
    }
}
