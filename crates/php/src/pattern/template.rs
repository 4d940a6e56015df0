use mig_core::Result;

use crate::{Groups, limit};

/// The replacement of `preg_replace()`, in which `$1`, `${1}` and `\1` stand for groups.
pub struct Template {
    /// Each group, with the text before it.
    groups: Vec<(Vec<u8>, usize)>,
    tail: Vec<u8>,
}

impl Template {
    /// Reads a replacement. A backslash makes a following `$` or backslash literal.
    pub fn new(mut written: &[u8]) -> Self {
        let (mut groups, mut tail) = (Vec::new(), Vec::new());
        loop {
            written = match (written, reference(written)) {
                ([], _) => return Self { groups, tail },
                (_, Some((group, rest))) => {
                    groups.push((std::mem::take(&mut tail), group));
                    rest
                }
                ([b'\\', byte @ (b'\\' | b'$'), rest @ ..] | [byte, rest @ ..], None) => {
                    tail.push(*byte);
                    rest
                }
            };
        }
    }

    /// Appends the replacement for one match.
    pub fn expand(&self, groups: &Groups<'_>, out: &mut Vec<u8>) -> Result<()> {
        for (before, group) in &self.groups {
            out.extend_from_slice(before);
            limit::append(out, groups.get(*group).unwrap_or_default())?;
        }
        limit::append(out, &self.tail)
    }
}

/// The group that `text` starts by naming, and what follows.
fn reference(text: &[u8]) -> Option<(usize, &[u8])> {
    let (rest, close): (_, &[u8]) = match text {
        [b'$', b'{', rest @ ..] => (rest, b"}"),
        [b'$' | b'\\', rest @ ..] => (rest, b""),
        _ => return None,
    };
    let (digits, rest) =
        rest.split_at(rest.iter().take(2).take_while(|c| c.is_ascii_digit()).count());
    Some((str::from_utf8(digits).ok()?.parse().ok()?, rest.strip_prefix(close)?))
}
