//! The `preg_` functions that give their answer as a result, and not through a reference.

use std::ops::Range;

use mig_core::{Map, Result, Value};

use super::{Args, Function, def, size};
use crate::{Matching, Pattern, Replacer, array, from_bytes, limit, to_bytes};

pub(super) const FUNCTIONS: &[Function] = &[
    def("preg_match", 2..=2, |a| count_matches(a, 1)),
    def("preg_match_all", 2..=2, |a| count_matches(a, usize::MAX)),
    def("preg_replace", 3..=4, replace),
    def("preg_split", 2..=4, split),
    def("preg_grep", 2..=3, grep),
    def("preg_quote", 1..=2, quote),
];

const SPLIT_NO_EMPTY: i64 = 1;
const SPLIT_DELIM_CAPTURE: i64 = 2;
const SPLIT_OFFSET_CAPTURE: i64 = 4;

fn count_matches(a: &Args<'_>, most: usize) -> Result<Value> {
    let mut count = 0;
    Pattern::cached(&a.text(0)?)?.each(&a.bytes(1)?, |_| {
        count += 1;
        Ok(count < most)
    })?;
    Ok(size(count))
}

fn replace(a: &mut Args<'_>) -> Result<Value> {
    let mut replacer = Replacer::new(a.get(0), a.get(1), Matching::Regex)?;
    replacer.limit = a.int_or(3, -1)?.try_into().unwrap_or(usize::MAX);
    replacer.replace(a.take(2))
}

fn split(a: &mut Args<'_>) -> Result<Value> {
    let (subject, flags) = (a.bytes(1)?, a.int(3)?);
    let mut left = match a.int(2)? {
        -1 | 0 => i64::MAX,
        most => most,
    };
    let (mut parts, mut done) = (Vec::new(), 0);
    let mut push = |part: Range<usize>| {
        let is_kept = !part.is_empty() || flags & SPLIT_NO_EMPTY == 0;
        let text = from_bytes(subject.get(part.clone()).unwrap_or_default());
        match flags & SPLIT_OFFSET_CAPTURE {
            _ if !is_kept => {}
            0 => parts.push(text),
            _ => parts.push(Value::List(vec![text, size(part.start)])),
        }
        limit::items(parts.len(), &Value::Null).map(|()| is_kept)
    };
    Pattern::cached(&a.text(0)?)?.each(&subject, |groups| {
        if left <= 1 {
            return Ok(false);
        }
        left -= i64::from(push(done..groups.whole().start)?);
        for group in (1..groups.count()).filter(|_| flags & SPLIT_DELIM_CAPTURE != 0) {
            push(groups.range(group).unwrap_or_default())?;
        }
        done = groups.whole().end;
        Ok(true)
    })?;
    push(done..subject.len())?;
    Ok(Value::List(parts))
}

fn grep(a: &mut Args<'_>) -> Result<Value> {
    let (pattern, invert) = (Pattern::cached(&a.text(0)?)?, a.int(2)? & 1 == 1);
    let mut kept = Map::default();
    for (key, item) in a.take_map(1)? {
        if pattern.is_match(&to_bytes(&item)?)? != invert {
            kept.insert(key, item);
        }
    }
    Ok(array::from_map(kept))
}

fn quote(a: &mut Args<'_>) -> Result<Value> {
    let (mut out, delimiter) = (Vec::new(), a.bytes(1)?.first().copied());
    for &byte in &*a.bytes(0)? {
        match byte {
            0 => out.extend(b"\\000"),
            _ if br".\+*?[^]$(){}=!<>|:-#".contains(&byte) || Some(byte) == delimiter => {
                out.extend([b'\\', byte]);
            }
            _ => out.push(byte),
        }
    }
    Ok(from_bytes(out))
}
