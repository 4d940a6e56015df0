//! The fields of a step that several streams feed.
//!
//! Kettle mixes such rows by position, whatever their names. That is kept only where no name would
//! land in another place. Otherwise they are matched by name.

use mig_kettle::Fields;

pub(crate) struct Layout {
    pub fields: Fields,
    /// For each stream whose rows must be rearranged, where each field comes from.
    pub sources: Vec<Option<Vec<Option<usize>>>>,
    pub remark: Option<&'static str>,
}

pub(crate) fn unite(streams: &[&Fields]) -> Layout {
    // A stream with no fields, such as an SQL script's, only says when it has ended.
    let filled = || streams.iter().filter(|fields| !fields.is_empty());
    let mut fields = filled().next().copied().cloned().unwrap_or_default();
    let is_in_place = |other: &&Fields| {
        other.iter().enumerate().all(|(at, field)| fields.position(&field.name) == Some(at))
    };
    let is_alike = |other: &&Fields| {
        other.len() == fields.len()
            && other
                .iter()
                .enumerate()
                .all(|(at, field)| fields.position(&field.name).is_none_or(|it| it == at))
    };
    let is_by_position = filled().all(is_alike);
    let remark = match (is_by_position, filled().all(is_in_place)) {
        (true, true) => None,
        (true, false) => {
            Some("its streams name their fields differently, and were matched by position")
        }
        _ => Some("its streams have different fields, and were matched by name"),
    };
    for field in filled().flat_map(|other| other.iter()).filter(|_| !is_by_position) {
        if fields.position(&field.name).is_none() {
            fields.push(field.clone());
        }
    }
    let sources = |stream: &&Fields| {
        let is_as_it_is = stream.len() == fields.len() && is_by_position;
        (!is_as_it_is).then(|| fields.iter().map(|field| stream.position(&field.name)).collect())
    };
    Layout { sources: streams.iter().map(sources).collect(), fields, remark }
}
