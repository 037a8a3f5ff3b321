//! Tells a wrong clock from a slow link.

use sparsense_core::Time;

/// A clock that seems no further off than this may just be on a slow link.
const TRUSTED_OFFSET_SECONDS: f64 = 2.0;
/// Delays are compared between runs of this many messages.
const OFFSET_MESSAGES: u32 = 32;
/// A delay that changes by less than this from one run to the next is the clock's, and not a backlog's.
const STEADY_SECONDS: f64 = 0.5;
/// A message older than the newest by less than this is a repeat; by more, the clock was set back.
const REPEAT_SECONDS: f64 = 60.0;

/// One device's clock against the server's.
#[derive(Debug, Default)]
pub(super) struct DeviceClock {
    newest: Option<Time>,
    /// The least delay in the run of messages before this one, and in this one.
    least_delays: [f64; 2],
    /// The least delay since the delay was last steady.
    least: f64,
    messages: u32,
    pub was_remarked: bool,
}

impl DeviceClock {
    /// The seconds to add to the device's time, or `None` for a repeat.
    pub fn offset(&mut self, own: Time, received: Time) -> Option<f64> {
        let delay = received.since(own);
        match self.newest.map(|newest| newest.since(own)) {
            Some(0.0..REPEAT_SECONDS) => return None,
            Some(..0.0) => {}
            _ => (self.least_delays, self.least) = ([delay; 2], delay),
        }
        self.newest = Some(own);
        self.messages = (self.messages + 1) % OFFSET_MESSAGES;
        let [earlier, current] = self.least_delays;
        self.least_delays = if self.messages == 0 { [current, delay] } else { [earlier, current.min(delay)] };
        let is_steady = self.messages == 0 && (earlier - current).abs() < STEADY_SECONDS;
        self.least = delay.min(if is_steady { earlier.min(current) } else { self.least });
        Some(if self.least.abs() > TRUSTED_OFFSET_SECONDS { self.least } else { 0.0 })
    }
}
