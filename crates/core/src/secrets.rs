//! Values that came from the environment, which are hidden wherever they turn up.
//!
//! The list is global, as the environment is: an error cannot know which project it is about.

use std::borrow::Cow;

use parking_lot::RwLock;
use regex_lite::{NoExpand, Regex};

use crate::{Value, redact};

/// A shorter value, such as a page size, would match all over a message.
const SHORTEST: usize = 4;

struct Secret {
    value: String,
    spellings: Regex,
    shown_as: String,
}

/// Longest first, so that one that holds another is hidden whole.
static SECRETS: RwLock<Vec<Secret>> = RwLock::new(Vec::new());

/// Makes [`conceal`] show the value of the variable `name` as `${name}`.
pub fn keep_secret(name: &str, value: &str) {
    let value = value.trim();
    let is_named_as_secret = || redact(&format!("{name}=?")).ends_with("***");
    if value.is_empty() || (value.len() < SHORTEST && !is_named_as_secret()) {
        return;
    }
    let pattern: String = value.chars().take(1000).map(spellings).collect();
    let spellings = Regex::new(&format!("(?i){pattern}")).expect("every character is escaped");
    let mut secrets = SECRETS.write();
    if secrets.iter().all(|known| known.value != value) {
        secrets.push(Secret { value: value.into(), spellings, shown_as: format!("${{{name}}}") });
        secrets.sort_by_key(|secret| std::cmp::Reverse(secret.value.len()));
    }
}

/// A pattern for a character as it is, in a URL, in a form, and between quotes.
fn spellings(character: char) -> String {
    if character.is_ascii_alphanumeric() {
        return character.into();
    }
    let plain = character.to_string();
    let in_url: String = plain.bytes().map(|byte| format!("%{byte:02X}")).collect();
    let quoted = if character == ' ' { "+".into() } else { character.escape_debug().to_string() };
    format!("(?:{in_url}|{}|{})", regex_lite::escape(&quoted), regex_lite::escape(&plain))
}

/// `text` without the values given to [`keep_secret`].
///
/// ```
/// mig_core::keep_secret("SHOP_KEY", "k3y/5 z");
/// assert_eq!(mig_core::conceal("GET /k3y%2F5%20z/items"), "GET /${SHOP_KEY}/items");
/// ```
pub fn conceal<'a>(text: impl Into<Cow<'a, str>>) -> Cow<'a, str> {
    let secrets = SECRETS.read();
    secrets.iter().fold(text.into(), |text, secret| {
        // What was hidden before stays as it is, even if the name holds the value.
        let hide = |part| secret.spellings.replace_all(part, NoExpand(&secret.shown_as));
        if !secret.spellings.is_match(&text) {
            return text;
        }
        text.split(&secret.shown_as).map(hide).collect::<Vec<_>>().join(&secret.shown_as).into()
    })
}

impl Value {
    /// Applies [`conceal`] to all the text in it, so that it can be shown.
    pub fn conceal(&mut self) {
        match self {
            Self::List(items) => items.iter_mut().for_each(Self::conceal),
            Self::Map(map) => map.values_mut().for_each(Self::conceal),
            Self::Text(text) => {
                if let Cow::Owned(hidden) = conceal(text.as_str()) {
                    *text = hidden.into();
                }
            }
            _ => {}
        }
    }
}
