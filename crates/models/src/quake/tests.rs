use sparsense_core::{Frame, Phase, Pick, Positions, Quake, Seed, Time};

use super::*;

fn grid() -> Positions {
    let places = (0..100).map(|at| [5.0 * f64::from(at % 10), 5.0 * f64::from(at / 10)]);
    Positions::new(Frame::Planar, places.collect()).unwrap()
}

fn quake_at(epicentre: [f64; 2]) -> Quake {
    Quake { time: Time(0), epicentre: Some(epicentre), depth: Some(0.0), magnitude: Some(3.0) }
}

#[test]
fn picks_follow_the_stated_chance_and_travel_times() {
    let positions = Positions::new(Frame::Planar, vec![[25.0, 0.0]]).unwrap();
    let simulator = Simulator::new(&positions, Waves::default(), Prior::uniform()).unwrap();
    let mut rng = Seed(1).trial(0);
    let picks: Vec<_> = (0..10_000).flat_map(|_| simulator.arrivals(&quake_at([0.0; 2]), &mut rng)).collect();
    for (phase, chance, travel) in [(Phase::P, 0.4, 25.0 / 6.0), (Phase::S, 0.24, 25.0 / 3.5)] {
        let times: Vec<_> =
            picks.iter().filter(|pick| pick.phase == phase).map(|pick| pick.time.seconds()).collect();
        assert!((times.len() as f64 / 10_000.0 - chance).abs() < 0.02);
        assert!((times.iter().sum::<f64>() / times.len() as f64 - travel).abs() < 0.01);
    }
}

#[test]
fn a_pattern_grows_with_time() {
    let simulator = Simulator::new(&grid(), Waves::default(), Prior::uniform()).unwrap();
    let [first, early, late] =
        [0.0, 1.0, 30.0].map(|seconds| simulator.pattern(seconds, &mut Seed(2).trial(0)));
    assert_eq!(first.len(), 1);
    assert!(early.len() < late.len() && early.iter().all(|sensor| late.contains(sensor)));
}

#[test]
fn a_catalogue_keeps_only_quakes_in_reach() {
    let (near, far) = (quake_at([10.0, 10.0]), quake_at([900.0, 0.0]));
    let simulator = Simulator::new(&grid(), Waves::default(), Prior::catalogue(&[far, near])).unwrap();
    assert!((0..20).all(|trial| simulator.source(&mut Seed(3).trial(trial)) == near));
    assert!(Simulator::new(&grid(), Waves::default(), Prior::catalogue(&[far])).is_err());
}

#[test]
fn uniform_sources_straddle_the_date_line_and_thin_out_tenfold_per_magnitude() {
    let positions = Positions::new(Frame::Geographic, vec![[-17.0, 179.9], [-17.1, -179.9]]).unwrap();
    let simulator = Simulator::new(&positions, Waves::default(), Prior::uniform()).unwrap();
    let quakes: Vec<_> = (0..5000).map(|trial| simulator.source(&mut Seed(4).trial(trial))).collect();
    assert!(quakes.iter().all(|quake| (179.8..=180.0).contains(&quake.epicentre.unwrap()[1].abs())));
    assert!((420..560).contains(&quakes.iter().filter(|quake| quake.magnitude > Some(3.5)).count()));
}

#[test]
fn a_stream_is_ordered_and_keeps_its_rates_and_cycle() {
    let simulator = Simulator::new(&grid(), Waves::default(), Prior::uniform()).unwrap();
    let mut rates = vec![50.0; 100];
    (rates[0], rates[1]) = (0.0, 500.0);
    let scenario = Scenario { false_picks_per_hour: rates, daily_cycle: 5.0, ..Scenario::default() };
    let stream = simulator.stream(&scenario, Seed(5)).unwrap();
    let quakes = stream.quakes().to_vec();
    let picks: Vec<_> = stream.collect();
    assert!(picks.is_sorted_by_key(|pick| pick.time));
    assert!(simulator.stream(&scenario, Seed(5)).unwrap().eq(picks.iter().copied()));
    let (noise, felt): (Vec<&Pick>, Vec<_>) = picks.iter().partition(|pick| pick.tag == 0);
    assert!(felt.len() > 10 * quakes.len());
    assert!(
        felt.iter().all(|pick| (0.0..60.0).contains(&pick.time.since(quakes[pick.tag as usize - 1].time)))
    );
    let of_sensor = |sensor| noise.iter().filter(|pick| pick.sensor == sensor).count();
    assert!(of_sensor(0) == 0 && (11_600..12_400).contains(&of_sensor(1)));
    let in_hour =
        |hour| noise.iter().filter(|pick| (pick.time.since(scenario.start) / 3600.0) as u32 == hour).count();
    assert!((4.4..5.4).contains(&(in_hour(12) as f64 / in_hour(0) as f64)));
}

#[test]
fn a_silent_recording_ends_and_bad_settings_are_refused() {
    let simulator = Simulator::new(&grid(), Waves::default(), Prior::uniform()).unwrap();
    let silent = Scenario { quakes_per_day: 0.0, false_picks_per_hour: vec![0.0], ..Scenario::default() };
    assert_eq!(simulator.stream(&silent, Seed(0)).unwrap().count(), 0);
    for bad in [
        Scenario { duration: f64::NAN, ..silent.clone() },
        Scenario { quakes_per_day: 1e30, ..silent.clone() },
        Scenario { false_picks_per_hour: vec![1.0; 3], ..silent.clone() },
    ] {
        assert!(simulator.stream(&bad, Seed(0)).is_err());
    }
    assert!(Simulator::new(&grid(), Waves { p_speed: 0.0, ..Waves::default() }, Prior::uniform()).is_err());
}
