//! The whole scan, from inputs and options to results.

use sparsense_core::{Graph, Probability, Progress, Seed};
use sparsense_io::{
    DateRange, Input, SatscanAnalysis, ScanData, ScanInputs, StudyDate, TemporalWindow, read_scan,
};
use sparsense_scan::{Direction, Model, Settings};

use super::{calendar::Timing, dataset::Dataset, records::ScanResult, search};
use crate::{Error, Result, catalogue::Spec};

/// What the command line and Python ask of a scan. What is left unset comes from a SaTScan parameter file, if
/// the table is one, or else from [`Settings::default`].
#[derive(Clone, Debug)]
pub struct ScanJob {
    /// The files or data frames.
    pub inputs: ScanInputs,
    /// Links whose vertices are the table's sensors in order.
    pub links: Option<Graph>,
    /// How times become periods.
    pub timing: Timing,
    /// What to search for.
    pub detector: Option<Spec>,
    /// See [`Settings::model`].
    pub model: Option<Model>,
    /// See [`Settings::direction`].
    pub direction: Option<Direction>,
    /// See [`Settings::latest`].
    pub latest: bool,
    /// Review each period from this date on, as it would have been seen then.
    pub replay: Option<StudyDate>,
    /// Dates that are known to be ordinary; see [`Settings::baseline`].
    pub baseline: Option<DateRange>,
    /// See [`Settings::max_periods`].
    pub max_periods: Option<usize>,
    /// See [`Settings::max_radius`].
    pub max_radius: Option<f64>,
    /// See [`Settings::replicates`].
    pub replicates: Option<usize>,
    /// See [`Settings::level`].
    pub level: Probability,
    /// See [`Settings::power`].
    pub power: bool,
    /// See [`Settings::seed`].
    pub seed: Seed,
}

impl ScanJob {
    /// A scan of a table with nothing set. Add the rest with struct update syntax.
    pub fn new(table: impl Into<Input>) -> Self {
        let (links, timing, detector, model, direction, latest, replay, baseline) = Default::default();
        let Settings { max_periods, max_radius, level, power, seed, .. } = Settings::default();
        let (inputs, replicates) = (ScanInputs::new(table), None);
        Self {
            inputs,
            links,
            timing,
            detector,
            model,
            direction,
            latest,
            replay,
            baseline,
            max_periods,
            max_radius,
            replicates,
            level,
            power,
            seed,
        }
    }

    /// Reads, assembles and searches.
    pub fn run(mut self, progress: &dyn Progress) -> Result<(Dataset, ScanResult)> {
        if self.replay.is_some() && self.power {
            return Err(Error::Needs {
                what: "an estimate of power",
                needs: "a single scan, and not a replay",
            });
        }
        self.inputs.has_measurements = self.model.map(|model| model == Model::Normal);
        let mut data = read_scan(&self.inputs, progress)?;
        let window =
            data.analysis.take().map(|analysis| self.follow(analysis, &mut data)).transpose()?.flatten();
        self.fit_covariates_to_model(&mut data, progress);
        self.timing.counts_back |= self.latest || self.replay.is_some();
        let in_table = |cause| Error::InTable { name: self.inputs.table.to_string(), cause: Box::new(cause) };
        let mut dataset = Dataset::assemble(data, &self.timing, progress).map_err(in_table)?;
        if let Some(links) = self.links {
            dataset = dataset.with_graph(links)?;
        }
        let window = window.map(|window| match window {
            TemporalWindow::Share(share) => ((share * dataset.table().periods() as f64) as usize).max(1),
            TemporalWindow::Periods(periods) => periods,
        });
        let usual = Settings::default();
        let settings = Settings {
            model: self.model,
            direction: self.direction.unwrap_or(usual.direction),
            latest: self.latest,
            baseline: self
                .baseline
                .map(|dates| dataset.periods_in(&dates, "a baseline period"))
                .transpose()?,
            max_periods: self.max_periods.or(window),
            max_radius: self.max_radius,
            replicates: self.replicates.unwrap_or(usual.replicates),
            level: self.level,
            power: self.power,
            seed: self.seed,
            ..usual
        };
        let result = match self.replay {
            None => search::scan(&dataset, self.detector.as_ref(), settings, progress)?,
            first => {
                let periods = dataset.periods_in(&DateRange { first, last: None }, "a replay")?;
                search::replay(&dataset, self.detector.as_ref(), settings, periods, progress)?
            }
        };
        Ok((dataset, result))
    }

    /// Takes what is not yet set from a parameter file, and returns how long its clusters may last.
    fn follow(&mut self, analysis: SatscanAnalysis, data: &mut ScanData) -> Result<Option<TemporalWindow>> {
        let (period, window) = analysis.periods.unzip();
        let Timing { period: own, ignore_time, study, .. } = std::mem::take(&mut self.timing);
        let study = DateRange {
            first: study.first.or(analysis.study.first),
            last: study.last.or(analysis.study.last),
        };
        self.timing = Timing {
            period: own.or(period),
            counts_back: true,
            ignore_time: ignore_time || own.or(period).is_none(),
            study,
        };
        self.detector.get_or_insert(format!("kulldorff:max-share={}", analysis.max_share).parse()?);
        self.model.get_or_insert(analysis.model.parse()?);
        self.direction.get_or_insert(analysis.direction.parse()?);
        self.replicates.get_or_insert(analysis.replicates);
        self.max_radius = self.max_radius.or(analysis.max_radius);
        self.latest |= analysis.is_prospective && !self.timing.ignore_time;
        if analysis.adjusts_for_weekday {
            data.values.divide_by_weekday();
        }
        Ok(window)
    }

    /// Two of the textbook models have no place for expected counts.
    fn fit_covariates_to_model(&mut self, data: &mut ScanData, progress: &dyn Progress) {
        match self.model.filter(|_| !data.values.covariates.is_empty()) {
            Some(Model::Bernoulli) => {
                progress.remark("the Bernoulli model pools the covariates, as in SaTScan; the Poisson model would adjust for them");
                data.pool();
            }
            Some(Model::Permutation) => {
                progress.remark("with covariates, the permutation model's null tables are Poisson draws about its expected counts, so its p-values are cautious");
                (data.census, data.values.exposure, self.model) = (None, None, Some(Model::Poisson));
            }
            _ => {}
        }
    }
}
