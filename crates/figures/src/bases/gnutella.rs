//! Figure 8: cascades on a peer-to-peer network.

use std::{cmp::Reverse, f64::consts::TAU};

use ndarray::ArrayView2;
use rand::RngExt;
use sparsense::{
    Detector, Digraph, Edge, Projection, SparseRows,
    basis::{Slsa, TreeWavelets},
    detect::Linear,
    io::read_graph,
    models::{cascade::Cascade, noise::Noise},
};
use sparsense_eval::{Contender, Experiment, Result, Scores};

use super::{
    cascade_limit::{ceiling, message_passing},
    field::{Sweep, chance, contenders},
};
use crate::{
    FigureRun,
    plot::{Axis, Figure, Subplot},
    run::LearnedBases,
};

const FIRST_HOP: f64 = 0.9;
const DECAY: f64 = 0.5;
const FALSE_ALARMS: f64 = 0.05;
/// The noise at which lambda is chosen and the ROC is drawn.
const FLIP: f64 = 0.1;
const STRONG_FLIP: f64 = 0.2;
const GROUP_SIZES: [usize; 5] = [10, 20, 30, 50, 80];

pub(crate) fn figure(context: &FigureRun<'_>) -> Result<Figure> {
    let (graph, source) = network(context)?;
    let (sensors, draws) = (graph.vertices(), context.size(40_000, 1000));
    let cascade = Cascade::new(&graph, FIRST_HOP, DECAY)?;
    let experiment = Experiment::new(sensors, |rng| cascade.sample(rng), context.seed);
    let examples = experiment.examples(draws)?;

    let slsa =
        Slsa::default().validated(examples.view(), context.seed, context.progress, |basis, held_out| {
            let noise = Noise::binary(FLIP)?;
            let detector = Linear::basis(Projection::Dense(basis.to_owned()), &noise)?;
            merit(&detector, held_out, &noise, context)
        })?;
    let haar = Projection::Tree(TreeWavelets::new(&graph.undirected(), context.seed).dendrogram);
    let trained = LearnedBases { haar, ..LearnedBases::learn(examples.view(), slsa, context)? };

    let (mut sweep, mut scans) = (Sweep::default(), Vec::new());
    for &flip in context.size(&[0.02, 0.05, FLIP, 0.15, STRONG_FLIP, 0.3][..], &[FLIP, STRONG_FLIP]) {
        let noise = Noise::binary(flip)?;
        let mut field = contenders(trained.field(&["avg"], (examples.view(), None), &noise, context)?);
        let (scan, choice) =
            best_scan(&graph, examples.slice(ndarray::s![..draws / 10, ..]), &noise, context)?;
        field.insert(1, Contender::detector("ss-k", scan));
        field.push(message_passing(&graph, (FIRST_HOP, DECAY), &noise));
        scans.push(choice);
        sweep.run(flip, &experiment, &field, (&noise, draws), context)?;
    }
    scans.dedup();
    let (pool, trials) = context.size((1_000_000, 4000), (5000, 500));
    let ceiling = ceiling(&cascade, sensors, (pool, trials), &Noise::binary(STRONG_FLIP)?, context)?;

    let roc = Subplot::new(
        format!("(b) ROC at binary noise {FLIP}"),
        Axis::log("false-alarm probability"),
        Axis::share("recall"),
    );
    let roc = sweep.at(FLIP).fold(roc, |panel, (name, scores)| {
        let (curve, rates) = (scores.roc(), (0..30).map(|step| 10f64.powf(f64::from(step) / 10.0 - 3.0)));
        panel.line(name, rates.map(|rate| [rate, curve.recall(chance(rate))]))
    });
    let by_noise = Subplot::new(
        "(c) Binary noise",
        Axis::linear("flip probability"),
        Axis::share("AUC up to 0.05 false alarms"),
    );
    let panels = [outbreak(&graph, &cascade, context), roc, sweep.draw(by_noise, FALSE_ALARMS)];
    let gaps =
        sweep.gaps(FLIP, &[["slsa", "ss-k"], ["ica", "ss-k"], ["mixture", "ss-k"]], FALSE_ALARMS, context)?;
    Ok(Figure::new("Figure 8: outbreaks on a peer-to-peer network", panels)
        .note(format!(
            "{source} {draws} training and {draws} test cascades, of mean size {:.1}. haar is the spanning-tree wavelet basis.",
            examples.sum() / draws as f64
        ))
        .note(format!("Chosen by validation: slsa's lambda {}; ss-k's groups {}.", slsa.lambda.unwrap_or_default(), scans.join(", then ")))
        .note(format!("At noise {FLIP}, with 95% paired intervals: {gaps}."))
        .note(format!(
            "At noise {STRONG_FLIP} no detector can pass {:.2}, the AUC of the exact test when it is told {pool} cascades that include the true one.",
            ceiling.roc().auc(chance(FALSE_ALARMS))
        )))
}

/// The best connected vertices of Gnutella05 or of a stand-in, and the words that say which.
fn network(context: &FigureRun<'_>) -> Result<(Digraph, String)> {
    let kept = context.size(1769, 250);
    let Some(path) = context.data_file("graphs/p2p-Gnutella05.txt.gz") else {
        let mut rng = context.seed.derive("peers").trial(0);
        let arcs = (0..4 * kept).map(|_| Edge::unit(rng.random_range(0..kept), rng.random_range(0..kept)));
        return Ok((
            Digraph::new(kept, arcs)?,
            format!("GENERATED STAND-IN: a random directed graph of {kept} nodes."),
        ));
    };
    let whole = read_graph(path)?.directed()?;
    let links = whole.undirected();
    let mut by_degree: Vec<_> = (0..whole.vertices()).collect();
    by_degree.sort_by_key(|&vertex| Reverse(links.neighbours(vertex).len()));
    let mut ranks = vec![0; by_degree.len()];
    by_degree.into_iter().enumerate().for_each(|(rank, vertex)| ranks[vertex] = rank);
    let arcs = whole.arcs().map(|arc| Edge::unit(ranks[arc.from], ranks[arc.to]));
    let graph = Digraph::new(kept, arcs.filter(|arc| arc.from.max(arc.to) < kept))?;
    Ok((
        graph,
        format!(
            "The {kept} nodes of highest degree in Gnutella05 (Ripeanu, Foster and Iamnitchi, via SNAP)."
        ),
    ))
}

/// The AUC on some training events under fresh noise.
fn merit(
    detector: &Linear,
    events: ArrayView2<'_, f64>,
    noise: &Noise,
    context: &FigureRun<'_>,
) -> Result<f64> {
    let quiet = noise.sample(events.nrows(), events.ncols(), context.seed.derive("quiet validation"))?;
    let events = noise.corrupt_all(events, context.seed.derive("event validation"))?;
    let scores = Scores::new(
        detector.score_rows(quiet.view())?.to_vec(),
        detector.score_rows(events.view())?.to_vec(),
    )?;
    Ok(scores.roc().auc(chance(FALSE_ALARMS)))
}

/// SS-k at its best size, with neighbours found along the arcs or either way, and the choice in words.
fn best_scan(
    graph: &Digraph,
    events: ArrayView2<'_, f64>,
    noise: &Noise,
    context: &FigureRun<'_>,
) -> Result<(Linear, String)> {
    let (undirected, mut candidates) = (graph.undirected(), Vec::new());
    for (links, direction) in [(graph.adjacency(), "downstream"), (undirected.adjacency(), "either way")] {
        for size in GROUP_SIZES {
            let group = |centre| nearest(links, centre, size).into_iter().map(|(vertex, _)| vertex).collect();
            let scan = Linear::groups(links.rows(), (0..links.rows()).map(group).collect(), noise)?;
            candidates
                .push((merit(&scan, events, noise, context)?, (scan, format!("{size} nodes {direction}"))));
        }
    }
    Ok(candidates.into_iter().max_by(|one, other| one.0.total_cmp(&other.0)).expect("there are candidates").1)
}

/// Up to `count` vertices in breadth-first order along the arcs, each with its parent's place in the list.
fn nearest(arcs: &SparseRows, centre: usize, count: usize) -> Vec<(usize, usize)> {
    let (mut found, mut parent) = (vec![(centre, 0)], 0);
    while parent < found.len() && found.len() < count {
        for (next, _) in arcs.entries(found[parent].0) {
            if found.len() < count && found.iter().all(|&(vertex, _)| vertex != next) {
                found.push((next, parent));
            }
        }
        parent += 1;
    }
    found
}

/// One large cascade on the part of the graph nearest its source, drawn in rings by hops.
fn outbreak(graph: &Digraph, cascade: &Cascade<'_>, context: &FigureRun<'_>) -> Subplot {
    let mut samples: Vec<_> = (0..100).map(|trial| cascade.sample(&mut context.seed.trial(trial))).collect();
    samples.sort_by_key(Vec::len);
    let infected = &samples[samples.len() * 3 / 4];
    let shown = nearest(graph.adjacency(), infected[0], graph.vertices() / 10);

    // Each vertex gets a wedge in proportion to its descendants.
    let mut sizes = vec![1.0; shown.len()];
    (1..shown.len()).rev().for_each(|index| sizes[shown[index].1] += sizes[index]);
    let (mut free, mut rings, mut places) = (vec![0.0], vec![0.0], vec![[0.0; 2]]);
    for (index, &(_, parent)) in shown.iter().enumerate().skip(1) {
        let start = free[parent];
        free[parent] += sizes[index];
        free.push(start + 0.5);
        rings.push(rings[parent] + 1.0);
        let angle = TAU * (start + sizes[index] / 2.0) / sizes[0];
        places.push([angle.cos(), angle.sin()].map(|part| part * rings[index]));
    }
    let with_state =
        |state| shown.iter().zip(&places).filter(move |((vertex, _), _)| infected.contains(vertex) == state);
    Subplot::new("(a) An outbreak, by hops from its source", Axis::hidden(), Axis::hidden())
        .links(shown.iter().zip(&places).map(|(&(_, parent), &place)| [places[parent], place]))
        .dots("", with_state(false).map(|(_, &place)| place))
        .picture_only()
        .dots("infected", with_state(true).map(|(_, &place)| place))
        .picture_only()
        .dots("source", [places[0]])
        .picture_only()
}
