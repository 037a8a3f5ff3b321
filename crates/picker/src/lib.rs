//! Picks the onsets of seismic waves as the samples come.
//!
//! A [`StationPicker`] takes the [`Samples`] of one station's channels, in chunks of any size, and gives picks and
//! heartbeats. Its default [`Method`] needs no band, window or rate; [`Picker`] is the classic STA/LTA.
//!
//! ```
//! use sparsense_core::Time;
//! use sparsense_picker::{PickOptions, Samples, StationPicker};
//!
//! let wave = |at: i32| f64::from(at * at).sin() + if at < 3000 { 0.0 } else { 9.0 * f64::from(at - 3000).cos() };
//! let values: Vec<_> = (0..3200).map(wave).collect();
//! let (mut picker, mut messages) = (StationPicker::new(0, PickOptions::default()), Vec::new());
//! picker.feed(&Samples::new(Time(0), 100.0, "Z", &values), &mut messages)?;
//! picker.finish(&mut messages);
//! let best = messages.iter().find(|pick| pick.marks.score() > Some(30.0)).unwrap();
//! assert!((29.98..30.03).contains(&best.time.seconds()));
//! # Ok::<(), sparsense_core::Error>(())
//! ```

mod align;
mod instrument;
mod onsets;
mod options;
mod samples;
mod sta_lta;
mod station;
#[cfg(test)]
mod tests;

pub use options::{Method, PickOptions};
pub use samples::Samples;
/// The times, marks and messages that this crate takes and returns.
pub use sparsense_core;
pub use sta_lta::{Picker, PickerSettings, Trigger};
pub use station::StationPicker;
