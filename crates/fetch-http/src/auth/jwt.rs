//! The signed assertion of RFC 7523.

use std::time::{SystemTime, UNIX_EPOCH};

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use mig_core::{Error, Result};
use ring::rand::SystemRandom;
use ring::signature::{RSA_PKCS1_SHA256, RsaKeyPair};
use rustls::pki_types::PrivateKeyDer;
use rustls::pki_types::pem::PemObject;

const LIFETIME_SECONDS: u64 = 300;

/// `claims` with a lifetime, signed with RS256. `private_key` is PEM text, or the path of some.
pub(super) fn sign(mut claims: serde_json::Value, private_key: &str) -> Result<String> {
    let key = read_key(private_key).ok_or_else(|| {
        Error::fatal("`private_key` is not an RSA key in PEM form, or a file of one")
    })?;
    let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs();
    (claims["iat"], claims["exp"]) = (now.into(), (now + LIFETIME_SECONDS).into());
    let encode = |bytes: &[u8]| BASE64_URL_SAFE_NO_PAD.encode(bytes);
    let header = encode(br#"{"alg":"RS256","typ":"JWT"}"#);
    let message = format!("{header}.{}", encode(claims.to_string().as_bytes()));
    let mut signature = vec![0; key.public().modulus_len()];
    key.sign(&RSA_PKCS1_SHA256, &SystemRandom::new(), message.as_bytes(), &mut signature)
        .map_err(|_| Error::fatal("`private_key` cannot sign"))?;
    Ok(format!("{message}.{}", encode(&signature)))
}

fn read_key(private_key: &str) -> Option<RsaKeyPair> {
    let key = if private_key.contains("-----BEGIN") {
        PrivateKeyDer::from_pem_slice(private_key.as_bytes())
    } else {
        PrivateKeyDer::from_pem_file(private_key)
    };
    match key.ok()? {
        PrivateKeyDer::Pkcs1(key) => RsaKeyPair::from_der(key.secret_pkcs1_der()).ok(),
        other => RsaKeyPair::from_pkcs8(other.secret_der()).ok(),
    }
}
