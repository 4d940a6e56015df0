//! The TLS handshake, in both places where TDS has one.

use std::net::TcpStream;
use std::sync::Arc;

use mig_core::{Error, Result};
use rustls::client::WebPkiServerVerifier;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::CryptoProvider;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::version::TLS12;
use rustls::{
    ClientConfig, ClientConnection, DigitallySignedStruct, RootCertStore, SignatureScheme,
    StreamOwned,
};

use super::{lost, receive_packet, send_packet};
use crate::location::{Encryption, Location};

type TlsStream = StreamOwned<ClientConnection, TcpStream>;

/// TDS 8.0: an ordinary handshake, before anything else.
pub(super) fn from_the_start(location: &Location, mut socket: TcpStream) -> Result<TlsStream> {
    let mut session = session(location)?;
    session.complete_io(&mut socket).map_err(|error| match error.downcast() {
        Ok(refusal) => refused(refusal),
        Err(other) => lost(&other),
    })?;
    Ok(StreamOwned::new(session, socket))
}

/// TDS 7: the handshake travels inside packets, and afterwards the packets inside TLS.
pub(super) fn within_tds(location: &Location, mut socket: TcpStream) -> Result<TlsStream> {
    let mut session = session(location)?;
    while session.is_handshaking() {
        let mut flight = Vec::new();
        while session.wants_write() {
            session.write_tls(&mut flight)?;
        }
        if !flight.is_empty() {
            send_packet(&mut socket, &flight)?;
        }
        let packet = receive_packet(&mut socket)?;
        let mut unread = packet.as_slice();
        while !unread.is_empty() && session.read_tls(&mut unread)? > 0 {
            session.process_new_packets().map_err(refused)?;
        }
    }
    Ok(StreamOwned::new(session, socket))
}

fn session(location: &Location) -> Result<ClientConnection> {
    #[allow(deprecated, reason = "the other provider needs more than a C compiler to build")]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let is_strict = location.encryption == Encryption::Strict;
    // TDS 7 has no place for the messages that TLS 1.3 sends after its handshake.
    let versions = if is_strict { rustls::DEFAULT_VERSIONS } else { &[&TLS12] };
    let mut config = ClientConfig::builder_with_provider(provider.clone())
        .with_protocol_versions(versions)
        .map_err(refused)?
        .dangerous()
        .with_custom_certificate_verifier(verifier(location, provider)?)
        .with_no_client_auth();
    if is_strict {
        config.alpn_protocols = vec![b"tds/8.0".to_vec()];
    }
    let name = location.certificate_name.as_ref().unwrap_or(&location.host);
    // Azure's JDBC strings give `*.database.windows.net`, which the host itself matches.
    let name = if name.starts_with('*') { &location.host } else { name };
    let name = ServerName::try_from(name.clone())
        .map_err(|_| Error::config(format!("`{name}` is not a host name")))?;
    ClientConnection::new(config.into(), name).map_err(refused)
}

fn verifier(
    location: &Location,
    provider: Arc<CryptoProvider>,
) -> Result<Arc<dyn ServerCertVerifier>> {
    if let Some(path) = &location.authority {
        let unusable = |why: &dyn std::fmt::Display| {
            Error::config(format!("cannot use the certificates in {}: {why}", path.display()))
        };
        let mut roots = RootCertStore::empty();
        for found in CertificateDer::pem_file_iter(path).map_err(|error| unusable(&error))? {
            roots
                .add(found.map_err(|error| unusable(&error))?)
                .map_err(|error| unusable(&error))?;
        }
        let verifier = WebPkiServerVerifier::builder_with_provider(roots.into(), provider).build();
        return Ok(verifier.map_err(|error| unusable(&error))?);
    }
    Ok(match (location.encryption, location.trusts_any_certificate) {
        (Encryption::Optional, _) | (Encryption::Required, true) => Arc::new(AnyServer(provider)),
        _ => Arc::new(rustls_platform_verifier::Verifier::new(provider).map_err(refused)?),
    })
}

fn refused(error: rustls::Error) -> Error {
    let failure = Error::fatal(format!("the TLS handshake failed: {error}"));
    match error {
        rustls::Error::InvalidCertificate(_) => failure.with_hint(
            "set sslrootcert to its authority's PEM file, or TrustServerCertificate=true to skip the check",
        ),
        _ => failure,
    }
}

/// Checks nothing, not even signatures: the certificate that an older server makes for itself has
/// a key too short for rustls to read.
#[derive(Debug)]
struct AnyServer(Arc<CryptoProvider>);

impl ServerCertVerifier for AnyServer {
    fn verify_server_cert(
        &self,
        _: &CertificateDer<'_>,
        _: &[CertificateDer<'_>],
        _: &ServerName<'_>,
        _: &[u8],
        _: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        _: &[u8],
        _: &CertificateDer<'_>,
        _: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        Ok(HandshakeSignatureValid::assertion())
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        self.verify_tls12_signature(message, certificate, signature)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.0.signature_verification_algorithms.supported_schemes()
    }
}
