//! Pits a detector of your own against the network average, on the same draws.

use ndarray::ArrayView1;
use sparsense::{
    Probability, Seed, Silent,
    detect::Linear,
    models::{latent_tree::LatentTree, noise::Noise},
};
use sparsense_eval::{Bootstrap, Contender, Experiment, Result};

/// The detector under test: the largest sum over 36 sensors in a row.
fn best_window(readings: ArrayView1<'_, f64>) -> Result<f64> {
    Ok(readings.windows(36).into_iter().map(|window| window.sum()).fold(f64::MIN, f64::max))
}

fn main() -> Result<()> {
    let (tree, noise) = (LatentTree::paper(), Noise::gaussian(1.0)?);
    let experiment = Experiment::new(tree.sensors(), |rng| tree.sample(rng), Seed(1));
    let contenders = [
        Contender::function("window", best_window),
        Contender::detector("avg", Linear::average(tree.sensors())?),
    ];

    let budget = Probability::try_from(0.05)?;
    let thresholds = experiment.thresholds(&contenders, &noise, budget, 5000, &Silent)?;
    let scores = experiment.test(&contenders, &noise, 5000, &Silent)?;
    for ((contender, scores), threshold) in contenders.iter().zip(&scores).zip(thresholds) {
        let found = scores.events().iter().filter(|&&score| score > threshold).count();
        println!("{:7} AUC_0.05 {:.3}, finds {found} of 5000", contender.name, scores.roc().auc(budget));
    }
    let lead = Bootstrap::default().auc_difference(&scores[0], &scores[1], budget)?;
    println!("window leads by {:.3} (95% interval {:.3} to {:.3})", lead.estimate, lead.low, lead.high);
    Ok(())
}
