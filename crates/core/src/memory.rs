//! Asks for memory before it is needed, so that a shortage is an error and not an abort.

use crate::{Error, Result};

/// Makes room for `more` items.
pub fn reserve<T>(items: &mut Vec<T>, more: usize) -> Result<()> {
    let megabytes = more.saturating_mul(size_of::<T>()).div_ceil(1_000_000);
    items.try_reserve(more).map_err(|_| Error::Memory { megabytes })
}

/// Fails unless this process could have so many more bytes. They are reserved and released, never touched.
pub fn check(bytes: usize) -> Result<()> {
    // The optimiser may drop an allocation that nothing reads, and report success.
    reserve(std::hint::black_box(&mut Vec::<u8>::new()), bytes)
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_what_no_machine_has_is_refused() {
        assert!(super::check(1 << 20).is_ok());
        assert!(super::check(1 << 62).unwrap_err().to_string().contains("MB of memory"));
    }
}
