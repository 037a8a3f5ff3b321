//! Draws an event from the latent tree and sends it through a binary channel.

use sparsense_core::Seed;
use sparsense_models::{latent_tree::LatentTree, noise::Noise};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let (tree, mut rng) = (LatentTree::new(6, 4, 0.5, 0.95)?, Seed(1).trial(0));
    let (active, mut readings) = (tree.sample(&mut rng), vec![0.0; tree.sensors()]);
    active.iter().for_each(|&sensor| readings[sensor] = 1.0);
    Noise::binary(0.1)?.corrupt(&mut readings, &mut rng);
    println!("{} sensors are active, and {} pick", active.len(), readings.iter().sum::<f64>());
    Ok(())
}
