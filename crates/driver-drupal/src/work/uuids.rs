//! UUIDs that rise, so that each lands at the end of the site's index and not all over it.

use mig_core::{Text, Value};

/// Version 7 UUIDs of one moment: the time, an 18-bit counter, and 56 random bits.
pub(crate) struct Uuids {
    /// The milliseconds, with the counter below them.
    next: u128,
    random: fastrand::Rng,
}

impl Uuids {
    pub(super) fn new(now: jiff::Timestamp) -> Self {
        Self {
            next: u128::from(now.as_millisecond().unsigned_abs()) << 18,
            random: fastrand::Rng::new(),
        }
    }

    pub(crate) fn next(&mut self) -> Value {
        self.next += 1;
        let (time, high, low) = (self.next >> 18, self.next >> 6 & 0xfff, self.next & 0x3f);
        let bits = time << 80
            | (0x7000 | high) << 64
            | (0x80 | low) << 56
            | u128::from(self.random.u64(..) >> 8);
        let mut buffer = const_hex::Buffer::<16>::new();
        let (digits, mut text) = (buffer.format(&bits.to_be_bytes()), Text::with_capacity(36));
        for part in [
            &digits[..8],
            "-",
            &digits[8..12],
            "-",
            &digits[12..16],
            "-",
            &digits[16..20],
            "-",
            &digits[20..],
        ] {
            text.push_str(part);
        }
        text.into()
    }
}
