//! Asks the SQL Server Browser service which port a named instance listens on.

use std::io;
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr, ToSocketAddrs, UdpSocket};
use std::time::Duration;

use mig_core::{Error, Result};

pub(super) const PORT: u16 = 1434;

const ONE_INSTANCE: u8 = 4;
const WAIT: Duration = Duration::from_secs(1);
const ATTEMPTS: usize = 3;

pub(super) fn port_of(browser: (&str, u16), instance: &str) -> Result<u16> {
    let unknown = |why: &dyn std::fmt::Display| {
        Error::fatal(format!("cannot find the instance `{instance}` on {}: {why}", browser.0))
            .with_hint("start the SQL Server Browser service, or give the instance's port")
    };
    let addresses: Vec<_> = browser.to_socket_addrs().map_err(|error| unknown(&error))?.collect();
    // A datagram can be lost, and the service says nothing of an instance that it does not know.
    let mut attempts = addresses.iter().cycle().take(ATTEMPTS * addresses.len());
    let reply = attempts.find_map(|address| ask(*address, instance).ok());
    let reply = reply.ok_or_else(|| unknown(&"no answer"))?;
    let port = reply.split_once(";tcp;").and_then(|(_, rest)| rest.split(';').next()?.parse().ok());
    port.ok_or_else(|| unknown(&"it does not listen on TCP"))
}

fn ask(address: SocketAddr, instance: &str) -> io::Result<String> {
    let socket = match address {
        SocketAddr::V4(_) => UdpSocket::bind((Ipv4Addr::UNSPECIFIED, 0)),
        SocketAddr::V6(_) => UdpSocket::bind((Ipv6Addr::UNSPECIFIED, 0)),
    }?;
    socket.connect(address)?;
    socket.set_read_timeout(Some(WAIT))?;
    socket.send(&[&[ONE_INSTANCE], instance.as_bytes(), &[0]].concat())?;
    let mut reply = [0; 4096];
    let length = socket.recv(&mut reply)?;
    Ok(String::from_utf8_lossy(&reply[..length]).into_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_instance_is_found_even_if_a_datagram_is_lost() {
        let browser = UdpSocket::bind("127.0.0.1:0").unwrap();
        let port = browser.local_addr().unwrap().port();
        let asking = std::thread::spawn(move || port_of(("127.0.0.1", port), "SHOP"));
        let mut request = [0; 64];
        browser.recv_from(&mut request).unwrap();
        let (length, client) = browser.recv_from(&mut request).unwrap();
        assert_eq!(&request[..length], b"\x04SHOP\0");
        let reply =
            b"\x05\x4a\0ServerName;DB;InstanceName;SHOP;IsClustered;No;Version;16.0;tcp;50123;;";
        browser.send_to(reply, client).unwrap();
        assert_eq!(asking.join().unwrap().unwrap(), 50123);
    }
}
