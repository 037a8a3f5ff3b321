//! Asks for memory before it is needed, so that a shortage is an error and not an abort.

use crate::{Error, Result};

/// Whether this process could have so many more bytes. They are reserved and released, never touched.
pub(crate) fn fits(bytes: usize) -> bool {
    std::hint::black_box(&mut Vec::<u8>::new()).try_reserve_exact(bytes).is_ok()
}

pub(crate) fn check(bytes: usize) -> Result<()> {
    fits(bytes).then_some(()).ok_or(Error::Memory { megabytes: bytes.div_ceil(1_000_000) })
}
