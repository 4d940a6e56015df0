//! What several steps and the scripts' helpers do to text.

use std::sync::LazyLock;

use foldhash::HashMap;

/// Each word with a capital, and the rest in lower case.
pub fn capitalize(text: &str) -> String {
    let word = |word: &str| {
        let (first, rest) = word.split_at(word.chars().next().map_or(0, char::len_utf8));
        first.to_uppercase() + &rest.to_lowercase()
    };
    text.split_inclusive(char::is_whitespace).map(word).collect()
}

pub fn cdata(text: &str) -> String {
    format!("<![CDATA[{}]]>", text.replace("]]>", "]]]]><![CDATA[>"))
}

fn escape(text: &str, name: impl Fn(char) -> Option<&'static str>) -> String {
    let one = |character: char| match name(character) {
        Some(entity) => entity.into(),
        None if character.is_ascii() => character.to_string(),
        None => format!("&#{};", u32::from(character)),
    };
    text.chars().map(one).collect()
}

const MARKUP: [(char, &str); 5] =
    [('&', "&amp;"), ('<', "&lt;"), ('>', "&gt;"), ('"', "&quot;"), ('\'', "&apos;")];

fn markup(character: char, known: usize) -> Option<&'static str> {
    MARKUP[..known].iter().find(|it| it.0 == character).map(|it| it.1)
}

pub fn escape_xml(text: &str) -> String {
    escape(text, |character| markup(character, 5))
}

/// The letters of Latin-1 and the euro sign go by name.
pub fn escape_html(text: &str) -> String {
    static NAMES: LazyLock<HashMap<&str, &str>> = LazyLock::new(|| {
        // The names that work without a semicolon are those of HTML 4.
        let is_old = |name: &str| {
            name == "&euro;"
                || entities::ENTITIES.iter().any(|it| name.strip_suffix(';') == Some(it.entity))
        };
        let latin = entities::ENTITIES
            .iter()
            .filter(|it| ("\u{a0}"..="\u{ff}").contains(&it.characters) || it.characters == "€");
        latin.filter(|it| is_old(it.entity)).map(|it| (it.characters, it.entity)).collect()
    });
    escape(text, |character| {
        markup(character, 4).or_else(|| NAMES.get(&*character.encode_utf8(&mut [0; 4])).copied())
    })
}

/// An entity that is not known stays as it is.
pub fn unescape(text: &str, is_html: bool) -> String {
    let mut pieces = text.split('&');
    let mut out = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let known = piece.split_once(';').and_then(|(name, rest)| {
            let entity = format!("&{name};");
            let of_html = || {
                entities::ENTITIES
                    .iter()
                    .find(|it| is_html && it.entity == entity)
                    .map(|it| it.characters.into())
            };
            Some(quick_xml::escape::unescape(&entity).ok().or_else(of_html)?.into_owned() + rest)
        });
        out.push_str(&known.unwrap_or_else(|| format!("&{piece}")));
    }
    out
}

/// Text whose UTF-16 units are each written with so many digits.
pub fn from_hex(hex: &str, digits: usize) -> Option<String> {
    let unit = |chunk: &[u8]| u16::from_str_radix(str::from_utf8(chunk).ok()?, 16).ok();
    String::from_utf16(&hex.as_bytes().rchunks(digits).rev().map(unit).collect::<Option<Vec<_>>>()?)
        .ok()
}

pub fn soundex(text: &str) -> String {
    let mut letters =
        text.bytes().filter(u8::is_ascii_alphabetic).map(|letter| letter.to_ascii_uppercase());
    let class = |letter: u8| b"0123012-02245501262301-202"[usize::from(letter - b'A')];
    let Some(first) = letters.next() else { return String::new() };
    let mut classes: Vec<_> =
        [class(first)].into_iter().chain(letters.map(class).filter(|it| *it != b'-')).collect();
    classes.dedup();
    let digits = classes.into_iter().skip(1).filter(|it| *it != b'0').chain([b'0'; 3]);
    [first].into_iter().chain(digits).take(4).map(char::from).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_functions_agree_with_their_java_originals() {
        assert_eq!(
            ["Robert", "Ashcraft", "Pfister", "Lee"].map(soundex),
            ["R163", "A261", "P236", "L000"]
        );
        assert_eq!(escape_html("<é€ā'"), "&lt;&eacute;&euro;&#257;'");
        assert_eq!(unescape("&lt;&#233;&eacute; & &x;", true), "<éé & &x;");
        assert_eq!(unescape("&eacute;", false), "&eacute;");
        assert_eq!(from_hex("4142", 2).as_deref(), Some("AB"));
    }
}
