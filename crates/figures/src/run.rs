//! What the figures of one run share: its settings, and the bases learned so far.

use std::{collections::HashMap, path::PathBuf, sync::Mutex};

use cpu_time::ProcessTime;
use ndarray::ArrayView2;
use sparsense::{
    Progress, Projection, Seed,
    basis::{Ica, Slsa, haar},
};
use sparsense_eval::Result;

/// The settings of one run.
pub struct FigureRun<'a> {
    /// Whether to run at sizes that take a second or two.
    pub quick: bool,
    /// The folder of real data. Without it, figures use generated stand-ins and say so.
    pub data: Option<PathBuf>,
    /// The source of every draw.
    pub seed: Seed,
    /// Hears how the work goes.
    pub progress: &'a dyn Progress,
    /// The latent tree's bases, by the numbers of examples and of sensors.
    pub(crate) fits: Mutex<HashMap<(usize, usize), LearnedBases>>,
}

impl<'a> FigureRun<'a> {
    /// Fails if `data` is given and is no folder.
    pub fn new(
        quick: bool,
        data: Option<PathBuf>,
        seed: Seed,
        progress: &'a dyn Progress,
    ) -> anyhow::Result<Self> {
        if let Some(folder) = data.as_ref().filter(|folder| !folder.is_dir()) {
            anyhow::bail!("the data folder {} does not exist", folder.display());
        }
        Ok(Self { quick, data, seed, progress, fits: Mutex::default() })
    }

    /// `full`, or `quick` in a quick run.
    pub fn size<T>(&self, full: T, quick: T) -> T {
        if self.quick { quick } else { full }
    }

    /// The path of a file in the data folder, if there is a data folder.
    pub fn data_file(&self, name: &str) -> Option<PathBuf> {
        self.data.as_ref().map(|folder| folder.join(name))
    }
}

/// The paper's three bases. None depends on the noise, so one fit serves a sweep.
#[derive(Clone)]
pub(crate) struct LearnedBases {
    pub haar: Projection,
    pub slsa: Projection,
    pub ica: Projection,
    /// The processor time that each took to learn, in the order above.
    pub seconds: [f64; 3],
}

impl LearnedBases {
    pub const NAMES: [&str; 3] = ["haar", "slsa", "ica"];

    pub fn learn(examples: ArrayView2<'_, f64>, slsa: Slsa, context: &FigureRun<'_>) -> Result<Self> {
        let FigureRun { seed, progress, .. } = *context;
        let mut start = ProcessTime::now();
        let mut lap = || std::mem::replace(&mut start, ProcessTime::now()).elapsed().as_secs_f64();
        let haar = (Projection::Tree(haar::from_examples(examples, progress)?), lap());
        let slsa = (Projection::Dense(slsa.fit(examples, seed, progress)?.vectors), lap());
        let ica = (Projection::Dense(Ica::default().fit(examples, seed, progress)?.vectors), lap());
        Ok(Self { seconds: [haar.1, slsa.1, ica.1], haar: haar.0, slsa: slsa.0, ica: ica.0 })
    }
}
