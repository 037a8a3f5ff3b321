use sparsense_core::{Progress, Result};

/// Lets an inner solve be interrupted without counting its steps.
pub(crate) struct Unmetered<'a>(pub &'a dyn Progress);

impl Progress for Unmetered<'_> {
    fn begin(&self, _: &str, _: u64) {}

    fn advance(&self, _: u64) -> Result<()> {
        self.0.advance(0)
    }

    fn remark(&self, message: &str) {
        self.0.remark(message);
    }
}
