use std::ops::Range;

use plotters::coord::{
    ranged1d::{KeyPointHint, NoDefaultFormatting, Ranged, ValueFormatter},
    types::RangedCoordf64,
};

/// The share of the data's span left clear at each end of an axis.
const MARGIN: f64 = 0.04;
const MOST_TICKS: usize = 8;

/// An axis: its label, its scale, and its range if that is not to follow the data.
#[derive(Clone, Debug, PartialEq)]
pub struct Axis {
    pub(super) label: String,
    scale: AxisScale,
    range: Option<[f64; 2]>,
}

#[derive(Clone, Debug, PartialEq)]
enum AxisScale {
    Linear,
    Log,
    Categories(Vec<String>),
    Hidden,
}

impl Axis {
    /// An even scale.
    pub fn linear(label: impl Into<String>) -> Self {
        Self { label: label.into(), scale: AxisScale::Linear, range: None }
    }

    /// An even scale from 0 to 1.
    pub fn share(label: impl Into<String>) -> Self {
        Self::linear(label).range(0.0, 1.0)
    }

    /// A logarithmic scale.
    pub fn log(label: impl Into<String>) -> Self {
        Self { scale: AxisScale::Log, ..Self::linear(label) }
    }

    /// Named places at 0, 1, 2 and so on.
    pub fn categories(label: impl Into<String>, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        let names: Vec<_> = names.into_iter().map(Into::into).collect();
        let end = names.len() as f64 - 0.5;
        Self { scale: AxisScale::Categories(names), ..Self::linear(label) }.range(-0.5, end)
    }

    /// An even scale with no ticks or label.
    pub fn hidden() -> Self {
        Self { scale: AxisScale::Hidden, ..Self::linear("") }
    }

    /// Fixes the range.
    pub fn range(self, low: f64, high: f64) -> Self {
        Self { range: Some([low, high]), ..self }
    }

    pub(super) fn category(&self, place: f64) -> Option<&str> {
        let AxisScale::Categories(names) = &self.scale else { return None };
        names.get(place.round() as usize).map(String::as_str)
    }

    pub(super) fn is_hidden(&self) -> bool {
        self.scale == AxisScale::Hidden
    }

    pub(super) fn shows(&self, value: f64) -> bool {
        self.warp(value).is_finite()
    }

    /// Settles the range, given the values to show.
    pub(super) fn fitted(&self, values: impl Iterator<Item = f64>) -> FittedAxis<'_> {
        let shown = values.map(|value| self.warp(value)).filter(|value| value.is_finite());
        let [low, high] =
            shown.map(|value| [value; 2]).reduce(|a, b| [a[0].min(b[0]), a[1].max(b[1])]).unwrap_or_default();
        let margin = if high > low { MARGIN * (high - low) } else { low.abs().max(1.0) / 2.0 };
        let fixed = self.range.map(|range| range.map(|end| self.warp(end)));
        let usable = fixed.filter(|[low, high]| low < high && (high - low).is_finite());
        FittedAxis { axis: self, ends: usable.unwrap_or([low - margin, high + margin]) }
    }

    fn warp(&self, value: f64) -> f64 {
        if self.scale == AxisScale::Log { value.log10() } else { value }
    }
}

/// An axis as plotters needs it.
#[derive(Clone, Copy)]
pub(super) struct FittedAxis<'a> {
    axis: &'a Axis,
    /// After warping.
    ends: [f64; 2],
}

impl Ranged for FittedAxis<'_> {
    type FormatOption = NoDefaultFormatting;
    type ValueType = f64;

    fn map(&self, &value: &f64, (start, end): (i32, i32)) -> i32 {
        let share = (self.axis.warp(value) - self.ends[0]) / (self.ends[1] - self.ends[0]);
        start + (share.clamp(0.0, 1.0) * f64::from(end - start)).round() as i32
    }

    fn key_points<Hint: KeyPointHint>(&self, hint: Hint) -> Vec<f64> {
        let even = || RangedCoordf64::from(self.range()).key_points(MOST_TICKS);
        match &self.axis.scale {
            _ if hint.weight().allow_light_points() => Vec::new(),
            AxisScale::Hidden => Vec::new(),
            AxisScale::Linear => even(),
            AxisScale::Categories(names) => (0..names.len()).map(|place| place as f64).collect(),
            AxisScale::Log => {
                let [low, high] = self.ends;
                let leading: &[f64] = if high - low > 2.5 { &[1.0] } else { &[1.0, 2.0, 5.0] };
                let decades =
                    (low.floor() as i32..=high as i32).step_by(1 + (high - low) as usize / MOST_TICKS);
                let ticks =
                    decades.flat_map(|decade| leading.iter().map(move |digit| digit * 10f64.powi(decade)));
                let ticks: Vec<_> = ticks.filter(|tick| (low..=high).contains(&tick.log10())).collect();
                if ticks.len() > 1 { ticks } else { even() }
            }
        }
    }

    fn range(&self) -> Range<f64> {
        let [low, high] =
            self.ends.map(|end| if self.axis.scale == AxisScale::Log { 10f64.powf(end) } else { end });
        low..high
    }
}

impl ValueFormatter<f64> for FittedAxis<'_> {
    fn format_ext(&self, &value: &f64) -> String {
        // Adding zero turns -0 into 0.
        let value = rounded(value, 6) + 0.0;
        match self.axis.category(value) {
            Some(name) => name.into(),
            None if value == 0.0 || (1e-3..1e5).contains(&value.abs()) => value.to_string(),
            None => format!("{value:e}"),
        }
    }
}

/// The number to this many significant digits.
pub(super) fn rounded(value: f64, digits: usize) -> f64 {
    format!("{value:.*e}", digits - 1).parse().unwrap_or(value)
}
