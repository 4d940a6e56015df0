//! The static methods of `Drupal\Component` that need no site.

use mig_core::{Result, Value};

use super::html::{self, Flags};
use super::multibyte::{change_first, lowercase};
use super::{Args, Function, def, json, path};
use crate::string::mb_substr;
use crate::{from_bytes, raw_url_encode};

pub(super) const FUNCTIONS: &[Function] = &[
    def(r"Drupal\Component\Utility\Html::escape", 1..=1, escape),
    def(r"Drupal\Component\Utility\Html::decodeEntities", 1..=1, decode_entities),
    def(r"Drupal\Component\Utility\Html::cleanCssIdentifier", 1..=1, |a| Ok(css(&a.text(0)?))),
    def(r"Drupal\Component\Utility\Html::getClass", 1..=1, |a| Ok(css(&lowercase(&a.text(0)?)))),
    def(r"Drupal\Component\Utility\Html::getId", 1..=1, html_id),
    def(r"Drupal\Component\Utility\Unicode::ucfirst", 1..=1, |a| first(a, str::to_uppercase)),
    def(r"Drupal\Component\Utility\Unicode::lcfirst", 1..=1, |a| first(a, lowercase)),
    def(r"Drupal\Component\Utility\Unicode::ucwords", 1..=1, ucwords),
    def(r"Drupal\Component\Utility\Unicode::truncate", 2..=5, truncate),
    def(r"Drupal\Component\Utility\Unicode::truncateBytes", 2..=2, truncate_bytes),
    def(r"Drupal\Component\Utility\UrlHelper::encodePath", 1..=1, encode_path),
    def(r"Drupal\Component\Utility\UrlHelper::isExternal", 1..=1, is_external),
    def(r"Drupal\Component\Serialization\Json::encode", 1..=1, json_encode),
    def(r"Drupal\Component\Serialization\Json::decode", 1..=1, |a| json::decode(&a.bytes(0)?, 0)),
];

/// The default of a site's `filter_protocols`.
const PROTOCOLS: &str = "http https ftp news nntp tel telnet mailto irc ssh sftp webcal rtsp";

fn escape(a: &mut Args<'_>) -> Result<Value> {
    Ok(html::escape(&a.text(0)?, Flags::DEFAULT, false, true).into())
}

fn decode_entities(a: &mut Args<'_>) -> Result<Value> {
    Ok(from_bytes(html::decode(&a.bytes(0)?, Flags::DEFAULT, true)))
}

/// A CSS identifier. A double underscore is kept, for BEM names.
fn css(text: &str) -> Value {
    let clean = |part: &str| {
        let mut part = part.replace([' ', '_', '/', '['], "-");
        part.retain(|one| {
            one.is_ascii_alphanumeric() || matches!(one, '-' | '\u{a1}'..='\u{ffff}')
        });
        part
    };
    let mut name = text.split("__").map(clean).collect::<Vec<_>>().join("__");
    match name.as_bytes() {
        [b'0'..=b'9', ..] => name.replace_range(..1, "_"),
        [b'-', b'0'..=b'9' | b'-', ..] => name.replace_range(..2, "__"),
        _ => {}
    }
    name.into()
}

fn html_id(a: &mut Args<'_>) -> Result<Value> {
    let mut id = String::new();
    for character in lowercase(&a.text(0)?).chars() {
        match character {
            ' ' | '_' | '[' | '-' if !id.ends_with('-') => id.push('-'),
            'a'..='z' | '0'..='9' => id.push(character),
            _ => {}
        }
    }
    Ok(id.into())
}

fn first(a: &Args<'_>, change: fn(&str) -> String) -> Result<Value> {
    Ok(change_first(&a.text(0)?, change))
}

/// Anything but a letter, a digit or a combining accent.
fn is_word_boundary(character: char) -> bool {
    !character.is_alphanumeric() && !('\u{300}'..='\u{36f}').contains(&character)
}

fn ucwords(a: &mut Args<'_>) -> Result<Value> {
    let mut out = String::new();
    for word in a.text(0)?.split_inclusive(is_word_boundary) {
        let mut letters = word.chars();
        out.extend(letters.next().into_iter().flat_map(char::to_uppercase));
        out.push_str(letters.as_str());
    }
    Ok(out.into())
}

fn truncate(a: &mut Args<'_>) -> Result<Value> {
    let (text, most) = (a.text(0)?, a.int(1)?.max(0));
    if text.chars().count() as i64 <= most {
        return Ok((&*text).into());
    }
    let (has_ellipsis, least) = (a.flag(3)? && most > 0, a.int_or(4, 1)?.max(0));
    let most = most - i64::from(has_ellipsis);
    let candidates = text.char_indices().take(most as usize + 1).skip(least as usize);
    let word_end = candidates.filter(|&(_, one)| is_word_boundary(one)).last();
    let kept = match word_end {
        Some((end, _)) if a.flag(2)? && most > least => &text[..end],
        _ => mb_substr(&text, 0, Some(most)),
    };
    Ok(if has_ellipsis { format!("{}…", kept.trim_end_matches('.')).into() } else { kept.into() })
}

fn truncate_bytes(a: &mut Args<'_>) -> Result<Value> {
    let text = a.text(0)?;
    Ok(text[..text.floor_char_boundary(a.at_least(1, 0)?)].into())
}

fn encode_path(a: &mut Args<'_>) -> Result<Value> {
    path::encoded(a, |text, out| raw_url_encode(text, Some(b'/'), out))
}

fn is_external(a: &mut Args<'_>) -> Result<Value> {
    let path = a.text(0)?.replace('\\', "/");
    let is_allowed = |(scheme, _): (&str, _)| {
        scheme.is_empty() || PROTOCOLS.split(' ').any(|known| known.eq_ignore_ascii_case(scheme))
    };
    let starts_oddly = path.starts_with("//") || path.starts_with(char::is_control);
    Ok((starts_oddly || path.split_once(':').is_some_and(is_allowed)).into())
}

fn json_encode(a: &mut Args<'_>) -> Result<Value> {
    json::encode(a.get(0), json::HEX_ALL)
}
