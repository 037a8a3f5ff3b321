//! Figure 2 and Theorem 5: when the edge lasso finds a boundary exactly.

use std::f64::consts::TAU;

use ndarray::Array1;
use rand::RngExt;
use rand_distr::StandardNormal;
use sparsense::{
    Edge, Graph, Silent, TrialRng,
    models::{graphs, patterns},
    recover::{EdgeLasso, Observations, boundary},
};
use sparsense_eval::Result;

use super::trials::mean_over;
use crate::{
    FigureRun,
    plot::{Axis, Figure, Subplot},
};

const LEVELS: [f64; 11] = [0.5, 0.75, 1.0, 1.5, 2.0, 3.0, 4.5, 7.0, 10.0, 15.0, 22.0];
/// The penalties tried, as shares of the level.
const PENALTIES: [f64; 8] = [0.15, 0.3, 0.45, 0.6, 0.9, 1.5, 3.0, 6.0];
const DRAWN_CLIQUE: usize = 5;

pub(crate) fn draw(context: &FigureRun<'_>) -> Result<Figure> {
    let trials = context.size(100, 4);
    let nested = |size: usize| {
        Ok::<_, sparsense::Error>((
            format!("cliques of {size}"),
            graphs::nested_complete(size)?,
            (0..size).collect(),
        ))
    };
    let lattices = vec![
        ("path".to_owned(), graphs::path(110)?, (40..70).collect()),
        ("lattice".to_owned(), graphs::lattice(11, 10)?, patterns::block([11, 10], [3, 3], [4, 4])?),
    ];
    let groups = [
        ("Nested complete graphs", vec![nested(5)?, nested(10)?, nested(20)?]),
        ("A path and a lattice of 110", lattices),
    ];
    context.progress.begin(
        "Finding boundaries",
        groups.iter().map(|group| group.1.len() * LEVELS.len()).sum::<usize>() as u64,
    );
    let mut panels = vec![picture()?];
    for (title, cases) in groups {
        let mut panel =
            Subplot::new(title, Axis::log("level over noise"), Axis::share("boundary exactly right"));
        for (name, graph, active) in cases {
            let (mut lasso, mut differences) = (Vec::new(), Vec::new());
            for level in LEVELS {
                let case = PatternOnGraph {
                    graph: &graph,
                    signal: patterns::indicator(graph.vertices(), &active, level)?,
                };
                let mut best = 0.0;
                for share in PENALTIES {
                    best = mean_over(trials, context.seed, |rng| case.lasso_succeeds(share * level, rng))?
                        .max(best);
                }
                lasso.push([level, best]);
                differences
                    .push([level, mean_over(trials, context.seed, |rng| Ok(case.threshold_succeeds(rng)))?]);
                context.progress.advance(1)?;
            }
            panel = panel.line(&name, lasso).dashed(&name, differences);
        }
        panels.push(panel);
    }
    Ok(Figure::new("The edge lasso finds weakly tied sets at low signal (Singh, Figure 2)", panels).note(format!(
        "Solid: the edge lasso at the best of eight penalties. Dashed: the best threshold on differences between \
         neighbours. Active: one clique, 30 vertices of the path, or a 4 x 4 block. {trials} trials a point."
    )))
}

struct PatternOnGraph<'a> {
    graph: &'a Graph,
    signal: Array1<f64>,
}

impl PatternOnGraph<'_> {
    fn read(&self, rng: &mut TrialRng) -> Array1<f64> {
        self.signal.mapv(|level| level + rng.sample::<f64, _>(StandardNormal))
    }

    fn lasso_succeeds(&self, lambda: f64, rng: &mut TrialRng) -> Result<f64> {
        let fit =
            EdgeLasso::new(lambda)?.fit(self.graph, &Observations::new(self.read(rng).view())?, &Silent)?;
        Ok(boundary(self.graph, fit.values.view()).eq(boundary(self.graph, self.signal.view())).into())
    }

    /// Whether some threshold has exactly the boundary's differences above it.
    fn threshold_succeeds(&self, rng: &mut TrialRng) -> f64 {
        let readings = self.read(rng);
        let step = |edge: Edge| (readings[edge.from] - readings[edge.to]).abs();
        let least = boundary(self.graph, self.signal.view()).map(step).fold(f64::INFINITY, f64::min);
        self.graph
            .edges()
            .all(|edge| self.signal[edge.from] != self.signal[edge.to] || step(edge) < least)
            .into()
    }
}

fn picture() -> Result<Subplot> {
    const CLIQUE_RADIUS: f64 = 0.3;
    let graph = graphs::nested_complete(DRAWN_CLIQUE)?;
    let place = |vertex: usize| {
        let outer = TAU * (vertex / DRAWN_CLIQUE) as f64 / (DRAWN_CLIQUE + 1) as f64;
        // Each vertex faces the clique that it is tied to.
        let turns = (vertex % DRAWN_CLIQUE + DRAWN_CLIQUE - vertex / DRAWN_CLIQUE) % DRAWN_CLIQUE;
        let inner = outer + TAU * (turns as f64 + 0.5) / DRAWN_CLIQUE as f64;
        [outer.cos() + CLIQUE_RADIUS * inner.cos(), outer.sin() + CLIQUE_RADIUS * inner.sin()]
    };
    Ok(Subplot::new("Six cliques of 5", Axis::hidden(), Axis::hidden())
        .links(graph.edges().map(|edge| [place(edge.from), place(edge.to)]))
        .dots("", (DRAWN_CLIQUE..graph.vertices()).map(place))
        .picture_only()
        .dots("active", (0..DRAWN_CLIQUE).map(place))
        .picture_only())
}
