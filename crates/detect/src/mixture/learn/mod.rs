//! Learns event shapes from examples.

mod em;
mod examples;
mod patches;
mod pooled;
mod prototypes;
mod shares;
mod shrink;
mod similar;
mod start;
mod validation;

use ndarray::ArrayView2;
use sparsense_core::{Error, Progress, Result, Seed};
use sparsense_models::noise::Noise;

pub use self::examples::ExampleKind;
use self::{examples::Training, validation::HeldOut};
use super::{Form, Shapes};

/// Generic shapes get at least this share of the prior, however well the learned ones predict.
const LEAST_GENERIC_SHARE: f64 = 0.01;

/// How to learn shapes from examples. The defaults need no tuning.
///
/// No one kind of shape suits every number of examples, so five families are made:
///
/// | Family | A shape is | Suits |
/// |---|---|---|
/// | prototypes | the mean of like examples, or of like patches, found by EM | many examples |
/// | clusters | a node of the average-linkage hierarchy of the sensors | few examples of events made of blocks |
/// | neighbourhoods | what is active along with one sensor | few examples of events that overlap |
/// | pooled | the mean of all examples | examples too noisy to show more |
/// | unseen | the sensors that no example reaches | the first few examples |
///
/// Each family's share of the prior, and the strength of its signals, maximise the likelihood of held-out
/// examples under the noise. This is stacking, and a family that predicts nothing is dropped.
///
/// A round of EM costs one sparse product of the examples with the shapes, whose number starts as high as
/// keeps that near 3e9 operations. Clusters and neighbourhoods cost the square of the number of sensors, of
/// which they take the 5,000 most active.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Learner {
    /// Whether the examples carry noise. `None` tells from the examples.
    pub examples: Option<ExampleKind>,
    /// Whether an event is one shape or several patches. `None` tells from clean examples, and is one for noisy ones.
    pub form: Option<Form>,
    /// The most shapes to learn. `None` leaves it to the examples.
    pub shapes: Option<usize>,
    /// The most rounds of EM.
    pub iterations: usize,
}

impl Default for Learner {
    fn default() -> Self {
        Self { examples: None, form: None, shapes: None, iterations: 60 }
    }
}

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

/// The five families from one set of examples. A family is `None` if the examples give it no shape.
struct Families {
    shapes: [Option<Shapes>; 5],
    converged: bool,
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
        if self.iterations == 0 || self.shapes == Some(0) {
            let what = "a number of shapes or iterations";
            return Err(Error::OutOfRange { what, expected: "at least 1", value: 0.0 });
        }
        let kind = self.examples.unwrap_or_else(|| ExampleKind::of(examples, noise));
        let training = Training::new(examples, kind, noise)?;
        let learn = |training: &Training<'_>| self.families(training, seed, progress);
        let validation::Blend { shapes, novelty, converged, held_out } =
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

    fn families(&self, training: &Training<'_>, seed: Seed, progress: &dyn Progress) -> Result<Families> {
        let prototypes = prototypes::fit(training, self, seed, progress)?;
        let [clusters, neighbourhoods] = similar::families(training)?;
        let [pooled, unseen] = pooled::families(training);
        let shapes = [prototypes.shapes, clusters, neighbourhoods, pooled, unseen];
        Ok(Families { shapes, converged: prototypes.converged })
    }
}
