//! Progress bars and remarks on standard error.

use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};
use sparsense::{CoreError, Progress};

/// Draws one bar at a time, and only on a terminal.
pub struct Terminal(ProgressBar);

impl Terminal {
    pub fn new() -> Self {
        Self(ProgressBar::no_length().with_style(style("")))
    }

    /// Removes the bar, so that results start on a clean line.
    pub fn clear(&self) {
        self.0.finish_and_clear();
    }
}

fn style(template: &str) -> ProgressStyle {
    ProgressStyle::with_template(template).expect("the template is valid").progress_chars("=> ")
}

impl Progress for Terminal {
    fn begin(&self, stage: &str, steps: u64) {
        self.0.reset();
        self.0.set_length(steps);
        self.0.set_message(stage.to_owned());
        self.0.set_style(style("{msg} [{bar:30}] {percent}% {elapsed}"));
        self.0.enable_steady_tick(Duration::from_millis(250));
    }

    fn advance(&self, steps: u64) -> Result<(), CoreError> {
        self.0.inc(steps);
        if self.0.length().is_some_and(|length| self.0.position() >= length) {
            self.clear();
        }
        Ok(())
    }

    fn remark(&self, message: &str) {
        self.0.suspend(|| eprintln!("note: {message}"));
    }
}
