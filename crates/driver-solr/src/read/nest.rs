//! Puts children back into their parents. In the order of the index, they come just before them.

use indexmap::IndexMap;

use crate::json::{self, push_member};
use crate::schema::{CHILDREN, NEST_PATH};

/// The pseudo-field that says whether a document has no parent.
pub(super) const IS_TOP: &str = "_is_top_";

/// A finished subtree whose parent has not come yet. Without a label its path is empty.
struct Waiting {
    path: String,
    document: String,
}

#[derive(Default)]
pub(super) struct Nest {
    waiting: Vec<Waiting>,
}

impl Nest {
    /// Takes the next document, and gives a whole tree if this was its top.
    pub fn add(&mut self, written: &str) -> Option<String> {
        let (mut document, mut path, mut is_top) = (String::from("{"), String::new(), false);
        for (name, value) in json::members(written) {
            match &*json::text(name) {
                IS_TOP => is_top = value == "true",
                NEST_PATH => path = json::text(value).into(),
                _ => push_member(&mut document, name, value),
            }
        }
        let is_below = |child: &&Waiting| {
            let rest = child.path.strip_prefix(&path).filter(|_| !path.is_empty());
            is_top || rest.is_some_and(|rest| rest.starts_with('/'))
        };
        let count = self.waiting.iter().rev().take_while(is_below).count();
        adopt(&mut document, &self.waiting.split_off(self.waiting.len() - count));
        document.push('}');
        if is_top {
            return Some(document);
        }
        self.waiting.push(Waiting { path, document });
        None
    }
}

/// A path ends in `/label#2` for an item of a list, and in `/label#` for an only child.
fn adopt(parent: &mut String, children: &[Waiting]) {
    let mut groups: IndexMap<&str, (bool, Vec<&str>)> = IndexMap::new();
    for Waiting { path, document } in children {
        let step = path.rsplit('/').next().and_then(|step| step.rsplit_once('#'));
        let (label, is_list) =
            step.map_or((CHILDREN, true), |(label, place)| (label, !place.is_empty()));
        groups.entry(label).or_insert((is_list, Vec::new())).1.push(document);
    }
    for (label, (is_list, documents)) in groups {
        let value = match documents[..] {
            [only] if !is_list => only.into(),
            _ => format!("[{}]", documents.join(",")),
        };
        push_member(parent, &json::string(label), &value);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn trees_come_back_with_their_labels_and_order() {
        let mut nest = Nest::default();
        let flat = [
            r#"{"id":"m","_nest_path_":"/maker#"}"#,
            r#"{"id":"g","_nest_path_":"/parts#0/notes#0"}"#,
            r#"{"id":"b","_nest_path_":"/parts#0"}"#,
            r#"{"id":"a","_nest_path_":"/parts#1"}"#,
            r#"{"id":"p","_is_top_":true}"#,
            r#"{"id":"x","_is_top_":false}"#,
            r#"{"id":"y","_is_top_":false}"#,
            r#"{"id":"q","_is_top_":true}"#,
        ];
        let trees = [
            r#"{"id":"p","maker":{"id":"m"},"parts":[{"id":"b","notes":[{"id":"g"}]},{"id":"a"}]}"#,
            r#"{"id":"q","_childDocuments_":[{"id":"x"},{"id":"y"}]}"#,
        ];
        assert_eq!(Vec::from_iter(flat.iter().filter_map(|doc| nest.add(doc))), trees);
    }
}
