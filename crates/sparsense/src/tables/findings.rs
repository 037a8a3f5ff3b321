//! The scan job, and its results in the user's own terms.

use std::collections::BTreeMap;

use ndarray::Axis;
use serde::Serialize;
use sparsense_core::{Moment, Progress};
use sparsense_report::{Feature, Layer, Report, Shading, Tone};
use sparsense_scan::{Model, Settings, Strength};

use super::Dataset;
use crate::{
    Result,
    catalogue::{self, Spec},
};

/// One cluster, as the command line prints it. See [`sparsense_scan::Cluster`] for the figures.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct ClusterRecord {
    /// 1 for the best.
    pub rank: usize,
    /// The sensors' ids, in the table's order.
    pub sensors: Vec<String>,
    /// The evidence; higher is more.
    pub score: f64,
    /// The chance of so high a score anywhere in the search, with no event.
    pub p_value: Option<f64>,
    /// The total of counts, or the mean of readings.
    pub observed: f64,
    /// The same under the baseline.
    pub expected: f64,
    /// The first period, if the table has times.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub start: Option<Moment>,
    /// The last period, which is part of the cluster.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub end: Option<Moment>,
    /// The kind of window.
    pub shape: &'static str,
    /// An estimate past the reach of the replicates, where that has been checked.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tail_p_value: Option<f64>,
    /// The mean time between chance clusters as strong, if the periods are times.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub recurrence_interval_s: Option<f64>,
    /// The same in periods, if they are numbered.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub recurrence_periods: Option<f64>,
    /// The sensors' mean position, as `latitude` and `longitude` or `x` and `y`; empty if unknown.
    #[serde(flatten)]
    pub centre: BTreeMap<&'static str, f64>,
    /// The sensors' columns in the table.
    #[serde(skip)]
    pub columns: Vec<usize>,
}

/// How strong a compact event of one period must be to be found. If no strength is enough, both
/// measures are `None`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(tag = "type", rename = "power")]
pub struct PowerRecord {
    /// The number of sensors in the event.
    pub size: usize,
    /// The share of such events that are found.
    pub power: f64,
    /// The factor on each sensor's expected count.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub relative_risk: Option<f64>,
    /// The change in each sensor's value, in the table's units.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub shift: Option<f64>,
}

/// The result of [`scan`].
#[derive(Clone, Debug)]
pub struct ScanResult {
    /// Best first, sharing no cell.
    pub clusters: Vec<ClusterRecord>,
    /// What could be found, if the settings asked.
    pub power: Vec<PowerRecord>,
    /// The model that scored the windows.
    pub model: Model,
    /// What the null allows for, in words.
    pub null: String,
    level: f64,
    replicates: usize,
}

/// Finds the clusters of a dataset. A `detector`, which is any of the [`catalogue`] that
/// takes a table, replaces the search of the `settings`.
pub fn scan(
    dataset: &Dataset,
    detector: Option<&Spec>,
    settings: Settings<'_>,
    progress: &dyn Progress,
) -> Result<ScanResult> {
    let table = dataset.table();
    let mut fitted = None;
    let search = detector
        .map(|spec| catalogue::choose_search(spec, table.network(), &mut fitted, settings.seed, progress))
        .transpose()?;
    let settings = Settings { search: search.unwrap_or(settings.search), ..settings };
    let outcome = sparsense_scan::scan(table, &settings, progress)?;
    outcome.misfit.iter().for_each(|why| progress.remark(why));
    let name = |(rank, cluster): (usize, sparsense_scan::Cluster)| {
        let centre = table.sensors().positions().and_then(|positions| {
            Some(
                positions
                    .frame()
                    .names()
                    .into_iter()
                    .zip(positions.centre(cluster.sensors.iter().copied())?)
                    .collect(),
            )
        });
        let recurrence = cluster.recurrence_periods.filter(|_| table.periods() > 1);
        ClusterRecord {
            rank,
            sensors: cluster.sensors.iter().map(|&sensor| table.sensors().ids()[sensor].clone()).collect(),
            score: cluster.score,
            p_value: cluster.p_value,
            observed: cluster.observed,
            expected: cluster.expected,
            start: dataset.periods().map(|periods| periods[cluster.periods.start]),
            end: dataset.periods().map(|periods| periods[cluster.periods.end - 1]),
            shape: cluster.shape,
            tail_p_value: cluster.tail_p_value,
            recurrence_interval_s: recurrence
                .zip(table.period_seconds())
                .map(|(periods, length)| periods * length),
            recurrence_periods: recurrence.filter(|_| table.period_seconds().is_none()),
            centre: centre.unwrap_or_default(),
            columns: cluster.sensors,
        }
    };
    let power = |row: sparsense_scan::Power| PowerRecord {
        size: row.sensors,
        power: sparsense_scan::Power::SHARE,
        relative_risk: if let Some(Strength::RelativeRisk(risk)) = row.strength { Some(risk) } else { None },
        shift: if let Some(Strength::Shift(shift)) = row.strength { Some(shift) } else { None },
    };
    Ok(ScanResult {
        clusters: (1..).zip(outcome.clusters).map(name).collect(),
        power: outcome.power.into_iter().map(power).collect(),
        model: outcome.model,
        null: outcome.null,
        level: settings.level.get(),
        replicates: settings.replicates,
    })
}

impl ClusterRecord {
    fn feature(&self, dataset: &Dataset) -> Feature {
        let figures = [
            ("p_value", self.p_value),
            ("tail_p_value", self.tail_p_value),
            ("observed", Some(self.observed)),
            ("expected", Some(self.expected)),
            ("recurrence_interval_s", self.recurrence_interval_s),
            ("recurrence_periods", self.recurrence_periods),
        ];
        let figures = figures.into_iter().filter_map(|(name, figure)| Some((name, figure?.into())));
        let positions = dataset.table().sensors().positions();
        Feature {
            label: self.rank.to_string(),
            sensors: self.columns.clone(),
            centre: positions.and_then(|positions| positions.centre(self.columns.iter().copied())),
            start: self.start,
            end: self.end,
            score: Some(self.score),
            details: figures.chain([("shape", self.shape.into())]).collect(),
        }
    }
}

impl PowerRecord {
    fn sentence(&self) -> String {
        let event = format!(
            "An event on {} sensor{} for one period",
            self.size,
            if self.size == 1 { "" } else { "s" }
        );
        let share = 100.0 * self.power;
        match (self.relative_risk, self.shift) {
            (Some(risk), _) => {
                format!("{event} is found {share}% of the time at a relative risk of {risk:.2}.")
            }
            (_, Some(shift)) => format!("{event} is found {share}% of the time at a shift of {shift:.2e}."),
            (None, None) => format!("{event} is not found {share}% of the time at any strength."),
        }
    }
}

impl ScanResult {
    /// The clusters whose p-value is at most the level.
    pub fn significant(&self) -> &[ClusterRecord] {
        &self.clusters
            [..self.clusters.partition_point(|cluster| cluster.p_value.is_some_and(|p| p <= self.level))]
    }

    /// One sentence on what was found, and against which null.
    pub fn summary(&self) -> String {
        let count = match self.significant().len() {
            0 => "No cluster is".to_owned(),
            1 => "1 cluster is".to_owned(),
            count => format!("{count} clusters are"),
        };
        format!("{count} significant at {} ({} model; null: {}).", self.level, self.model, self.null)
    }

    /// The page, GeoJSON or CSV of these findings, which must come from `dataset`.
    pub fn report<'a>(&self, title: &str, dataset: &'a Dataset) -> Report<'a> {
        let table = dataset.table();
        let (significant, doubtful) = self.clusters.split_at(self.significant().len());
        let findings =
            |clusters: &[ClusterRecord]| clusters.iter().map(|cluster| cluster.feature(dataset)).collect();
        let figures = [
            ("Significant clusters", significant.len()),
            ("Sensors", table.sensors().count()),
            ("Periods", table.periods()),
            ("Null tables", self.replicates),
        ];
        let meaning =
            "A p-value is the chance that a table with no event has so high a score anywhere in the search.";
        let mean = |series: ndarray::ArrayView1<'_, f64>| {
            let present = || series.iter().filter(|value| !value.is_nan());
            present().sum::<f64>() / present().count() as f64
        };
        Report {
            figures: figures.map(|(what, count)| (what.to_owned(), count.to_string())).into(),
            notes: [self.summary(), meaning.into()]
                .into_iter()
                .chain(self.power.iter().map(PowerRecord::sentence))
                .collect(),
            sensors: Some(table.sensors()),
            graph: table.graph(),
            shading: Some(Shading {
                name: if table.periods() > 1 { "mean value" } else { "value" }.into(),
                values: table.values().axis_iter(Axis(1)).map(mean).collect(),
            }),
            span: dataset.periods().map(|periods| [periods[0], periods[periods.len() - 1]]),
            layers: vec![
                Layer::new("Significant clusters", Tone::Alert, findings(significant)),
                Layer::new("Clusters that may be chance", Tone::Muted, findings(doubtful)),
            ],
            ..Report::new(title)
        }
    }
}
