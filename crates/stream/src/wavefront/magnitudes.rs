//! Magnitudes from amplitudes: the robust mean of [`Attenuation`]'s station magnitudes, less station terms.

use nalgebra::{Matrix3, Vector3};
use serde::{Deserialize, Serialize};
use sparsense_core::{
    Attenuation, Motion,
    robust::{huber_location, mean},
};

use super::{
    Waves,
    fit::Solution,
    front::Shape,
    gather::Gather,
    propagation::{Coda, S},
};

/// Ground does not move faster than this many metres a second, so larger velocities are in some other unit.
const FASTEST_GROUND: f64 = 5.0;
/// A station term starts from this many readings of zero.
const PRIOR_READINGS: f64 = 3.0;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct MagnitudeScale {
    /// The kind of amplitude that is used.
    pub motion: Motion,
    /// How much too high each sensor reads.
    station_terms: Vec<f32>,
    /// How much too high a sensor reads if its S wave was not picked, and if it was.
    wave_terms: [f64; 2],
    /// A catalogue's magnitude, as a linear function of 1, the mean station magnitude and the mean log range.
    pub calibration: Option<[f64; 3]>,
}

/// One sensor's peak amplitude in one event.
#[derive(Clone, Copy, Debug)]
pub(crate) struct StationMagnitude {
    sensor: usize,
    magnitude: f64,
    log_range: f64,
    has_s: bool,
}

impl MagnitudeScale {
    pub fn is_valid(&self) -> bool {
        let numbers = self.station_terms.iter().map(|&term| f64::from(term));
        numbers.chain(self.wave_terms).chain(self.calibration.into_iter().flatten()).all(f64::is_finite)
    }

    /// The peak of each sensor that has an arrival, among its arrivals and the free picks of its coda.
    pub fn readings(&self, waves: &Waves, gather: &Gather, solution: &Solution) -> Vec<StationMagnitude> {
        let picked: Vec<_> = solution.picked().filter(|_| solution.front.shape == Shape::Point).collect();
        let of_station = |arrivals: &[&super::fit::FittedArrival]| {
            let station = &gather.stations[arrivals[0].station];
            let passage = solution.front.passage_over(waves, station);
            let is_own = |index: &usize| {
                let pick = &gather.picks[*index];
                arrivals.iter().any(|arrival| arrival.pick == *index)
                    || pick.is_free && (0.0..Coda::EDGES[3]).contains(&passage.coda_time(pick.seconds))
            };
            let own = station.picks.clone().filter(is_own).map(|index| &gather.picks[index]);
            let amplitudes =
                own.clone().filter_map(|pick| pick.marks.amplitude()).filter(|peak| peak.1 == self.motion);
            let (peak, range) =
                (amplitudes.map(|peak| peak.0).reduce(f64::max)?, passage.ray.squared_range.sqrt());
            Some(StationMagnitude {
                sensor: station.sensor as usize,
                magnitude: Attenuation::magnitude(peak.log10(), range),
                log_range: range.log10(),
                has_s: arrivals.iter().any(|arrival| arrival.wave == S) || { own }
                    .any(|pick| pick.seconds >= passage.expected[S]),
            })
        };
        picked.chunk_by(|a, b| a.station == b.station).filter_map(of_station).collect()
    }

    fn corrected(&self, reading: &StationMagnitude) -> f64 {
        let station = self.station_terms.get(reading.sensor).copied().unwrap_or(0.0);
        reading.magnitude - f64::from(station) - self.wave_terms[usize::from(reading.has_s)]
    }

    fn predictors(&self, readings: &[StationMagnitude]) -> Vector3<f64> {
        let magnitude = huber_location(readings.iter().map(|reading| self.corrected(reading)));
        Vector3::new(1.0, magnitude, mean(readings.iter().map(|reading| reading.log_range)))
    }

    /// `None` without amplitudes, or if they are not velocities and no catalogue has calibrated them.
    pub fn magnitude(&self, readings: &[StationMagnitude]) -> Option<f64> {
        let predictors = Some(self.predictors(readings)).filter(|_| !readings.is_empty())?;
        let is_velocity = self.motion == Motion::Velocity
            && predictors[1] < Attenuation::magnitude(FASTEST_GROUND.log10(), 10_f64.powf(predictors[2]));
        self.calibration
            .map(|weights| predictors.dot(&Vector3::from(weights)))
            .or(is_velocity.then_some(predictors[1]))
    }

    /// Learns the terms from how readings differ within events, and the calibration from any known magnitudes.
    pub fn learn(&mut self, sensors: usize, events: &[(Vec<StationMagnitude>, Option<f64>)]) {
        let events: Vec<_> = events.iter().filter(|event| !event.0.is_empty()).collect();
        self.station_terms = vec![0.0; if events.is_empty() { 0 } else { sensors }];
        for _ in 0..4 {
            let (mut stations, mut waves) =
                (vec![(0.0, PRIOR_READINGS); self.station_terms.len()], [(0.0, PRIOR_READINGS); 2]);
            for (readings, _) in &events {
                let magnitude = self.predictors(readings)[1];
                for reading in readings {
                    let (excess, wave) =
                        ((self.corrected(reading) - magnitude).clamp(-1.0, 1.0), usize::from(reading.has_s));
                    let station = &mut stations[reading.sensor];
                    *station =
                        (station.0 + excess + f64::from(self.station_terms[reading.sensor]), station.1 + 1.0);
                    waves[wave] = (waves[wave].0 + excess, waves[wave].1 + 1.0);
                }
            }
            self.station_terms = stations.iter().map(|(sum, count)| (sum / count) as f32).collect();
            // The published relation is for the peak of the whole record, so readings with S keep their level.
            self.wave_terms[0] += waves[0].0 / waves[0].1 - waves[1].0 / waves[1].1;
        }
        let known: Vec<_> = events
            .iter()
            .filter_map(|(readings, known)| Some((self.predictors(readings), (*known)?)))
            .collect();
        self.calibration = calibration(&known);
    }
}

/// Robust least squares, with the published slopes as a prior and none on the level.
fn calibration(known: &[(Vector3<f64>, f64)]) -> Option<[f64; 3]> {
    /// The variance of a magnitude about the fit, over the prior variance of a slope.
    const SLOPE_PRECISION: f64 = 0.3;
    let mut weights = Vector3::new(huber_location(known.iter().map(|(row, known)| known - row[1])), 1.0, 0.0);
    for _ in 0..5 {
        let mut normal = Matrix3::from_diagonal(&Vector3::new(0.0, SLOPE_PRECISION, SLOPE_PRECISION));
        let mut right_side = Vector3::new(0.0, SLOPE_PRECISION, 0.0);
        for (row, known) in known {
            let weight = (0.3 / (known - row.dot(&weights)).abs()).min(1.0);
            (normal, right_side) =
                (normal + row * row.transpose() * weight, right_side + row * (known * weight));
        }
        weights = normal.cholesky()?.solve(&right_side);
    }
    Some(weights.into())
}
