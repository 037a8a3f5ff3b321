//! Alarms from a stream of picks or readings at a stated false-alarm budget.
//!
//! A [`Scorer`] turns messages into scores and events. A [`Background`] measures its scores on time
//! slides of a [`Recording`] and gives the threshold for a budget. [`replay`] runs it over sorted
//! messages, and a [`Monitor`] over a live feed. `examples/alarm.rs` shows all of it.

mod background;
mod count;
mod detector;
mod error;
mod finding;
mod groups;
pub mod inspect;
mod intake;
mod monitor;
mod picks;
mod readings;
mod recording;
mod scorer;
mod state;
mod trouble;
mod wavefront;
mod window;

pub use background::{Background, slides_for};
pub use count::{CountRule, CountTrial};
pub use detector::StreamDetector;
pub use error::{Error, Result};
pub use finding::{Arrival, Event, Finding, PlaneWave, Shift, Source};
pub use intake::Hold;
pub use monitor::{Checkpoint, Monitor};
pub use picks::{WavefrontModel, WavefrontSettings};
pub use readings::{LegacyShiftModel, ShiftModel, ShiftSettings};
pub use recording::Recording;
pub use scorer::{Scorer, ScorerProperties, replay};
/// The sensors, graphs and other shared types that this crate takes and returns.
pub use sparsense_core;
pub use sparsense_core::{Observation, OrderKey, Signal, put_in_order};
pub use state::ScorerState;
pub use trouble::Trouble;
pub use wavefront::layers::VelocityModel;
pub use window::WindowScorer;

#[cfg(test)]
mod testing {
    use proptest::test_runner::{Config, RngSeed};

    pub fn quick() -> Config {
        Config { cases: 64, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
    }
}
