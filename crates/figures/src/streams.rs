//! Every detector on a day of real picks, clean and degraded.

use sparsense::{
    Progress, io,
    models::quake::{Scenario, Waves},
    picks::{self, Comparison, Evaluation, Training},
    simulate,
    stream::{Observation, replay},
};
use sparsense_eval::{LabelledPicks, Result, degrade};

use crate::{
    FigureRun,
    plot::{Axis, Figure, Subplot},
};

const WINDOW_S: f64 = 12.0;
const DETECTORS: [&str; 5] = ["wavefront", "mixture", "ss-k", "slsa", "haar"];

/// The picks, and a line that says where they are from.
fn day_of_picks(context: &FigureRun<'_>) -> Result<(LabelledPicks, &'static str)> {
    if let Some(folder) = context.data_file("italy").filter(|_| !context.quick) {
        let sensors = io::read_sensors(folder.join("stations.csv"), context.progress)?;
        let picks = io::read_picks(folder.join("picks.csv.gz"), &sensors, context.progress)?.picks;
        let quakes = io::read_catalogue(folder.join("catalog.csv"), context.progress)?.quakes;
        let credit = "Central Italy, 14 October 2016, 60 stations. Data: INGV; picks by Zhang, Ellsworth and Beroza (2019).";
        return Ok((LabelledPicks { network: sensors.into(), picks, quakes, window: WINDOW_S }, credit));
    }
    let sensors = simulate::scatter(context.size(60, 25), 9.0, context.seed)?;
    let simulator = simulate::simulator(&sensors, Waves::default(), None, [2.8, 3.8])?;
    let recording = Scenario {
        duration: context.size(86_400.0, 3600.0),
        quakes_per_day: context.size(150.0, 500.0),
        ..Scenario::default()
    };
    let stream = simulator.stream(&recording, context.seed)?;
    let (quakes, picks) = (stream.quakes().to_vec(), stream.collect());
    Ok((
        LabelledPicks { network: sensors.into(), picks, quakes, window: WINDOW_S },
        "Generated stand-in: simulated picks, not the real ones.",
    ))
}

fn training(context: &FigureRun<'_>) -> Result<Training> {
    let budget = context.size("4/day", "100/day").parse()?;
    Ok(Training { budget, slides: Some(context.size(16, 6)), seed: context.seed, ..Training::default() })
}

pub(crate) fn noise_sweep(context: &FigureRun<'_>) -> Result<Figure> {
    let (day, source) = day_of_picks(context)?;
    let rates = context.size(&[10.0, 30.0, 100.0, 200.0, 400.0][..], &[10.0, 100.0]);
    Ok(recall_and_delay_by_noise(&day, 0.5, rates, &DETECTORS, &training(context)?, context.progress)?
        .note(source))
}

/// Recall and delay against the rate of false picks, with a share `kept` of the real ones.
pub fn recall_and_delay_by_noise(
    labelled: &LabelledPicks,
    kept: f64,
    rates: &[f64],
    detectors: &[&str],
    training: &Training,
    progress: &dyn Progress,
) -> Result<Figure> {
    let mut results = Vec::new();
    for &rate in rates {
        let degraded = degrade(&labelled.picks, labelled.network.sensors.count(), kept, rate, training.seed)?;
        results.push((rate, labelled.compare(&degraded, detectors, training, progress)?));
    }
    let draw = |panel: Subplot, measure: fn(&Evaluation) -> Option<f64>| {
        detectors.iter().chain(&["count"]).fold(panel, |panel, &name| {
            let point = |(rate, comparison): &(f64, Comparison)| {
                Some([*rate, measure(&comparison.rows.iter().find(|row| row.0 == name)?.1)?])
            };
            panel.line(name, results.iter().filter_map(point))
        })
    };
    let noise = || Axis::log("false picks added per sensor and hour");
    let recall = Subplot::new(
        "Quakes found",
        noise(),
        Axis::share(format!("share alarmed within {} s", labelled.window)),
    );
    let delay = Subplot::new("Delay", noise(), Axis::linear("median seconds from origin to alarm"));
    let panels = [draw(recall, |result| Some(result.recall)), draw(delay, |result| result.median_delay_s)];
    let note = format!(
        "{} quakes; {:.0}% of the P picks kept, without labels.",
        labelled.quakes.len(),
        100.0 * kept
    );
    Ok(Figure::new(
        format!("Detectors as sensors get worse, with false alarms held to {}", training.budget),
        panels,
    )
    .note(note))
}

pub(crate) fn detection_time(context: &FigureRun<'_>) -> Result<Figure> {
    let ((day, source), training) = (day_of_picks(context)?, training(context)?);
    let messages: Vec<Observation> = day.picks.iter().map(|&pick| pick.into()).collect();
    let comparison = day.compare(&messages, &DETECTORS, &training, context.progress)?;
    let panel = Subplot::new(
        "Clean picks",
        Axis::linear("seconds from origin"),
        Axis::share("share of quakes alarmed"),
    );
    let panel = comparison.rows.iter().fold(panel, |panel, (name, result)| {
        let within = |seconds: f64| {
            result
                .outcomes
                .iter()
                .filter(|outcome| outcome.delay.is_some_and(|delay| delay <= seconds))
                .count()
        };
        let times = (0..=48).map(|step| WINDOW_S * f64::from(step) / 48.0);
        panel.line(name, times.map(|seconds| [seconds, within(seconds) as f64 / result.quakes as f64]))
    });
    Ok(Figure::new(format!("Detection time, with false alarms held to {}", training.budget), [panel])
        .note(source))
}

pub(crate) fn cost_per_pick(context: &FigureRun<'_>) -> Result<Figure> {
    const SPACING_KM: f64 = 2.0;
    let (mut costs, wanted_picks) = (Vec::new(), context.size(1.5e6, 1e4));
    for &count in context.size(&[1000, 10_000, 100_000, 1_000_000][..], &[100, 1000]) {
        let sensors = simulate::scatter(count, SPACING_KM, context.seed)?;
        let simulator = simulate::simulator(&sensors, Waves::default(), None, [2.5, 3.5])?;
        let usual = Scenario::default();
        let recording = Scenario {
            duration: wanted_picks * 3600.0 / (usual.false_picks_per_hour[0] * count as f64),
            ..usual
        };
        let messages: Vec<Observation> =
            simulator.stream(&recording, context.seed)?.map(Into::into).collect();
        let training = Training {
            detector: Some("wavefront:rounds=0".parse()?),
            slides: Some(2),
            seed: context.seed,
            ..Training::default()
        };
        let model = picks::train(sensors.into(), messages.clone(), &training, context.progress)?;
        let (mut scorer, start) = (model.scorer()?, cpu_time::ThreadTime::now());
        replay(&mut *scorer, messages.iter().copied(), model.threshold())?;
        costs.push([count as f64, 1e6 * start.elapsed().as_secs_f64() / messages.len() as f64]);
    }
    let highest = costs.iter().map(|cost| cost[1]).fold(0.0, f64::max);
    let panel = Subplot::new(
        "One thread, without parsing",
        Axis::log("sensors"),
        Axis::linear("microseconds per pick").range(0.0, 1.2 * highest),
    );
    let note = format!(
        "Simulated: sensors {SPACING_KM} km apart, each with 30 false picks an hour, and 48 quakes a day."
    );
    Ok(Figure::new("The cost of a pick", [panel.line("wavefront", costs)]).note(note))
}
