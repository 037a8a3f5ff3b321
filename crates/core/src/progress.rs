use crate::Result;

/// Hears about long work, and may stop it.
pub trait Progress: Sync {
    /// A stage of `steps` steps starts, ending the one before.
    fn begin(&self, stage: &str, steps: u64);

    /// Some steps are done. Return [`Error::Interrupted`](crate::Error::Interrupted) to stop the work.
    fn advance(&self, steps: u64) -> Result<()>;

    /// Something the user should know about their data or the result.
    fn remark(&self, message: &str);
}

/// Ignores all progress and remarks.
#[derive(Clone, Copy, Debug, Default)]
pub struct Silent;

impl Progress for Silent {
    fn begin(&self, _: &str, _: u64) {}

    fn advance(&self, _: u64) -> Result<()> {
        Ok(())
    }

    fn remark(&self, _: &str) {}
}
