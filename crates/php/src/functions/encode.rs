//! Base64, hexadecimal, backslashes and hashes.

use base64::Engine;
use base64::alphabet::STANDARD;
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};
use md5::Md5;
use mig_core::{Result, Value};
use sha1::Sha1;
use sha2::{Digest, Sha224, Sha256, Sha384, Sha512, Sha512_224, Sha512_256};

use super::text::ByteSet;
use super::{Args, Function, def, or_false};
use crate::from_bytes;

pub(super) const FUNCTIONS: &[Function] = &[
    def("base64_encode", 1..=1, |a| Ok(BASE64.encode(a.bytes(0)?).into())),
    def("base64_decode", 1..=2, base64_decode),
    def("bin2hex", 1..=1, |a| Ok(to_hex(&a.bytes(0)?))),
    def("hex2bin", 1..=1, from_hex),
    def("addslashes", 1..=1, |a| add_slashes(a, b"'\"\\\0")),
    def("quotemeta", 1..=1, |a| add_slashes(a, br".\+*?[^]$()")),
    def("stripslashes", 1..=1, |a| unescape(a, plain_escape)),
    def("addcslashes", 2..=2, add_c_slashes),
    def("stripcslashes", 1..=1, |a| unescape(a, c_escape)),
    def("str_rot13", 1..=1, rot13),
    def("crc32", 1..=1, |a| Ok(Value::Int(crc32fast::hash(&a.bytes(0)?).into()))),
    def("md5", 1..=2, |a| digest::<Md5>(a, 0)),
    def("sha1", 1..=2, |a| digest::<Sha1>(a, 0)),
    def("hash", 2..=3, hash),
];

const BASE64: GeneralPurpose = GeneralPurpose::new(
    &STANDARD,
    GeneralPurposeConfig::new()
        .with_decode_allow_trailing_bits(true)
        .with_decode_padding_mode(DecodePaddingMode::Indifferent),
);

/// The control characters that C writes with a letter, from code 7 on.
const C_LETTERS: &[u8] = b"abtnvfr";

fn base64_decode(a: &mut Args<'_>) -> Result<Value> {
    let mut text = a.bytes(0)?.into_owned();
    if a.flag(1)? {
        text.retain(|byte| !b" \t\r\n".contains(byte));
        if text.ends_with(b"=") && text.len() % 4 != 0 {
            return Ok(false.into());
        }
    } else {
        text.retain(|&byte| byte.is_ascii_alphanumeric() || byte == b'+' || byte == b'/');
        text.truncate(text.len() - usize::from(text.len() % 4 == 1));
    }
    Ok(or_false(BASE64.decode(text).ok().map(from_bytes)))
}

fn to_hex(bytes: &[u8]) -> Value {
    const_hex::encode(bytes).into()
}

fn from_hex(a: &mut Args<'_>) -> Result<Value> {
    let digits = a.bytes(0)?;
    let bytes = const_hex::decode(&digits).ok().filter(|_| !digits.starts_with(b"0x"));
    Ok(or_false(bytes.map(from_bytes)))
}

fn add_slashes(a: &Args<'_>, special: &[u8]) -> Result<Value> {
    let mut out = Vec::new();
    for &byte in &*a.bytes(0)? {
        match byte {
            _ if !special.contains(&byte) => out.push(byte),
            0 => out.extend(b"\\0"),
            _ => out.extend([b'\\', byte]),
        }
    }
    Ok(from_bytes(out))
}

fn add_c_slashes(a: &mut Args<'_>) -> Result<Value> {
    let (mut out, special) = (Vec::new(), ByteSet::new(&a.bytes(1)?));
    for &byte in &*a.bytes(0)? {
        match byte {
            _ if !special.has(byte) => out.push(byte),
            7..=13 => out.extend([b'\\', C_LETTERS[usize::from(byte - 7)]]),
            b' '..=b'~' => out.extend([b'\\', byte]),
            _ => out.extend(format!("\\{byte:03o}").bytes()),
        }
    }
    Ok(from_bytes(out))
}

/// `read` gets what follows a backslash, and gives the byte meant and how much it took.
fn unescape(a: &Args<'_>, read: fn(&[u8]) -> (Option<u8>, usize)) -> Result<Value> {
    let text = a.bytes(0)?;
    let (mut out, mut rest) = (Vec::with_capacity(text.len()), &*text);
    while let Some(at) = memchr::memchr(b'\\', rest) {
        let (byte, length) = read(&rest[at + 1..]);
        out.extend(rest[..at].iter().copied().chain(byte));
        rest = &rest[at + 1 + length..];
    }
    out.extend_from_slice(rest);
    Ok(from_bytes(out))
}

fn plain_escape(text: &[u8]) -> (Option<u8>, usize) {
    text.first().map_or((None, 0), |&byte| (Some(if byte == b'0' { 0 } else { byte }), 1))
}

fn c_escape(text: &[u8]) -> (Option<u8>, usize) {
    let number = |skip: usize, radix: u32| {
        let digits = text.iter().take(3).skip(skip).map_while(|&d| char::from(d).to_digit(radix));
        let (code, length) =
            digits.fold((0, skip), |(code, n), digit| (code * radix + digit, n + 1));
        (Some(code as u8), length)
    };
    match text {
        [] => (Some(b'\\'), 0),
        [b'x', digit, ..] if digit.is_ascii_hexdigit() => number(1, 16),
        [b'0'..=b'7', ..] => number(0, 8),
        [byte, ..] => (Some(memchr::memchr(*byte, C_LETTERS).map_or(*byte, |at| at as u8 + 7)), 1),
    }
}

fn rot13(a: &mut Args<'_>) -> Result<Value> {
    let turn = |byte: &u8| match byte.to_ascii_lowercase() {
        b'a'..=b'm' => byte + 13,
        b'n'..=b'z' => byte - 13,
        _ => *byte,
    };
    Ok(from_bytes(a.bytes(0)?.iter().map(turn).collect::<Vec<_>>()))
}

/// Hashes the argument `at`. The one after it asks for bytes in place of hexadecimal digits.
fn digest<D: Digest>(a: &Args<'_>, at: usize) -> Result<Value> {
    Ok(hash_value(&D::digest(a.bytes(at)?), a.flag(at + 1)?))
}

fn hash_value(hash: &[u8], is_binary: bool) -> Value {
    if is_binary { from_bytes(hash) } else { to_hex(hash) }
}

fn hash(a: &mut Args<'_>) -> Result<Value> {
    match a.text(0)?.to_ascii_lowercase().as_str() {
        "md5" => digest::<Md5>(a, 1),
        "sha1" => digest::<Sha1>(a, 1),
        "sha224" => digest::<Sha224>(a, 1),
        "sha256" => digest::<Sha256>(a, 1),
        "sha384" => digest::<Sha384>(a, 1),
        "sha512" => digest::<Sha512>(a, 1),
        "sha512/224" => digest::<Sha512_224>(a, 1),
        "sha512/256" => digest::<Sha512_256>(a, 1),
        "crc32b" => Ok(hash_value(&crc32fast::hash(&a.bytes(1)?).to_be_bytes(), a.flag(2)?)),
        _ => Err(a.wrong(0, "md5, sha1, crc32b or one of SHA-2, such as sha256")),
    }
}
