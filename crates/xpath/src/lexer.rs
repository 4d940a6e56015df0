//! Splits an expression into tokens.

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Token<'a> {
    Symbol(&'static str),
    /// A name, perhaps with a prefix, or `prefix:*`. The parser tells operators such as `div` apart.
    Name(&'a str),
    Text(&'a str),
    Number(f64),
}

/// Longer symbols come before those that they start with.
const SYMBOLS: [&str; 20] = [
    "//", "::", "..", "!=", "<=", ">=", "/", ".", "<", ">", "=", "(", ")", "[", "]", "@", ",", "|",
    "+", "-",
];

pub(crate) fn is_space(character: char) -> bool {
    matches!(character, ' ' | '\t' | '\r' | '\n')
}

/// Each token, with the text that starts at it.
pub(crate) fn tokens(text: &str) -> Result<Vec<(Token<'_>, &str)>, String> {
    let mut tokens = Vec::new();
    let mut rest = text.trim_start_matches(is_space);
    while !rest.is_empty() {
        let (token, length) = token(rest)?;
        tokens.push((token, rest));
        rest = rest[length..].trim_start_matches(is_space);
    }
    Ok(tokens)
}

fn token(text: &str) -> Result<(Token<'_>, usize), String> {
    if text.starts_with(['"', '\'']) {
        let (inside, _) = text[1..].split_once(&text[..1]).ok_or("a quote is never closed")?;
        return Ok((Token::Text(inside), inside.len() + 2));
    }
    let length = number_length(text);
    if let Ok(number) = text[..length].parse() {
        return Ok((Token::Number(number), length));
    }
    if let Some(symbol) = SYMBOLS.into_iter().chain(["*"]).find(|symbol| text.starts_with(symbol)) {
        return Ok((Token::Symbol(symbol), symbol.len()));
    }
    let mut length = name_length(text);
    if length == 0 {
        let hint = if text.starts_with('$') { "; there are no variables" } else { "" };
        return Err(format!("unexpected `{text:.20}`{hint}"));
    }
    if let Some(local) = text[length..].strip_prefix(':') {
        let local_length = if local.starts_with('*') { 1 } else { name_length(local) };
        length += if local_length > 0 { local_length + 1 } else { 0 };
    }
    Ok((Token::Name(&text[..length]), length))
}

/// The length of the digits, point and digits that `text` starts with.
pub(crate) fn number_length(text: &str) -> usize {
    let digits = |text: &str| text.bytes().take_while(u8::is_ascii_digit).count();
    let whole = digits(text);
    whole + text[whole..].strip_prefix('.').map_or(0, |fraction| 1 + digits(fraction))
}

fn name_length(text: &str) -> usize {
    let in_name = |c: char| c.is_ascii_alphanumeric() || "_-.".contains(c) || c > '\u{b6}';
    text.len() - text.trim_start_matches(in_name).len()
}
