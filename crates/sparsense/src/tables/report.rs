//! A scan's results as a report.

use ndarray::Axis;
use sparsense_report::{Feature, Layer, Report, Shading, Tone};

use super::{
    dataset::Dataset,
    records::{ClusterRecord, PowerRecord, ScanResult, Status},
};

fn feature(record: &ClusterRecord, dataset: &Dataset) -> Feature {
    let figures = [
        ("p_value", record.p_value),
        ("tail_p_value", record.tail_p_value),
        ("observed", Some(record.observed)),
        ("expected", Some(record.expected)),
        ("relative_risk", record.relative_risk),
        ("radius", record.radius),
        ("population", record.population),
        ("recurrence_interval_s", record.recurrence_interval_s),
        ("recurrence_periods", record.recurrence_periods),
    ];
    let figures = figures.into_iter().filter_map(|(name, figure)| Some((name, figure?.into())));
    let positions = dataset.table().sensors().positions();
    Feature {
        label: record.rank.to_string(),
        sensors: record.columns.clone(),
        centre: positions.and_then(|positions| positions.centre(record.columns.iter().copied())),
        start: record.start,
        end: record.end,
        score: Some(record.score),
        details: figures.chain([("shape", record.shape.into())]).collect(),
    }
}

fn sentence(power: &PowerRecord) -> String {
    let event =
        format!("An event on {} sensor{} for one period", power.size, if power.size == 1 { "" } else { "s" });
    let share = 100.0 * power.power;
    match (power.relative_risk, power.shift) {
        (Some(risk), _) => format!("{event} is found {share}% of the time at a relative risk of {risk:.2}."),
        (_, Some(shift)) => format!("{event} is found {share}% of the time at a shift of {shift:.2e}."),
        (None, None) => format!("{event} is not found {share}% of the time at any strength."),
    }
}

impl ScanResult {
    /// The page, GeoJSON or CSV of these results, which must come from `dataset`.
    pub fn report<'a>(&self, title: &str, dataset: &'a Dataset) -> Report<'a> {
        let table = dataset.table();
        let layer =
            |name: &str, tone, records: &[ClusterRecord], belongs: &dyn Fn(&ClusterRecord) -> bool| {
                Layer::new(
                    name,
                    tone,
                    records
                        .iter()
                        .filter(|record| belongs(record))
                        .map(|record| feature(record, dataset))
                        .collect(),
                )
            };
        let with_status = |name, status| {
            layer(name, Tone::Alert, &self.clusters, &|record| {
                record.is_significant && record.status == status
            })
        };
        let mut layers = vec![
            with_status("New clusters", Some(Status::New)),
            with_status("Ongoing clusters", Some(Status::Ongoing)),
            with_status("Significant clusters", None),
            layer("Changes everywhere at once", Tone::Alert, &self.overall, &|_| true),
            layer("Clusters that may be chance", Tone::Muted, &self.clusters, &|record| {
                !record.is_significant
            }),
        ];
        let significant = self.clusters.iter().filter(|cluster| cluster.is_significant).count();
        layers.retain(|layer| {
            !layer.features.is_empty() || significant == 0 && layer.name == "Significant clusters"
        });
        let figures = [
            ("Significant clusters", significant),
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
        let ids = table.sensors().ids().iter().filter(|_| !dataset.names.is_empty());
        Report {
            figures: figures.map(|(what, count)| (what.to_owned(), count.to_string())).into(),
            notes: [self.summary.clone(), meaning.into()]
                .into_iter()
                .chain(self.power.iter().map(sentence))
                .collect(),
            sensors: Some(table.sensors()),
            names: ids.map(|id| dataset.names.get(id).unwrap_or(id).clone()).collect(),
            graph: table.graph(),
            shading: Some(Shading {
                name: if table.periods() > 1 { "mean value" } else { "value" }.into(),
                values: table.values().axis_iter(Axis(1)).map(mean).collect(),
            }),
            span: dataset.period(0).zip(dataset.period(table.periods() - 1)).map(Into::into),
            layers,
            ..Report::new(title)
        }
    }
}
