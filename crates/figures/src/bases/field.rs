//! The detectors that the figures compare, and the curves that compare them.

use ndarray::ArrayView2;
use sparsense::{
    Positions, Probability, Sensors,
    catalogue::{self, FitInput, Fitted, Spec},
    detect::Linear,
    models::noise::Noise,
};
use sparsense_eval::{Bootstrap, Contender, Experiment, Result, Scores};

use crate::{FigureRun, plot::Subplot, run::LearnedBases};

impl LearnedBases {
    /// The baselines that `specs` name, the three basis detectors and the mixture, for one noise.
    pub fn field(
        &self,
        specs: &[&str],
        (examples, positions): (ArrayView2<'_, f64>, Option<&Positions>),
        noise: &Noise,
        context: &FigureRun<'_>,
    ) -> Result<Vec<(String, Fitted)>> {
        let network = Sensors::unnamed(self.haar.sensors(), positions.cloned())?.into();
        let input = FitInput { noise: Some(noise), ..FitInput::new(&network) };
        let mut field = Vec::new();
        for text in specs {
            let spec: Spec = text.parse()?;
            field.push((spec.name().to_owned(), catalogue::fit(&spec, &input)?));
        }
        for (name, basis) in Self::NAMES.into_iter().zip([&self.haar, &self.slsa, &self.ica]) {
            field.push((name.into(), Linear::basis(basis.clone(), noise)?.into()));
        }
        field.push(("mixture".into(), mixture((examples, positions), noise, context)?));
        Ok(field)
    }
}

/// The default detector, from clean examples. Unlike the bases it is fitted to one noise.
pub(super) fn mixture(
    (examples, positions): (ArrayView2<'_, f64>, Option<&Positions>),
    noise: &Noise,
    context: &FigureRun<'_>,
) -> Result<Fitted> {
    let network = Sensors::unnamed(examples.ncols(), positions.cloned())?.into();
    let known = FitInput { examples: Some(examples), noise: Some(noise), ..FitInput::new(&network) };
    catalogue::fit(&"mixture:examples=clean".parse()?, &FitInput { seed: context.seed, ..known })
}

pub(super) fn contenders(field: Vec<(String, Fitted)>) -> Vec<Contender<'static>> {
    field
        .into_iter()
        .map(|(name, fitted)| Contender::batch(name, move |rows| fitted.score_rows(rows)))
        .collect()
}

/// A probability that is written into a figure's code.
pub(super) fn chance(value: f64) -> Probability {
    value.try_into().expect("a constant between 0 and 1")
}

/// Test scores of several detectors at several settings of one quantity.
#[derive(Default)]
pub(super) struct Sweep {
    /// Each detector's name, and its scores at each setting.
    series: Vec<(String, Vec<(f64, Scores)>)>,
}

impl Sweep {
    /// Tests the contenders, and files their scores under `setting`.
    pub fn run(
        &mut self,
        setting: f64,
        experiment: &Experiment<'_>,
        contenders: &[Contender<'_>],
        (noise, trials): (&Noise, usize),
        context: &FigureRun<'_>,
    ) -> Result<()> {
        for (contender, scores) in
            contenders.iter().zip(experiment.test(contenders, noise, trials, context.progress)?)
        {
            match self.series.iter_mut().find(|(name, _)| *name == contender.name) {
                Some((_, results)) => results.push((setting, scores)),
                None => self.series.push((contender.name.clone(), vec![(setting, scores)])),
            }
        }
        Ok(())
    }

    /// Each detector's scores at one setting.
    pub fn at(&self, setting: f64) -> impl Iterator<Item = (&str, &Scores)> {
        self.series.iter().filter_map(move |(name, results)| {
            results.iter().find(|result| result.0 == setting).map(|(_, scores)| (name.as_str(), scores))
        })
    }

    /// Draws each detector's AUC_f against the setting.
    pub fn draw(&self, panel: Subplot, up_to: f64) -> Subplot {
        self.series.iter().fold(panel, |panel, (name, results)| {
            let points = results.iter().map(|(setting, scores)| [*setting, scores.roc().auc(chance(up_to))]);
            if name == "limit" { panel.dashed(name, points) } else { panel.line(name, points) }
        })
    }

    /// Differences in AUC_f at one setting, with their intervals, in words.
    pub fn gaps(
        &self,
        setting: f64,
        pairs: &[[&str; 2]],
        up_to: f64,
        context: &FigureRun<'_>,
    ) -> Result<String> {
        let bootstrap =
            Bootstrap { replicates: context.size(1000, 100), seed: context.seed, ..Bootstrap::default() };
        let scores = |wanted| self.at(setting).find(|&(name, _)| name == wanted).expect("a contender").1;
        let describe = |&[first, second]: &[_; 2]| {
            let gap = bootstrap.auc_difference(scores(first), scores(second), chance(up_to))?;
            Ok(format!("{first} - {second} = {:.3} ({:.3} to {:.3})", gap.estimate, gap.low, gap.high))
        };
        Ok(pairs.iter().map(describe).collect::<Result<Vec<_>>>()?.join("; "))
    }
}
