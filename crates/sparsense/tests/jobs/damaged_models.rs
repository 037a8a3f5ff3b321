//! A stored file whose checksum is sound but whose contents are not is refused, or runs without a panic.
//! `SPARSENSE_FUZZ_CASES` lengthens the run.

use std::{
    panic::{AssertUnwindSafe, catch_unwind},
    path::{Path, PathBuf},
    time::Duration,
};

use ndarray::Array2;
use rand::{RngExt, seq::IndexedRandom};
use rmpv::Value;
use sparsense::{
    Frame, Network, Positions, Result, Seed, Sensors, Silent, TrialRng,
    catalogue::{FitInput, InputKind, Spec, made_for},
    io::model,
    models::{graphs, noise::Noise},
    picks::{self, StreamModel, Watcher, WatcherState},
    snapshots::{BlockScorer, SnapshotModel},
};

const CASES: u64 = 150;
const INTEGERS: [i64; 8] = [0, 1, -1, 255, 70_000, u32::MAX as i64, i64::MAX, i64::MIN];
const FLOATS: [f64; 9] = [0.0, -1.0, 1e-300, 1e-7, 1e7, 1e300, f64::NAN, f64::INFINITY, f64::NEG_INFINITY];

/// Spoils one value, found by a random walk so that long arrays do not crowd out the rest, and says how.
fn spoil(value: &mut Value, rng: &mut TrialRng) -> String {
    match value {
        Value::Map(fields) if !fields.is_empty() => {
            let index = rng.random_range(0..fields.len());
            format!("{}.{}", fields[index].0.clone(), spoil(&mut fields[index].1, rng))
        }
        Value::Array(items) if !items.is_empty() => {
            let index = rng.random_range(0..items.len());
            match rng.random_range(0..9) {
                0 => items.clear(),
                1 => drop(items.remove(index)),
                2 => items.push(items[index].clone()),
                _ => return format!("{index}.{}", spoil(&mut items[index], rng)),
            }
            format!("length = {}", items.len())
        }
        _ => {
            *value = match value {
                Value::Integer(old) if rng.random_bool(0.3) => {
                    old.as_i64().unwrap_or(0).wrapping_add(1).into()
                }
                Value::Integer(_) => (*INTEGERS.choose(rng).unwrap()).into(),
                Value::F32(_) | Value::F64(_) => (*FLOATS.choose(rng).unwrap()).into(),
                Value::Boolean(old) => (!*old).into(),
                _ => Value::Nil,
            };
            format!(" = {value:?}")
        }
    }
}

/// The damage to a file that made `open_and_run` panic.
fn panics(name: &str, bytes: &[u8], open_and_run: impl Fn(&[u8]) -> Result<()>) -> Vec<String> {
    panics_in(1, name, bytes, open_and_run)
}

/// The same in every `step`th case.
fn panics_in(
    step: usize,
    name: &str,
    bytes: &[u8],
    open_and_run: impl Fn(&[u8]) -> Result<()>,
) -> Vec<String> {
    open_and_run(bytes).unwrap();
    let kind = model::kind_of(bytes).unwrap();
    let sound: Value = model::from_bytes(bytes, kind).unwrap();
    let cases = std::env::var("SPARSENSE_FUZZ_CASES").map_or(CASES, |cases| cases.parse().unwrap());
    let case = |index| {
        let mut spoilt = sound.clone();
        let damage = spoil(&mut spoilt, &mut Seed(0).derive(name).trial(index));
        let bytes = model::to_bytes(kind, &spoilt).unwrap();
        catch_unwind(AssertUnwindSafe(|| open_and_run(&bytes))).err().map(|_| format!("{name}: {damage}"))
    };
    (0..cases).step_by(step).filter_map(case).collect()
}

fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../fixtures/format-1").join(name)
}

#[test]
fn snapshot_models() {
    const SIDE: usize = 4;
    let (graph, noise) = (graphs::lattice(SIDE, SIDE).unwrap(), Noise::binary(0.1).unwrap());
    let places = (0..SIDE * SIDE).map(|sensor| [sensor / SIDE, sensor % SIDE].map(|at| at as f64));
    let positions = Positions::new(Frame::Planar, places.collect()).unwrap();
    let examples =
        Array2::from_shape_fn((40, SIDE * SIDE), |(row, sensor)| f64::from((sensor + row) % 16 < 5));
    let network = Network { sensors: Sensors::at(positions).unwrap(), graph: Some(graph) };
    let bare = FitInput { noise: Some(&noise), ..FitInput::new(&network) };
    let full = FitInput { examples: Some(examples.view()), ..bare };
    let score = |bytes: &[u8]| {
        let model: SnapshotModel = model::from_bytes(bytes, SnapshotModel::KIND)?;
        BlockScorer::new(&model, true).score_rows(examples.slice(ndarray::s![..4, ..])).map(drop)
    };
    let with_examples = made_for(&[InputKind::Snapshots]).map(|entry| (entry.name, &full));
    let found = with_examples.chain([("mixture", &bare)]).flat_map(|(name, input)| {
        let model = SnapshotModel::train(&Spec::named(name), input, "0.9".parse().ok()).unwrap();
        panics(name, &model::to_bytes(SnapshotModel::KIND, &model).unwrap(), score)
    });
    assert_eq!(found.collect::<Vec<_>>(), [""; 0]);
}

#[test]
fn stream_models() {
    let found = ["wavefront", "count", "ss-k", "shift"].into_iter().flat_map(|name| {
        let bytes = std::fs::read(fixture(&format!("{name}.model"))).unwrap();
        let file = fixture(if name == "shift" { "readings.csv" } else { "picks.csv" });
        let sound = StreamModel::from_bytes(&bytes).unwrap();
        let messages = picks::read_messages(&file, &sound.network().sensors, &Silent).unwrap();
        let run = |bytes: &[u8]| StreamModel::from_bytes(bytes)?.replay(messages.clone(), &Silent).map(drop);
        // Loading the stored `wavefront` model sets its threshold again, which is slow, so it gets fewer cases.
        let stored = panics_in(if name == "wavefront" { 5 } else { 1 }, name, &bytes, run);
        [stored, panics(name, &sound.to_bytes().unwrap(), run)].concat()
    });
    assert_eq!(found.collect::<Vec<_>>(), [""; 0]);
}

#[test]
fn states_saved_during_an_event() {
    let found = ["wavefront", "count", "ss-k", "shift"].into_iter().flat_map(|name| {
        let model = StreamModel::load(fixture(&format!("{name}.model"))).unwrap();
        let file = fixture(if name == "shift" { "readings.csv" } else { "picks.csv" });
        let messages = picks::read_messages(&file, &model.network().sensors, &Silent).unwrap().observations;
        let watcher = |state| Watcher::new(model.clone(), "1s".parse()?, state);
        let (mut first, mut rest) = (watcher(None).unwrap(), messages.iter());
        while first.counts().events == 0 {
            first.push_observation(*rest.next().unwrap(), Some("id"), Duration::ZERO).unwrap();
        }
        panics(name, &model::to_bytes("state", &first.state()).unwrap(), |bytes| {
            let mut second = watcher(Some(model::from_bytes::<WatcherState>(bytes, "state")?))?;
            rest.clone()
                .try_for_each(|&message| second.push_observation(message, Some("id"), Duration::ZERO))?;
            second.finish()
        })
    });
    assert_eq!(found.collect::<Vec<_>>(), [""; 0]);
}
