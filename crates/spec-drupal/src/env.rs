//! `${NAME}` in configuration.

use std::sync::LazyLock;

use mig_core::{Config, ConfigEntry, ConfigKind, Error, Result, Value, keep_secret};
use regex_lite::Regex;

/// Capitals only, so that neither `${1}` in a replacement nor `${title}` in a template is one.
static VARIABLE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(\$?)\$\{([A-Z_][A-Z0-9_]*)(?::-([^}]*))?\}").expect("the pattern is valid")
});

/// Replaces each `${NAME}` or `${NAME:-default}` with the environment's value, which no message
/// shows from then on. `$${NAME}` is the text `${NAME}`.
pub fn expand_variables(text: &str) -> Result<String> {
    expand_with(text, |name| std::env::var(name).ok())
}

fn expand_with(text: &str, variable: impl Fn(&str) -> Option<String>) -> Result<String> {
    if !text.contains("${") {
        return Ok(text.into());
    }
    let (mut expanded, mut done) = (String::new(), 0);
    for found in VARIABLE.captures_iter(text) {
        let (whole, name) = (found.get(0).expect("group 0 is the match"), &found[2]);
        expanded += &text[done..whole.start()];
        done = whole.end();
        match (variable(name), found.get(3)) {
            _ if !found[1].is_empty() => expanded += &whole.as_str()[1..],
            (Some(value), default) if default.is_none() || !value.is_empty() => {
                keep_secret(name, &value);
                expanded += &value;
            }
            (_, Some(default)) => expanded += default.as_str(),
            (_, None) => {
                let hint = format!("set it, or write `$${{{name}}}` for that very text");
                let message = format!("the environment variable `{name}` is not set");
                return Err(Error::config(message).with_hint(hint));
            }
        }
    }
    Ok(expanded + &text[done..])
}

/// Expands the variables in every value but embedded rows, which are data.
pub(crate) fn expand(config: &Config) -> Result<Config> {
    let entry = |entry: &ConfigEntry| match entry.key.as_str() {
        "data_rows" => Ok(entry.clone()),
        _ => Ok(ConfigEntry { value: expand(&entry.value)?, ..entry.clone() }),
    };
    let kind = match config.kind() {
        ConfigKind::Scalar(Value::Text(text)) if text.contains("${") => {
            let text = expand_variables(text).map_err(|error| error.at(config.place()))?;
            ConfigKind::Scalar(text.parse().map_or_else(|_| text.into(), Value::Bool))
        }
        ConfigKind::Scalar(_) => return Ok(config.clone()),
        ConfigKind::List(items) => {
            ConfigKind::List(items.iter().map(expand).collect::<Result<_>>()?)
        }
        ConfigKind::Map(entries) => {
            ConfigKind::Map(entries.iter().map(entry).collect::<Result<_>>()?)
        }
    };
    Ok(Config::new(kind, config.place().clone()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_capital_names_are_variables() {
        let variable = |name: &str| match name {
            "SET" => Some("${X}".into()),
            "EMPTY" => Some(String::new()),
            _ => None,
        };
        for (text, expected) in [
            ("a${SET}b${EMPTY}c", Some("a${X}bc")),
            ("${1}0 ${title} $SET ${SET", Some("${1}0 ${title} $SET ${SET")),
            ("$${UNSET} $${SET}", Some("${UNSET} ${SET}")),
            ("${UNSET:-a} ${EMPTY:-b} ${SET:-c}", Some("a b ${X}")),
            ("${UNSET}", None),
        ] {
            assert_eq!(expand_with(text, variable).ok().as_deref(), expected, "{text}");
        }
    }
}
