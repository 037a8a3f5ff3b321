//! Each family against the slow, obvious search of the same windows.

use proptest::{prelude::*, test_runner::RngSeed};
use sparsense_core::{Edge, Frame, Positions, distance};

use super::*;
use crate::Cap;

const SENSORS: usize = 10;

/// Whole-numbered counts and populations, so that ties abound.
#[derive(Debug)]
struct Case {
    excess: Vec<f64>,
    weights: Vec<f64>,
    likelihood: Likelihood,
    direction: Direction,
}

impl Case {
    fn snapshot(&self) -> Snapshot<'_> {
        Snapshot {
            excess: &self.excess,
            weights: &self.weights,
            likelihood: self.likelihood,
            direction: self.direction,
            floor: 0.0,
        }
    }

    fn best_among(&self, windows: impl IntoIterator<Item = Vec<usize>>) -> f64 {
        let total = |values: &[f64], window: &[usize]| window.iter().map(|&sensor| values[sensor]).sum();
        let score = |window: Vec<usize>| {
            self.snapshot().score(total(&self.excess, &window), total(&self.weights, &window))
        };
        windows.into_iter().map(score).fold(0.0, f64::max)
    }

    /// Checks the family's best score, its members' score, and the vectorised search if there is one.
    fn check(&self, family: &dyn Shapes, wanted: f64) {
        let mut best = 0.0_f64;
        family
            .find(self.snapshot(), &mut |_, score, members| {
                let (excess, weight) = self.snapshot().sums(&members());
                assert!((self.snapshot().score(excess, weight) - score).abs() < 1e-9);
                best = best.max(score);
            })
            .unwrap();
        assert!((best - wanted).abs() < 1e-6, "{best} against {wanted}");
        let Some(family_in_lanes) = family.vectorised() else { return };
        // Lane 7 holds the table, and the others fainter copies, so that the bands widen.
        let in_lanes = |&excess: &f64| {
            Lanes(std::array::from_fn(|lane| excess as f32 * if lane == 7 { 1.0 } else { 0.98 }))
        };
        let excess: Vec<_> = self.excess.iter().map(in_lanes).collect();
        let open = |_| Records::new(self.likelihood, self.direction, 9, f32::INFINITY);
        let mut records: Vec<_> = (0..family.classes()).map(open).collect();
        family_in_lanes.raise(Batch { excess: &excess, weights: &self.weights }, &mut records);
        let best: Vec<_> = records.iter_mut().map(Records::collect).collect();
        let in_lane = |lane: usize| best.iter().map(|best| f64::from(best.0[lane])).fold(0.0, f64::max);
        assert!((in_lane(7) - wanted).abs() < 1e-4 && in_lane(8) <= 0.99 * wanted);
    }
}

fn cases(least_count: u32) -> impl Strategy<Value = Case> {
    let cells = prop::collection::vec((least_count..9, 1..4_u32), SENSORS);
    (cells, 0..3_usize, 0..3_usize).prop_map(|(cells, model, direction)| {
        let trials: Vec<_> = cells.iter().map(|cell| f64::from(10 * cell.1)).collect();
        let total: f64 = trials.iter().sum();
        let rate = cells.iter().map(|cell| f64::from(cell.0)).sum::<f64>() / total;
        let excess =
            cells.iter().zip(&trials).map(|(cell, trials)| f64::from(cell.0) - rate * trials).collect();
        let (likelihood, unit) = [
            (Likelihood::Poisson { total: rate * total }, rate),
            (Likelihood::Bernoulli { total, rate }, 1.0),
            (Likelihood::Normal { total }, 1.0),
        ][model];
        let direction = [Direction::High, Direction::Low, Direction::Both][direction];
        Case { excess, weights: trials.iter().map(|trials| unit * trials).collect(), likelihood, direction }
    })
}

fn line(sensors: usize) -> Graph {
    Graph::new(sensors, (1..sensors).map(|to| Edge::unit(to - 1, to))).unwrap()
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 200, rng_seed: RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn circles_match_every_disc(case in cases(0), places in prop::collection::vec([0.0..1.0, 0.0..1.0], SENSORS)) {
        let points = Positions::new(Frame::Planar, places).unwrap().points();
        let disc = |centre: usize, edge: usize| -> Vec<usize> {
            let radius = distance(points[centre], points[edge]);
            (0..SENSORS).filter(|&other| distance(points[centre], points[other]) <= radius).collect()
        };
        let room = case.likelihood.total() / 2.0 + 1e-9;
        let discs = (0..SENSORS * SENSORS).map(|pair| disc(pair / SENSORS, pair % SENSORS));
        let wanted = case.best_among(discs.filter(|disc| disc.iter().map(|&at| case.weights[at]).sum::<f64>() <= room));
        let metric = Metric::between(points.clone());
        case.check(&Circles::capped(&metric, &case.weights, Cap::default(), 1).unwrap(), wanted);
        case.check(&Circles::graded(&[&metric], &case.weights, SENSORS), wanted);
    }

    #[test]
    fn routes_on_a_line_are_its_stretches(case in cases(0)) {
        let stretches = (0..SENSORS).flat_map(|start| (start..SENSORS.min(start + SENSORS / 2)).map(move |end| (start..=end).collect()));
        case.check(&Routes::new(&line(SENSORS), &[1.0; SENSORS], &Metric::Apart(SENSORS).tour(), SENSORS), case.best_among(stretches));
    }

    // With fewer than two cases a subset is barred, and the best of the rest need not be a prefix.
    #[test]
    fn the_subset_scan_matches_all_subsets(case in cases(2)) {
        let subsets = (0..1 << SENSORS).map(|bits| (0..SENSORS).filter(|sensor| bits >> sensor & 1 == 1).collect());
        case.check(&Subsets::new(&Metric::Apart(SENSORS), SENSORS, SENSORS).unwrap(), case.best_among(subsets));
    }
}

#[test]
fn bands_hide_no_large_circle() {
    use rand::RngExt;
    let graph = line(400);
    for (trial, direction) in
        (0..30).zip([Direction::High, Direction::Low, Direction::Both].into_iter().cycle())
    {
        let mut rng = sparsense_core::Seed(1).trial(trial);
        // A faint, wide swell makes a large window the best.
        let excess =
            (0..400).map(|at| rng.random_range(-2.0..2.0) + 0.5 * (f64::from(at) / 30.0).sin()).collect();
        let case = Case {
            excess,
            weights: vec![4.0; 400],
            likelihood: Likelihood::Poisson { total: 1600.0 },
            direction,
        };
        let circles = Circles::capped(&Metric::Hops(&graph), &case.weights, Cap::default(), 1).unwrap();
        case.check(&circles, circles.best(case.snapshot()).unwrap());
    }
}

fn best_members(family: &dyn Shapes, raised: &[usize], sensors: usize) -> (f64, Vec<u32>) {
    let excess = (0..sensors).map(|sensor| if raised.contains(&sensor) { 2.0 } else { -3.0 }).collect();
    let case = Case {
        excess,
        weights: vec![1.0; sensors],
        likelihood: Likelihood::UNCENTRED,
        direction: Direction::High,
    };
    let mut best = (0.0, Vec::new());
    let mut keep =
        |score: f64, members: Vec<u32>| best = if score > best.0 { (score, members) } else { best.clone() };
    family.find(case.snapshot(), &mut |_, score, members| keep(score, members().into())).unwrap();
    best.1.sort_unstable();
    best
}

#[test]
fn a_walk_sums_its_suffixes_and_never_laps_a_ring() {
    let ring = Graph::new(40, (0..6).map(|from| Edge::unit(from, (from + 1) % 6))).unwrap();
    // Among many intervals the effect is 2, and a walk counts from 5 sensors on.
    let (score, members) = best_members(&Walks::new(&ring, 100), &[0, 1, 2, 3, 4, 5], 40);
    // Each sensor gives 2 * 2 - 2² / 2, and the two ways round share the start's mass.
    let by_hand = (5..=6).map(|length| (2.0 * f64::from(length)).exp()).sum::<f64>().ln();
    assert!((score - by_hand).abs() < 1e-5, "{score} against {by_hand}");
    assert_eq!(members, [0, 1, 2, 3, 4, 5]);
}

#[test]
fn a_patch_is_a_whole_component() {
    assert_eq!(best_members(&Patches(&line(20)), &[1, 2, 7, 8, 9, 10], 20), (2.0, vec![7, 8, 9, 10]));
}
