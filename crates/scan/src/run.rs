//! A scan from end to end: baseline, shapes, null tables, clusters.

use std::borrow::Cow;

use sparsense_core::{Metric, Progress, memory};

use crate::{
    Cluster, Model, Outcome, Result, Search, Settings, Table,
    baseline::Baseline,
    calibration::{Handicaps, NullScores, PILOT_REPLICATES},
    engine::{Candidate, Engine},
    intervals::intervals,
    power::Study,
    replicates::batch_bytes,
    shapes::{Ground, families},
};

/// Clusters that are not significant are listed only among the first few.
const ALWAYS_LISTED: usize = 10;

/// Finds the clusters of a table, each with a p-value that covers every shape, place and period searched.
pub fn scan(table: &Table, settings: &Settings<'_>, progress: &dyn Progress) -> Result<Outcome> {
    settings.check()?;
    memory::check(least_memory(table, settings))?;
    // Circles are drawn on the map, and so is the correlation of noise.
    let on_map = table.sensors().positions().map(|positions| Metric::between(positions.points()));
    let metric = on_map.unwrap_or_else(|| table.network().metric());
    let links = match settings.search {
        Search::Auto => table.graph().map(Cow::Borrowed).or_else(|| metric.links()),
        _ => None,
    };
    let baseline = Baseline::fit(table, &metric, settings)?;
    advise(table, &metric, settings, progress);

    let (periods, sensors) = table.values().dim();
    let usual = if baseline.levels_learned { periods / 2 } else { periods };
    let longest =
        settings.max_periods.map_or(usual, |most| most.min(periods - usize::from(baseline.levels_learned)));
    let intervals = intervals(periods, sensors, longest, settings.latest);
    let ground = Ground {
        table,
        metric: &metric,
        links: links.as_deref(),
        sizes: &baseline.sizes,
        is_smooth: baseline.is_smooth(),
    };
    let families = families(&settings.search, &ground, &intervals)?;
    let engine = Engine::new(&baseline, families, intervals, settings.direction, settings.seed)?;

    let pilot = if engine.strata() > 1 { PILOT_REPLICATES } else { 0 };
    progress.begin("searching null tables", (pilot + settings.replicates) as u64);
    let handicaps = match pilot {
        0 => Handicaps::none(),
        _ => Handicaps::fit(&engine.null_maxima(settings.seed.derive("pilot"), pilot, progress)?),
    };
    let null =
        NullScores::new(&engine.null_maxima(settings.seed, settings.replicates, progress)?, &handicaps);

    let has_tail =
        matches!(settings.search, Search::Circles(_)) && baseline.model == Model::Poisson && periods == 1;
    let periods_per_test = if settings.latest { 1.0 } else { periods as f64 };
    let describe = |candidate: Candidate<'_>| {
        let p_value = null.p_value(candidate.score);
        let (observed, expected) = compare(table, &baseline, &candidate);
        let mut sensors: Vec<_> = candidate.members.iter().map(|&sensor| sensor as usize).collect();
        sensors.sort_unstable();
        Cluster {
            sensors,
            periods: candidate.periods,
            shape: candidate.shape,
            score: candidate.score,
            p_value,
            tail_p_value: null.tail_p_value(candidate.score).filter(|_| has_tail),
            observed,
            expected,
            recurrence_periods: periods_per_test / p_value,
        }
    };
    let listed =
        |(rank, cluster): &(usize, Cluster)| cluster.p_value <= settings.level.get() || *rank < ALWAYS_LISTED;
    let ranked = engine.candidates(&handicaps, null.floor())?.into_iter().map(describe).enumerate();
    let clusters = ranked.take_while(listed).map(|(_, cluster)| cluster).collect();

    let study = Study { engine: &engine, metric: &metric, handicaps: &handicaps, null: &null, settings };
    let power = if settings.power { study.run(progress)? } else { Vec::new() };
    Ok(Outcome { clusters, model: baseline.model, null: baseline.description(), power })
}

/// What any search needs on one thread, so that a hopeless one is refused before the baseline is fitted.
fn least_memory(table: &Table, settings: &Settings<'_>) -> usize {
    const BASELINE_ARRAYS: usize = 5;
    const BYTES_PER_REPLICATE: usize = 64;
    let baseline = BASELINE_ARRAYS * size_of::<f64>() * table.values().len();
    baseline + batch_bytes(table.values().dim()) + BYTES_PER_REPLICATE * settings.replicates
}

fn advise(table: &Table, metric: &Metric<'_>, settings: &Settings<'_>, progress: &dyn Progress) {
    if matches!((metric, &settings.search), (Metric::Apart(_), Search::Auto)) {
        progress.remark("with neither coordinates nor a graph, each sensor is tested alone");
    }
    if ((settings.replicates + 1) as f64).recip() > settings.level.get() {
        let (replicates, level) = (settings.replicates, settings.level.get());
        progress.remark(&format!("{replicates} replicates cannot give a p-value as low as {level}"));
    }
    let missing = table.values().iter().filter(|value| value.is_nan()).count();
    if missing > 0 {
        progress
            .remark(&format!("{missing} of {} cells are missing, and are left out", table.values().len()));
    }
}

/// The observed and the expected total of counts, or mean of readings.
fn compare(table: &Table, baseline: &Baseline, candidate: &Candidate<'_>) -> (f64, f64) {
    let values = table.values();
    let cells = candidate
        .periods
        .clone()
        .flat_map(|period| candidate.members.iter().map(move |&sensor| (period, sensor as usize)));
    let (mut observed, mut expected, mut count) = (0.0, 0.0, 0.0_f64);
    for cell in cells.filter(|&cell| !values[cell].is_nan()) {
        (observed, expected, count) =
            (observed + values[cell], expected + baseline.expected[cell], count + 1.0);
    }
    let divisor = if baseline.counted { 1.0 } else { count.max(1.0) };
    (observed / divisor, expected / divisor)
}
