//! The `Link` header of RFC 8288.

/// The target of the first link whose relations include `next`.
pub(crate) fn next_link(header: &str) -> Option<&str> {
    let mut rest = header;
    loop {
        let (target, after) = rest.split_once('<')?.1.split_once('>')?;
        let parameters = split_unquoted(after, ',').next()?;
        if split_unquoted(parameters, ';').any(is_next_relation) {
            return Some(target.trim());
        }
        rest = &after[parameters.len()..];
    }
}

fn is_next_relation(parameter: &str) -> bool {
    parameter.split_once('=').is_some_and(|(name, value)| {
        let mut relations = value.split([' ', '"', '\'']);
        name.trim().eq_ignore_ascii_case("rel") && relations.any(|r| r.eq_ignore_ascii_case("next"))
    })
}

fn split_unquoted(text: &str, separator: char) -> impl Iterator<Item = &str> {
    let (mut quoted, mut escaped) = (false, false);
    text.split(move |character| {
        quoted ^= character == '"' && !escaped;
        escaped = character == '\\' && !escaped;
        character == separator && !quoted
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_next_link_is_found_among_others() {
        for (header, next) in [
            (r#"<a>; rel="prev", <b?x=1,2;3>; rel="next""#, Some("b?x=1,2;3")),
            (r#"<a>; title="x, <c>; rel=next", <b>;REL=Next"#, Some("b")),
            (r#"<b>; rel="last next""#, Some("b")),
            (r#"<a>; rel="next-archive""#, None),
        ] {
            assert_eq!(next_link(header), next, "{header}");
        }
    }
}
