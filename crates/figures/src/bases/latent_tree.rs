//! Figures 4 to 7: detection on the latent tree.

use std::collections::hash_map::Entry;

use cpu_time::ProcessTime;
use ndarray::{Array2, ArrayView2, s};
use rand::seq::SliceRandom;
use sparsense::{
    Projection,
    basis::{Contrast, Ica, Slsa},
    detect::Linear,
    models::{
        latent_tree::LatentTree,
        noise::{Noise, NoiseKind},
    },
};
use sparsense_eval::{Contender, Experiment, Result};

use super::field::{Sweep, chance, contenders, mixture};
use crate::{
    FigureRun,
    plot::{Axis, Figure, Subplot},
    run::LearnedBases,
};

const FALSE_ALARMS: f64 = 0.05;
const STRICT_FALSE_ALARMS: f64 = 0.005;
/// The noise at which sizes are varied.
const DEVIATION: f64 = 1.0;
const FLIP: f64 = 0.15;

/// The tree, as seen by some of its sensors.
struct ObservedTree<'a> {
    context: &'a FigureRun<'a>,
    tree: LatentTree,
    /// The leaves that have a sensor, ascending.
    leaves: Vec<usize>,
    /// The size of the training set, and of each half of the test set.
    draws: usize,
}

impl<'a> ObservedTree<'a> {
    /// Keeps a random `sensors` of the leaves, or all if there are no more. A larger choice holds every smaller one.
    fn new(context: &'a FigureRun<'a>, sensors: usize) -> Result<Self> {
        let tree = context.size(LatentTree::paper(), LatentTree::new(6, 3, 0.5, 0.95)?);
        let mut leaves: Vec<_> = (0..tree.sensors()).collect();
        leaves.shuffle(&mut context.seed.derive("leaves").trial(0));
        leaves.truncate(sensors);
        leaves.sort_unstable();
        Ok(Self { context, tree, leaves, draws: context.size(20_000, 1000) })
    }

    fn whole(context: &'a FigureRun<'a>) -> Result<Self> {
        Self::new(context, usize::MAX)
    }

    fn experiment(&self) -> Experiment<'_> {
        let seen = |active: Vec<usize>| {
            active.iter().filter_map(|leaf| self.leaves.binary_search(leaf).ok()).collect()
        };
        Experiment::new(self.leaves.len(), move |rng| seen(self.tree.sample(rng)), self.context.seed)
    }

    fn examples(&self) -> Result<Array2<f64>> {
        self.experiment().examples(self.draws)
    }

    fn trained(&self, examples: ArrayView2<'_, f64>) -> Result<LearnedBases> {
        let mut fits = self.context.fits.lock().expect("no fit panicked");
        Ok(match fits.entry(examples.dim()) {
            Entry::Occupied(known) => known.get().clone(),
            Entry::Vacant(slot) => {
                slot.insert(LearnedBases::learn(examples, Slsa::default(), self.context)?).clone()
            }
        })
    }

    fn limit(&'a self, noise: &Noise) -> Contender<'a> {
        let ratio = noise.log_ratio(0, 1.0);
        Contender::function("limit", move |readings| {
            let mut ratios = vec![0.0; self.tree.sensors()];
            self.leaves.iter().zip(readings).for_each(|(&leaf, &reading)| ratios[leaf] = ratio.at(reading));
            Ok(self.tree.log_likelihood_ratio(&ratios)?)
        })
    }

    /// Tests the baselines, the bases, the mixture and the limit at one setting of a sweep.
    fn run(
        &self,
        sweep: &mut Sweep,
        setting: f64,
        (trained, examples): (&LearnedBases, ArrayView2<'_, f64>),
        noise: &Noise,
    ) -> Result<()> {
        // The largest of many noisy bits is always 1.
        let baselines: &[_] = if noise.kind() == NoiseKind::Binary { &["avg"] } else { &["avg", "max"] };
        let mut field = contenders(trained.field(baselines, (examples, None), noise, self.context)?);
        field.push(self.limit(noise));
        sweep.run(setting, &self.experiment(), &field, (noise, self.draws), self.context)
    }

    fn note(&self) -> String {
        format!(
            "Latent tree of {} leaves. Each point tests {} events and as many quiet snapshots. limit is the exact \
             likelihood ratio, which no detector can beat.",
            self.tree.sensors(),
            self.draws
        )
    }
}

fn auc_axis(up_to: f64) -> Axis {
    Axis::share(format!("AUC up to {up_to} false alarms"))
}

/// The two noises at which a size is varied, each with its sweep.
struct Pair([(Noise, Sweep); 2]);

impl Pair {
    fn new() -> Result<Self> {
        Ok(Self([Noise::gaussian(DEVIATION)?, Noise::binary(FLIP)?].map(|noise| (noise, Sweep::default()))))
    }

    fn run(
        &mut self,
        study: &ObservedTree<'_>,
        size: usize,
        examples: ArrayView2<'_, f64>,
    ) -> Result<LearnedBases> {
        let trained = study.trained(examples)?;
        for (noise, sweep) in &mut self.0 {
            study.run(sweep, size as f64, (&trained, examples), noise)?;
        }
        Ok(trained)
    }

    fn panels(&self, size: &Axis) -> [Subplot; 2] {
        let titles = [format!("(a) Gaussian noise {DEVIATION}"), format!("(b) Binary noise {FLIP}")];
        [0, 1].map(|kind| {
            self.0[kind]
                .1
                .draw(Subplot::new(&titles[kind], size.clone(), auc_axis(FALSE_ALARMS)), FALSE_ALARMS)
        })
    }
}

pub(crate) fn contrasts(context: &FigureRun<'_>) -> Result<Figure> {
    let curve = |penalty: &dyn Fn(f64) -> f64, end: i32| -> Vec<_> {
        (-end..=end).map(|step| f64::from(step) / 20.0).map(|u| [u, penalty(u) - penalty(0.0)]).collect()
    };
    let mut shapes =
        Subplot::new("(a) Contrasts", Axis::linear("coefficient u"), Axis::linear("G(u) - G(0)"));
    for contrast in Contrast::ALL {
        let end = if contrast == Contrast::FourthPower { 26 } else { 60 };
        shapes = shapes.line(contrast.name(), curve(&|u| contrast.at(u), end));
    }

    let (study, noise) = (ObservedTree::whole(context)?, Noise::gaussian(DEVIATION)?);
    let (examples, units) = (study.examples()?, study.tree.sensors() / 6);
    let mut detection = Subplot::new(
        format!("(b) Detection at Gaussian noise {DEVIATION}"),
        Axis::categories("form of ICA", ["whole basis".into(), format!("{units} units, one by one")]),
        auc_axis(FALSE_ALARMS),
    );
    for contrast in Contrast::ALL {
        let ica = Ica { contrast, ..Ica::default() };
        let fits = [
            ica.fit(examples.view(), context.seed, context.progress)?,
            ica.fit_units(examples.view(), units, context.seed, context.progress)?,
        ];
        let mut field = Vec::new();
        for fit in fits {
            field.push(Contender::detector("ica", Linear::basis(Projection::Dense(fit.vectors), &noise)?));
        }
        let scores = study.experiment().test(&field, &noise, study.draws, context.progress)?;
        detection = detection
            .bars(contrast.name(), scores.iter().map(|scores| scores.roc().auc(chance(FALSE_ALARMS))));
    }
    let panels = [shapes.dashed("|u|", curve(&f64::abs, 60)), detection];
    Ok(Figure::new("Figure 4: smooth stand-ins for the l1 norm", panels).note(format!(
        "(b) is on the latent tree, with {0} training examples and {0} test events.",
        study.draws
    )))
}

pub(crate) fn by_noise(context: &FigureRun<'_>) -> Result<Figure> {
    let study = ObservedTree::whole(context)?;
    let examples = study.examples()?;
    let trained =
        LearnedBases { haar: Projection::Tree(study.tree.hierarchy()), ..study.trained(examples.view())? };
    let (mut gaussian, mut binary) = (Sweep::default(), Sweep::default());
    for &deviation in context.size(&[0.3, 0.5, 0.75, DEVIATION, 1.25, 1.5, 2.0][..], &[0.5, DEVIATION]) {
        study.run(&mut gaussian, deviation, (&trained, examples.view()), &Noise::gaussian(deviation)?)?;
    }
    for &flip in context.size(&[0.05, FLIP, 0.25, 0.3, 0.35, 0.4][..], &[FLIP, 0.3]) {
        study.run(&mut binary, flip, (&trained, examples.view()), &Noise::binary(flip)?)?;
    }
    let panel = |title, sweep: &Sweep, noise, up_to| {
        sweep.draw(Subplot::new(title, Axis::linear(noise), auc_axis(up_to)), up_to)
    };
    let panels = [
        panel("(a) Gaussian noise", &gaussian, "standard deviation", FALSE_ALARMS),
        panel("(b) Binary noise", &binary, "flip probability", FALSE_ALARMS),
        panel("(c) Binary noise, fewer false alarms", &binary, "flip probability", STRICT_FALSE_ALARMS),
    ];
    let pairs = [["haar", "avg"], ["slsa", "haar"], ["ica", "haar"], ["limit", "mixture"]];
    let gaps = gaussian.gaps(DEVIATION, &pairs, FALSE_ALARMS, context)?;
    Ok(Figure::new("Figure 5: detection against noise", panels)
        .note(format!(
            "{} haar is that of the true tree; the others learn from {} examples.",
            study.note(),
            study.draws
        ))
        .note(format!("At Gaussian noise {DEVIATION}, with 95% paired intervals: {gaps}.")))
}

pub(crate) fn by_sensors(context: &FigureRun<'_>) -> Result<Figure> {
    let mut pair = Pair::new()?;
    for &sensors in context.size(&[36, 72, 108, 216, 432, 648, 864, 1080, 1296][..], &[36, 216]) {
        let study = ObservedTree::new(context, sensors)?;
        pair.run(&study, sensors, study.examples()?.view())?;
    }
    let note = "The sensors are a random choice of the leaves, and haar is learned from the examples.";
    Ok(Figure::new("Figure 6: detection against network size", pair.panels(&Axis::linear("sensors")))
        .note(format!("{} {note}", ObservedTree::whole(context)?.note())))
}

pub(crate) fn by_examples(context: &FigureRun<'_>) -> Result<Figure> {
    let (study, mut pair) = (ObservedTree::whole(context)?, Pair::new()?);
    let (examples, mut seconds) = (study.examples()?, Vec::new());
    let counts = [20, 100, 200, 1000, 2000, 4000, 5000, 10_000, 15_000, 20_000];
    for &count in context.size(&counts[..], &[20, 1000]) {
        let examples = examples.slice(s![..count, ..]);
        let [haar, slsa, ica] = pair.run(&study, count, examples)?.seconds;
        let start = ProcessTime::now();
        mixture((examples, None), &Noise::binary(FLIP)?, context)?;
        seconds.push((count as f64, [haar, slsa, ica, start.elapsed().as_secs_f64()]));
    }
    let size = Axis::log("training examples");
    let mut timing = Subplot::new("(c) Training time", size.clone(), Axis::log("processor seconds"));
    for (basis, name) in LearnedBases::NAMES.into_iter().chain(["mixture"]).enumerate() {
        timing = timing.line(name, seconds.iter().map(|(count, seconds)| [*count, seconds[basis]]));
    }
    Ok(Figure::new(
        "Figure 7: detection against training set size",
        pair.panels(&size).into_iter().chain([timing]),
    )
    .note(format!("{} haar is learned from the examples.", study.note())))
}
