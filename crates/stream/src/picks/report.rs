//! An open event as it is reported.

use sparsense_core::{Phase, robust::mean};

use super::{FixedTables, PickState};
use crate::{
    Arrival, Event, Observation, PlaneWave, Source,
    wavefront::{
        front::{DEPTH, Front, Shape},
        propagation::P,
        timing::WEIGHT_OVER_INFORMATION,
    },
};

/// The 90% points of the chi-squared law with one and two degrees of freedom.
const CHI_SQUARED_90: [f64; 2] = [2.706, 4.605];

impl Front {
    /// The radius that holds the epicentre, and the distance that holds the depth, with a probability of 90%.
    fn errors(&self) -> [f64; 2] {
        let covariance = self.covariance.map(|row| row.map(|cell| cell * WEIGHT_OVER_INFORMATION));
        let middle = 0.5 * (covariance[0][0] + covariance[1][1]);
        let half_gap = (0.5 * (covariance[0][0] - covariance[1][1])).hypot(covariance[0][1]);
        let (major, minor) = (middle + half_gap, (middle - half_gap).max(0.0));
        // Exact for a line and for a circle, and within 4% between them.
        let squared_radius = CHI_SQUARED_90[0] * major
            + (CHI_SQUARED_90[1] - CHI_SQUARED_90[0]) * minor * (minor / major).sqrt();
        [squared_radius.sqrt(), (CHI_SQUARED_90[0] * covariance[DEPTH][DEPTH]).sqrt()]
    }
}

/// The widest angle between neighbouring directions, in degrees.
fn widest_gap(mut azimuths: Vec<f64>) -> f64 {
    azimuths.sort_by(f64::total_cmp);
    azimuths.extend(azimuths.first().map(|first| first + 360.0));
    azimuths.windows(2).map(|pair| pair[1] - pair[0]).reduce(f64::max).unwrap_or(360.0)
}

impl PickState {
    /// What is known of an open event now.
    pub(super) fn report(&mut self, tables: &FixedTables, index: usize) -> Event {
        let open = &mut self.open[index];
        open.reported = open.picks.len();
        let Some((wave, waves)) = open.wave.as_ref().zip(tables.waves.as_ref()) else {
            open.event.evidence.sort_by_key(Observation::key);
            open.event.evidence.dedup();
            return open.event.clone();
        };
        let (front, mut arrivals, mut azimuths) = (&wave.front, Vec::new(), Vec::new());
        for entry in open.picks.iter().filter_map(|&number| self.history.get(number)) {
            if let Some(wave) = entry.wave.map(usize::from).filter(|_| entry.assigned_to == open.serial) {
                let passage = front.passage(waves, entry.pick.sensor);
                let residual = passage.residual(wave, entry.pick.time.since(front.reference));
                arrivals.push(Arrival {
                    pick: entry.pick,
                    phase: if wave == P { Phase::P } else { Phase::S },
                    residual,
                });
                azimuths.push(passage.ray.back[0].atan2(passage.ray.back[1]).to_degrees());
            }
        }
        arrivals.sort_by_key(|arrival| arrival.pick.key());
        let ([horizontal_error, depth_error], [east, north]) =
            (front.errors(), [front.unknowns[0], front.unknowns[1]]);
        let source = (front.shape == Shape::Point).then(|| Source {
            epicentre: front.epicentre(waves),
            depth: front.unknowns[DEPTH],
            origin: front.origin(),
            horizontal_error,
            depth_error,
            rms: mean(arrivals.iter().map(|arrival| arrival.residual.powi(2))).sqrt(),
            azimuthal_gap: widest_gap(azimuths),
            magnitude: wave.magnitude,
        });
        let plane_wave = (front.shape == Shape::Plane).then(|| PlaneWave {
            back_azimuth: (-east).atan2(-north).to_degrees().rem_euclid(360.0),
            apparent_speed: east.hypot(north).max(1e-9).recip(),
        });
        let Event { raised, trigger, score, .. } = open.event;
        let time = arrivals.last().map_or(raised, |last| last.pick.time.max(raised));
        let evidence = arrivals.iter().map(|arrival| arrival.pick).collect();
        Event { raised, trigger, time, score, evidence, source, plane_wave, arrivals, shift: None }
    }
}
