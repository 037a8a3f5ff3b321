//! Learns bases from simulated events, and shows how much of a new event each gathers into one coefficient.

use ndarray::{Array2, Axis};
use sparsense_basis::{Ica, Result, Slsa};
use sparsense_core::{Seed, Silent};
use sparsense_models::latent_tree::LatentTree;

fn main() -> Result<()> {
    let tree = LatentTree::new(6, 3, 0.5, 0.95)?;
    let mut events = Array2::zeros((3000, tree.sensors()));
    for (trial, mut event) in (0..).zip(events.outer_iter_mut()) {
        tree.sample(&mut Seed(1).trial(trial)).into_iter().for_each(|sensor| event[sensor] = 1.0);
    }
    let (training, test) = events.view().split_at(Axis(0), 2000);
    let slsa = Slsa::default().fit(training, Seed(2), &Silent)?;
    let ica = Ica::default().fit(training, Seed(2), &Silent)?;
    for (name, basis) in
        [("sensors", Array2::eye(tree.sensors())), ("SLSA", slsa.vectors), ("ICA", ica.vectors)]
    {
        let peaks = test.dot(&basis).fold_axis(Axis(1), 0.0, |peak: &f64, value| peak.max(value.abs()));
        println!("{name:8} mean largest coefficient {:.2}", peaks.sum() / test.nrows() as f64);
    }
    Ok(())
}
