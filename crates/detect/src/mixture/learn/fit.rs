use ndarray::ArrayView2;
use sparsense_core::{Error, Progress, Result, Seed};
use sparsense_models::noise::Noise;

use super::{
    ExampleKind, Learner,
    examples::TrainingSet,
    pooled, prototypes, similar,
    validation::{self, Families, HeldOut},
};
use crate::mixture::Shapes;

/// Generic shapes get at least this share of the prior, however well the learned ones predict.
const LEAST_GENERIC_SHARE: f64 = 0.01;

/// What a [`Learner`] found.
#[derive(Clone, Debug)]
pub struct Learned {
    /// The shapes, or `None` if nothing in noisy examples stands out from the noise.
    pub shapes: Option<Shapes>,
    /// What the examples were taken to be.
    pub examples: ExampleKind,
    /// The share of held-out examples that look more like noise than like any of the shapes.
    pub novelty: f64,
    /// Whether EM stopped improving before it ran out of rounds.
    pub converged: bool,
    held_out: HeldOut,
}

impl Learned {
    /// The learned shapes with `generic` ones beside them, so that an event unlike any example is still seen.
    ///
    /// They share the prior as held-out examples suggest, under the noise that the learner was given.
    pub fn backed_by(self, generic: Shapes) -> Result<Shapes> {
        match self.shapes {
            Some(shapes) => {
                shapes.blend(&generic, self.held_out.share_of(&generic)?.max(LEAST_GENERIC_SHARE))
            }
            None => Ok(generic),
        }
    }
}

impl Learner {
    /// Learns from one example per row. NaN is a missing value.
    pub fn fit(
        &self,
        examples: ArrayView2<'_, f64>,
        noise: &Noise,
        seed: Seed,
        progress: &dyn Progress,
    ) -> Result<Learned> {
        noise.check_sensors(examples.ncols())?;
        if examples.is_empty() {
            return Err(Error::Empty { what: "example events" });
        }
        let inside = self.iterations > 0 && self.shapes != Some(0);
        Error::check_range(inside, "a number of shapes or iterations", "at least 1", 0.0)?;
        let kind = self.examples.unwrap_or_else(|| ExampleKind::of(examples, noise));
        let training = TrainingSet::new(examples, kind, noise)?;
        let learn = |training: &TrainingSet<'_>| self.families(training, seed, progress);
        let validation::Stacked { shapes, novelty, converged, held_out } =
            validation::blend(examples, &training, seed, learn)?;
        let settle = |shapes: Shapes| {
            let form = self.form.unwrap_or(shapes.form());
            shapes.likeliest(self.shapes.unwrap_or(usize::MAX))?.in_form(form)
        };
        let shapes = shapes.map(settle).transpose()?;
        if shapes.is_none() {
            progress.remark("no shape in the examples stands out from the noise");
        } else if !converged {
            progress.remark(&format!("the mixture had not converged after {} iterations", self.iterations));
        }
        Ok(Learned { shapes, examples: kind, novelty, converged, held_out })
    }

    fn families(&self, training: &TrainingSet<'_>, seed: Seed, progress: &dyn Progress) -> Result<Families> {
        let prototypes = prototypes::fit(training, self, seed, progress)?;
        let [clusters, neighbourhoods] = similar::families(training)?;
        let [pooled, unseen] = pooled::families(training);
        let shapes = [prototypes.shapes, clusters, neighbourhoods, pooled, unseen];
        Ok(Families { shapes, converged: prototypes.converged })
    }
}
