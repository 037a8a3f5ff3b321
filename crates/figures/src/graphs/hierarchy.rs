//! Figure 4: searches of a hierarchy against one that ignores structure.

use rand::RngExt;
use sparsense::{TrialRng, basis::TreeWavelets, models::graphs, recover::compressive};
use sparsense_eval::Result;

use super::trials::{Bench, mean_over};
use crate::{
    FigureRun,
    plot::{Axis, Figure, Subplot},
};

const VERTICES: usize = 512;
/// An interval of a path has two edges on its boundary.
const CUT: usize = 2;
const LEVELS: [f64; 7] = [0.125, 0.25, 0.5, 1.0, 2.0, 4.0, 8.0];

#[derive(Clone, Copy)]
enum SearchMethod {
    Exact,
    Approximate,
    Sequential,
}

pub(crate) fn draw(context: &FigureRun<'_>) -> Result<Figure> {
    let trials = context.size(1000, 20);
    let hierarchy = TreeWavelets::new(&graphs::path(VERTICES)?, context.seed).dendrogram;
    let deviation = 1.0.try_into()?;
    let error = |search: SearchMethod, size: usize, level: f64, rng: &mut TrialRng| {
        let start = rng.random_range(0..=VERTICES - size);
        let active: Vec<usize> = (start..start + size).collect();
        let bench = Bench { sensors: VERTICES, level, energy: VERTICES as f64 };
        let found = bench.run(&active, rng, |meter, level, rng| match search {
            SearchMethod::Exact => compressive::exact_search(meter, &hierarchy, level, CUT),
            SearchMethod::Approximate => compressive::approximate_search(meter, &hierarchy, deviation),
            SearchMethod::Sequential => compressive::sequential_search(meter, size, level, rng),
        })?;
        let shared = found.iter().filter(|vertex| active.contains(vertex)).count();
        Ok(1.0 - shared as f64 / ((size * found.len().max(1)) as f64).sqrt())
    };
    let searches = [
        ("exact search", SearchMethod::Exact),
        ("approximate search", SearchMethod::Approximate),
        ("SDC", SearchMethod::Sequential),
    ];
    let mut panels = Vec::new();
    for size in [10, 50] {
        let mut panel = Subplot::new(
            format!("{size} active vertices"),
            Axis::log("level over noise"),
            Axis::share("error"),
        );
        for (name, search) in searches {
            let point = |level: f64| {
                Ok([level, mean_over(trials, context.seed, |rng| error(search, size, level, rng))?])
            };
            panel = panel.line(name, LEVELS.into_iter().map(point).collect::<Result<Vec<_>>>()?);
        }
        panels.push(panel);
    }
    Ok(Figure::new("Structure helps an adaptive search (Singh, Figure 4)", panels).note(format!(
        "One interval of a path of 512, with energy 512. The error is 1 less the overlap over the geometric mean of \
         the two sizes. SDC, sequentially designed sensing, ignores the path. {trials} trials a point."
    )))
}
