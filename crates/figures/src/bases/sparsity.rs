//! Figure 2, and the paper's guarantees against simulation.

use ndarray::Array2;
use sparsense::{
    Dendrogram, Graph, TrialRng,
    basis::{
        aggregation::RoutingTree,
        theory::{RatioBound, Sparsity},
    },
    models::{graphs::uniform_points, latent_tree::LatentTree, noise::Noise},
};
use sparsense_eval::{Contender, Experiment, Result};

use super::field::chance;
use crate::{
    FigureRun,
    plot::{Axis, Figure, Subplot},
};

fn draw_pattern(tree: &LatentTree, rng: &mut TrialRng) -> Vec<f64> {
    let mut pattern = vec![0.0; tree.sensors()];
    tree.sample(rng).into_iter().for_each(|leaf| pattern[leaf] = 1.0);
    pattern
}

/// Draws of a tree's events with their sparsity, in order of sparsification ratio.
fn ranked_draws(tree: &LatentTree, count: u64, context: &FigureRun<'_>) -> Result<Vec<(Sparsity, Vec<f64>)>> {
    let hierarchy = tree.hierarchy();
    let mut draws = Vec::new();
    for trial in 0..count {
        let pattern = draw_pattern(tree, &mut context.seed.trial(trial));
        draws.push((Sparsity::in_haar_basis(&hierarchy, &pattern)?, pattern));
    }
    draws.sort_by(|one, other| one.0.ratio().total_cmp(&other.0.ratio()));
    Ok(draws)
}

pub(crate) fn patterns(context: &FigureRun<'_>) -> Result<Figure> {
    const DEPTH: u32 = 5;
    const DRAWS: u64 = 101;
    let mut panels = Vec::new();
    for alpha in [0.2, 0.4] {
        for beta in [0.4, 0.7, 1.0] {
            let draws = ranked_draws(&LatentTree::new(4, DEPTH, alpha, beta)?, DRAWS, context)?;
            let (Sparsity { active, coefficients, .. }, pattern) = &draws[draws.len() / 2];
            // A leaf's index interleaves the bits of its row and column.
            let spread = |index: usize| (0..DEPTH).map(|bit| (index >> bit & 1) << (2 * bit)).sum::<usize>();
            let picture = Array2::from_shape_fn((1 << DEPTH, 1 << DEPTH), |(row, column)| {
                pattern[2 * spread(row) + spread(column)]
            });
            let title = format!("α {alpha}, β {beta}: {active} active, {coefficients} coefficients");
            panels.push(Subplot::image(title, picture.view()));
        }
    }
    Ok(Figure::new("Figure 2: coherent events have few Haar coefficients", panels).note(format!(
        "A quad-tree of height {DEPTH}. Larger α means fewer active sensors, and larger β more coherence. Each panel \
         is the draw of median sparsification ratio among {DRAWS}."
    )))
}

pub(crate) fn guarantees(context: &FigureRun<'_>) -> Result<Figure> {
    let trials = context.size(20_000, 500);
    let panels = [error_bounds(trials, context)?, ratio_bound(context)?, messages(context)?];
    Ok(Figure::new("The guarantees against simulation", panels)
        .note(format!(
            "(a) A block of 256 of 1024 sensors; {trials} trials a point, and rates of 0 are not drawn."
        ))
        .note("(b) The paper's latent tree at depths from 2, with slack 0.5; 200 events a point.")
        .note("(c) 2000 sensors, each linked to its 8 nearest; a message is one transmission over one link."))
}

fn largest_wavelet_coefficient(hierarchy: &Dendrogram) -> Contender<'_> {
    Contender::function("haar", |readings| {
        let mut coefficients = vec![0.0; readings.len()];
        hierarchy.transform(&readings.to_vec(), &mut coefficients);
        Ok(coefficients.iter().rev().skip(1).fold(0.0, |largest, value| value.abs().max(largest)))
    })
}

fn error_bounds(trials: usize, context: &FigureRun<'_>) -> Result<Subplot> {
    const BLOCK: usize = 256;
    let hierarchy = LatentTree::new(2, 10, 0.5, 1.0)?.hierarchy();
    let experiment = Experiment::new(hierarchy.sensors(), |_| (0..BLOCK).collect(), context.seed);
    let sparsity = Sparsity::in_haar_basis(&hierarchy, &experiment.examples(1)?.row(0).to_vec())?;
    let mut rows = Vec::new();
    for flip in (5..=11).map(|step| f64::from(step) * 0.04) {
        let test = sparsity.haar_test(flip)?;
        let field = [largest_wavelet_coefficient(&hierarchy)];
        let scores = &experiment.test(&field, &Noise::binary(flip)?, trials, context.progress)?[0];
        let alarms = |scores: &[f64]| {
            scores.iter().filter(|&&score| score > test.threshold).count() as f64 / trials as f64
        };
        rows.push([
            flip,
            alarms(scores.quiet()),
            test.false_alarm_bound,
            1.0 - alarms(scores.events()),
            test.miss_bound,
        ]);
    }
    let column = |index: usize| rows.iter().map(move |row| [row[0], row[index]]);
    Ok(Subplot::new("(a) Theorem 1", Axis::linear("flip probability"), Axis::log("error rate"))
        .line("false alarms", column(1))
        .dashed("their bound", column(2))
        .line("misses", column(3))
        .dashed("bound on misses", column(4)))
}

fn ratio_bound(context: &FigureRun<'_>) -> Result<Subplot> {
    let (alpha, beta) = (0.5, 0.95);
    let (mut medians, mut least, mut bounds) = (Vec::new(), Vec::new(), Vec::new());
    for depth in 2..=context.size(6, 4) {
        let tree = LatentTree::new(6, depth, alpha, beta)?;
        let (sensors, draws) = (tree.sensors() as f64, ranked_draws(&tree, 200, context)?);
        medians.push([sensors, draws[draws.len() / 2].0.ratio()]);
        least.push([sensors, draws[0].0.ratio()]);
        bounds.push([sensors, RatioBound::of_latent_tree(6, depth, alpha, beta, chance(0.5))?.ratio]);
    }
    Ok(Subplot::new("(b) Theorem 2", Axis::log("sensors"), Axis::log("sparsification ratio"))
        .line("median", medians)
        .line("least", least)
        .dashed("bound", bounds))
}

fn messages(context: &FigureRun<'_>) -> Result<Subplot> {
    const SNAPSHOTS: usize = 100;
    let points = uniform_points(2000, &mut context.seed.derive("aggregation").trial(0))?;
    let routes = RoutingTree::new(&Graph::nearest_neighbours(&points, 8)?, 0)?;
    let hierarchy = routes.hierarchy();
    let plan = routes.plan(&hierarchy)?;
    let (mut aggregated, mut relayed) = (Vec::new(), Vec::new());
    for share in [0.001, 0.003, 0.01, 0.03, 0.1, 0.3] {
        let mut totals = [0, 0];
        for readings in Noise::binary(share)?.sample(SNAPSHOTS, points.len(), context.seed)?.outer_iter() {
            let outcome = plan.run(&readings.to_vec())?;
            totals = [totals[0] + outcome.messages, totals[1] + outcome.messages_for_every_pick];
        }
        aggregated.push([share, totals[0] as f64 / SNAPSHOTS as f64]);
        relayed.push([share, totals[1] as f64 / SNAPSHOTS as f64]);
    }
    Ok(Subplot::new(
        "(c) In-network aggregation",
        Axis::log("share of sensors picking"),
        Axis::log("messages per snapshot"),
    )
    .line("aggregated", aggregated)
    .line("every pick", relayed))
}
