//! The events that a mixture looks for.

use std::str::FromStr;

use serde::{Deserialize, Serialize};
use sparsense_core::{Error, Result, Sensors, SparseRows, deserialize_checked, order::descending};

use super::sites::{SPANNING, sites};

/// How the shapes make up an event, and so how their log ratios `z_k` combine.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Form {
    /// An event has one shape, `k` with probability `w_k`: `log sum_k w_k exp(z_k)`.
    One,
    /// Each shape is a patch, present with probability `w_k` whatever the others do:
    /// `sum_k log(1 - w_k + w_k exp(z_k))`. Patches on much the same sensors form a site and are
    /// mutually exclusive, so their odds add inside one logarithm. A shape that spans sites is an event of its
    /// own, whose `w_k exp(z_k)` is added to the product. The ratio is exact if no two sites share a sensor.
    Several,
}

impl FromStr for Form {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match text {
            "one" => Ok(Self::One),
            "several" => Ok(Self::Several),
            _ => Err(Error::Unreadable { text: text.into(), expected: "one or several" }),
        }
    }
}

/// Event shapes with their prior weights.
///
/// A shape is each sensor's mean signal: the probability of being active for a binary sensor, the
/// shift of a Gaussian one, and the extra count of a Poisson one.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Shapes {
    signals: SparseRows,
    weights: Vec<f64>,
    form: Form,
    sites: Vec<u32>,
}

deserialize_checked!(Shapes, |signals: SparseRows, weights: Vec<f64>, form: Form, sites: Vec<u32>| {
    Self::on_sites(signals, weights, form, sites)
});

impl Shapes {
    fn on_sites(signals: SparseRows, weights: Vec<f64>, form: Form, sites: Vec<u32>) -> Result<Self> {
        Error::check_any("event shapes", signals.rows().min(signals.columns()))?;
        Sensors::check_count(signals.columns())?;
        Error::check_count("shape weights", signals.rows(), weights.len())?;
        let inside = |weight: f64| weight > 0.0 && (weight < 1.0 || weight == 1.0 && form == Form::One);
        for &weight in &weights {
            Error::check_range(inside(weight), "a shape's weight", "above 0 and below 1", weight)?;
        }
        let ascending = (0..signals.rows()).all(|shape| signals.row(shape).0.is_sorted_by(|a, b| a < b));
        Error::check_consistent("order of sensors in an event shape", ascending)?;
        let expected = if form == Form::Several { weights.len() } else { 0 };
        let numbered = sites.len() == expected
            && sites.iter().all(|&site| site == SPANNING || (site as usize) < expected);
        Error::check_consistent("sites of the event shapes", numbered)?;
        Ok(Self { signals, weights, form, sites })
    }

    /// One shape per row, with its sensors ascending. For [`Form::One`] the weights are scaled to sum to 1.
    pub fn new(signals: SparseRows, mut weights: Vec<f64>, form: Form) -> Result<Self> {
        if form == Form::One {
            let total: f64 = weights.iter().map(|weight| weight.abs()).sum();
            weights.iter_mut().for_each(|weight| *weight /= total);
        }
        Error::check_count("shape weights", signals.rows(), weights.len())?;
        let sites = if form == Form::Several { sites(&signals, &weights) } else { Vec::new() };
        Self::on_sites(signals, weights, form, sites)
    }

    /// One row per shape and one column per sensor.
    pub fn signals(&self) -> &SparseRows {
        &self.signals
    }

    /// Each shape's prior probability.
    pub fn weights(&self) -> &[f64] {
        &self.weights
    }

    /// How the shapes make up an event.
    pub fn form(&self) -> Form {
        self.form
    }

    /// The number of shapes.
    pub fn count(&self) -> usize {
        self.weights.len()
    }

    /// The number of sensors.
    pub fn sensors(&self) -> usize {
        self.signals.columns()
    }

    /// These shapes, with `share` of the prior handed to `others`. Those of [`Form::One`] stay whole events.
    pub fn blend(mut self, others: &Self, share: f64) -> Result<Self> {
        Error::check_count("sensors", self.sensors(), others.sensors())?;
        (0..others.count()).for_each(|shape| self.signals.push_row(others.signals.entries(shape)));
        let kept = self.weights.iter().map(|weight| weight * (1.0 - share));
        let weights = kept.chain(others.weights.iter().map(|weight| weight * share)).collect();
        if (self.form, others.form) != (Form::Several, Form::One) {
            return Self::new(self.signals, weights, self.form);
        }
        self.sites.resize(self.signals.rows(), SPANNING);
        Self::on_sites(self.signals, weights, self.form, self.sites)
    }

    /// The same shapes and weights in another form.
    pub fn in_form(self, form: Form) -> Result<Self> {
        if form == self.form {
            return Ok(self);
        }
        Self::new(self.signals, self.weights.into_iter().map(below_certainty).collect(), form)
    }

    /// The same shapes with the signals of each multiplied by its `factor`.
    pub(super) fn damped(&self, factor: impl Fn(usize) -> f64) -> Self {
        let signals = scaled(&self.signals, factor);
        Self { signals, weights: self.weights.clone(), form: self.form, sites: self.sites.clone() }
    }

    /// The `most` likeliest shapes.
    pub(super) fn likeliest(self, most: usize) -> Result<Self> {
        if self.count() <= most {
            return Ok(self);
        }
        let kept = &descending(&self.weights)[..most];
        let signals =
            SparseRows::from_rows(self.sensors(), kept.iter().map(|&shape| self.signals.entries(shape)));
        Self::new(signals, kept.iter().map(|&shape| self.weights[shape]).collect(), self.form)
    }

    /// Each patch's site in the product form; otherwise empty.
    pub(crate) fn sites(&self) -> &[u32] {
        &self.sites
    }

    pub(crate) fn site_count(&self) -> usize {
        self.sites.iter().filter(|&&site| site != SPANNING).max().map_or(0, |&last| last as usize + 1)
    }

    /// The log of a shape's weight, or of its odds if it is a patch on a site.
    pub(crate) fn log_prior(&self, shape: usize) -> f64 {
        let weight = self.weights[shape];
        weight.ln()
            - if self.sites.get(shape).is_some_and(|&site| site != SPANNING) {
                (-weight).ln_1p()
            } else {
                0.0
            }
    }
}

/// A patch that must be present would rule out every event without it.
pub(super) fn below_certainty(weight: f64) -> f64 {
    weight.min(0.9)
}

/// The matrix with each row multiplied by its `factor`.
pub(super) fn scaled(matrix: &SparseRows, factor: impl Fn(usize) -> f64) -> SparseRows {
    let row = |row| {
        let factor = factor(row);
        matrix.entries(row).map(move |(sensor, signal)| (sensor, factor * signal))
    };
    SparseRows::from_rows(matrix.columns(), (0..matrix.rows()).map(row))
}
