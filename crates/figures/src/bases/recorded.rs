//! Figure 9: bases learned from the activation patterns of earlier quakes, tested on later ones.

use std::collections::BTreeMap;

use ndarray::{Array2, Axis as ArrayAxis};
use rand::{RngExt, seq::IndexedRandom};
use sparsense::{
    CoreError, Frame, Phase, Positions,
    basis::Slsa,
    io::{Header, Input, Matcher, read_sensors},
    models::{
        noise::Noise,
        quake::{Prior, Simulator, Waves},
    },
};
use sparsense_eval::{Experiment, Result};

use super::{
    california::{generated_quakes, map, moved, on_map},
    field::{Sweep, contenders},
};
use crate::{
    FigureRun,
    plot::{Axis, Figure, Subplot},
    run::LearnedBases,
};

const FALSE_ALARMS: f64 = 0.001;
const SNAPSHOT_SECONDS: f64 = 2.0;
const SNAPSHOTS_PER_QUAKE: usize = 10;
/// The paper's share: 1,795 of 3,119 quakes.
const TRAINING_SHARE: f64 = 0.575;
const FLIP: f64 = 0.05;
const CLOSE_UP_DEGREES: f64 = 0.7;

/// The P arrivals of one quake, as sensors and seconds.
type PArrivals = Vec<(usize, f64)>;

struct RecordedQuakes {
    positions: Positions,
    /// Oldest first.
    quakes: Vec<PArrivals>,
    source: &'static str,
}

pub(crate) fn figure(context: &FigureRun<'_>) -> Result<Figure> {
    let RecordedQuakes { positions, quakes, source } =
        recorded(context)?.map_or_else(|| generated(context), Ok)?;
    let (places, trials) = (positions.coordinates(), context.size(50_000, 2000));
    let (earlier, later) = quakes.split_at((TRAINING_SHARE * quakes.len() as f64) as usize);
    let periods =
        |quake| (0..context.size(SNAPSHOTS_PER_QUAKE, 1)).map(move |period| snapshot(quake, period));
    let patterns: Vec<_> = earlier.iter().flat_map(periods).filter(|active| !active.is_empty()).collect();
    let examples = Array2::from_shape_fn((patterns.len(), places.len()), |(row, sensor)| {
        f64::from(patterns[row].contains(&sensor))
    });
    let trained = LearnedBases::learn(examples.view(), Slsa::default(), context)?;

    let first_snapshot = |rng: &mut _| later.choose(rng).map(|quake| snapshot(quake, 0)).unwrap_or_default();
    let (experiment, mut sweep) =
        (Experiment::new(places.len(), first_snapshot, context.seed), Sweep::default());
    for &flip in context.size(&[0.01, 0.02, FLIP, 0.1, 0.15, 0.2][..], &[0.01, FLIP]) {
        let noise = Noise::binary(flip)?;
        let field = contenders(trained.field(
            &["avg", "ss-r:radius=20"],
            (examples.view(), Some(&positions)),
            &noise,
            context,
        )?);
        sweep.run(flip, &experiment, &field, (&noise, trials), context)?;
    }

    let last = snapshot(&later[later.len() - 1], 0);
    let stations = map("(a) Stations").dots("", places.iter().map(on_map)).picture_only();
    let mut panels = vec![
        stations
            .dots("first 2 s of a test quake", last.iter().map(|&sensor| on_map(&places[sensor])))
            .picture_only(),
    ];
    let responses = examples.outer_iter().map(|example| {
        let mut responses = vec![0.0; places.len()];
        trained.ica.project(&example.to_vec(), &mut responses);
        responses
    });
    let responses =
        Array2::from_shape_vec(examples.dim(), responses.flatten().collect()).expect("a response per sensor");
    let mut by_energy: Vec<_> = responses.pow2().sum_axis(ArrayAxis(0)).into_iter().enumerate().collect();
    by_energy.sort_by(|one, other| other.1.total_cmp(&one.1));
    for (letter, &(vector, _)) in ('b'..='e').zip(&by_energy) {
        let weighted = places.iter().zip(trained.ica.weights(vector));
        let mut dots: Vec<_> =
            weighted.map(|(&[latitude, longitude], weight)| [longitude, latitude, weight]).collect();
        dots.sort_by(|one, other| one[2].abs().total_cmp(&other[2].abs()));
        let [x, y, _] = dots[dots.len() - 1];
        dots.retain(|dot| (dot[0] - x).abs().max((dot[1] - y).abs()) < CLOSE_UP_DEGREES);
        panels
            .push(map(format!("({letter}) A leading ICA vector, close up")).shaded_dots(dots).picture_only());
    }
    let detection = Subplot::new(
        "(f) Detection within 2 s",
        Axis::log("flip probability"),
        Axis::share("AUC up to 0.001 false alarms"),
    );
    panels.push(sweep.draw(detection, FALSE_ALARMS));
    let gaps =
        sweep.gaps(FLIP, &[["slsa", "ss-r"], ["ica", "ss-r"], ["mixture", "ss-r"]], FALSE_ALARMS, context)?;
    Ok(Figure::new("Figure 9: learning from recorded quakes", panels)
        .note(format!("{source} Red weights are positive and blue negative. ss-r has a radius of 20 km."))
        .note(format!(
            "Trained on {} snapshots of the {} earlier quakes; tested on the first 2 s of the {} later ones, in {trials} draws of added noise.",
            patterns.len(),
            earlier.len(),
            later.len()
        ))
        .note(format!("At noise {FLIP}, with 95% paired intervals over the draws: {gaps}.")))
}

/// The sensors that a quake reaches in one period, counted from its first arrival.
fn snapshot(quake: &PArrivals, period: usize) -> Vec<usize> {
    let first = quake.iter().map(|&(_, seconds)| seconds).fold(f64::INFINITY, f64::min);
    let inside =
        quake.iter().filter(|(_, seconds)| ((seconds - first) / SNAPSHOT_SECONDS) as usize == period);
    inside.map(|&(sensor, _)| sensor).collect()
}

fn recorded(context: &FigureRun<'_>) -> Result<Option<RecordedQuakes>> {
    let Some(folder) = context.data_file("california") else { return Ok(None) };
    let sensors = read_sensors(folder.join("north-stations.csv"), context.progress)?;
    let positions = sensors.positions().ok_or(CoreError::Empty { what: "station positions" })?.clone();
    let mut table = Input::from(folder.join("north-arrivals.csv.gz")).table(Header::Detect)?;
    let column = |name| table.require(name, &[name]);
    let (event, date, station, seconds) =
        (column("event")?, column("date")?, column("station")?, column("travel_time_s")?);
    let (matcher, mut quakes) = (Matcher::new(&sensors), BTreeMap::<_, PArrivals>::new());
    while let Some(row) = table.next_row()? {
        let sensor = matcher
            .find(row.id(station)?)
            .ok_or_else(|| row.cell_error(station, "is not a listed station"))?;
        let quake = quakes.entry((row.time(date)?, row.id(event)?.to_owned())).or_default();
        quake.push((sensor as usize, row.number(seconds)?));
    }
    if quakes.len() < 2 {
        return Err(table.error("there must be quakes both to train and to test on").into());
    }
    let source = "P arrivals of Calaveras and Parkfield quakes (USGS NCSN and NCEDC).";
    Ok(Some(RecordedQuakes { positions, quakes: quakes.into_values().collect(), source }))
}

fn generated(context: &FigureRun<'_>) -> Result<RecordedQuakes> {
    let mut rng = context.seed.derive("regional network").trial(0);
    let station = |_| moved([34.0, -118.0], [(); 2].map(|()| rng.random_range(-80.0..80.0)));
    let positions = Positions::new(Frame::Geographic, (0..context.size(467, 150)).map(station).collect())?;
    let simulator =
        Simulator::new(&positions, Waves::default(), Prior::Catalogue(generated_quakes(3000, &mut rng)))?;
    let quake = |_| {
        let picks = simulator
            .arrivals(&simulator.source(&mut rng), &mut rng)
            .into_iter()
            .filter(|pick| pick.phase == Phase::P);
        picks.map(|pick| (pick.sensor as usize, pick.time.since(sparsense::Time(0)))).collect()
    };
    let quakes = (0..825).map(quake).filter(|arrivals: &PArrivals| !arrivals.is_empty()).collect();
    Ok(RecordedQuakes {
        positions,
        quakes,
        source: "GENERATED STAND-IN: simulated quakes on a random layout.",
    })
}
