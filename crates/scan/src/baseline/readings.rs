//! The baseline and the null of real readings, and of counts that behave like them.

use std::ops::Range;

use ndarray::{Array1, Array2, Axis, Zip, s};
use rand::RngExt;
use rand_distr::StandardNormal;
use sparsense_core::TrialRng;

use super::{
    Baseline, Context, Null,
    field::{Field, is_smooth},
    levels::{FEWEST_TO_SHARE, Levels},
    memory::Memory,
    robust::{WILD, equalise, mean, median, present},
    strain::Strain,
    tails::{LONE_SCORE, lone_limit, standardise, tame},
    warp::straighten,
};
use crate::{Model, likelihood::Likelihood};

/// In one period, a reading counts for at most this many standard deviations, so that a few wild
/// ones do not drown a cluster.
const MOST_DEVIATIONS: f64 = 4.0;

/// Gaussian noise with the table's holes and its correlation in time and between sensors.
#[derive(Debug)]
pub(super) struct Process {
    /// 1 where there is a value and 0 where there is none.
    seen: Array2<f64>,
    memory: Memory,
    field: Field,
    /// What a sensor's level does to its news, if levels were learned.
    level: Option<Array1<f64>>,
    /// The sum of its squares.
    level_energy: f64,
    /// Whether each period's sensors are compared with one another.
    centred: bool,
}

impl Process {
    pub fn draw(&self, rng: &mut TrialRng, excess: &mut Array2<f64>) {
        excess.map_inplace(|value| *value = rng.sample(StandardNormal));
        self.field.colour(excess);
        self.news_to_excess(excess);
    }

    /// Takes out of the news all that the baseline absorbs, in real and null tables alike.
    fn news_to_excess(&self, news: &mut Array2<f64>) {
        *news *= &self.seen;
        let mut freedom = self.seen.sum();
        if self.centred {
            for (mut row, seen) in news.rows_mut().into_iter().zip(self.seen.rows()) {
                let middle = row.sum() / seen.sum().max(1.0);
                row.scaled_add(-middle, &seen);
            }
            freedom *= 1.0 - (news.ncols() as f64).recip();
        }
        if let Some(level) = &self.level {
            let (mut slopes, mut energies) =
                (Array1::zeros(news.ncols()), Array1::from_elem(news.ncols(), 1e-300));
            for ((row, seen), &response) in news.rows().into_iter().zip(self.seen.rows()).zip(level) {
                slopes.scaled_add(response, &row);
                energies.scaled_add(response * response, &seen);
            }
            slopes /= &energies;
            for ((row, seen), &response) in news.rows_mut().into_iter().zip(self.seen.rows()).zip(level) {
                Zip::from(row)
                    .and(seen)
                    .and(&slopes)
                    .for_each(|value, seen, slope| *value -= seen * slope * response);
            }
            freedom *= 1.0 - (news.nrows() as f64).recip();
        }
        let energy: f64 = news.iter().map(|value| value * value).sum();
        *news *= if energy > 1e-12 { (freedom / energy).sqrt() } else { 0.0 };
        self.memory.weigh(news);
        *news *= &self.seen;
    }

    /// The variance of a sensor's excess over these periods, per period.
    pub fn precision(&self, periods: Range<usize>) -> f64 {
        let Some(level) = &self.level else { return 1.0 };
        let response = self.memory.response(periods.clone(), level.len());
        let absorbed = response.dot(&level.slice(s![periods.start..periods.start + response.len()]));
        ((response.dot(&response) - absorbed * absorbed / self.level_energy) / periods.len() as f64).max(0.0)
    }

    pub fn has_field(&self) -> bool {
        self.field.exists()
    }

    pub fn is_centred(&self) -> bool {
        self.centred
    }
}

fn baseline(excess: Array2<f64>, seen: Array2<f64>, expected: Array2<f64>, null: Null) -> Baseline {
    Baseline {
        model: Model::Normal,
        likelihood: Likelihood::Normal { total: seen.sum() },
        sizes: seen.mean_axis(Axis(0)).expect("a table has a period").to_vec(),
        excess,
        weights: seen,
        expected,
        periods_learned: matches!(&null, Null::Process(process) if process.centred),
        null,
        strain: Strain::default(),
        counted: false,
        levels_learned: false,
        unit: 1.0,
        traits: Vec::new(),
    }
}

fn seen(values: &Array2<f64>) -> Array2<f64> {
    values.mapv(|value| f64::from(!value.is_nan()))
}

fn fill_holes(values: &mut Array2<f64>) {
    values.mapv_inplace(|value| if value.is_nan() { 0.0 } else { value });
}

/// One period. The null shuffles the readings among the sensors, which is exact whatever their
/// distribution; a background that varies smoothly is drawn as a field instead.
pub(super) fn one_period(mut values: Array2<f64>, context: &Context<'_>) -> Baseline {
    let seen = seen(&values);
    let expected = Array2::from_elem(values.dim(), mean(values.iter().copied()));
    let (_, mut unit) = standardise(&mut values);
    if !context.textbook && is_smooth(&values, &context.close_pairs, context.direction) {
        unit *= tame(&mut values);
        let field = Field::fit(&values, true, context);
        let process = Process {
            seen: seen.clone(),
            memory: Memory::none(),
            field,
            level: None,
            level_energy: 0.0,
            centred: true,
        };
        fill_holes(&mut values);
        process.news_to_excess(&mut values);
        let traits = vec!["a background that varies smoothly between sensors".into()];
        return Baseline { unit, traits, ..baseline(values, seen, expected, Null::Process(process)) };
    }
    let (most, lone) = if context.textbook {
        (f64::INFINITY, f64::INFINITY)
    } else {
        (MOST_DEVIATIONS, lone_limit(&values))
    };
    let clipped = values.mapv(|value| value.clamp(-most, most));
    let middle = mean(clipped.iter().copied());
    let scale = mean(clipped.iter().map(|value| (value - middle).powi(2))).sqrt().max(f64::MIN_POSITIVE);
    let mut excess = (clipped - middle) / scale;
    let pool = present(excess.iter().copied());
    excess.zip_mut_with(&values, |excess, value| {
        if value.abs() > lone {
            *excess = (2.0 * excess.abs()).max(LONE_SCORE).copysign(*value);
        }
    });
    fill_holes(&mut excess);
    let traits = vec!["readings shuffled among the sensors".into()];
    Baseline { unit: unit * scale, traits, ..baseline(excess, seen, expected, Null::Shuffled(pool)) }
}

/// Several periods: each sensor is compared with its own past and future.
pub(super) fn series(values: Array2<f64>, context: &Context<'_>) -> Baseline {
    let seen = seen(&values);
    let plain = Levels::fit(values.clone(), context.table.period_seconds());
    let (expected, scales) = (&values - &plain.residuals * &plain.scales, plain.scales.clone());
    let (scale, levels) = straighten(&values, &plain, context).unzip();
    let Levels { residuals, cycles, waves, shared, .. } = levels.unwrap_or(plain);
    // A blatant event would pass for correlation, and so hide itself.
    let calm = |values: &Array2<f64>| {
        Zip::from(values)
            .and(&residuals)
            .map_collect(|&value, size| if size.abs() > WILD { f64::NAN } else { value })
    };
    let memory = Memory::fit(&calm(&residuals));
    let mut news = memory.news(&residuals);
    let news_scales = equalise(&mut news, Axis(1));
    let restlessness = equalise(&mut news, Axis(0));
    let unit = median(scales.iter().zip(news_scales).map(|(a, b)| a * b)) * median(restlessness);
    let unit = unit * standardise(&mut news).1 * tame(&mut news);
    let field = Field::fit(&calm(&news), shared, context);

    let mut traits = Vec::from_iter(scale.map(|scale| format!("the {scale} of the readings")));
    traits.push("a level and a scale for each sensor".into());
    traits.extend(cycles.iter().map(|cycle| format!("a {cycle} cycle")));
    traits.extend(shared.then(|| "swings that all sensors share".into()));
    traits.extend(memory.exists().then(|| "correlation in time".into()));
    traits.extend(field.exists().then(|| "correlation between neighbours".into()));

    // A variogram cannot see what all sensors share, so wherever one is used, that is taken out.
    let centred = shared || field.exists() && news.ncols() >= FEWEST_TO_SHARE;
    let level = memory.response(0..news.nrows(), news.nrows());
    let process = Process {
        seen: seen.clone(),
        memory,
        field,
        level_energy: level.dot(&level),
        level: Some(level),
        centred,
    };
    fill_holes(&mut news);
    process.news_to_excess(&mut news);
    // Fitted waves take their share of the noise out of the scale, but hardly out of a long window.
    news *= (1.0 - waves as f64 / news.nrows() as f64).max(0.0).sqrt();
    Baseline { unit, traits, levels_learned: true, ..baseline(news, seen, expected, Null::Process(process)) }
}
