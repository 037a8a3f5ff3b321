//! Parameter files. A setting that would change the clusters is either followed or refused by name.

use std::{path::Path, str::FromStr};

use rustc_hash::FxHashMap;
use sparsense_core::{Frame, Moment, Progress, Span};

use super::{
    super::dates::{DateRange, StudyDate, year_and_month},
    cases::CaseFormat,
    files::{SatscanFiles, find},
};
use crate::{Error, Input, Result, bytes::RawLines, error::quoted};

/// By `ModelType`, with our name for each that we have.
const MODELS: [(&str, Option<&str>); 11] = [
    ("discrete Poisson", Some("poisson")),
    ("Bernoulli", Some("bernoulli")),
    ("space-time permutation", Some("permutation")),
    ("ordinal", None),
    ("exponential", None),
    ("normal", Some("normal")),
    ("continuous Poisson", None),
    ("multinomial", None),
    ("rank", None),
    ("uniform time", None),
    ("batched", None),
];
/// By `AnalysisType`, from 1.
const ANALYSES: [&str; 7] = [
    "purely spatial",
    "purely temporal",
    "retrospective space-time",
    "prospective space-time",
    "spatial variation in temporal trends",
    "prospective purely temporal",
    "seasonal",
];
/// Settings that must be absent, empty or at one of these values, and what any other value asks for.
const UNSUPPORTED: [(&str, &[&str], &str); 25] = [
    ("UseGridFile", &["n"], "a grid of centres"),
    ("UseLocationsNetworkFile", &["n"], "distances along a network"),
    ("UseNeighborsFile", &["n"], "a file of neighbours"),
    ("UseMetaLocationsFile", &["n"], "meta locations"),
    ("MultipleCoordinatesType", &["0"], "several coordinates for one id"),
    ("UseMaxCirclePopulationFileOption", &["n"], "a separate population for the largest circle"),
    ("SpatialWindowShapeType", &["0"], "the elliptic window"),
    ("IsotonicScan", &["0"], "the isotonic scan"),
    ("IncludePurelyTemporal", &["n"], "a search of purely temporal clusters"),
    ("IncludePurelySpatial", &["n"], "a search of purely spatial clusters beside space-time ones"),
    ("MinimumTemporalClusterSize", &["1"], "a least duration"),
    ("IncludeClusters", &["0", "1"], "the flexible temporal window"),
    ("RiskLimitHighClusters", &["n"], "a limit on the relative risk"),
    ("RiskLimitLowClusters", &["n"], "a limit on the relative risk"),
    ("MinimumCasesInHighRateClusters", &["0", "1", "2"], "a least number of cases"),
    ("MinimumCasesInLowRateClusters", &["0"], "a least number of cases"),
    ("TimeTrendAdjustmentType", &["0"], "adjustment for a trend in time"),
    ("SpatialAdjustmentType", &["0"], "spatial adjustment"),
    ("UseAdjustmentsByRRFile", &["n"], "adjustment by known relative risks"),
    ("AdjustForEarlierAnalyses", &["n"], "adjustment for earlier analyses"),
    ("IterativeScan", &["n"], "the iterative scan"),
    ("SimulatedDataMethodType", &["0"], "a file of simulated data"),
    ("CaseFile2", &[], "an analysis of several data sets"),
    ("MaxGeographicSize", &[], "the parameter file of old versions"),
    ("IntervalUnits", &[], "the parameter file of old versions"),
];
/// Settings that only add to or choose from what is reported, with the value at which they do nothing.
const IGNORED: [(&str, &str); 7] = [
    ("CriteriaForReportingSecondaryClusters", "0"),
    ("ReportGiniClusters", "n"),
    ("UseReportOnlySmallerClusters", "n"),
    ("PerformStandardDrilldown", "n"),
    ("PerformBernoulliDrilldown", "n"),
    ("CalculateOliveira", "n"),
    ("PerformPowerEvaluation", "n"),
];

/// How long a cluster may last.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum TemporalWindow {
    /// This share of the periods.
    Share(f64),
    /// So many periods.
    Periods(usize),
}

/// The analysis that a parameter file asks for.
#[derive(Clone, Debug, PartialEq)]
pub struct SatscanAnalysis {
    /// `poisson`, `bernoulli`, `permutation` or `normal`.
    pub model: &'static str,
    /// `high`, `low` or `both`.
    pub direction: &'static str,
    /// The study period.
    pub study: DateRange,
    /// The length of a period, and how many a cluster may last; `None` for a purely spatial analysis.
    pub periods: Option<(Span, TemporalWindow)>,
    /// Whether clusters must last until the end of the study.
    pub is_prospective: bool,
    /// Whether the day of the week is a covariate.
    pub adjusts_for_weekday: bool,
    /// The largest share of the population in a cluster.
    pub max_share: f64,
    /// The largest radius.
    pub max_radius: Option<f64>,
    /// The number of null tables.
    pub replicates: usize,
}

struct ParameterFile<'a> {
    input: &'a Input,
    /// Each value with its line, by its key in lower case.
    values: FxHashMap<String, (u64, String)>,
}

impl<'a> ParameterFile<'a> {
    fn read(input: &'a Input) -> Result<Self> {
        let (mut lines, mut values, mut number) = (RawLines::new(input.bytes()?), FxHashMap::default(), 0);
        while let Some(line) = lines.next()? {
            number += 1;
            if let Some((key, value)) = String::from_utf8_lossy(line).split_once('=') {
                values.insert(key.trim().to_ascii_lowercase(), (number, value.trim().to_owned()));
            }
        }
        Ok(Self { input, values })
    }

    fn text(&self, key: &str) -> Option<&str> {
        self.values
            .get(&key.to_ascii_lowercase())
            .map(|(_, value)| value.as_str())
            .filter(|value| !value.is_empty())
    }

    fn error(&self, key: &str, cause: &str) -> Error {
        match self.values.get(&key.to_ascii_lowercase()) {
            Some((line, value)) => {
                Error::line(self.input, *line, format!("{key}={}: {cause}", quoted(value)))
            }
            None => Error::content(self.input, format!("{key} is not set: {cause}")),
        }
    }

    /// `default` is SaTScan's.
    fn get<T: FromStr>(&self, key: &str, default: &str) -> Result<T> {
        self.text(key).unwrap_or(default).parse().map_err(|_| self.error(key, "this value cannot be read"))
    }

    /// The entry of a list that a setting numbers, counting from `first`.
    fn choice<T: Copy>(&self, key: &str, first: usize, default: &str, choices: &[T]) -> Result<T> {
        let index = self.get::<usize>(key, default)?.checked_sub(first);
        index
            .and_then(|index| choices.get(index))
            .copied()
            .ok_or_else(|| self.error(key, "there is no such choice"))
    }

    fn is(&self, key: &str, value: &str) -> bool {
        let spellings: &[&str] = if value == "n" { &["n", "no", "0", "false"] } else { &[value] };
        self.text(key).is_none_or(|own| spellings.iter().any(|spelling| own.eq_ignore_ascii_case(spelling)))
    }

    /// A path that is not there, as on the machine that wrote it, is looked for beside the parameter file.
    fn file(&self, key: &str, progress: &dyn Progress) -> Result<Input> {
        let stated = self
            .text(key)
            .ok_or_else(|| self.error(key, "this analysis needs that file"))?
            .replace('\\', "/");
        for import in ["SourceType", "SourceFieldMap"].map(|setting| format!("{key}-{setting}")) {
            if self.text(&import).is_some() {
                return Err(self.error(
                    &import,
                    "the import wizard's settings are not supported; save the imported file",
                ));
            }
        }
        let folder = self.input.path().and_then(Path::parent).unwrap_or(Path::new(""));
        let path = find(&folder.join(&stated)).or_else(|| {
            let beside = find(&folder.join(Path::new(&stated).file_name()?))?;
            progress.remark(&format!("using {}", beside.display()));
            Some(beside)
        });
        path.map(Input::from).ok_or_else(|| self.error(key, "there is no such file"))
    }

    fn check(&self, progress: &dyn Progress) -> Result<()> {
        for (key, allowed, meaning) in UNSUPPORTED {
            if self.text(key).is_some() && !allowed.iter().any(|value| self.is(key, value)) {
                return Err(self.error(key, &format!("{meaning} is not supported")));
            }
        }
        let ignored: Vec<_> =
            IGNORED.iter().filter(|(key, idle)| !self.is(key, idle)).map(|(key, _)| *key).collect();
        if !ignored.is_empty() {
            progress.remark(&format!(
                "{}: settings for SaTScan's report that are not followed: {}",
                self.input,
                ignored.join(", ")
            ));
        }
        Ok(())
    }

    fn periods(&self) -> Result<(Span, TemporalWindow)> {
        let unit = self.choice("TimeAggregationUnits", 1, "", &["year", "month", "day", ""])?;
        let length: f64 = self.get::<std::num::NonZeroU32>("TimeAggregationLength", "")?.get().into();
        let size: f64 = self.get("MaxTemporalSize", "50")?;
        let windows =
            [TemporalWindow::Share(size / 100.0), TemporalWindow::Periods((size / length) as usize)];
        Ok((
            format!("{length}{unit}").parse()?,
            self.choice("MaxTemporalSizeInterpretation", 0, "0", &windows)?,
        ))
    }
}

pub(crate) fn read_parameters(
    input: &Input,
    progress: &dyn Progress,
) -> Result<(SatscanFiles, CaseFormat, SatscanAnalysis)> {
    let file = ParameterFile::read(input)?;
    let (name, model) = file.choice("ModelType", 0, "0", &MODELS)?;
    let others = "only the discrete Poisson, Bernoulli, space-time permutation and normal models are";
    let model = model
        .ok_or_else(|| file.error("ModelType", &format!("the {name} model is not supported; {others}")))?;
    let kind = file.choice("AnalysisType", 1, "1", &ANALYSES)?;
    let is_spatial = kind == ANALYSES[0];
    if !is_spatial && !kind.ends_with("space-time") {
        let cause =
            format!("the {kind} analysis is not supported; only purely spatial and space-time ones are");
        return Err(file.error("AnalysisType", &cause));
    }
    file.check(progress)?;
    let adjusts_for_weekday = !file.is("AdjustForWeeklyTrends", "n");
    if adjusts_for_weekday && model != "permutation" {
        return Err(
            file.error("AdjustForWeeklyTrends", "this is supported only in the space-time permutation model")
        );
    }
    // Whether the cases have times, and whether those are dates.
    let precisions = [(false, true), (true, true), (true, true), (true, true), (true, false)];
    let (has_times, has_dates) = file.choice("PrecisionCaseTimes", 0, "1", &precisions)?;
    let (first, last): (StudyDate, _) =
        (file.get("StartDate", "2000/1/1")?, file.get("EndDate", "2000/12/31")?);
    let year = if let Moment::Time(start) = first.moment() { Some(year_and_month(start).0) } else { None };
    let format = CaseFormat {
        has_times: Some(has_times),
        has_measurements: Some(model == "normal"),
        year: year.filter(|_| has_dates),
        ..CaseFormat::default()
    };
    let files = SatscanFiles {
        cases: file.file("CaseFile", progress)?,
        controls: (model == "bernoulli").then(|| file.file("ControlFile", progress)).transpose()?,
        population: (model == "poisson").then(|| file.file("PopulationFile", progress)).transpose()?,
        coordinates: Some(file.file("CoordinatesFile", progress)?),
        frame: Some(file.choice("CoordinatesType", 0, "1", &[Frame::Planar, Frame::Geographic])?),
    };
    let has_radius = !file.is("UseDistanceFromCenterOption", "n");
    let analysis = SatscanAnalysis {
        model,
        direction: file.choice("ScanAreas", 1, "1", &["high", "low", "both"])?,
        study: DateRange { first: Some(first), last: Some(last) },
        periods: (!is_spatial).then(|| file.periods()).transpose()?,
        is_prospective: !is_spatial && (kind.starts_with("prospective") || !file.is("IncludeClusters", "0")),
        adjusts_for_weekday,
        max_share: file.get::<f64>("MaxSpatialSizeInPopulationAtRisk", "50")? / 100.0,
        max_radius: has_radius.then(|| file.get("MaxSpatialSizeInDistanceFromCenter", "1")).transpose()?,
        replicates: file.get("MonteCarloReps", "999")?,
    };
    Ok((files, format, analysis))
}
