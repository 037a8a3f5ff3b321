//! Figure 10: the quakes that serve as the simulator's prior. Also the maps of the seismic figures.

use std::collections::BTreeMap;

use rand::RngExt;
use rand_distr::{Exp1, StandardNormal};
use sparsense::{Quake, Time, TrialRng, io::read_catalogue};
use sparsense_eval::Result;

use crate::{
    FigureRun,
    plot::{Axis, Figure, Subplot},
};

const KM_PER_DEGREE: f64 = 111.2;

/// The southern California catalogue in order of time, or a stand-in, and the words that say which.
pub(super) fn catalogue(context: &FigureRun<'_>) -> Result<(Vec<Quake>, &'static str)> {
    let Some(path) = context.data_file("california/south-catalog.csv.gz") else {
        let source = "GENERATED STAND-IN: quakes scattered along three made-up faults.";
        return Ok((generated_quakes(3000, &mut context.seed.derive("faults").trial(0)), source));
    };
    let mut quakes = read_catalogue(path, context.progress)?.quakes;
    quakes.sort_by_key(|quake| quake.time);
    Ok((
        quakes,
        "Quakes of magnitude 3 and up, 1973 to 2020 without 1992 and 2019 (Caltech/USGS SCSN and SCEDC).",
    ))
}

pub(super) fn generated_quakes(count: i64, rng: &mut TrialRng) -> Vec<Quake> {
    const FAULTS: [[[f64; 2]; 2]; 3] = [
        [[35.5, -120.0], [33.0, -115.5]],
        [[34.2, -118.6], [33.2, -117.4]],
        [[34.1, -119.2], [34.2, -117.2]],
    ];
    let quake = |order| {
        let ([start, end], along) = (FAULTS[rng.random_range(0..FAULTS.len())], rng.random::<f64>());
        let centre = [0, 1].map(|axis| start[axis] + along * (end[axis] - start[axis]));
        let epicentre = Some(moved(centre, [(); 2].map(|()| 4.0 * rng.sample::<f64, _>(StandardNormal))));
        let magnitude = Some(3.0 + rng.sample::<f64, _>(Exp1) / std::f64::consts::LN_10);
        Quake { time: Time(order), epicentre, depth: Some(rng.random_range(2.0..12.0)), magnitude }
    };
    (0..count).map(quake).collect()
}

/// The latitude and longitude that lie so many km north and east of a place.
pub(super) fn moved([latitude, longitude]: [f64; 2], [north, east]: [f64; 2]) -> [f64; 2] {
    [latitude + north / KM_PER_DEGREE, longitude + east / (KM_PER_DEGREE * latitude.to_radians().cos())]
}

/// An empty map. Its points are longitude first; see [`on_map`].
pub(super) fn map(title: impl Into<String>) -> Subplot {
    Subplot::new(title, Axis::linear("longitude"), Axis::linear("latitude"))
}

pub(super) fn on_map(&[latitude, longitude]: &[f64; 2]) -> [f64; 2] {
    [longitude, latitude]
}

pub(crate) fn figure(context: &FigureRun<'_>) -> Result<Figure> {
    const CELL_DEGREES: f64 = 0.125;
    let (quakes, source) = catalogue(context)?;
    let mut counts = BTreeMap::<[i32; 2], f64>::new();
    for epicentre in quakes.iter().filter_map(|quake| quake.epicentre) {
        *counts
            .entry(on_map(&epicentre).map(|degrees| (degrees / CELL_DEGREES).round() as i32))
            .or_default() += 1.0;
    }
    let cells = counts
        .iter()
        .map(|(&[x, y], count)| [f64::from(x) * CELL_DEGREES, f64::from(y) * CELL_DEGREES, count.ln_1p()]);
    let at_least =
        |magnitude| quakes.iter().filter(|quake| quake.magnitude >= Some(magnitude)).count() as f64;
    let magnitudes =
        (12..=28).map(|quarters| f64::from(quarters) / 4.0).map(|magnitude| [magnitude, at_least(magnitude)]);
    let panels = [
        map("(a) Epicentres").cells(CELL_DEGREES, cells),
        Subplot::new("(b) Magnitudes", Axis::linear("magnitude"), Axis::log("quakes at least this large"))
            .line("quakes", magnitudes),
    ];
    let busiest = counts.values().copied().fold(0.0, f64::max);
    Ok(Figure::new("Figure 10: southern California quakes", panels).note(source).note(format!(
        "{} quakes. Shade is ln(1 + count) in cells of {CELL_DEGREES} degrees; the deepest holds {busiest}.",
        quakes.len()
    )))
}
