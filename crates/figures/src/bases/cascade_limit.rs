//! How well any detector could find cascades. The exact likelihood ratio is out of reach, so it is bracketed.

use rand::RngExt;
use sparsense::{
    Digraph, SparseRows,
    detect::{Form, Mixture, Shapes},
    models::{cascade::Cascade, noise::Noise},
};
use sparsense_eval::{Contender, Experiment, Result, Scores};

use crate::FigureRun;

/// Hops that message passing follows. Further ones infect little, and mostly meet nodes already counted.
const HOPS: i32 = 3;

/// From below: the ratio that would be exact if no two paths of a cascade met. It is told the graph and the law.
pub(super) fn message_passing<'a>(
    graph: &'a Digraph,
    (first_hop, decay): (f64, f64),
    noise: &Noise,
) -> Contender<'a> {
    let ratio = noise.log_ratio(0, 1.0);
    let (silent, picking) = (ratio.at(0.0).exp(), ratio.at(1.0).exp());
    Contender::function("told the law", move |readings| {
        let own = readings.mapv(|reading| if reading > 0.0 { picking } else { silent }).to_vec();
        // The ratio of the readings at and below each node, given that it is infected at this hop.
        let below = (0..HOPS).rev().fold(own.clone(), |next, hop| {
            let chance = first_hop * decay.powi(hop);
            let passed = |(head, _): (usize, f64)| 1.0 - chance + chance * next[head];
            (0..own.len())
                .map(|node| own[node] * graph.adjacency().entries(node).map(passed).product::<f64>())
                .collect()
        });
        Ok(below.iter().sum::<f64>().min(f64::MAX).ln())
    })
}

/// From above: the exact ratio for a detector that is told a `pool` of cascades which holds the true one.
///
/// Being told more cannot hurt the best test, and the bound tightens as the pool grows.
pub(super) fn ceiling(
    cascade: &Cascade<'_>,
    sensors: usize,
    (pool, trials): (usize, usize),
    noise: &Noise,
    context: &FigureRun<'_>,
) -> Result<Scores> {
    let seed = context.seed.derive("pool");
    let member = |index: usize| cascade.sample(&mut seed.trial(index as u64));
    let shape = |index| {
        let mut infected = member(index);
        infected.sort_unstable();
        infected.into_iter().map(|node| (node, 1.0))
    };
    let shapes =
        Shapes::new(SparseRows::from_rows(sensors, (0..pool).map(shape)), vec![1.0; pool], Form::One)?;
    let told = [Contender::detector("ceiling", Mixture::new(shapes, noise.clone())?)];
    let experiment = Experiment::new(sensors, |rng| member(rng.random_range(0..pool)), context.seed);
    Ok(experiment.test(&told, noise, trials, context.progress)?.remove(0))
}
