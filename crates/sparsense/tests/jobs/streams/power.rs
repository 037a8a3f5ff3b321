//! More events, sooner, than the best count rule, on every kind of network.

use rand::RngExt;
use rand_distr::{Distribution, StandardNormal};
use sparsense::{
    Quake, Seed, Sensors, Silent,
    models::{graphs, quake::Waves},
    picks::{self, Comparison, Evaluation, Network, Training},
    stream::{Observation, Signal},
};

use super::scene::*;

/// The default detector's result, trained on the picks themselves, and the best count rule's.
fn beside_the_count_rule(scene: &Scene, quakes: &[Quake], window: f64) -> [Evaluation; 2] {
    let picks = scene.picks(6.0 * HOUR, quakes, 0);
    let model = scene.train(&picks, "8/day", 30).unwrap();
    let times: Vec<_> = alarms(&model, &picks).iter().map(|alarm| alarm.time).collect();
    let mut comparison = Comparison::default();
    comparison.add("default", Evaluation::of_times(&times, quakes, window));
    comparison
        .add_count_rule(&scene.network, picks, model.budget(), (quakes, window), Seed(0), &Silent)
        .unwrap();
    println!("{comparison}");
    [0, 1].map(|row| comparison.rows[row].1.clone())
}

fn assert_no_worse([ours, count]: [Evaluation; 2]) {
    assert!(ours.found >= count.found && ours.found * 2 > ours.quakes);
    let both = ours
        .outcomes
        .iter()
        .zip(&count.outcomes)
        .filter_map(|(ours, count)| Some(ours.delay? - count.delay?));
    assert!(both.sum::<f64>() <= 0.0);
    assert!(ours.unmatched_alarms <= 6 + ours.quakes / 20);
}

fn spaced(scene: &Scene) -> Vec<Quake> {
    scene.quakes((1..80).map(|step| f64::from(step) * 260.0))
}

#[test]
fn a_noisy_network() {
    let scene = Scene::scattered(60, 70.0, 100.0, Waves::default());
    assert_no_worse(beside_the_count_rule(&scene, &spaced(&scene), 12.0));
}

#[test]
fn a_dozen_sensors_in_five_kilometres() {
    let scene = Scene::scattered(12, 5.0, 30.0, Waves { timing_error: 0.05, ..Waves::default() });
    assert_no_worse(beside_the_count_rule(&scene, &spaced(&scene), 12.0));
}

#[test]
fn a_continent() {
    let scene =
        Scene::scattered(150, 2500.0, 4.0, Waves { reach: 250.0, timing_error: 0.5, ..Waves::default() });
    let quakes = scene.quakes((1..40).map(|step| f64::from(step) * 530.0));
    assert_no_worse(beside_the_count_rule(&scene, &quakes, 90.0));
}

#[test]
fn slow_waves() {
    let scene = Scene::scattered(40, 40.0, 40.0, Waves { p_speed: 3.0, s_speed: 1.7, ..Waves::default() });
    assert_no_worse(beside_the_count_rule(&scene, &spaced(&scene), 15.0));
}

#[test]
fn swarms_on_small_sparse_networks() {
    for (sensors, side, labelled, s_share) in
        [(8, 30.0, true, 0.8), (12, 50.0, false, 0.6), (10, 20.0, false, 0.0), (6, 10.0, true, 0.9)]
    {
        let mut scene = Scene::scattered(
            sensors,
            side,
            10.0,
            Waves { reliability: 0.92, s_share, timing_error: 0.1, ..Waves::default() },
        );
        scene.recording.labelled = labelled;
        let (mut rng, mut quakes) = (Seed(1).trial(0), Vec::new());
        for swarm in 1..8 {
            let (mut time, centre) =
                (f64::from(swarm) * 2600.0, [(); 2].map(|()| side * rng.random_range(0.2..0.8)));
            for _ in 0..15 {
                time += rng.random_range(3.0..15.0);
                quakes.push(quake(
                    time,
                    centre.map(|centre| centre + rng.random_range(-2.0..2.0)),
                    rng.random_range(3.1..3.7),
                ));
            }
        }
        assert_no_worse(beside_the_count_rule(&scene, &quakes, 8.0));
    }
}

fn lattice() -> Network {
    let sensors = Sensors::new((0..400).map(|sensor| format!("n{sensor}")).collect(), None).unwrap();
    Network { sensors, graph: Some(graphs::lattice(20, 20).unwrap()) }
}

fn patch() -> impl Iterator<Item = usize> {
    (0..16).map(|cell| (5 + cell / 4) * 20 + 9 + cell % 4)
}

fn assert_one_event_on_the_patch(network: Network, quiet: Vec<Observation>, later: &[Observation]) {
    let training = Training { slides: Some(20), ..Training::default() };
    let found = alarms(&picks::train(network, quiet, &training, &Silent).unwrap(), later);
    assert_eq!(found.len(), 1);
    let inside = patch().filter(|sensor| found[0].sensors.contains(&format!("n{sensor}"))).count();
    assert!((at(300.0)..at(400.0)).contains(&found[0].time), "{found:?}");
    assert!(inside >= 4 && 2 * inside > found[0].sensors.len(), "{found:?}");
}

#[test]
fn a_graph_alone_gives_shapes() {
    let scene = Scene::scattered(400, 100.0, 40.0, Waves::default());
    let mut rng = Seed(2).trial(0);
    let mut later = scene.picks(600.0, &[], 1);
    later.extend(patch().map(|sensor| pick(300.0 + rng.random_range(0.0..5.0), sensor)));
    assert_one_event_on_the_patch(lattice(), scene.picks(2.0 * HOUR, &[], 0), &later);
}

#[test]
fn weak_shifts_in_readings_add_up_at_any_scale() {
    for scale in [1.0, 1e-9] {
        let readings = |seed: u64, shift: f64| -> Vec<Observation> {
            let (mut rng, patch): (_, Vec<_>) = (Seed(seed).trial(0), patch().collect());
            let mut reading = |second: usize, sensor: usize| {
                let noise: f64 = StandardNormal.sample(&mut rng);
                let signal =
                    if (300..400).contains(&second) && patch.contains(&sensor) { shift } else { 0.0 };
                Observation {
                    signal: Signal::Reading(scale * (sensor as f64 + noise + signal)),
                    ..pick(second as f64, sensor)
                }
            };
            (0..600 * 400).map(|cell| reading(cell / 400, cell % 400)).collect()
        };
        assert_one_event_on_the_patch(lattice(), readings(0, 0.0), &readings(1, 0.5));
    }
}
