use sparsense_core::{Frame, Positions, Seed, Silent};
use sparsense_models::quake::{Prior, Scenario, Simulator, Waves};

use super::*;

fn network(rates: Vec<f64>) -> (Sensors, Vec<Pick>) {
    let places = (0..49).map(|at| [5.0 * f64::from(at % 7), 5.0 * f64::from(at / 7)]).collect();
    let positions = Positions::new(Frame::Planar, places).unwrap();
    let recording = Scenario {
        false_picks_per_hour: rates,
        daily_cycle: 5.0,
        quakes_per_day: 100.0,
        ..Scenario::default()
    };
    let simulator = Simulator::new(&positions, Waves::default(), Prior::uniform()).unwrap();
    (Sensors::at(positions).unwrap(), simulator.stream(&recording, Seed(3)).unwrap().collect())
}

#[test]
fn a_healthy_network_with_a_cycle_and_a_gap_has_no_faults() {
    let (sensors, mut picks) = network(vec![30.0]);
    picks.drain(10_000..20_000);
    assert_eq!(inspect(&picks, &sensors, &Silent).unwrap(), []);
}

#[test]
fn each_planted_fault_is_named_with_or_without_positions() {
    let mut rates = vec![30.0; 49];
    rates[5] = 1000.0;
    let (sensors, mut picks) = network(rates);
    let noon = picks[picks.len() / 2].time;
    picks.retain(|pick| !(pick.sensor == 1 || pick.sensor == 11 || pick.sensor == 3 && pick.time > noon));
    let copies: Vec<_> =
        picks.iter().filter(|pick| pick.sensor == 10).map(|&pick| Pick { sensor: 11, ..pick }).collect();
    picks.extend(copies);
    let offsets = [(24, 54.0 * 60.0), (30, -45.0), (40, -1.7e9)];
    for (sensor, seconds) in offsets {
        picks
            .iter_mut()
            .filter(|pick| pick.sensor == sensor)
            .for_each(|pick| pick.time = pick.time.plus(seconds));
    }
    picks.sort_unstable();

    for sensors in [Sensors::new(sensors.ids().to_vec(), None).unwrap(), sensors] {
        let findings = inspect(&picks, &sensors, &Silent).unwrap();
        let names: Vec<_> = findings.iter().map(|finding| (finding.sensor, finding.fault.name())).collect();
        assert_eq!(names[..4], [(1, "dead"), (3, "silent"), (5, "chatty"), (11, "duplicated")]);
        assert_eq!(names[4..], [(24, "mistimed"), (30, "mistimed"), (40, "mistimed")]);
        for (finding, (_, planted)) in findings[4..].iter().zip(offsets) {
            let is_close = |seconds: f64| (seconds - planted).abs() < 3.0 + 1e-5 * f64::abs(planted);
            assert!(matches!(finding.fault, Fault::Mistimed { seconds } if is_close(seconds)), "{finding:?}");
        }
    }
}

#[test]
fn a_lone_pick_is_fine_and_bad_picks_are_refused() {
    let sensors = Sensors::new(vec!["a".into()], None).unwrap();
    let pick = |time, sensor| Pick::new(Time(time), sensor);
    assert_eq!(inspect(&[pick(0, 0)], &sensors, &Silent).unwrap(), []);
    for picks in [&[][..], &[pick(0, 1)], &[pick(1, 0), pick(0, 0)]] {
        assert!(inspect(picks, &sensors, &Silent).is_err());
    }
}
