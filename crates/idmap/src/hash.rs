use std::hash::{Hash, Hasher};

use itertools::Itertools;
use mig_core::{Result, Text, Value};
use sha2::{Digest, Sha256};

/// A source id as the map knows it. Unlike the id's own columns, no collation can merge two.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct IdHash(pub [u8; 32]);

impl IdHash {
    /// Drupal's `source_ids_hash`: the SHA-256 of the serialized list of the parts, each as text.
    pub fn of<'a>(parts: impl IntoIterator<Item = &'a Value>) -> Result<Self> {
        let texts = parts.into_iter().map(mig_php::to_text).collect::<Result<Vec<_>>>()?;
        let mut serialized = Vec::with_capacity(64);
        mig_php::serialize_texts(&texts, &mut serialized);
        Ok(Self::digest(&serialized))
    }

    /// The SHA-256 of any bytes.
    pub fn digest(bytes: &[u8]) -> Self {
        Self(Sha256::digest(bytes).into())
    }

    /// Reads the stored form.
    pub fn parse(stored: &Value) -> Option<Self> {
        let mut bytes = [0; 32];
        const_hex::decode_to_slice(stored.as_str()?, &mut bytes).ok()?;
        Some(Self(bytes))
    }

    /// The stored form: 64 hex digits.
    pub fn to_text(self) -> Text {
        Text::new(const_hex::Buffer::<32>::new().format(&self.0))
    }

    /// The first half, which is as good as unique.
    pub(crate) fn short(self) -> [u8; 16] {
        *self.0.first_chunk().expect("16 is less than 32")
    }
}

/// An id as `--idlist` spells it, with `:` between its parts.
pub fn id_text<'a>(parts: impl IntoIterator<Item = &'a Value>) -> String {
    parts.into_iter().join(":")
}

impl Hash for IdHash {
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u64(u128::from_be_bytes(self.short()) as u64);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn equals_drupals_hash_of_a_two_part_id() {
        let hash = IdHash::of(&["málaga".into(), 7.into()]).unwrap();
        let drupal = "5d279e5dc03d56822fc31d87142880b7aec312a37a843ebd36963c74c95aeb50";
        assert_eq!(hash.to_text(), drupal);
        assert_eq!(IdHash::parse(&drupal.into()), Some(hash));
    }
}
