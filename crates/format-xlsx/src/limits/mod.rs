//! Refuses a workbook that would not fit in memory, before any of it is held.

mod archive;
mod ods;
mod xls;

use std::fmt::Display;
use std::fs::File;
use std::io::{Read, Seek};

use mig_core::{Error, Result};

/// The most that a workbook's texts may take, as they are stored.
const LARGEST_TEXTS: u64 = 1 << 30;
/// The cells of the formats that are held whole. Empty ones count, up to a sheet's last that is not.
pub(crate) const MOST_CELLS: usize = 50_000_000;
const XLS_SIGNATURE: [u8; 4] = [0xD0, 0xCF, 0x11, 0xE0];

/// A file that is no workbook passes, and is left for its reader to refuse.
pub(crate) fn check(mut file: &File) -> Result<()> {
    let mut signature = [0; 4];
    file.rewind()?;
    if file.read_exact(&mut signature).is_err() || signature != XLS_SIGNATURE {
        archive::check(file)
    } else {
        xls::check(file)
    }
}

fn too_large(what: impl Display, limit: u64) -> Error {
    refusal(format!("{what} is larger than the limit of {} MiB", limit >> 20))
}

pub(crate) fn too_many_cells() -> Error {
    refusal(format!("its sheets span more than the limit of {MOST_CELLS} cells"))
}

fn refusal(cause: String) -> Error {
    Error::fatal(cause).with_hint("save the sheet as CSV, or split the workbook")
}
