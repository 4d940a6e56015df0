//! Passwords: a hash is kept as it is, and anything else is hashed before it is written.

use bcrypt::Version;
use mig_core::{Error, Result, Value};
use mig_php::{array, to_text};

use super::Hook;
use crate::entity::Entity;
use crate::site::{Kind, Site};
use crate::work::{ShelfId, Tx};

/// PHP's default before 8.4. Drupal hashes again at the next login if its own is higher.
const COST: u32 = 10;
/// How a password that waits to be hashed begins, and one that is an MD5 digest.
const PLAIN: &str = "plain:";
const MD5: &str = "md5:";
/// bcrypt reads no more bytes than this.
const LONGEST: usize = 72;

/// Whether Drupal can check a password against this text. Those of Drupal 6 and 7 need its module phpass.
pub fn is_password_hash(text: &str) -> bool {
    let hash = text.strip_prefix('U').unwrap_or(text);
    let length = match hash.as_bytes() {
        [b'$', b'2', b'a' | b'b' | b'y', b'$', ..] => 60,
        [b'$', b'S', b'$', ..] => 55,
        [b'$', b'H' | b'P', b'$', ..] => 34,
        _ if hash.starts_with("$argon2i") && hash.matches('$').count() == 5 => hash.len(),
        _ => return false,
    };
    hash.len() == length && hash.bytes().all(|byte| byte.is_ascii_graphic())
}

/// The value for `pass`, saying how it is still to be hashed.
pub(crate) fn marked(value: Value, is_md5: bool) -> Result<Value> {
    let levels =
        std::iter::successors(Some(&value), |it| array::get(it, "value").or(array::get(it, "0")));
    let text = to_text(levels.last().unwrap_or(&value))
        .map_err(|_| Error::row("pass: it is not a single value"))?;
    Ok(match text.trim() {
        "" => Value::Null,
        hash if is_password_hash(hash) => hash.into(),
        other => [if is_md5 { MD5 } else { PLAIN }, &other[..other.ceil_char_boundary(LONGEST)]]
            .concat()
            .into(),
    })
}

/// The hash that the account has, if that is of the same password, and otherwise a new one.
fn hash(waiting: &str, stored: &str) -> Result<String> {
    let (mark, password) = match waiting.strip_prefix(MD5) {
        Some(digest) => ("U", digest),
        None => ("", waiting.strip_prefix(PLAIN).unwrap_or(waiting)),
    };
    if stored.strip_prefix(mark).is_some_and(|hash| bcrypt::verify(password, hash).unwrap_or(false))
    {
        return Ok(stored.into());
    }
    let hashed = bcrypt::hash_with_result(password, COST)
        .map_err(|_| Error::row("pass: it cannot be hashed"))?;
    Ok(format!("{mark}{}", hashed.format_for_version(Version::TwoY)))
}

pub(super) struct Passwords;

impl Hook for Passwords {
    fn applies(&self, _: &Site, kind: &Kind) -> bool {
        kind.name == "user"
    }

    /// A hash takes some 50 ms by design, so every core works on them.
    fn settle(&self, tx: &mut Tx<'_>, shelf: ShelfId, ids: &[i64]) -> Result<()> {
        let both = |it: &Entity| {
            (
                it.now().id(),
                it.now().text("pass").to_owned(),
                it.before().map_or("", |it| it.text("pass")).to_owned(),
            )
        };
        let changed: Vec<_> = tx.work[shelf]
            .each(ids)
            .map(both)
            .filter(|(_, now, before)| !now.is_empty() && now != before)
            .collect();
        if !tx.site.has_module("phpass")
            && changed.iter().any(|(_, it, _)| {
                it.starts_with(MD5)
                    || is_password_hash(it) && !it.starts_with("$2") && !it.starts_with("$a")
            })
        {
            tx.site.follow_up("run `drush pm:install phpass`, or accounts with Drupal 6 or 7 passwords cannot log in");
        }
        let waiting: Vec<_> = changed.iter().filter(|(_, now, _)| !is_password_hash(now)).collect();
        let share = waiting
            .len()
            .div_ceil(std::thread::available_parallelism().map_or(1, usize::from))
            .max(1);
        let hashes: Vec<_> = std::thread::scope(|scope| {
            let threads: Vec<_> = waiting
                .chunks(share)
                .map(|part| {
                    scope.spawn(move || {
                        Vec::from_iter(part.iter().map(|(_, now, before)| hash(now, before)))
                    })
                })
                .collect();
            threads
                .into_iter()
                .flat_map(|thread| thread.join().expect("hashing does not panic"))
                .collect()
        });
        for ((id, ..), hash) in waiting.into_iter().zip(hashes) {
            if let Some(entity) = tx.work[shelf].get_mut(*id) {
                entity.versions[entity.current].now.put(0, "pass", hash?);
            }
        }
        Ok(())
    }
}
