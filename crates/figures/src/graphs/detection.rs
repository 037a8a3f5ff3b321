//! Figure 1: the graph detectors on 225 vertices.

use rand::RngExt;
use sparsense::{
    Graph, NeighbourIndex, TrialRng,
    catalogue::{self, FitInput},
    detect::graph::PatternClass,
    models::{graphs, noise::Noise, patterns},
};
use sparsense_eval::{Contender, Experiment, Result, Roc};

use crate::{
    FigureRun,
    plot::{Axis, Figure, Subplot},
};

const SIDE: usize = 15;
const VERTICES: usize = SIDE * SIDE;
/// The length of the signal vector on the torus and on the epsilon graph.
const STRENGTHS: [f64; 2] = [4.0, 3.0];
const DETECTORS: [&str; 10] =
    ["max", "avg", "hc", "wavelet", "block-scan", "gfss", "sss", "less", "less, any size", "mixture"];
const CURVES: [&str; 6] = ["max", "wavelet", "block-scan", "sss", "less", "mixture"];
const BY_SIZE: [&str; 5] = ["max", "avg", "wavelet", "block-scan", "mixture"];
/// Blocks of the torus with a cut of at most 30.
const BLOCKS: [[usize; 2]; 8] = [[1, 1], [2, 2], [3, 3], [4, 4], [5, 5], [7, 7], [7, SIDE], [13, SIDE]];

/// Events of one class on one graph.
struct EventClass<'a> {
    graph: &'a Graph,
    class: PatternClass,
    strength: f64,
    place: &'a (dyn Fn(&mut TrialRng) -> Vec<usize> + Sync),
}

pub(crate) fn draw(context: &FigureRun<'_>) -> Result<Figure> {
    let trials = context.size(4000, 100);
    let torus = graphs::torus(SIDE, SIDE)?;
    let on_torus = |[height, width]: [usize; 2], names: &[&str]| {
        let place = |rng: &mut TrialRng| {
            let corner = [(); 2].map(|()| rng.random_range(0..SIDE));
            patterns::block([SIDE; 2], corner, [height, width]).expect("the block fits the torus")
        };
        let class = PatternClass { size: height * width, cut: 2.0 * (height + width) as f64 };
        EventClass { graph: &torus, class, strength: STRENGTHS[0], place: &place }
            .test(names, trials, context)
    };

    let points = graphs::uniform_points(VERTICES, &mut context.seed.derive("points").trial(0))?;
    let epsilon = graphs::epsilon(&points, (VERTICES as f64).cbrt().recip().try_into()?)?;
    let (index, class) = (NeighbourIndex::new(&points), PatternClass { size: SIDE, cut: 80.0 });
    let place = |rng: &mut TrialRng| {
        index
            .nearest(points[rng.random_range(0..VERTICES)])
            .take(class.size)
            .map(|(vertex, _)| vertex)
            .collect()
    };
    let on_epsilon = EventClass { graph: &epsilon, class, strength: STRENGTHS[1], place: &place };
    let results = [
        ("torus", on_torus([3, 3], &DETECTORS)?),
        ("epsilon graph", on_epsilon.test(&DETECTORS, trials, context)?),
    ];

    let mut panels: Vec<_> = results.iter().map(|(graph, rocs)| curves(graph, rocs)).collect();
    let short_names = DETECTORS.map(|name| {
        name.replace("block-scan", "block")
            .replace("less, any size", "less*")
            .replace("wavelet", "wav")
            .replace("mixture", "mix")
    });
    let areas = Subplot::new(
        "(a) Area under the curve",
        Axis::categories("detector", short_names),
        Axis::linear("AUC").range(0.5, 1.0),
    );
    panels.push(
        results.iter().fold(areas, |panel, (graph, rocs)| panel.bars(*graph, rocs.iter().map(Roc::full_auc))),
    );

    let by_block = BLOCKS.iter().map(|&block| on_torus(block, &BY_SIZE)).collect::<Result<Vec<_>>>()?;
    let by_size = Subplot::new(
        "(b) Torus, cut at most 30",
        Axis::log("active vertices"),
        Axis::linear("AUC").range(0.5, 1.0),
    );
    panels.push(BY_SIZE.iter().enumerate().fold(by_size, |panel, (place, name)| {
        let points = BLOCKS.iter().zip(&by_block);
        panel.line(
            *name,
            points.map(|([height, width], rocs)| [(height * width) as f64, rocs[place].full_auc()]),
        )
    }));
    Ok(Figure::new("Detecting a patch among 225 sensors (Singh, Figure 1)", panels).note(format!(
        "Noise of deviation 1; {trials} quiet and {trials} event snapshots. Torus: a 3 x 3 square with cut 12, and a \
         signal of length 4. Epsilon graph: the 15 points nearest one, a cut of 80 allowed, and length 3. \
         The spectral scans and less are told the size and the cut, less* only the cut, and the others neither."
    )))
}

fn curves(graph: &str, rocs: &[Roc]) -> Subplot {
    let panel = Subplot::new(
        format!("(a) On the {graph}"),
        Axis::share("false-alarm probability"),
        Axis::share("recall"),
    );
    DETECTORS.iter().zip(rocs).filter(|(name, _)| CURVES.contains(name)).fold(panel, |panel, (name, roc)| {
        let inner = (1..100).filter_map(|percent| (f64::from(percent) / 100.0).try_into().ok());
        let inner = inner.map(|share: sparsense::Probability| [share.get(), roc.recall(share)]);
        panel.line(*name, [[0.0; 2]].into_iter().chain(inner).chain([[1.0; 2]]))
    })
}

impl EventClass<'_> {
    fn test(&self, names: &[&str], trials: usize, context: &FigureRun<'_>) -> Result<Vec<Roc>> {
        let (noise, level) = (Noise::gaussian(1.0)?, self.strength / (self.class.size as f64).sqrt());
        let contenders =
            names.iter().map(|name| self.contender(name, &noise, context)).collect::<Result<Vec<_>>>()?;
        let signals =
            |rng: &mut TrialRng| (self.place)(rng).into_iter().map(|vertex| (vertex, level)).collect();
        let scores = Experiment::with_signals(VERTICES, signals, context.seed).test(
            &contenders,
            &noise,
            trials,
            context.progress,
        )?;
        Ok(scores.iter().map(|scores| scores.roc()).collect())
    }

    fn contender(&self, name: &str, noise: &Noise, context: &FigureRun<'_>) -> Result<Contender<'static>> {
        let PatternClass { size, cut } = self.class;
        let spec = match name {
            // The report's maximum is of absolute values.
            "max" => {
                return Ok(Contender::function(name, |readings| {
                    Ok(readings.fold(0.0, |most, reading| reading.abs().max(most)))
                }));
            }
            "sss" | "gfss" => format!("{name}:rho={}", self.class.laplacian_budget(VERTICES)),
            "less" => format!("less:size={size},cut={cut}"),
            "less, any size" => format!("less:cut={cut}"),
            _ => name.to_owned(),
        };
        let network = self.graph.clone().into();
        let input = FitInput { noise: Some(noise), seed: context.seed, ..FitInput::new(&network) };
        let fitted = catalogue::fit(&spec.parse()?, &input)?;
        Ok(Contender::batch(name, move |snapshots| fitted.score_rows(snapshots)))
    }
}
