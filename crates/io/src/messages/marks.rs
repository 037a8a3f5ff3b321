//! A pick's score, amplitude and soft label, from the cells that hold them.

use sparsense_core::{Marks, Motion};

use crate::columns;

/// The names of each mark's column, in the order that [`marks_of`] takes them.
pub(super) const MARK_ALIASES: [&[&str]; 5] =
    [columns::SCORE, columns::COUNTS, columns::ACCELERATION, columns::AMPLITUDE, columns::P_PROBABILITY];

/// Of several amplitudes, a velocity is preferred, since it gives a magnitude with no catalogue.
#[inline]
pub(super) fn marks_of(numbers: [Option<f64>; MARK_ALIASES.len()]) -> Marks {
    let [score, counts, acceleration, velocity, p_probability] =
        numbers.map(|number| number.unwrap_or(f64::NAN));
    Marks::default()
        .with_score(score)
        .with_amplitude(counts, Motion::Counts)
        .with_amplitude(acceleration, Motion::Acceleration)
        .with_amplitude(velocity, Motion::Velocity)
        .with_p_probability(p_probability)
}
