//! Steps that bring streams together.

pub mod lookup;
pub mod merge;

use mig_core::{Error, Result};
use mig_kettle::Fields;

/// Refuses two streams whose rows are to be taken for one kind, but are laid out differently.
pub fn require_alike(first: &Fields, second: &Fields) -> Result<()> {
    let is_moved = |(index, field): (usize, &mig_kettle::Field)| {
        first.position(&field.name).is_some_and(|at| at != index)
    };
    if first.len() == second.len() && !second.iter().enumerate().any(is_moved) {
        return Ok(());
    }
    let [first, second] = [first, second]
        .map(|fields| fields.iter().map(|it| it.name.as_str()).collect::<Vec<_>>().join(", "));
    let cause = format!("its streams have different fields: ({first}) and ({second})");
    Err(Error::fatal(cause)
        .with_hint("give both the same fields, in the same order, with Select values"))
}
