//! Kettle's obfuscation of passwords, which hides nothing.

use mig_core::{Error, Result};
use num_bigint::BigInt;

use crate::Variables;

const PREFIX: &str = "Encrypted";
const SEED: &str = "933910847463829827159347601486730416058";

fn seed(variables: &Variables) -> BigInt {
    let given = variables.get("KETTLE_TWO_WAY_PASSWORD_ENCODER_SEED");
    given.and_then(|it| it.parse().ok()).unwrap_or_else(|| SEED.parse().expect("it is a number"))
}

/// The password that `stored` stands for. One that is not obfuscated is left as it is.
pub fn decrypt(stored: &str, variables: &Variables) -> Result<String> {
    let hex = match stored.strip_prefix(PREFIX) {
        Some(rest) if rest.trim().is_empty() => return Ok(String::new()),
        Some(rest) if rest.starts_with(' ') => rest.trim(),
        _ => return Ok(stored.into()),
    };
    let number = BigInt::parse_bytes(hex.as_bytes(), 16).map(|number| number ^ seed(variables));
    number.and_then(|it| String::from_utf8(it.to_signed_bytes_be()).ok()).ok_or_else(|| {
        Error::fatal("the password cannot be decoded").with_hint(
            "if Kettle had KETTLE_TWO_WAY_PASSWORD_ENCODER_SEED, put it in kettle.properties",
        )
    })
}

/// A password as Spoon saves it. One with a variable stays readable.
pub fn encrypt(password: &str, variables: &Variables) -> String {
    if password.is_empty() || Variables::first_unknown(password).is_some() {
        return password.into();
    }
    let number = BigInt::from_signed_bytes_be(password.as_bytes()) ^ seed(variables);
    format!("{PREFIX} {}", number.to_str_radix(16))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn passwords_are_spelled_as_spoon_does() {
        let variables = Variables::default();
        assert_eq!(encrypt("password", &variables), "Encrypted 2be98afc86aa7f2e4bb18bd63c99dbdde");
        for password in ["", "é起", "a long password of more than sixteen bytes", "${PW}"] {
            assert_eq!(decrypt(&encrypt(password, &variables), &variables).unwrap(), password);
        }
    }
}
