//! Finds a hot spot on a plate with an instrument of one's own, then denoises a direct scan of it.

use ndarray::Array1;
use rand::RngExt;
use rand_distr::StandardNormal;
use sparsense_core::{Seed, Silent, TrialRng};
use sparsense_models::graphs;
use sparsense_recover::{
    EdgeLasso, NoiseLevel, Observations,
    compressive::{BlockSearch, Instrument, InstrumentError, Meter},
};

const SIDE: usize = 128;

/// One detector behind a programmable mask. A real one would talk to its hardware in `measure`.
struct MaskedDetector(TrialRng);

impl Instrument for MaskedDetector {
    fn sensors(&self) -> usize {
        SIDE * SIDE
    }

    fn measure(&mut self, weights: &[(usize, f64)]) -> Result<f64, InstrumentError> {
        let hot = |cell: usize| (37..45).contains(&(cell / SIDE)) && (90..98).contains(&(cell % SIDE));
        let sum: f64 = weights.iter().filter(|(cell, _)| hot(*cell)).map(|(_, weight)| 2.0 * weight).sum();
        Ok(sum + self.0.sample::<f64, _>(StandardNormal))
    }
}

fn main() -> Result<(), InstrumentError> {
    let mut detector = MaskedDetector(Seed(1).trial(0));
    let mut meter = Meter::new(&mut detector, 200.0.try_into()?);
    let corner = BlockSearch::new([SIDE, SIDE], [8, 8])?.adaptive(&mut meter, 2.0.try_into()?)?;
    println!("{} measurements with energy 200 put the corner at {corner:?}", meter.measurements());

    let scan =
        (0..SIDE * SIDE).map(|cell| detector.measure(&[(cell, 1.0)])).collect::<Result<Array1<_>, _>>()?;
    let (plate, readings) = (graphs::lattice(SIDE, SIDE)?, Observations::new(scan.view())?);
    let fit =
        EdgeLasso::fit_tuned(&plate, &readings, NoiseLevel::estimate(&plate, &readings)?, Seed(1), &Silent)?;
    let hot = fit.values.iter().filter(|&&value| value > 0.75).count();
    println!(
        "{} measurements of single cells, denoised with lambda {:.2}, show {hot} hot ones",
        scan.len(),
        fit.lambda
    );
    Ok(())
}
