//! The parquet crate panics on some damaged files. That must be an error like any other.

use std::cell::Cell;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;

use mig_core::{Error, Result};

use crate::failure;

thread_local!(static IS_GUARDED: Cell<bool> = const { Cell::new(false) });

pub(super) fn damaged() -> Error {
    Error::fatal("the file is damaged")
}

/// Runs a call into the parquet crate. What it worked on must be dropped after an error.
pub(super) fn guarded<T>(call: impl FnOnce() -> parquet::errors::Result<T>) -> Result<T> {
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        let report = panic::take_hook();
        panic::set_hook(Box::new(move |panic| {
            if !IS_GUARDED.get() {
                report(panic);
            }
        }));
    });
    IS_GUARDED.set(true);
    let outcome = panic::catch_unwind(AssertUnwindSafe(call));
    IS_GUARDED.set(false);
    outcome.map_err(|_| damaged())?.map_err(failure)
}
