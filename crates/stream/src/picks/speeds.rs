//! The first guess at a network's waves, from its strongest bursts.
//!
//! Bursts are found with no speed and no unit of length. Each is then fitted at a ladder of speeds, and the speed at
//! which waves explain most beyond bursts is refined.

use rayon::prelude::*;
use sparsense_core::{Frame, distance};

use super::{
    baseline::TrainingCounts,
    events::{CLEAR_LEAD, OpenEvent},
    model::SpatialTables,
    rivals::lead_over_bursts,
};
use crate::{
    Error, Recording, Result,
    wavefront::{
        Waves,
        fit::{FULL_STEPS, Start, best_fit},
        front::Shape,
        gather::{Gather, GatheredPick, sensors_near},
        geometry::ArrayGeometry,
        labels::{LABELS, label_of},
        learn::{TrainingEvent, learn_waves},
        propagation::{CRUSTAL_SPEED, P, Propagation, S, S_SLOWNESS_RATIO},
        starts::Onsets,
        waves::CROSSOVER_KM,
    },
};

/// P speeds to try, in km/s. The first is the usual one, and another must beat it clearly.
const SPEEDS: [f64; 5] = [CRUSTAL_SPEED, 8.0, 4.1, 2.8, 1.9];
/// Ratios of the P speed to the S speed to try besides the crust's, as in ice and in sediments.
const OTHER_RATIOS: [f64; 2] = [2.0, 2.3];
/// Kilometres in each unit that plain `x` and `y` may be in by mistake, and how to put that right.
const OTHER_UNITS: [(f64, &str); 2] = [
    (1e-3, "metres; name the columns `x_m` and `y_m`"),
    (100.0, "degrees; name the columns `longitude` and `latitude`"),
];
/// With fewer picks than this in clear events, the defaults for the crust stay.
const FEWEST_PICKS: usize = 40;
/// The number of events that a guess is tried and refined on.
pub(super) const TRIED_EVENTS: usize = 24;

/// The picks around a strong event, and the numbers of those that it is known by, ascending.
pub(super) type Example = (Gather, Vec<u64>);

/// The example that a burst gives.
pub(super) fn example_of(
    burst: &OpenEvent,
    recording: &Recording,
    geometry: &ArrayGeometry,
    counts: &TrainingCounts,
) -> Example {
    const MOST_PER_SENSOR: usize = 12;
    let (event, onset) = (&burst.event, burst.onset);
    let (lasted, centre) =
        (event.time.since(onset), geometry.centre_of(event.evidence.iter().map(|pick| pick.sensor)));
    let widest = event
        .evidence
        .iter()
        .map(|pick| distance(geometry.points[pick.sensor as usize], centre))
        .fold(0.0, f64::max);
    let [first, end] = [onset.plus(-0.2 * lasted), event.time.plus(4.0 * lasted)]
        .map(|time| recording.observations().partition_point(|pick| pick.time <= time));
    let mut picks: Vec<_> = recording.observations()[first.saturating_sub(1)..end].iter().zip(1..).collect();
    let now = picks.last().map_or(event.time, |last| last.0.time).max(event.time.plus(4.0 * lasted));
    picks.sort_by_key(|(pick, _)| pick.sensor);
    let rate = |sensor: u32| (f64::from(counts.picks[sensor as usize]) + 1.0) / counts.live_seconds;
    let online = counts.online();
    let sensors = sensors_near(geometry, centre, 1.5 * widest + geometry.spacing);
    let sensors = sensors
        .into_iter()
        .filter(|&sensor| online[sensor as usize])
        .map(|sensor| (sensor, rate(sensor) as f32));
    let gather = Gather::new(Some(geometry), (centre, onset, now), sensors, |sensor, _, gathered| {
        let own = picks[picks.partition_point(|(pick, _)| pick.sensor < sensor)..]
            .iter()
            .take_while(|(pick, _)| pick.sensor == sensor);
        let start = gathered.len();
        gathered.extend(own.take(MOST_PER_SENSOR).map(|&(pick, number)| GatheredPick {
            number,
            seconds: pick.time.since(onset),
            label: label_of(pick),
            marks: pick.marks,
            intensity: rate(sensor),
            is_free: true,
        }));
        gathered[start..].reverse();
    });
    let inside = gather.picks.iter().filter(|pick| (0.0..=lasted).contains(&pick.seconds));
    let mut known: Vec<u64> = inside.map(|pick| pick.number).collect();
    known.sort_unstable();
    (gather, known)
}

/// Some waves, the bursts that they explain clearly, and a merit in which no one of those can decide.
struct Guess {
    waves: Waves,
    events: Vec<TrainingEvent>,
    merit: f64,
    /// For each burst, how much better waves explain it, or zero.
    leads: Vec<f64>,
}

impl Guess {
    fn of(tried: Waves, examples: &[Example], resolution: f64) -> Self {
        let waves = &tried;
        let fit = |(gather, known): &Example| {
            let onsets = Onsets::new(waves, gather, known)?;
            let starts = onsets.below().into_iter().chain(onsets.with_s_next(gather)).chain([onsets.plane()]);
            let solution = best_fit(waves, gather, starts, 2 * FULL_STEPS)
                .map(|best| best.or_first_of_two(waves, gather))
                .filter(|best| best.front.shape == Shape::Point)?;
            let lead = lead_over_bursts(waves, gather, &solution, resolution);
            Some((lead.max(0.0), solution))
        };
        let fits: Vec<_> = examples.par_iter().map(fit).collect();
        let leads: Vec<f64> = fits.iter().map(|fit| fit.as_ref().map_or(0.0, |fit| fit.0)).collect();
        let clear = fits
            .into_iter()
            .zip(examples)
            .filter_map(|(fit, (gather, _))| Some((fit.filter(|fit| fit.0 > CLEAR_LEAD)?, gather)));
        let (events, merits): (Vec<_>, Vec<f64>) = clear
            .map(|((lead, solution), gather)| {
                (TrainingEvent { gather: gather.clone(), solution, weight: 1.0 }, lead.sqrt())
            })
            .unzip();
        Self { waves: tried, events, merit: merits.iter().sum(), leads }
    }

    /// Whether its merit is higher, and its bursts lead by `margin` more on average. Each has a limited vote: wrong speeds may
    /// gain much on a few, by taking two quakes of a swarm for P and S.
    fn beats(&self, other: &Self, margin: f64) -> bool {
        let votes = self
            .leads
            .iter()
            .zip(&other.leads)
            .map(|(own, other)| (own - other).clamp(-CLEAR_LEAD, CLEAR_LEAD));
        self.merit > other.merit && votes.sum::<f64>() > margin * self.events.len() as f64
    }
}

/// Learns from some events and fits them again, a few times over. Returns the waves that fitted them best.
fn refine(mut waves: Waves, labels: &[f64; LABELS], mut events: Vec<TrainingEvent>) -> Waves {
    let mut best = (f64::MIN, waves.clone());
    for _ in 0..8 {
        waves.model = learn_waves(&waves, labels, &events);
        let refit = |event: TrainingEvent| {
            let own = event.solution.numbers(&event.gather);
            let onsets = Onsets::new(&waves, &event.gather, &own)?;
            let again =
                Start { log_error: 0.0, ..Start::from_front(&waves, &event.solution.front, &event.gather) };
            let solution = best_fit(&waves, &event.gather, [again, onsets.below()[0]], FULL_STEPS)?;
            Some(TrainingEvent { solution: solution.or_first_of_two(&waves, &event.gather), ..event })
        };
        events = events.into_par_iter().filter_map(refit).collect();
        let merit = events.iter().map(|event| event.solution.score.max(0.0).sqrt()).sum();
        if merit > 0.995 * best.0 {
            best = (f64::max(merit, best.0), waves.clone());
        }
    }
    best.1
}

/// The waves that learning starts from, and whether the examples showed them, or only the defaults are left.
/// `speed` is the user's P speed.
pub(super) fn first_guess(
    spatial: &SpatialTables,
    geometry: &std::sync::Arc<ArrayGeometry>,
    (examples, resolution): (&[Example], f64),
    speed: Option<f64>,
    labels: &[f64; LABELS],
) -> Result<(Propagation, bool)> {
    let slowness = |speed: f64| [1.0, S_SLOWNESS_RATIO].map(|ratio| ratio / speed);
    let vague = |slowness, table| Waves {
        geometry: geometry.clone(),
        table,
        model: Propagation::vague(geometry, slowness, labels),
    };
    let tried = |waves| Guess::of(waves, examples, resolution);
    let given = spatial.table.as_ref().map(|table| table.slowness).or(speed.map(slowness));
    let usual = given.unwrap_or(slowness(CRUSTAL_SPEED));
    let (mut best, mut is_usual) = (tried(vague(usual, spatial.table.clone())), true);
    for &speed in SPEEDS[1..].iter().filter(|_| given.is_none()) {
        let other = tried(vague(slowness(speed), None));
        if other.beats(&best, if is_usual { 0.3 * CLEAR_LEAD } else { 0.0 }) {
            (best, is_usual) = (other, false);
        }
    }
    let is_in_degrees = || geometry.points.as_flattened().iter().all(|coordinate| coordinate.abs() <= 360.0);
    for (kilometres, unit) in
        OTHER_UNITS.into_iter().filter(|_| geometry.frame == Frame::Planar && speed.is_none())
    {
        let other = tried(vague(slowness(SPEEDS[2] / kilometres), None));
        if other.events.len() >= 2
            && other.beats(&best, 0.6 * CLEAR_LEAD)
            && (kilometres < 1.0 || is_in_degrees())
        {
            return Err(Error::CoordinateUnits { unit });
        }
    }
    let crust =
        Propagation { head_wave: spatial.table.is_none(), ..Propagation::crustal(geometry, usual, labels) };
    let picks: usize = best.events.iter().map(|event| event.solution.picked().count()).sum();
    if picks < if is_usual { FEWEST_PICKS } else { FEWEST_PICKS / 2 } {
        return Ok((crust, false));
    }
    let refined = |guess: Guess| tried(refine(guess.waves, labels, guess.events));
    let p_slowness = best.waves.model.slowness[P].mean;
    let mut best = refined(best);
    // Under a small array, depth and Vp/Vs trade off along a valley with more than one optimum.
    for ratio in OTHER_RATIOS.into_iter().filter(|_| spatial.table.is_none()) {
        let other = refined(tried(vague([p_slowness, ratio * p_slowness], None)));
        let ratio_of =
            |guess: &Guess| guess.waves.model.slowness[S].mean / guess.waves.model.slowness[P].mean;
        if ratio_of(&other) > 1.08 * ratio_of(&best) && other.beats(&best, 1.0) {
            best = other;
        }
    }
    // The crust's thickness is the one length that does not follow from the network, so it must earn its place.
    if crust.head_wave && 2.0 * geometry.radius > CROSSOVER_KM {
        let layered = refined(tried(Waves { model: crust, ..best.waves.clone() }));
        if layered.merit > 1.005 * best.merit {
            best = layered;
        }
    }
    Ok((best.waves.model, true))
}
