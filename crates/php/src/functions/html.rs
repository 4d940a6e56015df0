//! Escaping for HTML, and undoing it.

use std::sync::LazyLock;

use foldhash::HashMap;
use mig_core::{Result, Value};

use super::strip_tags::strip_tags;
use super::{Args, Function, def};
use crate::from_bytes;

pub(super) const FUNCTIONS: &[Function] = &[
    def("strip_tags", 1..=2, strip_tags),
    def("htmlspecialchars", 1..=4, |a| encode(a, false)),
    def("htmlentities", 1..=4, |a| encode(a, true)),
    def("htmlspecialchars_decode", 1..=2, |a| {
        Ok(from_bytes(decode(&a.bytes(0)?, flags(a)?, false)))
    }),
    def("html_entity_decode", 1..=3, |a| Ok(from_bytes(decode(&a.bytes(0)?, flags(a)?, true)))),
    def("nl2br", 1..=2, nl2br),
];

/// The entities of HTML 4.01, which are all that PHP knows unless it is asked for HTML5.
const HTML4_NAMES: &str = "quot amp lt gt nbsp iexcl cent pound curren yen brvbar sect uml copy \
    ordf laquo not shy reg macr deg plusmn sup2 sup3 acute micro para middot cedil sup1 ordm raquo \
    frac14 frac12 frac34 iquest Agrave Aacute Acirc Atilde Auml Aring AElig Ccedil Egrave Eacute \
    Ecirc Euml Igrave Iacute Icirc Iuml ETH Ntilde Ograve Oacute Ocirc Otilde Ouml times Oslash \
    Ugrave Uacute Ucirc Uuml Yacute THORN szlig agrave aacute acirc atilde auml aring aelig ccedil \
    egrave eacute ecirc euml igrave iacute icirc iuml eth ntilde ograve oacute ocirc otilde ouml \
    divide oslash ugrave uacute ucirc uuml yacute thorn yuml OElig oelig Scaron scaron Yuml fnof \
    circ tilde Alpha Beta Gamma Delta Epsilon Zeta Eta Theta Iota Kappa Lambda Mu Nu Xi Omicron Pi \
    Rho Sigma Tau Upsilon Phi Chi Psi Omega alpha beta gamma delta epsilon zeta eta theta iota \
    kappa lambda mu nu xi omicron pi rho sigmaf sigma tau upsilon phi chi psi omega thetasym upsih \
    piv ensp emsp thinsp zwnj zwj lrm rlm ndash mdash lsquo rsquo sbquo ldquo rdquo bdquo dagger \
    Dagger bull hellip permil prime Prime lsaquo rsaquo oline frasl euro image weierp real trade \
    alefsym larr uarr rarr darr harr crarr lArr uArr rArr dArr hArr forall part exist empty nabla \
    isin notin ni prod sum minus lowast radic prop infin ang and or cap cup int there4 sim cong \
    asymp ne equiv le ge sub sup nsub sube supe oplus otimes perp sdot lceil rceil lfloor rfloor \
    loz spades clubs hearts diams";

static HTML5: LazyLock<HashMap<&str, &str>> = LazyLock::new(|| {
    let named = |one: &entities::Entity| Some((one.entity[1..].strip_suffix(';')?, one.characters));
    entities::ENTITIES.iter().filter_map(named).collect()
});

static HTML4: LazyLock<HashMap<&str, &str>> = LazyLock::new(|| {
    let changed_since = [("lang", "\u{2329}"), ("rang", "\u{232a}")];
    HTML4_NAMES.split(' ').map(|name| (name, HTML5[name])).chain(changed_since).collect()
});

fn name_of(character: char) -> Option<&'static str> {
    static NAMES: LazyLock<HashMap<char, &str>> = LazyLock::new(|| {
        HTML4.iter().filter_map(|(&name, text)| Some((text.chars().next()?, name))).collect()
    });
    NAMES.get(&character).copied()
}

/// A character as an entity if it has one, else as a number.
pub(super) fn reference(character: char) -> String {
    name_of(character)
        .map_or_else(|| format!("&#{};", character as u32), |name| format!("&{name};"))
}

/// PHP's `ENT_` constants.
#[derive(Clone, Copy)]
pub(super) struct Flags(i64);

#[derive(Clone, Copy, PartialEq)]
enum Doctype {
    Html4,
    Xml,
    Xhtml,
    Html5,
}

impl Flags {
    /// `ENT_QUOTES | ENT_SUBSTITUTE | ENT_HTML401`.
    pub(super) const DEFAULT: Self = Self(11);

    fn doctype(self) -> Doctype {
        [Doctype::Html4, Doctype::Xml, Doctype::Xhtml, Doctype::Html5][(self.0 >> 4 & 3) as usize]
    }

    /// Whether this is a quote that is to be left alone.
    fn spares(self, character: char) -> bool {
        character == '\'' && self.0 & 1 == 0 || character == '"' && self.0 & 2 == 0
    }

    fn entity(self, name: &str) -> Option<&'static str> {
        match (self.doctype(), name) {
            (Doctype::Html5, _) => HTML5.get(name).copied(),
            (Doctype::Xml | Doctype::Xhtml, "apos") => Some("'"),
            (Doctype::Xml, _) if !matches!(name, "amp" | "lt" | "gt" | "quot") => None,
            _ => HTML4.get(name).copied(),
        }
    }

    /// Whether a document of this type may hold the character.
    fn allows(self, character: char) -> bool {
        match (self.doctype(), character as u32) {
            (Doctype::Html5, 0xd | 0xfdd0..=0xfdef) => false,
            (Doctype::Html5, code) if code & 0xfffe == 0xfffe => false,
            (Doctype::Html5, 0xc) | (_, 0x9 | 0xa | 0xd) => true,
            (Doctype::Xml | Doctype::Xhtml, code) => !matches!(code, ..0x20 | 0xfffe | 0xffff),
            _ => !character.is_control(),
        }
    }
}

fn flags(a: &Args<'_>) -> Result<Flags> {
    a.utf8(2)?.int_or(1, Flags::DEFAULT.0).map(Flags)
}

/// What stands between `&` and `;` at the start of `text`.
fn reference_name(text: &[u8]) -> Option<&str> {
    let text = text.strip_prefix(b"&")?;
    let length =
        text.iter().take_while(|&&byte| byte.is_ascii_alphanumeric() || byte == b'#').count();
    str::from_utf8(&text[..length]).ok().filter(|_| text.get(length) == Some(&b';'))
}

fn numbered(name: &str) -> Option<u32> {
    let digits = name.strip_prefix('#')?;
    let hexadecimal = digits.strip_prefix(['x', 'X']);
    let code = hexadecimal.map_or_else(|| digits.parse(), |digits| u32::from_str_radix(digits, 16));
    code.ok().filter(|&code| code <= char::MAX as u32)
}

/// Decodes every reference, or else only those of `&`, `<`, `>` and quotes.
pub(super) fn decode(mut text: &[u8], flags: Flags, all: bool) -> Vec<u8> {
    let (mut out, mut buffer) = (Vec::with_capacity(text.len()), [0; 4]);
    while let Some(at) = memchr::memchr(b'&', text) {
        let name = reference_name(&text[at..]).unwrap_or_default();
        let decoded = match numbered(name).and_then(char::from_u32) {
            Some(one) => flags.allows(one).then_some(&*one.encode_utf8(&mut buffer)),
            None if all || matches!(name, "amp" | "lt" | "gt" | "quot" | "apos") => {
                flags.entity(name)
            }
            None => None,
        };
        let is_wanted = |one| !flags.spares(one) && (all || "&<>\"'".contains(one));
        let decoded = decoded.filter(|text| text.chars().all(is_wanted));
        out.extend_from_slice(&text[..at]);
        out.extend_from_slice(decoded.unwrap_or("&").as_bytes());
        text = &text[at + decoded.map_or(1, |_| name.len() + 2)..];
    }
    out.extend_from_slice(text);
    out
}

fn encode(a: &Args<'_>, all: bool) -> Result<Value> {
    let flags = flags(a)?;
    if all && flags.doctype() == Doctype::Html5 {
        return Err(a.wrong(1, "flags without ENT_HTML5"));
    }
    let all = all && flags.doctype() != Doctype::Xml;
    Ok(escape(&String::from_utf8_lossy(&a.bytes(0)?), flags, all, a.len() < 4 || a.flag(3)?).into())
}

/// Encodes whatever has an entity, or else only `&`, `<`, `>` and quotes.
pub(super) fn escape(text: &str, flags: Flags, all: bool, encode_twice: bool) -> String {
    let is_known = |name: &str| numbered(name).is_some() || flags.entity(name).is_some();
    let is_reference = |at| reference_name(&text.as_bytes()[at..]).is_some_and(is_known);
    let mut out = String::with_capacity(text.len() + 16);
    for (at, character) in text.char_indices() {
        let name = match character {
            '\'' | '"' if flags.spares(character) => None,
            '&' if !encode_twice && is_reference(at) => None,
            '\'' if all || flags.doctype() == Doctype::Html4 => Some("#039"),
            '\'' => Some("apos"),
            '&' | '<' | '>' | '"' => name_of(character),
            '\u{a0}'.. if all => name_of(character),
            _ => None,
        };
        match name {
            Some(name) => out.extend(["&", name, ";"]),
            None => out.push(character),
        }
    }
    out
}

fn nl2br(a: &mut Args<'_>) -> Result<Value> {
    let tag: &[u8] = if a.len() < 2 || a.flag(1)? { b"<br />" } else { b"<br>" };
    let text = a.bytes(0)?;
    let (mut out, mut rest) = (Vec::with_capacity(text.len()), &*text);
    while let Some(at) = memchr::memchr2(b'\r', b'\n', rest) {
        let is_pair = matches!(rest[at..], [b'\r', b'\n', ..] | [b'\n', b'\r', ..]);
        let end = at + 1 + usize::from(is_pair);
        [&rest[..at], tag, &rest[at..end]].into_iter().for_each(|part| out.extend_from_slice(part));
        rest = &rest[end..];
    }
    out.extend_from_slice(rest);
    Ok(from_bytes(out))
}
