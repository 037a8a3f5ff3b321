//! Tables 1 and 2: the signal that each task needs, over the rate that the table gives it.

use rand::seq::index;
use sparsense::{TrialRng, recover::compressive};
use sparsense_eval::Result;

use super::{
    blocks::Regime,
    trials::{Bench, mean_over},
};
use crate::{
    FigureRun,
    plot::{Axis, Figure, Subplot},
};

const ENERGY: f64 = 500.0;
/// The number of active sensors in Table 1, and the side of the block that has as many in Table 2.
const ACTIVE: usize = 4;
const BLOCK: usize = 2;
/// Noise alone passes this once in 20 times.
const THRESHOLD: f64 = 1.645;
/// The multiples of a rate between which the search for the level needed starts.
const BRACKET: [f64; 2] = [0.5, 32.0];

/// Whether a task succeeds on a lattice of this side, at this multiple of its rate.
type Task<'a> = &'a (dyn Fn(usize, f64, &mut TrialRng) -> Result<f64> + Sync);

pub(crate) fn draw(context: &FigureRun<'_>) -> Result<Figure> {
    let (trials, halvings) = context.size((100, 8), (8, 4));
    let sides: &[usize] = context.size(&[16, 32, 64, 128, 256], &[16, 32]);
    let deviation = 1.0.try_into()?;
    let bench = |side: usize, multiple: f64| Bench {
        sensors: side * side,
        level: multiple * side as f64 / ENERGY.sqrt(),
        energy: ENERGY,
    };
    let scattered = |side: usize, rng: &mut TrialRng| {
        let mut active = index::sample(rng, side * side, ACTIVE).into_vec();
        active.sort_unstable();
        active
    };
    // The one measurement weighs all sensors alike, so it cannot tell a block from scattered sensors.
    let detection: Task<'_> = &|side, multiple, rng| {
        let bench = bench(side, multiple / ACTIVE as f64);
        Ok((bench.run(&scattered(side, rng), rng, |meter, _, _| compressive::detect(meter, deviation))?
            > THRESHOLD)
            .into())
    };
    let passive: Task<'_> = &|side, multiple, rng| {
        let (bench, active) =
            (bench(side, multiple * ((side * side) as f64).ln().sqrt()), scattered(side, rng));
        Ok((bench.run(&active, rng, |meter, _, _| compressive::direct_search(meter, ACTIVE))? == active)
            .into())
    };
    let adaptive: Task<'_> = &|side, multiple, rng| {
        let active = scattered(side, rng);
        let found = bench(side, multiple).run(&active, rng, |meter, level, rng| {
            compressive::sequential_search(meter, ACTIVE, level, rng)
        })?;
        Ok((found == active).into())
    };
    let block = |regime: Regime| {
        move |side, multiple: f64, rng: &mut TrialRng| {
            regime.succeeds(side, BLOCK, multiple * regime.rate(side, BLOCK), rng)
        }
    };
    let (passive_block, adaptive_block) = (block(Regime::Passive), block(Regime::SmallBlock));
    // A passive search draws every weight of every measurement, which is slow on the largest lattices.
    let smaller = &sides[..sides.len().min(3)];
    let tables = [
        ("Table 1: four scattered sensors", [(detection, sides), (passive, sides), (adaptive, sides)]),
        ("Table 2: a 2 x 2 block", [(detection, sides), (&passive_block, smaller), (&adaptive_block, sides)]),
    ];

    context
        .progress
        .begin("Finding the signal needed", tables.iter().map(|table| table.1.len() as u64).sum());
    let mut panels = Vec::new();
    for (title, tasks) in tables {
        let mut panel =
            Subplot::new(title, Axis::log("sensors"), Axis::linear("level needed / rate").range(0.0, 6.0));
        for (name, (task, sides)) in
            ["detection", "passive localisation", "adaptive localisation"].into_iter().zip(tasks)
        {
            let needed = |&side: &usize| {
                let [mut low, mut high] = BRACKET;
                for _ in 0..halvings {
                    let middle = (low * high).sqrt();
                    if mean_over(trials, context.seed, |rng| task(side, middle, rng))? < 0.5 {
                        low = middle
                    } else {
                        high = middle
                    }
                }
                Ok([(side * side) as f64, (low * high).sqrt()])
            };
            panel = panel.line(name, sides.iter().map(needed).collect::<Result<Vec<_>>>()?);
            context.progress.advance(1)?;
        }
        panels.push(panel);
    }
    Ok(Figure::new("A flat line means that the rate is right (Singh, Tables 1 and 2)", panels).note(format!(
        "The level needed is that at which half of {trials} trials succeed: an alarm at a false-alarm probability of \
         0.05, or exactly the active sensors. Each line is divided by its own rate, so their heights do not compare."
    )))
}
