//! Keeps secrets out of anything that is shown or stored.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex_lite::Regex;

const SECRET_NAME: &str = r"(?:passw(?:or)?d|pwd|\bpass|secret|token|api[-_]?key|\bkey|authorization|\bauth|cookie|signature|\bsig)";

static PATTERNS: LazyLock<[Regex; 4]> = LazyLock::new(|| {
    [
        // The password in a list of settings, which may hold spaces, or anything if it is quoted.
        r#"(?i)((?:^|;)\s*(?:password|pwd)\s*=\s*)(?:\{(?:[^}]|\}\})*|"(?:[^"]|"")*|'(?:[^']|'')*)?[^;]*()"#
            .to_owned(),
        // The password in a URL, up to the last `@` as it may hold unescaped ones.
        r"(://[^\s:/@]*:)[^\s]*(@)".to_owned(),
        // A query parameter, or a pair in a connection string.
        format!(r#"(?i)({SECRET_NAME}=)(?:\{{[^}}]*\}}|[^\s&;'"]*)()"#),
        // A YAML, JSON or TOML setting, to the end of its line.
        format!(r#"(?i)({SECRET_NAME}["']?(?:\s*:|\s+=)\s*).+()"#),
    ]
    .map(|pattern| Regex::new(&pattern).expect("the pattern is valid"))
});

/// Hides the passwords, tokens and keys in a URL, a connection string or a line of configuration.
///
/// ```
/// assert_eq!(mig_core::redact("https://ann:pw@host/x?token=abc&n=1"), "https://ann:***@host/x?token=***&n=1");
/// ```
pub fn redact(text: &str) -> Cow<'_, str> {
    PATTERNS.iter().fold(crate::conceal(text), |text, pattern| {
        match pattern.replace_all(&text, "${1}***${2}") {
            Cow::Owned(hidden) => Cow::Owned(hidden),
            Cow::Borrowed(_) => text,
        }
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn hides_each_spelling_of_a_secret() {
        for text in [
            "postgres://ann:hunter2@db/shop",
            "mysql://ann:p@ss/hunter2@db:3306/shop",
            "Server=db;Password=hunter2;Database=shop",
            "Server=db;PWD={a;hunter2}",
            "Server=db;Password='a'';hunter2'",
            "jdbc:sqlserver://db:1433;password=a b@hunter2",
            "https://host/api?access_token=hunter2",
            "    password: 'hunter2'",
            "  headers: {Authorization: Bearer hunter2}",
            r#""client_secret":"hunter2""#,
            "X-Api-Key: hunter2",
        ] {
            assert!(!redact(text).contains("hunter2"), "{}", redact(text));
        }
    }

    #[test]
    fn leaves_other_text_alone() {
        for text in ["https://host:8080/a?page=2", "  plugin: static_map", "bypass: true"] {
            assert_eq!(redact(text), text);
        }
    }
}
