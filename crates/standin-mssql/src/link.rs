//! Packets, the greeting and TLS.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::sync::Arc;

use anyhow::Result;
use rustls::pki_types::PrivatePkcs8KeyDer;
use rustls::{ServerConfig, ServerConnection, StreamOwned};

const HEADER: usize = 8;
const PACKET_SIZE: usize = 4096;
const REPLY: u8 = 4;
const PRELOGIN: u8 = 0x12;
const TLS_HANDSHAKE: u8 = 0x16;
const ENCRYPT_NOT_SUPPORTED: u8 = 2;

trait Stream: Read + Write {}

impl<T: Read + Write> Stream for T {}

pub(crate) struct Link(Box<dyn Stream>);

/// TLS settings with a new certificate for the loopback address, and that certificate as PEM.
pub(crate) fn self_signed() -> Result<(Arc<ServerConfig>, String)> {
    let made = rcgen::generate_simple_self_signed(["127.0.0.1".into()])?;
    let key = PrivatePkcs8KeyDer::from(made.signing_key.serialize_der());
    let chain = vec![made.cert.der().clone()];
    #[allow(deprecated, reason = "the other provider needs more than a C compiler to build")]
    let config =
        ServerConfig::builder().with_no_client_auth().with_single_cert(chain, key.into())?;
    Ok((config.into(), made.cert.pem()))
}

impl Link {
    /// Answers the greeting with whatever encryption the client asks for.
    pub(crate) fn accept(socket: TcpStream, config: Arc<ServerConfig>) -> Result<Self> {
        socket.set_nodelay(true)?;
        let mut tls = ServerConnection::new(config)?;
        let mut first = [0];
        socket.peek(&mut first)?;
        if first == [TLS_HANDSHAKE] {
            let mut link = Self(Box::new(StreamOwned::new(tls, socket)));
            return link.greet().map(|_| link);
        }
        let mut plain = Self(Box::new(socket.try_clone()?));
        if plain.greet()? == ENCRYPT_NOT_SUPPORTED {
            return Ok(plain);
        }
        while tls.is_handshaking() {
            tls.read_tls(&mut plain.receive()?.1.as_slice())?;
            tls.process_new_packets()?;
            let mut flight = Vec::new();
            while tls.wants_write() {
                tls.write_tls(&mut flight)?;
            }
            plain.send_as(PRELOGIN, &flight)?;
        }
        Ok(Self(Box::new(StreamOwned::new(tls, socket))))
    }

    fn greet(&mut self) -> Result<u8> {
        let (_, greeting) = self.receive()?;
        let option = greeting.chunks(5).find(|option| option[0] == 1);
        let wanted = option.map_or(ENCRYPT_NOT_SUPPORTED, |it| greeting[usize::from(it[2])]);
        let options = [0, 0, 11, 0, 6, 1, 0, 17, 0, 1, 0xff];
        self.send(&[&options[..], &[16, 0, 0, 0, 0, 0], &[wanted]].concat()).map(|()| wanted)
    }

    /// The type and content of the next message.
    pub(crate) fn receive(&mut self) -> Result<(u8, Vec<u8>)> {
        let mut message = Vec::new();
        loop {
            let mut header = [0; HEADER];
            self.0.read_exact(&mut header)?;
            let (start, length) = (message.len(), u16::from_be_bytes([header[2], header[3]]));
            message.resize(start + usize::from(length).saturating_sub(HEADER), 0);
            self.0.read_exact(&mut message[start..])?;
            if header[1] & 1 == 1 {
                return Ok((header[0], message));
            }
        }
    }

    pub(crate) fn send(&mut self, message: &[u8]) -> Result<()> {
        self.send_as(REPLY, message)
    }

    fn send_as(&mut self, kind: u8, message: &[u8]) -> Result<()> {
        let mut parts = message.chunks(PACKET_SIZE - HEADER).peekable();
        while let Some(part) = parts.next() {
            let [high, low] = ((HEADER + part.len()) as u16).to_be_bytes();
            let is_last = parts.peek().is_none().into();
            self.0.write_all(&[&[kind, is_last, high, low, 0, 0, 1, 0], part].concat())?;
        }
        Ok(self.0.flush()?)
    }
}
