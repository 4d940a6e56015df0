//! How large a result may grow, so that one row cannot exhaust memory.

use mig_core::{Error, Result, Value};

/// PHP's default `memory_limit`.
const MAX_MEBIBYTES: usize = 128;

/// Refuses a result of `length` bytes if that is too many.
#[inline]
pub(crate) fn bytes(length: usize) -> Result<()> {
    if length > MAX_MEBIBYTES << 20 {
        return Err(Error::row(format!("the result would be larger than {MAX_MEBIBYTES} MiB")));
    }
    Ok(())
}

/// Refuses an array of `count` copies of `item` if that is too large.
pub(crate) fn items(count: usize, item: &Value) -> Result<()> {
    bytes(count.saturating_mul(item.weight()))
}

/// Appends to a result that could grow without bound.
#[inline]
pub(crate) fn append(out: &mut Vec<u8>, more: &[u8]) -> Result<()> {
    bytes(out.len() + more.len())?;
    out.extend_from_slice(more);
    Ok(())
}
