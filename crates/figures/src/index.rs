//! Every figure by name.

use anyhow::Context as _;
use sparsense_eval::Result;

use crate::{
    FigureRun,
    bases::{california, early_warning, gnutella, latent_tree, recorded, sparsity},
    graphs::{blocks, denoising, detection, hierarchy, localisation, scalings},
    plot::Figure,
    streams,
};

/// Every figure.
pub const FIGURES: &[Recipe] = &[
    Recipe::new("figure-2", "Latent tree events and their sparsity", sparsity::patterns),
    Recipe::new("figure-4", "ICA's contrasts", latent_tree::contrasts),
    Recipe::new("figure-5", "Latent tree: detection against noise", latent_tree::by_noise),
    Recipe::new("figure-6", "Latent tree: network size", latent_tree::by_sensors),
    Recipe::new("figure-7", "Latent tree: training set size", latent_tree::by_examples),
    Recipe::new("figure-8", "Cascades on the Gnutella network", gnutella::figure),
    Recipe::new("figure-9", "Recorded activation patterns of quakes", recorded::figure),
    Recipe::new("figure-10", "The prior: southern California quakes", california::figure),
    Recipe::new("figure-11", "Detection time on a community network", early_warning::community),
    Recipe::new("figure-12", "Detection time on a dense array", early_warning::dense_array),
    Recipe::new("guarantees", "Theorems 1 and 2, and in-network aggregation", sparsity::guarantees),
    Recipe::new("graph-figure-1", "Detecting a patch on a torus and a random graph", detection::draw),
    Recipe::new("graph-figure-2", "Finding a boundary with the edge lasso", localisation::draw),
    Recipe::new("graph-figure-3", "Finding a block from compressive measurements", blocks::draw),
    Recipe::new("graph-figure-4", "Searching a hierarchy, against ignoring structure", hierarchy::draw),
    Recipe::new("graph-tables", "The scalings of Tables 1 and 2", scalings::draw),
    Recipe::new("graph-theorem-4", "Denoising error against its bound", denoising::draw),
    Recipe::new(
        "noise-sweep",
        "Recall and delay on the Italy picks as they are degraded",
        streams::noise_sweep,
    ),
    Recipe::new(
        "detection-time",
        "How soon each detector alarms on the clean Italy picks",
        streams::detection_time,
    ),
    Recipe::new(
        "cost-per-pick",
        "The default detector's time per pick, from a thousand to a million sensors",
        streams::cost_per_pick,
    ),
];

/// How to draw one figure.
#[derive(Clone, Copy, Debug)]
pub struct Recipe {
    /// Its name on the command line, and the stem of its files.
    pub name: &'static str,
    /// What it shows, in a line.
    pub about: &'static str,
    draw: fn(&FigureRun<'_>) -> Result<Figure>,
}

impl Recipe {
    const fn new(
        name: &'static str,
        about: &'static str,
        draw: fn(&FigureRun<'_>) -> Result<Figure>,
    ) -> Self {
        Self { name, about, draw }
    }

    /// The figure of this name.
    pub fn find(name: &str) -> anyhow::Result<Self> {
        FIGURES.iter().copied().find(|recipe| recipe.name == name).with_context(|| {
            let names: Vec<_> = FIGURES.iter().map(|recipe| recipe.name).collect();
            format!("there is no figure {name:?}; choose from {}", names.join(", "))
        })
    }

    /// Runs the figure's experiment. A quick run says so on its face.
    pub fn draw(&self, context: &FigureRun<'_>) -> Result<Figure> {
        let figure = (self.draw)(context)?;
        Ok(if context.quick {
            figure.note("Quick run at reduced sizes: not the published result.")
        } else {
            figure
        })
    }
}
