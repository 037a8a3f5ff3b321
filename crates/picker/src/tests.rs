use std::f64::consts::TAU;

use proptest::prelude::*;
use rand::RngExt;
use rand_distr::StandardNormal;
use sparsense_core::{Motion, Observation, Seed, Signal, Time};

use super::*;

const START: Time = Time(1_700_000_000 * Time::PER_SECOND);
const RATE: f64 = 100.0;
const LENGTH: usize = 6000;
/// Steady noise all but never scores this.
const CLEAR: f64 = 20.0;
const P: usize = 3000;
const S: usize = 3400;

type Channels = [Vec<f64>; 3];

fn noise(seed: u64, count: usize) -> Channels {
    [0, 1, 2].map(|channel| Seed(seed).trial(channel).sample_iter(StandardNormal).take(count).collect())
}

fn add_wave(channels: &mut Channels, onset: usize, period: f64, sizes: [f64; 3]) {
    for (values, size) in channels.iter_mut().zip(sizes) {
        for (value, age) in values[onset..].iter_mut().zip(0..) {
            let cycles = f64::from(age) / period;
            *value += size * (TAU * cycles).sin() * (-cycles / 6.0).exp();
        }
    }
}

/// A P and an S wave, on an offset as large as a digitiser's.
fn quake() -> Channels {
    let mut channels = noise(1, LENGTH);
    add_wave(&mut channels, P, 8.0, [30.0, 6.0, 6.0]);
    add_wave(&mut channels, S, 14.0, [15.0, 100.0, 60.0]);
    channels.map(|values| values.iter().map(|value| value + 5000.0).collect())
}

/// One channel's samples from `first` on.
fn piece<'a>(instrument: &'a str, channel: usize, first: usize, rate: f64, values: &'a [f64]) -> Samples<'a> {
    Samples {
        instrument,
        ..Samples::new(START.plus(first as f64 / rate), rate, ["Z", "1", "2"][channel], values)
    }
}

/// Records of each channel in order of their start, as an archive gives them.
fn records<'a>(
    instrument: &'a str,
    channels: &'a [Vec<f64>],
    rate: f64,
    lengths: [usize; 3],
) -> Vec<Samples<'a>> {
    let mut records = Vec::new();
    for (channel, (values, length)) in channels.iter().zip(lengths).enumerate() {
        records.extend(
            values
                .chunks(length)
                .enumerate()
                .map(|(at, values)| piece(instrument, channel, at * length, rate, values)),
        );
    }
    records.sort_by_key(|record| record.start);
    records
}

fn run(options: PickOptions, mut records: Vec<Samples<'_>>) -> Vec<Observation> {
    let (mut picker, mut messages) = (StationPicker::new(7, options), Vec::new());
    records.sort_by_key(|record| record.start);
    records.iter().for_each(|record| picker.feed(record, &mut messages).unwrap());
    picker.finish(&mut messages);
    assert!(messages.is_sorted_by_key(|message| message.time));
    messages
}

fn messages(channels: &[Vec<f64>], rate: f64) -> Vec<Observation> {
    run(PickOptions::default(), records(".HH", channels, rate, [500; 3]))
}

fn clear(messages: &[Observation]) -> Vec<Observation> {
    messages.iter().filter(|pick| pick.marks.score() > Some(CLEAR)).copied().collect()
}

#[track_caller]
fn assert_onsets(messages: &[Observation], rate: f64, onsets: &[usize]) {
    let found: Vec<_> = clear(messages).iter().map(|pick| pick.time.since(START) * rate).collect();
    let is_close = found.iter().zip(onsets).all(|(found, &onset)| (found - onset as f64).abs() <= 4.0);
    assert!(is_close && found.len() == onsets.len(), "{found:?} for {onsets:?}");
}

#[test]
fn p_and_s_are_timed_sized_and_labelled_at_any_rate_and_in_any_unit() {
    for (rate, unit) in [(10.0, 1.0), (31.25, 1e-2), (100.0, 1e-12), (1000.0, 1e9)] {
        let channels = quake().map(|values| values.iter().map(|value| unit * value).collect::<Vec<_>>());
        let messages = messages(&channels, rate);
        assert_onsets(&messages, rate, &[P, S]);
        let [p, s] = [0, 1].map(|wave| clear(&messages)[wave].marks);
        assert!(p.p_probability() > Some(0.9) && s.p_probability() < Some(0.1), "{p:?} {s:?}");
        for (marks, size) in [(p, 30.0), (s, 100.0)] {
            assert!((marks.amplitude().unwrap().0 / (unit * size) - 1.0).abs() < 0.15, "{marks:?} at {rate}");
        }
    }
}

#[test]
fn waves_from_a_third_to_a_hundredth_of_the_rate_are_found_under_a_loud_swell() {
    for period in [3.0, 6.0, 15.0, 40.0, 100.0] {
        let mut channels = noise(2, LENGTH);
        add_wave(&mut channels, P, period, [20.0; 3]);
        channels
            .iter_mut()
            .flat_map(|values| values.iter_mut().zip(0..))
            .for_each(|(value, at)| *value += 300.0 * (f64::from(at) / 100.0).sin());
        let late = clear(&messages(&channels, RATE))[0].time.since(START) * RATE - P as f64;
        assert!((-2.0..=3.0 + period / 3.0).contains(&late), "{late} samples late at a period of {period}");
    }
}

#[test]
fn steady_noise_makes_a_few_weak_picks() {
    let messages = messages(&noise(3, 1_000_000), RATE);
    let picks = messages.iter().filter(|message| message.phase().is_some()).count();
    assert!((200..400).contains(&picks) && clear(&messages).is_empty(), "{picks}");
}

#[test]
fn it_is_ready_within_a_hundred_samples_and_picks_in_the_last_few() {
    let late: Vec<_> = quake().iter().map(|values| values[P - 100..S + 20].to_vec()).collect();
    assert_onsets(&messages(&late, RATE), RATE, &[100, 100 + S - P]);
}

#[test]
fn a_pick_is_out_64_samples_after_its_onset() {
    let (channels, mut picker, mut messages) =
        (quake(), StationPicker::new(0, PickOptions::default()), Vec::new());
    let early = channels.map(|values| values[..P + 64].to_vec());
    records(".HH", &early, RATE, [8; 3])
        .iter()
        .for_each(|record| picker.feed(record, &mut messages).unwrap());
    assert_onsets(&messages, RATE, &[P]);
}

#[test]
fn faults_make_no_picks_and_hide_none() {
    type Fault = fn(&mut Vec<f64>);
    let faults: [(&str, Fault); 11] = [
        ("a long gap", |values| values[500..2000].fill(f64::NAN)),
        ("a short gap", |values| values[2800..2900].fill(f64::NAN)),
        ("a gap of zeros", |values| values[503..2005].fill(0.0)),
        ("a short gap of zeros", |values| values[2803..2825].fill(0.0)),
        ("a few zeros", |values| values[1001..1006].fill(0.0)),
        ("a held value", |values| values[503..2005].fill(5000.5)),
        ("a line", |values| (500..2000).for_each(|at| values[at] = 5000.0 + 1e-3 * at as f64)),
        ("a line in counts", |values| {
            values.iter_mut().for_each(|value| *value = (10.0 * *value).round());
            (500..2000).for_each(|at| values[at] = (50_000 + at / 11 - 45) as f64);
        }),
        ("a spike", |values| values[1500] += 1e6),
        ("a step", |values| values[1500..].iter_mut().for_each(|value| *value += 300.0)),
        ("an overflow", |values| (values[1000], values[1500]) = (f64::INFINITY, 1e300)),
    ];
    for (name, fault) in faults {
        for damaged in [0..1, 1..2, 0..3] {
            let mut channels = quake();
            channels[damaged.clone()].iter_mut().for_each(fault);
            println!("{name} in {damaged:?}");
            assert_onsets(&messages(&channels, RATE), RATE, &[P, S]);
        }
    }
}

#[test]
fn dead_and_absent_channels_leave_the_others_working() {
    let [vertical, north, _] = quake();
    assert_onsets(&messages(&[vertical.clone(), north, vec![12.0; LENGTH]], RATE), RATE, &[P, S]);
    let alone = messages(&[vertical], RATE);
    assert_onsets(&alone, RATE, &[P, S]);
    assert_eq!(clear(&alone)[0].marks.p_probability(), None);
    assert_eq!(messages(&[vec![12.0; LENGTH], vec![0.0; LENGTH]], RATE), []);
}

#[test]
fn a_clipped_wave_is_picked_without_an_amplitude() {
    let mut channels = noise(4, LENGTH);
    add_wave(&mut channels, P, 20.0, [5000.0; 3]);
    let messages = messages(
        &channels.map(|values| values.iter().map(|value| value.clamp(-2000.0, 2000.0)).collect()),
        RATE,
    );
    assert_onsets(&messages, RATE, &[P]);
    assert_eq!(clear(&messages)[0].marks.amplitude(), None);
}

#[test]
fn heartbeats_cover_the_live_time_alone() {
    let channels = noise(5, 30_000);
    let mut records = records(".HH", &channels, RATE, [500; 3]);
    records.retain(|record| !(35.0..265.0).contains(&record.start.since(START)));
    let beats = run(PickOptions::default(), records)
        .into_iter()
        .filter(|message| message.signal == Signal::Heartbeat);
    let seconds: Vec<_> = beats.map(|beat| beat.time.since(START).round()).collect();
    assert_eq!(seconds, [1.0, 10.0, 20.0, 30.0, 35.0, 266.0, 270.0, 280.0, 290.0, 300.0]);
}

#[test]
fn several_instruments_give_one_pick_with_the_best_unit() {
    let (fast, pressure) = (quake(), [quake()[1][1000..].to_vec()]);
    let slow = fast.each_ref().map(|values| values.iter().step_by(2).copied().collect::<Vec<_>>());
    let with = |unit| move |record| Samples { unit: Some(unit), ..record };
    let mut all: Vec<_> =
        records(".HN", &fast, RATE, [300; 3]).into_iter().map(with((1.0, Motion::Acceleration))).collect();
    all.extend(records("10.BH", &slow, RATE / 2.0, [700; 3]).into_iter().map(with((1e-6, Motion::Velocity))));
    all.extend(records(".HD", &pressure, RATE, [500; 3]));
    let messages = run(PickOptions::default(), all);
    assert_onsets(&messages, RATE, &[P, S]);
    assert!(
        clear(&messages)
            .iter()
            .all(|pick| matches!(pick.marks.amplitude(), Some((..2e-4, Motion::Velocity))))
    );
}

#[test]
fn the_classic_picker_takes_separate_channels_and_skips_zeros() {
    let mut channels = quake();
    channels.iter_mut().for_each(|values| values[1203..1500].fill(0.0));
    let settings = PickerSettings { threshold: Trigger::Fixed(5.0), ..PickerSettings::default() };
    let options =
        PickOptions { method: Method::StaLta(settings), heartbeat: f64::INFINITY, ..PickOptions::default() };
    let times: Vec<_> =
        run(options, records(".HH", &channels, RATE, [301, 402, 503])).iter().map(|pick| pick.time).collect();
    let interleaved: Vec<_> = (0..LENGTH).flat_map(|at| quake_at(&channels, at)).collect();
    assert_eq!(times, Picker::new(settings, RATE, 3).unwrap().feed(START, &interleaved).collect::<Vec<_>>());
    assert_eq!(times.len(), 2);
}

fn quake_at(channels: &Channels, at: usize) -> [f64; 3] {
    channels.each_ref().map(|values| if values[at] == 0.0 { f64::NAN } else { values[at] })
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 48, rng_seed: prop::test_runner::RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn records_of_any_length_and_their_repeats_give_the_picks_of_the_whole(
        lengths in prop::array::uniform3(1..3000_usize),
        repeats in prop::array::uniform3(200..3000_usize),
        zeros in 0..LENGTH - 40,
    ) {
        let mut channels = quake();
        channels[0][zeros..zeros + zeros % 40].fill(0.0);
        let interleaved: Vec<_> = (0..LENGTH).flat_map(|at| channels.each_ref().map(|values| values[at])).collect();
        let whole = run(PickOptions::default(), vec![Samples::new(START, RATE, "Z12", &interleaved)]);
        let cut = [records(".HH", &channels, RATE, lengths), records(".HH", &channels, RATE, repeats)].concat();
        prop_assert_eq!(run(PickOptions::default(), cut), whole);
    }

    #[test]
    fn no_samples_or_times_make_it_panic(
        chunks in prop::collection::vec((0..3_usize, any::<i64>(), 0..64_u32, prop::collection::vec(any::<f64>(), 0..400)), 0..12),
    ) {
        let (mut picker, mut messages) = (StationPicker::new(0, PickOptions::default()), Vec::new());
        for (channel, time, shift, values) in &chunks {
            let samples = Samples { start: Time(time >> shift), ..piece(".HH", *channel, 0, RATE, values) };
            picker.feed(&samples, &mut messages).ok();
        }
        picker.finish(&mut messages);
        prop_assert!(messages.len() < 1000);
    }
}
