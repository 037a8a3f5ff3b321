use ndarray::ArrayView2;
use sparsense_core::{Error, Progress, Result, Seed};
use sparsense_models::noise::Noise;

use super::{
    ExampleKind, Learner,
    examples::TrainingSet,
    pooled, prototypes, similar,
    validation::{self, Families, Learned},
};
use crate::mixture::Shapes;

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
        Error::check_any("example events", examples.len())?;
        let inside = self.iterations > 0 && self.shapes != Some(0);
        Error::check_range(inside, "a number of shapes or iterations", "at least 1", 0.0)?;
        let kind = self.examples.unwrap_or_else(|| ExampleKind::of(examples, noise));
        let training = TrainingSet::new(examples, kind, noise)?;
        let learn = |training: &TrainingSet<'_>| self.families(training, seed, progress);
        let mut learned = validation::blend(examples, &training, seed, learn)?;
        let settle = |shapes: Shapes| {
            let form = self.form.unwrap_or(shapes.form());
            shapes.likeliest(self.shapes.unwrap_or(usize::MAX))?.in_form(form)
        };
        learned.shapes = learned.shapes.map(settle).transpose()?;
        if learned.shapes.is_none() {
            progress.remark("no shape in the examples stands out from the noise");
        } else if !learned.converged {
            progress.remark(&format!("the mixture had not converged after {} iterations", self.iterations));
        }
        Ok(learned)
    }

    fn families(&self, training: &TrainingSet<'_>, seed: Seed, progress: &dyn Progress) -> Result<Families> {
        let prototypes = prototypes::fit(training, self, seed, progress)?;
        let [clusters, neighbourhoods] = similar::families(training)?;
        let [pooled, unseen] = pooled::families(training);
        let shapes = [prototypes.shapes, clusters, neighbourhoods, pooled, unseen];
        Ok(Families { shapes, converged: prototypes.converged })
    }
}
