//! The windows of a scan, and their scores in the real table and in null tables.

mod average;
mod batch;
mod bounds;
mod circles;
mod detector;
mod inflation;
mod intervals;
mod maxima;
mod packed;
mod peaks;
mod plan;
mod refine;
mod replicates;
mod statistic;
mod subsets;
mod sums;
#[cfg(test)]
mod tests;
mod walks;
mod windows;

pub(crate) use self::{
    average::AverageRatio,
    batch::{DrawTable, LANES, NullBatch},
    circles::Circles,
    detector::DetectorScore,
    inflation::{interval_scales, window_scales},
    intervals::{Horizon, Spacing},
    peaks::{Ranking, rank},
    plan::SearchPlan,
    replicates::null_scores,
    statistic::{Peak, Statistic},
    subsets::Subsets,
    walks::Walks,
    windows::{DETECTABLE, Windows},
};
