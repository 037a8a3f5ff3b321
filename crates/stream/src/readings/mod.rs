//! Steps, drifts and broken relations in real-valued readings.
//!
//! Readings are gathered into rounds, which a baseline whitens. Sums of the whitened values over windows of
//! every length give the evidence for each kind of change. A change that crosses the threshold is attributed
//! to sensors, and the levels that it moved are learned again, so that it hides nothing that follows.

mod attribution;
mod calibration;
mod events;
mod health;
mod legacy;
mod model;
mod rounds;
mod scorer;
mod search;
mod shapes;
mod tracker;
mod train;
mod volatility;
mod windows;

pub use legacy::LegacyShiftModel;
pub use model::ShiftModel;
pub use train::ShiftSettings;
