//! What a model has learned, in words.

use sparsense_core::{Network, Span};

use super::WavefrontModel;
use crate::wavefront::propagation::{P, Propagation, S};

/// To three significant digits, whatever the scale.
fn short(value: f64) -> f64 {
    format!("{value:.2e}").parse().unwrap_or(value)
}

impl WavefrontModel {
    pub(super) fn summary(&self, network: &Network) -> Vec<(&'static str, String)> {
        let (ids, counts) = (network.sensors.ids(), &self.baseline);
        let per_hour = short(3600.0 / counts.typical_interval());
        let mut lines = vec![(
            "noise",
            format!(
                "{per_hour} chance picks an hour on a typical sensor, over {}",
                Span::describe(counts.live_seconds)
            ),
        )];
        for (name, ratios) in ["pick scores", "amplitudes"].into_iter().zip(self.marks.extremes()) {
            let [lowest, highest] = ratios.unwrap_or_default().map(|ratio| short(ratio.into()));
            lines.extend(ratios.map(|_| (name, format!("the lowest are {lowest} times as likely on an event as on noise, and the highest {highest} times"))));
        }
        for group in &self.shared {
            let names: Vec<&str> =
                group.sensors.iter().filter_map(|&sensor| Some(ids.get(sensor as usize)?.as_str())).collect();
            let (seconds, every) = (short(group.seconds), Span::describe(group.rate.recip()));
            lines.push((
                "shared noise",
                format!("{} pick within {seconds} s of one another about every {every}", names.join(", ")),
            ));
        }
        lines.extend(self.propagation.iter().flat_map(|model| self.wave_summary(model, ids)));
        lines
    }

    fn wave_summary(&self, model: &Propagation, ids: &[String]) -> Vec<(&'static str, String)> {
        let [speeds, errors, shares] =
            [model.slowness.map(|prior| prior.mean.recip()), model.pick_error, model.shares]
                .map(|pair| pair.map(short));
        let paths = match (&self.velocity, model.head_wave) {
            (Some(_), _) => "following the given velocity model".to_owned(),
            (None, head_wave) => format!(
                "rising by {}% with each km of depth{}",
                short(100.0 * model.gradient),
                if head_wave { ", with the mantle's head wave beyond 155 km" } else { "" }
            ),
        };
        let (depth, places) = (model.depth, &model.epicentres);
        let mut lines = vec![
            ("events", format!("{} quakes and {} bursts", self.training_events, self.training_bursts)),
            ("speeds", format!("P {} km/s and S {} km/s at the sensors, {paths}", speeds[P], speeds[S])),
            (
                "timing errors",
                format!(
                    "P {} s and S {} s, with {}% of the travel time",
                    errors[P],
                    errors[S],
                    short(100.0 * model.path_error)
                ),
            ),
            ("waves picked", format!("P and S in the ratio {} to {}", shares[P], shares[S])),
            (
                "depths",
                format!(
                    "{} ± {} km, with {}% kept for any other",
                    short(depth.mean),
                    short(depth.deviation),
                    short(100.0 * depth.floor)
                ),
            ),
            (
                "coda",
                format!("{:?} further picks per sensor in its four stretches", model.coda.picks().map(short)),
            ),
        ];
        if places.share > 0.0 {
            lines.push((
                "epicentres",
                format!(
                    "{}% within about {} km of earlier ones",
                    short(100.0 * places.share),
                    short(places.bandwidth)
                ),
            ));
        }
        if let Some([level, slope, range]) = model.magnitudes.calibration.map(|weights| weights.map(short)) {
            lines.push((
                "magnitudes",
                format!("the catalogue's are {level} + {slope} × the published scale's + {range} × log10 km"),
            ));
        }
        let mut latest: Vec<_> =
            model.corrections.iter().map(|correction| f64::from(correction.delay[P])).zip(ids).collect();
        latest.retain(|(delay, _)| delay.abs() > model.pick_error[P]);
        latest.sort_by(|a, b| b.0.abs().total_cmp(&a.0.abs()));
        let named: Vec<_> =
            latest.iter().take(5).map(|(delay, id)| format!("{id} {:+} s", short(*delay))).collect();
        lines.extend((!named.is_empty()).then(|| ("largest P delays", named.join(", "))));
        lines
    }
}
