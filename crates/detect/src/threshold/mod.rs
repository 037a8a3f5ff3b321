//! Thresholds that hold a stated false-alarm probability.

mod methods;
mod patches;
mod plain;
pub(crate) mod proposal;
mod splitting;
mod tail;
mod tilting;
mod types;

pub use self::{
    methods::Calibrate,
    types::{Calibration, Sampling, Threshold},
};
