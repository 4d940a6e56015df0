//! The order in which migrations run.

use std::collections::BTreeSet;

use mig_core::Text;

use crate::Definition;

/// Sorts migrations so that each comes after those that it requires, and where no cycle prevents
/// it, after its optional dependencies and the migrations that it `looks_up`. Ties go by group,
/// then id. Migrations that require each other come last.
pub fn run_order(
    mut waiting: Vec<&Definition>,
    looks_up: impl Fn(&Definition) -> Vec<Text>,
) -> Vec<&Definition> {
    waiting.sort_by_key(|definition| (&definition.group, &definition.id));
    let mut pending: BTreeSet<_> = waiting.iter().map(|definition| &definition.id).collect();
    let mut waiting: Vec<_> = waiting.into_iter().map(|it| (it, looks_up(it))).collect();
    let mut order = Vec::new();
    while !waiting.is_empty() {
        let blockers = |(definition, lookups): &(&Definition, Vec<Text>)| {
            let blocks = |id: &Text| *id != definition.id && pending.contains(id);
            let required = definition.required.iter().any(|(id, _)| blocks(id));
            (required, definition.optional.iter().any(blocks), lookups.iter().any(blocks))
        };
        let free = waiting.iter().position(|it| blockers(it) == (false, false, false));
        let least_blocked = || (0..waiting.len()).min_by_key(|&index| blockers(&waiting[index]));
        let (next, _) = waiting.remove(free.or_else(least_blocked).unwrap_or(0));
        pending.remove(&next.id);
        order.push(next);
    }
    order
}
